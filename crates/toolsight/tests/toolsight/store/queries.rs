use toolsight::store::{Event, EventKind, Step};

use super::*;

#[test]
fn each_filter_takes_exactly_its_calls() {
    let place = Place::new();
    let history = place.open();
    let hidden = record_of(Tool::named("search"), Response::Text("Error: connection refused".into()));
    let records = [
        record("search", Status::Ok, "Grüße aus KÖLN").hours_ago(5).taking(10.0),
        record("search", Status::NotFound, "100% gone").hours_ago(4).taking(900.0).in_run("other"),
        Record { server: Some("crm".into()), ..record("put", Status::Empty, "").hours_ago(3).taking(2000.0) },
        hidden.hours_ago(2),
        record("put", Status::Ok, &"word ".repeat(40_000)).hours_ago(1),
    ];
    let saved = records.each_ref().map(|record| save(&history, record));
    let hours_ago = |hours: f64| Some(Timestamp::now() - SignedDuration::from_secs_f64(hours * 3600.0));
    let (any, name) = (Filter::default, |name: &str| Some(name.to_owned()));
    let cases: [(Filter, &[usize]); _] = [
        (any(), &[4, 3, 2, 1, 0]),
        (Filter { tool: name("search"), ..any() }, &[3, 1, 0]),
        (Filter { tool: name("search' OR 1=1 --"), ..any() }, &[]),
        (Filter { server: name("crm"), ..any() }, &[2]),
        (Filter { run: name("run"), ..any() }, &[4, 3, 2, 0]),
        (Filter { statuses: vec![Some(Status::Ok), Some(Status::Empty)], ..any() }, &[2, 0]),
        (Filter { failed: true, ..any() }, &[3, 1]),
        (Filter { failed: true, statuses: vec![Some(Status::Ok)], ..any() }, &[]),
        (Filter { hidden_failure: true, ..any() }, &[3]),
        (Filter { cut: true, ..any() }, &[4]),
        (Filter { since: hours_ago(4.5), until: hours_ago(2.5), ..any() }, &[2, 1]),
        (Filter { slower_than_ms: Some(900.0), ..any() }, &[2]),
        (Filter { text: name("köln"), ..any() }, &[0]),
        (Filter { text: name("%"), until: hours_ago(1.5), ..any() }, &[1]),
        (Filter { text: name("ZOË"), tool: name("put"), ..any() }, &[4, 2]),
        (Filter { text: name(&saved[2]), ..any() }, &[2]),
    ];
    before_and_after_indexing(&history, || {
        for (filter, expected) in &cases {
            let expected: Vec<_> = expected.iter().map(|&place| saved[place].clone()).collect();
            assert_eq!([ids(&history, filter, 1), ids(&history, filter, 50)], [&*expected; 2], "{filter:?}");
        }
    });
}

#[test]
fn pages_and_searches_miss_nothing_among_calls_of_one_moment() {
    let place = Place::new();
    let history = place.open();
    let [usual, rare] =
        ["usual", "a rare needle"].map(|data| record("a", Status::Ok, data).at(Timestamp::UNIX_EPOCH));
    let records: Vec<_> =
        (0..2400).map(|place| again(if place % 777 == 0 { &rare } else { &usual })).collect();
    let (old, new) = records.split_at(2300);
    import(&history, old.to_vec());
    new.iter().for_each(|record| drop(save(&history, record)));
    let all: Vec<_> = records.iter().rev().map(|record| record.stamp.id.clone()).collect();
    let search =
        |text: &str, size| ids(&history, &Filter { text: Some(text.into()), ..Filter::default() }, size);
    before_and_after_indexing(&history, || {
        assert!(
            ids(&history, &Filter::default(), 170) == all && ids(&history, &Filter::default(), 5000) == all
        );
        assert!(search("observation", 700) == all);
        assert_eq!(search("Rare Needle", 3), [2331, 1554, 777, 0].map(|place| &*records[place].stamp.id));
        assert_eq!(search("absent", 3), [""; 0]);
    });
}

#[test]
fn a_hosts_calls_and_runs_are_found_among_many_others() {
    let place = Place::new();
    let (history, call) = (place.open(), record("a", Status::Ok, "1"));
    let run = |place: i64| match place % 1500 {
        7 => "codex:1",
        8 => "codex-2:1",
        _ => "codex",
    };
    let at = |place: i64| Timestamp::from_second(place / 3).unwrap();
    let records: Vec<_> = (0..4600).map(|place| again(&call).at(at(place)).in_run(run(place))).collect();
    import(&history, records.clone());
    let filter = Filter { host: Some("codex".into()), ..Filter::default() };
    for size in [1, 9] {
        assert_eq!(ids(&history, &filter, size), [4507, 3007, 1507, 7].map(|it| &*records[it].stamp.id));
    }
    let in_time = Filter { since: Some(at(1507)), until: Some(at(4507)), ..filter };
    assert_eq!(ids(&history, &in_time, 1), [3007, 1507].map(|it| &*records[it].stamp.id));
    assert_eq!(Vec::from_iter(history.hosts().unwrap()), ["codex", "codex-2"]);
    assert_eq!(
        Vec::from_iter(history.runs_of(Some("codex"), None, 9).unwrap().iter().map(|it| &it.run)),
        ["codex:1"]
    );
}

#[test]
fn following_gives_each_new_call_once_even_after_everything_was_pruned() {
    let place = Place::new();
    let (history, all) = (place.open(), Filter::default());
    save(&history, &record("old", Status::Ok, "1"));
    let mut position = history.list(&all, None, 1).unwrap().latest;
    let mut news = || {
        let calls;
        (calls, position) = history.follow(&all, position).unwrap();
        calls.into_iter().map(|call| (call.tool, call.status)).collect::<Vec<_>>()
    };
    assert_eq!(news(), []);
    history.prune(Retention { max_bytes: Some(0), ..Retention::NONE }).unwrap();
    let slow = record("slow", Status::Ok, "1").hours_ago(1);
    history.record_intent(&intent(&slow)).unwrap();
    save(&history, &record("quick", Status::Empty, ""));
    assert_eq!(news(), [("slow".into(), None), ("quick".into(), Some(Status::Empty))]);
    let listed =
        Vec::from_iter(history.list(&all, None, 9).unwrap().calls.iter().map(|it| it.cursor.position));
    assert_eq!(history.outdated(&listed).unwrap(), [0; 0]);
    history.save(&entry(&slow)).unwrap();
    before_and_after_indexing(&history, || assert_eq!(history.outdated(&listed).unwrap(), listed[1..]));
    assert_eq!(news(), [("slow".into(), Some(Status::Ok))]);
    assert_eq!(news(), []);
}

#[test]
fn a_timeline_has_a_runs_events_among_its_calls() {
    let place = Place::new();
    let history = place.open();
    let event = |kind, text| history.record_event(&Event::new("run", kind, text)).unwrap();
    event(EventKind::Task, "task");
    save(&history, &record("first", Status::Ok, "1"));
    save(&history, &record("elsewhere", Status::Ok, "1").in_run("other"));
    event(EventKind::FailedCheck, "check");
    save(&history, &record("second", Status::Error, "1"));
    event(EventKind::Answer, "answer");
    before_and_after_indexing(&history, || {
        let (mut names, mut after) = (Vec::new(), 0);
        while let Some((position, step)) = history.timeline("run", after, 1).unwrap().pop() {
            after = position;
            names.push(match step {
                Step::Call(call) => call.tool,
                Step::Event(event) => event.text,
            });
        }
        assert_eq!(names, ["task", "first", "check", "second", "answer"]);
        assert_eq!(history.timeline("run", 0, 99).unwrap().len(), 5);
    });
    let runs = history.runs(None, 1).unwrap();
    assert_eq!((&*runs[0].run, runs[0].task.as_deref()), ("run", Some("task")));
    assert_eq!((runs[0].totals.calls, runs[0].totals.failed), (2, 1));
    assert_eq!(
        history.runs(Some("run"), 9).unwrap().iter().map(|run| &run.run).collect::<Vec<_>>(),
        ["other"]
    );
}
