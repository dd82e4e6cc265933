//! The files through which small rows reach SQLite.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Barrier, mpsc};

use super::*;

fn sqlite() -> Place {
    let folder = TempDir::new().unwrap();
    Place { location: Location::File(folder.path().join("history.db")), folder }
}

fn spool_files(place: &Place) -> Vec<PathBuf> {
    let files = fs::read_dir(place.folder.path().join("history.db-spool")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

/// Opens a history, and makes calls until they are spooled. Their ids are added to `made`.
fn spooling(place: &Place, call: &Record, made: &mut Vec<String>) -> History {
    let history = place.open();
    wait_until(|| {
        made.push(save(&history, &again(call)));
        let name = made.last().unwrap().as_bytes();
        let holds_it = |file| fs::read(file).is_ok_and(|it| it.windows(name.len()).any(|it| it == name));
        spool_files(place).into_iter().any(holds_it)
    });
    history
}

/// Runs `work` while the database takes no rows.
fn while_locked<T>(place: &Place, work: impl FnOnce() -> T) -> T {
    let (locked, (release, released)) = (Barrier::new(2), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let locked = &locked;
        let stall = std::iter::from_fn(move || {
            locked.wait();
            released.recv().ok().map(|()| Err(StoreError::from("never sent")))
        });
        let first = Ok(Item::Call(Box::new(record("other", Status::Ok, "1").in_run("imported"))));
        scope.spawn(|| place.open().import([first].into_iter().chain(stall.fuse()), Retention::NONE));
        locked.wait();
        let outcome = work();
        drop(release);
        outcome
    })
}

fn ids_of_run(history: &History) -> Vec<String> {
    history
        .run_history("run", 0, usize::MAX)
        .unwrap()
        .into_iter()
        .map(|(_, record)| record.stamp.id)
        .collect()
}

#[test]
fn calls_of_several_processes_arrive_once_and_in_their_order_and_leave_no_files() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "1"));
    let large = record("a", Status::Ok, &"x".repeat(100_000));
    let mut made = Vec::new();
    let histories = [(); 3].map(|()| spooling(&place, &call, &mut made));
    for turn in 0..90 {
        made.push(save(&histories[turn % 3], &again(if turn % 20 == 7 { &large } else { &call })));
        if turn % 25 == 0 {
            assert_eq!(ids_of_run(&place.open()), made);
        }
    }
    drop(histories);
    assert_eq!(spool_files(&place), Vec::<PathBuf>::new());
    assert_eq!(ids_of_run(&place.open()), made);
}

#[test]
fn a_call_reads_back_while_the_database_is_locked_but_its_run_is_not_given_in_part() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "1"));
    let mut made = Vec::new();
    let history = spooling(&place, &call, &mut made);
    while_locked(&place, || {
        made.push(save(&history, &call));
        assert_eq!(found(&place.open(), &call.stamp.id).stamp, call.stamp);
        assert!(place.open().run_history("run", 0, 9).is_err());
    });
    assert_eq!(ids_of_run(&place.open()), made);
}

#[test]
fn a_spooled_call_is_measured_like_one_that_went_straight_to_the_database() {
    let mut changed = record("a", Status::Ok, "one two three four five six seven");
    let outcome = changed.outcome.as_mut().unwrap();
    (outcome.body.main, outcome.body_is_decoded) = ("one two".into(), false);
    for call in [record("a", Status::Error, "Zoë has left the building."), changed] {
        let (place, mut made) = (sqlite(), Vec::new());
        let history = spooling(&place, &call, &mut made);
        let measures = |id| found(&history, id).outcome.unwrap().measures;
        let (direct, spooled) = (measures(&made[0]), measures(made.last().unwrap()));
        assert!(direct.tokens_before > 0 && direct.tokens_after > direct.tokens_before);
        assert_eq!(spooled, direct);
    }
}

#[test]
fn the_file_of_a_process_that_died_in_mid_row_gives_its_whole_rows_and_is_removed() {
    let (place, elsewhere, call) = (sqlite(), sqlite(), record("a", Status::Ok, "1"));
    let history = spooling(&elsewhere, &call, &mut Vec::new());
    let left = while_locked(&elsewhere, || {
        save(&history, &call);
        spool_files(&elsewhere).iter().flat_map(fs::read).flatten().collect::<Vec<_>>()
    });
    place.open().check().unwrap();
    let folder = place.folder.path().join("history.db-spool");
    fs::create_dir(&folder).unwrap();
    let mut file = fs::File::create(folder.join(new_id())).unwrap();
    let rows = &left[..left.iter().rposition(|&byte| byte != 0).unwrap() + 1];
    file.write_all(&[rows, &rows[..40], &[0; 4096]].concat()).unwrap();
    assert_eq!(ids_of_run(&place.open()).last(), Some(&call.stamp.id));
    assert_eq!(spool_files(&place), Vec::<PathBuf>::new());
}

#[test]
fn a_process_that_has_a_deleted_database_open_takes_no_rows_into_it() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "1"));
    let early = place.open();
    early.check().unwrap();
    for suffix in ["", "-wal", "-shm"] {
        fs::remove_file(place.folder.path().join(format!("history.db{suffix}"))).unwrap();
    }
    let mut made = Vec::new();
    let _later = spooling(&place, &call, &mut made);
    made.push(save(&early, &call));
    assert_eq!(ids_of_run(&place.open()), made);
}

#[test]
fn a_database_that_other_users_may_use_has_no_spool() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "1"));
    place.open().check().unwrap();
    fs::set_permissions(place.folder.path().join("history.db"), fs::Permissions::from_mode(0o660)).unwrap();
    let history = place.open();
    for _ in 0..2000 {
        save(&history, &again(&call));
    }
    assert!(!place.folder.path().join("history.db-spool").exists());
}

#[test]
fn removing_every_record_leaves_none_of_their_bytes() {
    let (place, call) = (sqlite(), record("a", Status::Ok, "a private matter"));
    drop(spooling(&place, &call, &mut Vec::new()));
    place.open().prune(Retention { max_age: Some(std::time::Duration::ZERO), max_bytes: None }).unwrap();
    for file in fs::read_dir(place.folder.path()).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("private matter"));
    }
}
