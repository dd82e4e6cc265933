//! Tools that the config declares, through `call` and `serve`.

mod api;
#[cfg(unix)]
mod commands;
mod http;
#[cfg(unix)]
mod serve;

use serde_json::Value;

use crate::support::Sandbox;

const TOKEN: &str = "tok/9f+2c&e1=77";

fn sandbox(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(config);
    sandbox
}

/// The JSON form of a call that has `env` and `TOKEN` in its environment.
#[track_caller]
fn call_with(sandbox: &Sandbox, env: &[(&str, &str)], words: &[&str]) -> Value {
    let mut command = sandbox.command(&[&["call", "--format", "json"], words].concat());
    let output = command.env("TOKEN", TOKEN).envs(env.iter().copied()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[track_caller]
fn call(sandbox: &Sandbox, words: &[&str]) -> Value {
    call_with(sandbox, &[], words)
}

fn verdict(observation: &Value) -> [&str; 2] {
    ["status", "effect"].map(|key| observation[key].as_str().unwrap())
}

#[test]
fn a_missing_variable_is_a_config_error_that_names_the_fix() {
    let sandbox =
        sandbox("[tools.a]\nhttp.url = 'http://127.0.0.1/'\nhttp.headers.Key = '${TOOLSIGHT_UNSET}'");
    for command in [&["call", "a"][..], &["serve"]] {
        let finished = sandbox.run(command);
        assert_eq!((finished.code, &*finished.stdout), (2, ""));
        let start = "toolsight: toolsight.toml:3: tools.a.http.headers.Key: the environment variable";
        assert!(finished.stderr.starts_with(start), "{finished:?}");
        assert!(finished.stderr.contains("export TOOLSIGHT_UNSET="), "{finished:?}");
    }
}

#[test]
fn a_tool_that_is_not_declared_is_a_wrong_call() {
    let finished = sandbox("tools.get_contact.command = ['true']").run(&["call", "getContact"]);
    assert_eq!(finished.code, 2);
    assert!(finished.stdout.contains("call get_contact if you meant that."), "{finished:?}");
    for command in [&["call", "a"][..], &["serve"]] {
        let finished = Sandbox::new().run(command);
        assert_eq!(finished.code, 2);
        assert!(finished.stderr.contains("[tools.NAME]"), "{finished:?}");
    }
}
