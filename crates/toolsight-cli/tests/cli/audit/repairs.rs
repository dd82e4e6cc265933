use super::*;

const DEFAULT_OR_REAL: &str = r#"case $value in
  p1) say '{"id":"p1","glaze":"none","cents":900}' ;;
  *) say "{\"id\":\"$value\",\"glaze\":\"none\",\"cents\":0}" ;; esac"#;

#[track_caller]
fn assert_loop_closes(sandbox: &Sandbox, server: &[&str]) {
    assert_eq!(audit(sandbox, &["--write"], server).code, 1);
    let written = read(sandbox, "toolsight.toml");
    let again = audit(sandbox, &["--write"], server);
    assert_clean(&again);
    assert!(again.json()["repaired"][0].is_object());
    assert_eq!(read(sandbox, "toolsight.toml"), written);
    assert_clean(&audit(sandbox, &[], &wrapped(server)));
    let tested = sandbox.run(&["test"]);
    assert!(tested.code == 0 && tested.stdout.contains("passed, 0 failed"), "{tested:?}");
}

#[test]
fn the_demo_server_is_repaired() {
    assert_loop_closes(&Sandbox::new(), &DEMO);
}

#[test]
fn a_default_is_repaired_for_any_id_and_real_records_stay() {
    let sandbox = kiln(&[
        (tool("list_pots", ""), r#"say '[{"id":"p1"}]'"#),
        (tool("get_pot", "id"), DEFAULT_OR_REAL),
        (tool("get_weather", "city"), r#"say "It is 20 C and sunny in $value.""#),
    ]);
    assert_loop_closes(&sandbox, &KILN);
    let status = |id| {
        sandbox.run(&[&["call", "get_pot", id, "--format", "json", "--"][..], &KILN].concat()).json()["status"].take()
    };
    assert_eq!([status("id=p1"), status("id=p2")], ["ok", "not_found"]);
    let told = sandbox.run(&[&["call", "get_pot", "id=p2", "--"][..], &KILN].concat()).stdout;
    assert!(told.contains("could look the same.\nNext: check in another way whether it exists"), "{told}");
}

#[test]
fn no_contract_is_written_that_would_fail_a_good_call() {
    let sandbox =
        kiln(&[(tool("get_pot", "id"), r#"say '{"cents":0}'"#), (tool("read_file", "path"), "say ''")]);
    sandbox.write("toolsight.toml", "[tools.get_pot]\nexamples = [{ id = 'p1' }]\n");
    let finished = audit(&sandbox, &["--write"], &KILN);
    assert_eq!(finished.stderr.matches("Not repaired").count(), 2, "{finished:?}");
    assert!(!read(&sandbox, "toolsight.toml").contains("not_found"));
}

#[test]
fn test_fails_when_a_bad_id_returns_a_default_again() {
    for (before, after) in [("say '{}'", DEFAULT_OR_REAL), ("fail 'Pot not found'", "say '{}'")] {
        let sandbox = kiln(&[(tool("get_pot", "id"), before)]);
        audit(&sandbox, &["--write"], &KILN);
        assert_eq!(sandbox.run(&["test"]).code, 0);
        serve(&sandbox, &[(tool("get_pot", "id"), after)]);
        let tested = sandbox.run(&["test"]);
        assert!(tested.code == 1 && tested.stdout.contains("FAIL  get_pot"), "{tested:?}");
    }
}

#[test]
fn the_owners_file_stays_as_it_was_saved() {
    let files = [
        "# Only a comment",
        "\u{feff}# Ours\r\n[tools.get_pot] # a pot\r\nempty_means = 'empty' # ours\r\n\r\n# The end\r\n",
        "tools.get_pot.conditions = [{ when = 'false', status = 'error' }] # ours\nregressions = []\n",
        "tools = { get_pot = { label = 'pot' } } # ours\r\n# mixed\n",
    ];
    for file in files {
        let sandbox = kiln(&[(tool("get_pot", "id"), DEFAULT_OR_REAL)]);
        sandbox.write("toolsight.toml", file);
        assert_loop_closes(&sandbox, &KILN);
        let written = read(&sandbox, "toolsight.toml");
        let mut bytes = written.bytes();
        assert!(file.bytes().all(|byte| bytes.any(|it| it == byte)), "{written:?}");
        assert_eq!(written.starts_with('\u{feff}'), file.starts_with('\u{feff}'));
        assert!(!file.starts_with('\u{feff}') || !written.replace("\r\n", "").contains('\n'), "{written:?}");
    }
}

#[test]
fn the_configs_servers_are_audited_repaired_and_tested_under_their_prefixes() {
    let sandbox = kiln(&[(tool("get_pot", "id"), "say '{}'")]);
    let config = format!("[servers.left]\ncommand = {KILN:?}\n[servers.right]\ncommand = {KILN:?}\n");
    sandbox.write("toolsight.toml", config);
    let errors = found(&sandbox.run(&["audit", "--format", "json", "--write"]), "error");
    assert!(errors.contains(&"left_get_pot success-for-missing".into()), "{errors:?}");
    assert!(errors.contains(&"right_get_pot success-for-missing".into()), "{errors:?}");
    let written = read(&sandbox, "toolsight.toml");
    assert!(
        written.contains("[tools.right_get_pot]") && !written.contains("regression_servers"),
        "{written}"
    );
    assert_clean(&sandbox.run(&["audit", "--format", "json"]));
    let tested = sandbox.run(&["test"]);
    assert!(tested.code == 0 && tested.stdout.contains("ok    right_get_pot"), "{tested:?}");

    sandbox.write("toolsight.toml", written + "[servers.gone]\ncommand = ['./missing']\n");
    let incomplete = sandbox.run(&["audit"]);
    assert!(incomplete.code == 2 && incomplete.stderr.contains("missing"), "{incomplete:?}");
}
