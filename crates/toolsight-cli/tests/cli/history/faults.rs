use super::*;

const NOT_AVAILABLE: &str = "not available";

#[test]
fn an_unusable_store_costs_calls_one_warning_and_is_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.pipe(&["observe", "--store", "good.db"], "1");
    let patched = |offset: usize| {
        let mut bytes = std::fs::read(sandbox.path("good.db")).unwrap();
        bytes[offset] += 1;
        bytes
    };
    // SQLite's header has the user's version in bytes 60 to 63, and the application's id in 68 to 71.
    for (bytes, reason) in [
        (patched(63), "it has format 2, which is newer than this toolsight reads"),
        (patched(71), "it is another program's database"),
        ("notes\n".repeat(100).into_bytes(), "it is not a history file"),
    ] {
        let file = sandbox.write("bad.db", &bytes);
        let input = recorded("get", "7") + &recorded("logs", &long_log());
        let done = sandbox.pipe(&["observe", "--jsonl", "--store", "bad.db"], input);
        assert!(
            done.code == 0 && done.stderr.lines().count() == 1 && done.stderr.contains(reason),
            "{done:?}"
        );
        assert!(done.json_lines()[1]["text"].as_str().unwrap().contains(NOT_AVAILABLE));
        for command in ["log", "prune", "import"] {
            let done = sandbox.run(&[command, "--store", "bad.db"]);
            assert!(done.code == 2 && done.stderr.contains(reason), "{done:?}");
        }
        assert!(std::fs::read(file).unwrap() == bytes);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_fails_no_call_and_promises_no_result_that_it_lost() {
    use std::io::BufRead;

    let sandbox = Sandbox::new();
    sandbox.write("calls.jsonl", recorded("logs", &long_log()).repeat(12));
    // A limit on the size of files fails writes as a full disk does.
    let script = r#"ulimit -f 1500; exec "$0" observe --jsonl --store full.db calls.jsonl"#;
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, crate::support::TOOLSIGHT]).current_dir(sandbox.path("")).output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).lines().count() == 1,
        "{output:?}"
    );
    let answers = output.stdout.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let (lost, promised): (Vec<_>, Vec<_>) =
        answers.partition(|it| it["text"].as_str().unwrap().contains(NOT_AVAILABLE));
    assert!(!lost.is_empty() && !promised.is_empty() && lost.len() + promised.len() == 12);
    let stored = log(&sandbox, &["--store", "full.db"]);
    assert!(promised.iter().all(|answer| stored.iter().any(|call| call["id"] == answer["id"])));
}

#[test]
fn a_password_is_never_printed() {
    let sandbox = Sandbox::new();
    let no_socket = sandbox.path("none").display().to_string().replace('/', "%2F");
    for url in [format!("postgres://app:s3cret@{no_socket}/calls"), "mysql://app:s3cret@db/calls".to_owned()]
    {
        for arguments in [&["log"][..], &["observe"], &["log", "--help"]] {
            let output = sandbox
                .command(arguments)
                .env("TOOLSIGHT_STORE", &url)
                .stdin(std::process::Stdio::null())
                .output()
                .unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(printed.contains("postgres://") && !printed.contains("s3cret"), "{printed}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_store_can_be_read() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use crate::support::TOOLSIGHT;

    const NOBODY: u32 = 65534;
    let (sandbox, store) = (Sandbox::new(), "a 1%?.db");
    let form = sandbox.pipe(&["observe", "--format", "json", "--store", store], "[4821]").json();
    let id = form["id"].as_str().unwrap();
    // Root may write anything, so it reads as another user, who needs the program within reach.
    let (is_root, program) =
        (fs::metadata(sandbox.path(store)).unwrap().uid() == 0, sandbox.path("toolsight"));
    if fs::hard_link(TOOLSIGHT, &program).is_err() {
        assert!(Command::new("cp").arg(TOOLSIGHT).arg(&program).status().unwrap().success());
    }
    let set_mode =
        |name, mode| fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
    set_mode(store, 0o444);
    set_mode("", 0o555);
    let run = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).args(["--store", store]).current_dir(sandbox.path(""));
        command.env_clear().env("HOME", sandbox.path(""));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.output().unwrap()
    };
    let reads = [&["log"][..], &["log", "--search", "4821"], &["show", id], &["export"]].map(run);
    let (raw, prune) = (run(&["read", id, "--raw"]), run(&["prune", "--all"]));
    set_mode("", 0o700);
    for output in reads {
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains(id),
            "{output:?}"
        );
    }
    assert_eq!(raw.stdout, b"[4821]");
    assert!(String::from_utf8_lossy(&prune.stderr).contains("it is read-only; use a copy"), "{prune:?}");
}
