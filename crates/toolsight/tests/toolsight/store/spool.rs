//! The files in which rows wait while SQLite is locked.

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
