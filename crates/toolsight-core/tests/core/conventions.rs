//! Failures, parts and healthy look-alikes in the many shapes that tools give them.

use serde_json::json;
use toolsight_core::json::{Dialect, Node};

use crate::verdicts::{judge, mcp};

#[test]
fn each_shape_gets_its_status() {
    let cases =
        concat!(include_str!("conventions.txt"), include_str!("wordings.txt"), include_str!("structure.txt"))
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let wrong = cases.filter_map(|line| {
        let (expected, case) = line.split_once(' ').unwrap();
        let (first, rest) = case.split_once(' ').unwrap();
        let verdict = if let Ok(code) = first.parse::<i32>() {
            let parts: Vec<String> = rest.split('¦').map(|part| part.replace('⏎', "\n")).collect();
            let response = json!({"exit_code": code, "stdout": parts[1], "stderr": parts[2]});
            judge(json!({"kind": "command", "argv": ["sh", "-c", parts[0]], "response": response}))
        } else if matches!(first, "GET" | "POST") {
            let (path, body) = rest.split_once(' ').unwrap();
            let request = json!({"method": first, "url": format!("https://example.com{path}")});
            judge(json!({"kind": "http", "request": request, "response": {"status": 200, "body": body.replace('⏎', "\n")}}))
        } else { let (arguments, text) = Node::parse_prefix(rest, Dialect::Json).unwrap();
            mcp(first, serde_json::from_str(arguments.raw()).unwrap(), &text.replace('⏎', "\n"))
        };
        let is_right =
            verdict.status.as_str() == expected || (expected == "failed" && !verdict.status.is_ok());
        (!is_right).then(|| format!("{} by {}: {line}\n", verdict.status, verdict.rule))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
