#![cfg(unix)]

mod findings;
mod repairs;
mod safety;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, TOOLSIGHT};

/// An MCP server that logs each call to `calls`, and answers it as `answers.sh` says at that moment.
const SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$(printf %s "$1" | sed 's/"/\\"/g')\"}],\"isError\":${2:-false}}"; }
fail() { say "$1" true; }
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"kiln"}}' ;;
    *'"server/discover"'*) reply '{}' ;;
    *'"tools/list"'*) reply "$(cat tools.json)" ;;
    *'"tools/call"'*)
      call=${line#*\"name\":\"}; call=${call%%,\"_meta*}; tool=${call%%\"*}; arguments=${call#*\"arguments\":}
      value=${arguments#*:\"}; value=${value%%\"*}
      echo "$tool $arguments" >> calls
      . ./answers.sh ;;
  esac
done
"#;

const KILN: [&str; 2] = ["sh", "server.sh"];
const DEMO: [&str; 2] = [TOOLSIGHT, "demo-server"];

/// A read-only tool with one required string, or none.
fn tool(name: &str, argument: &str) -> Value {
    let schema = match argument {
        "" => json!({"type": "object"}),
        _ => json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}),
    };
    json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
}

/// A sandbox with a server of these tools. Each comes with the shell code that answers it.
fn kiln(tools: &[(Value, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.sh", SERVER);
    sandbox.write("calls", "");
    serve(&sandbox, tools);
    sandbox
}

fn serve(sandbox: &Sandbox, tools: &[(Value, &str)]) {
    let arms: String =
        tools.iter().map(|(tool, answer)| format!("{}) {answer} ;;\n", tool["name"])).collect();
    sandbox.write("answers.sh", format!("case $tool in\n{arms}esac\n"));
    sandbox
        .write("tools.json", json!({"tools": tools.iter().map(|it| &it.0).collect::<Vec<_>>()}).to_string());
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

fn audit(sandbox: &Sandbox, flags: &[&str], server: &[&str]) -> Finished {
    sandbox.run(&[&["audit", "--format", "json"], flags, &["--"], server].concat())
}

fn wrapped<'a>(server: &[&'a str]) -> Vec<&'a str> {
    [&[TOOLSIGHT, "wrap", "--config", "toolsight.toml", "--"], server].concat()
}

/// The findings of one severity, as "tool rule", sorted.
fn found(finished: &Finished, severity: &str) -> Vec<String> {
    let report = finished.json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == severity);
    let mut names: Vec<_> =
        findings.map(|it| format!("{} {}", it["tool"], it["rule"]).replace('"', "")).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_clean(finished: &Finished) {
    assert_eq!((found(finished, "error"), finished.code), (vec![], 0), "{finished:?}");
}
