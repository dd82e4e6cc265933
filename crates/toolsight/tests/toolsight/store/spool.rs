//! The files in which rows wait for SQLite.

use std::fs;

use super::*;

fn sqlite() -> Place {
    let folder = TempDir::new().unwrap();
    Place { location: Location::File(folder.path().join("history.db")), folder }
}

fn has_spool(place: &Place) -> bool {
    place.folder.path().join("history.db-spool").exists()
}

fn delete_database(place: &Place) {
    for suffix in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(place.folder.path().join(format!("history.db{suffix}")));
    }
}

fn ids_of_run(history: &History) -> Vec<String> {
    history.run_history("run", 0, 999).unwrap().into_iter().map(|(_, record)| record.stamp.id).collect()
}

#[test]
fn calls_made_during_a_lock_read_back_at_once_and_outlive_their_processes() {
    let place = sqlite();
    let tool = Tool { description: "Lists them.".into(), ..Tool::named("list") };
    let calls =
        ["1".to_owned(), "row\n".repeat(90_000)].map(|text| record_of(tool.clone(), Response::Text(text)));
    let calls: Vec<_> = calls.iter().cycle().take(6).map(again).collect();
    let assert_readable = || {
        let reader = place.open();
        for call in &calls {
            assert!(found(&reader, &call.stamp.id).with(|it| it.measures = Measures::default()) == *call);
        }
    };
    let made: Vec<_> = while_locked(&place, || {
        let writers = [place.open(), place.open()];
        let made =
            calls.iter().zip(writers.iter().cycle()).map(|(call, writer)| save(writer, call)).collect();
        let withdrawn = again(&calls[0]);
        writers[0].record_intent(&intent(&withdrawn)).unwrap();
        writers[0].withdraw_intent(&withdrawn.stamp.id).unwrap();
        writers[1].record_read_back(&calls[1].stamp.id, "row").unwrap();
        drop(writers);
        assert_readable();
        assert!(place.open().run_history("run", 0, 9).is_err(), "a run is never given in part");
        made
    });
    assert_eq!(ids_of_run(&place.open()), made);
    assert_eq!(place.open().run("run").unwrap().unwrap().totals.read_backs, 1);
    assert_readable();
    assert!(!has_spool(&place));
}

/// Makes quick calls in a run of its own, each twentieth with a result that is cut, and returns their ids.
fn burst(run: &Run, calls: usize) -> Vec<String> {
    let tool = Arc::new(Tool { description: "Lists them.".into(), ..Tool::named("list") });
    let text = |number| Response::Text("row\n".repeat(if number % 20 == 19 { 30_000 } else { 1 }));
    (0..calls).map(|it| run.observe(Call::new(tool.clone(), json!({})), text(it)).observation.id).collect()
}

fn own_run(place: &Place) -> Run {
    Run::new(RunOptions { store: Some(place.open().into()), ..RunOptions::default() })
}

fn stored_calls(place: &Place, run: &str) -> Vec<Record> {
    place.open().run_history(run, 0, 999).unwrap().into_iter().map(|(_, record)| record).collect()
}

#[test]
fn a_burst_is_stored_whole_and_in_order() {
    let place = sqlite();
    let run = own_run(&place);
    let mut made = Vec::new();
    wait_until(|| {
        made.extend(burst(&run, 35));
        has_spool(&place)
    });
    assert_eq!(found(&place.open(), made.last().unwrap()).call.tool.description, "Lists them.");
    made.extend(while_locked(&place, || burst(&run, 35)));
    made.extend(burst(&run, 35));
    let stored = stored_calls(&place, run.id());
    assert!(stored.iter().all(|record| record.call.tool.description == "Lists them."));
    assert_eq!(stored.into_iter().map(|record| record.stamp.id).collect::<Vec<_>>(), made);
}

#[test]
fn a_process_that_ends_after_a_burst_leaves_no_spool() {
    let place = sqlite();
    let run = own_run(&place);
    wait_until(|| !burst(&run, 15).is_empty() && has_spool(&place));
    drop(run);
    assert!(!has_spool(&place));
}

#[test]
fn a_burst_that_goes_on_after_the_history_is_deleted_is_kept_from_there() {
    let place = sqlite();
    let run = own_run(&place);
    burst(&run, 15);
    delete_database(&place);
    let made = burst(&run, 15);
    assert_eq!(stored_calls(&place, run.id()).into_iter().map(|it| it.stamp.id).collect::<Vec<_>>(), made);
}

#[test]
fn a_deleted_history_does_not_come_back_from_its_spool() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "1"));
    while_locked(&place, || save(&place.open(), &again(&call)));
    assert!(has_spool(&place));
    delete_database(&place);
    let new = save(&place.open(), &call);
    assert_eq!(ids_of_run(&place.open()), [new]);
}

#[test]
fn a_process_that_has_a_deleted_database_open_takes_no_rows_into_it() {
    let (place, call) = (sqlite(), record_of(Tool::named("get").read_only(), Response::Text("1".into())));
    let early = place.open();
    early.check().unwrap();
    delete_database(&place);
    let made = [save(&place.open(), &again(&call)), save(&early, &call)];
    assert_eq!(ids_of_run(&place.open()), made);
    assert_eq!(found(&place.open(), &made[1]).call, call.call);
}

#[test]
fn removing_every_record_leaves_none_of_their_bytes() {
    let (place, call) = (sqlite(), record("a", Status::Error, "a private matter").in_run("a private matter"));
    save(&place.open(), &call);
    while_locked(&place, || save(&place.open(), &again(&call)));
    assert_eq!(place.open().prune(EVERYTHING).unwrap().calls, 2);
    for file in fs::read_dir(place.folder.path()).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("private matter"));
    }
}
