//! `install` and `uninstall`. The laws that hold for every layout are tested beside the code.

mod check;
mod doctor;
mod entries;
mod files;
mod hosts;
mod remote;

use std::fs;
use std::process::{Child, Command};

use serde_json::Value;

use crate::support::{Finished, Sandbox};

const ONE_SERVER: &str = r#"{"mcpServers": {"files": {"command": "npx", "args": ["-y", "server"]}}}"#;

/// A command that sees no variable that could lead it to a real config.
fn isolated(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(&arguments.split(' ').collect::<Vec<_>>());
    command.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, sandbox.path(""))));
    // Windows has no sockets without it.
    command.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
    command
}

fn finish(child: Child) -> Finished {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

fn run(sandbox: &Sandbox, arguments: &str) -> Finished {
    finish(isolated(sandbox, arguments).spawn().unwrap())
}

#[track_caller]
fn succeed(sandbox: &Sandbox, arguments: &str) -> String {
    let done = run(sandbox, arguments);
    assert_eq!(done.code, 0, "{done:?}");
    done.stdout
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

fn read_json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&read(sandbox, name)).unwrap()
}

/// Installs in one file, sees that uninstalling undoes it, and returns the installed text and the report.
#[track_caller]
fn round_trip(name: &str, original: &str, options: &str) -> (String, String) {
    let sandbox = Sandbox::new();
    sandbox.write(name, original);
    let report =
        succeed(&sandbox, format!("install --program /bin/toolsight --file {name} {options}").trim());
    let installed = read(&sandbox, name);
    succeed(&sandbox, &format!("uninstall --file {name}"));
    assert_eq!(read(&sandbox, name), original);
    (installed, report)
}
