//! A history is lost only by its owner's choice, and stays lost after it.

use std::fs;
use std::path::Path;

use super::*;

/// Copies what version 0.1 left when it was killed: a database, and a spool file of which it has only a part.
/// These files must never be made again. The result is what that version exports from them.
fn leave_killed_history(sandbox: &Sandbox) -> String {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/history");
    let spooled =
        fs::read_dir(fixtures.join("killed.db-spool")).unwrap().next().unwrap().unwrap().file_name();
    for name in ["killed.db", &format!("killed.db-spool/{}", spooled.display())] {
        sandbox.write(name, fs::read(fixtures.join(name)).unwrap());
    }
    fs::read_to_string(fixtures.join("killed.jsonl")).unwrap()
}

#[test]
fn the_spool_of_version_0_1_is_taken_in_once_and_kept_through_later_calls() {
    let sandbox = Sandbox::new();
    let lines = leave_killed_history(&sandbox);
    let export = || sandbox.run(&["export", "--store", "killed.db"]).stdout;
    assert_eq!(export(), lines);
    assert!(!sandbox.path("killed.db-spool").exists());
    sandbox.pipe(&["observe", "--store", "killed.db"], "1");
    assert_eq!(export().strip_prefix(&lines).unwrap().lines().count(), 1);
}

#[test]
fn the_spool_of_a_deleted_history_is_not_taken_in() {
    let sandbox = Sandbox::new();
    leave_killed_history(&sandbox);
    fs::remove_file(sandbox.path("killed.db")).unwrap();
    sandbox.pipe(&["observe", "--store", "killed.db"], "1");
    assert_eq!(log(&sandbox, &["--store", "killed.db"]).len(), 1);
    assert!(!sandbox.path("killed.db-spool").exists());
}

#[test]
fn limits_hold_for_every_process_until_prune_is_given_lower_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("long.toml", "history.keep_days = 100000");
    sandbox.write("short.toml", "history.keep_days = 1");
    let old = json!([{"tool_name": "old", "success": true, "timestamp": "2020-01-31T09:30:00"}]);
    assert_eq!(sandbox.pipe(&["import", "--config", "long.toml"], old.to_string()).stderr, "");
    for command in [&["observe"][..], &["observe", "--config", "short.toml"], &["prune"]] {
        assert_eq!(sandbox.pipe(command, "1").code, 0);
        assert_eq!(log(&sandbox, &["--tool", "old"]).len(), 1, "{command:?}");
    }
    assert!(sandbox.run(&["prune", "--config", "short.toml"]).stdout.starts_with("Removed 1 call "));
}

#[test]
fn the_demo_records_only_in_a_store_that_it_is_given() {
    let sandbox = Sandbox::new();
    assert!(sandbox.command(&["demo"]).env("TOOLSIGHT_STORE", "real.db").output().unwrap().status.success());
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
    sandbox.run(&["demo", "--store", "demo.db"]);
    assert_eq!(log(&sandbox, &["--store", "demo.db"]).len(), 7);
}
