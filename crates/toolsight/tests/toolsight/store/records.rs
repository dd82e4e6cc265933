use toolsight::ingest::ItemReader;
use toolsight::store::{Event, EventKind, to_line};
use toolsight_core::{Body, CommandOutput, Fault, HttpResponse, Section};

use super::*;

fn one_of_each() -> Vec<Record> {
    let tool = Tool {
        description: "Finds things.\0".into(),
        input_schema: Some(json!({"type": "object"}).into()),
        read_only: Some(true),
        ..Tool::named("find'; DROP TABLE journal; --\0")
    };
    let http = HttpResponse {
        method: "GET".into(),
        url: "http://localhost/a".into(),
        status: 200,
        headers: vec![("ETag".into(), "1".into())],
        body: vec![0, 159, 146, 150],
        ..HttpResponse::default()
    };
    let command = CommandOutput {
        argv: vec!["ls".into()],
        exit_code: Some(2),
        stderr: b"no\xff".into(),
        ..Default::default()
    };
    let responses = [
        Response::Mcp(r#"{"content": [{"type": "text", "text": "{\"price\": 19.90}"}], "x": 1e999}"#.into()),
        Response::RpcError(r#"{"code": -32602, "message": "no"}"#.into()),
        Response::Http(http),
        Response::Command(command),
        Response::Text(String::new()),
        Response::Text("é€😀 line\n".repeat(300_000)),
        Response::Stated(Box::new(Verdict::new(Status::Denied, Basis::Contract, "rule")), None),
        Response::Fault(Fault::Timeout { seconds: 0.5 }),
    ];
    let mut records: Vec<_> =
        responses.map(|response| record_of(tool.clone(), response).taking(12.345)).into();
    let changed = record("contact", Status::Ok, r#"{"id": 1, "secret": 2}"#).with(|outcome| {
        let extras = vec![Section { name: "stderr".into(), text: "note".into() }];
        outcome.body =
            Body { extras, notes: vec!["Fields were left out.".into()], ..Body::of(r#"{"id": 1}"#) };
        outcome.body_is_decoded = false;
        outcome.server_log = "warning: slow".into();
        outcome.verdict.evidence = Some("why".into());
    });
    records.push(Record { server: Some("crm".into()), ..changed });
    records
}

fn items(history: &History) -> Vec<Item> {
    let mut items = Vec::new();
    let keep = |item| {
        items.push(item);
        Ok::<_, StoreError>(())
    };
    history.each(&Filter::default(), keep).unwrap();
    items
}

#[test]
fn every_kind_of_result_comes_back_as_it_was_to_another_process() {
    let (place, records) = (Place::new(), one_of_each());
    let (writer, reader) = (place.open(), place.open());
    records.iter().for_each(|record| drop(save(&writer, record)));
    before_and_after_indexing(&reader, || {
        for record in &records {
            let read =
                found(&reader, &record.stamp.id).with(|outcome| outcome.measures = Measures::default());
            assert!(read == *record, "{}", record.outcome.as_ref().unwrap().observation.text);
            let Lookup::Found(stored) = reader.load(&record.stamp.id).unwrap() else { panic!() };
            assert!(stored.body == record.outcome.as_ref().unwrap().body);
        }
    });
}

#[test]
fn a_record_says_what_was_cut_and_what_was_hidden() {
    let place = Place::new();
    let history = Arc::new(place.open());
    let run = Run::new(RunOptions { store: Some(history.clone()), ..RunOptions::default() });
    let measure = |text: &str| {
        let call = Call::new(Tool::named("search"), json!({}));
        let id = run.observe(call, Response::Text(text.to_owned())).observation.id;
        found(&history, &id).outcome.unwrap().measures
    };
    let healthy = measure(r#"{"id": 7}"#);
    assert!(!healthy.cut && !healthy.hidden_failure && healthy.tokens_after > healthy.tokens_before);
    assert!(measure("Error: connection refused").hidden_failure);
    let log: String = (0..20_000).map(|line| format!("INFO request {line} served\n")).collect();
    let (cut, exact) = (measure(&log), toolsight_core::tokens::estimate(&log) as u32);
    assert!(cut.cut && cut.tokens_after <= 6000);
    assert!(cut.tokens_before.abs_diff(exact) < exact / 20, "{cut:?} {exact}");
}

#[test]
fn an_intent_stands_until_its_result_or_its_withdrawal() {
    for is_indexed_between in [false, true] {
        let place = Place::new();
        let history = place.open();
        let [open, answered, withdrawn] = ["a", "b", "c"].map(|tool| record(tool, Status::Ok, "1"));
        [&open, &answered, &withdrawn].iter().for_each(|it| history.record_intent(&intent(it)).unwrap());
        if is_indexed_between {
            index(&history);
        }
        history.save(&entry(&answered)).unwrap();
        history.withdraw_intent(&withdrawn.stamp.id).unwrap();
        before_and_after_indexing(&history, || {
            let calls = history.list(&Filter::default(), None, 9).unwrap().calls;
            let listed: Vec<_> = calls.iter().map(|call| (call.tool.as_str(), call.status)).collect();
            assert_eq!(listed, [("b", Some(Status::Ok)), ("a", None)]);
            assert_eq!(
                ids(&history, &Filter { statuses: vec![None], ..Filter::default() }, 1),
                [&*open.stamp.id]
            );
            assert_eq!(found(&history, &open.stamp.id), Record { outcome: None, ..open.clone() });
            assert_eq!(history.load(&open.stamp.id).unwrap(), Lookup::Unknown);
            assert_eq!(history.record(&withdrawn.stamp.id).unwrap(), Lookup::Unknown);
        });
        let totals = history.run("run").unwrap().unwrap().totals;
        assert_eq!((totals.calls, totals.unknown), (2, 1));
    }
}

#[test]
fn an_intent_that_an_outage_delayed_does_not_replace_its_result() {
    for is_indexed_between in [false, true] {
        let place = Place::new();
        let (history, call) = (place.open(), record("a", Status::Ok, "1"));
        history.save(&entry(&call)).unwrap();
        if is_indexed_between {
            index(&history);
        }
        history.record_intent(&intent(&call)).unwrap();
        before_and_after_indexing(&history, || {
            assert!(found(&history, &call.stamp.id).outcome.is_some());
            assert_eq!(ids(&history, &Filter::default(), 9), [&*call.stamp.id]);
        });
        assert_eq!(history.run("run").unwrap().unwrap().totals.unknown, 0);
    }
}

#[test]
fn a_late_answer_replaces_the_timeout_that_stood_for_it() {
    for is_indexed_between in [false, true] {
        let place = Place::new();
        let (history, timeout) = (place.open(), record("a", Status::Timeout, ""));
        let late = Record { stamp: timeout.stamp.clone(), ..record("a", Status::Ok, "done") };
        save(&history, &timeout);
        if is_indexed_between {
            index(&history);
        }
        history.save(&entry(&late)).unwrap();
        before_and_after_indexing(&history, || {
            let calls = history.list(&Filter::default(), None, 9).unwrap().calls;
            assert_eq!(calls.iter().map(|call| call.status).collect::<Vec<_>>(), [Some(Status::Ok)]);
            assert_eq!(found(&history, &timeout.stamp.id).outcome.unwrap().body.main, "done");
            assert_eq!(items(&history).len(), 1);
        });
        let totals = history.run("run").unwrap().unwrap().totals;
        assert_eq!((totals.calls, totals.failed), (1, 0));
    }
}

#[test]
fn export_and_import_move_everything_once() {
    let (from, to) = (Place::new(), Place::new());
    let (from, to) = (from.open(), to.open());
    from.record_event(&Event::new("run", EventKind::Task, "Refund Zoë.")).unwrap();
    one_of_each().iter().for_each(|record| drop(save(&from, record)));
    from.record_intent(&intent(&record("write", Status::Ok, ""))).unwrap();
    let lines: Vec<_> = items(&from).iter().map(to_line).collect();
    let reader = ItemReader::new(Arc::default());
    let read = || lines.iter().map(|line| Ok::<_, StoreError>(reader.read(line).unwrap()));

    let failing = read().chain([Err(StoreError::from("bad line"))]);
    assert_eq!(to.import(failing).unwrap_err().0, "bad line");
    assert_eq!(items(&to), []);
    let first = to.import(read()).unwrap();
    assert_eq!((first.calls, first.events, first.already_there), (10, 1, 0));
    assert_eq!(to.import(read()).unwrap().already_there, 11);
    assert!(items(&to) == items(&from));
    assert_eq!(to.tool_stats(&Filter::default()).unwrap(), from.tool_stats(&Filter::default()).unwrap());
}

#[test]
fn a_late_error_undoes_a_long_import() {
    let place = Place::new();
    let (history, call) = (place.open(), record("a", Status::Ok, "1"));
    let good = (0..4500).map(|_| Ok(Item::Call(Box::new(again(&call)))));
    history.import(good.chain([Err(StoreError::from("bad line"))])).unwrap_err();
    assert_eq!((items(&history), history.runs(None, 9).unwrap()), (vec![], vec![]));
}

#[test]
fn a_stored_run_has_loose_ends_and_a_write_without_a_result_is_one() {
    let place = Place::new();
    let history = place.open();
    let unanswered = Record { outcome: None, ..record("send_mail", Status::Ok, "") };
    let failed = record("delete_pot", Status::Unauthorized, "No.");
    let elsewhere = record("delete_pot", Status::Ok, "Gone.").in_run("other");
    let items = [&unanswered, &failed, &elsewhere].map(|record| Ok(Item::Call(record.clone().into())));
    history.import::<StoreError>(items.into_iter()).unwrap();
    let ends = history.loose_ends("run").unwrap();
    assert_eq!(
        Vec::from_iter(ends.iter().map(|end| (end.kind.as_str(), &end.observation))),
        [("write_in_doubt", &unanswered.stamp.id), ("unrepaired_write", &failed.stamp.id)]
    );
}
