//! Runs the examples beside each rule, and holds the reference page to the table.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::json;
use toolsight_core::classify::{Evidence, Rule, ServerLog, classify, exception_response, rules};
use toolsight_core::json::RawJson;
use toolsight_core::{Call, CommandOutput, HttpResponse, Response, Tool, Verdict, decode};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/detectors.md");
const INTRODUCTION: &str = "\
# Detectors

<!-- Generated: UPDATE_DOCS=1 cargo test reference_page -->

A detector is a built-in check that reads a result and may set its [status](statuses.md), or add a warning. An
observation's `rule` field names the detector that decided, or is `success` if none did. To turn one off, add its name to
[`disabled_rules`](config.md#settings).

The detectors up to `flagged` sort the failures that a tool reports into statuses, and the others read its successes. An
\"envelope\" is the outer JSON object of a result, around its data. Each detector is shown with one of its tests, in which
`⏎` is a line break, `¦` comes before stderr or an HTTP header, and a tag such as `[exit 1]` says how the call ended.
";

/// A line of a rule's examples: `+` or `-`, the status, the call, ` => ` and the result.
///
/// The call is `tool {arguments}`, `METHOD /path` or `$ command line`. The result is a tool's text, unless it opens with
/// `[isError]`, `[JSON-RPC error]`, `[raised]`, `[result]` for a whole MCP result, `[404]` or `[exit 1]`.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    should_match: bool,
    status: &'static str,
    call: &'static str,
    result: &'static str,
}

pub fn examples(rule: &Rule) -> impl Iterator<Item = Example> {
    rule.examples.trim().lines().map(|line| {
        let (sign, rest) = line.trim().split_once(' ').unwrap();
        let (status, rest) = rest.split_once(' ').unwrap();
        let (call, result) = rest.split_once(" =>").unwrap();
        Example {
            should_match: sign == "+",
            status,
            call,
            result: result.strip_prefix(' ').unwrap_or(result),
        }
    })
}

impl Example {
    /// The result, with control codes in place of their pictures.
    pub fn text(&self) -> String {
        let plain = |it| match it {
            '⏎' => '\n',
            '\u{2400}'..='\u{241f}' => char::from_u32(u32::from(it) - 0x2400).unwrap(),
            _ => it,
        };
        self.result.chars().map(plain).collect()
    }

    fn exchange(&self) -> (Call, Response, ServerLog) {
        let text = self.text();
        let (text, beside) =
            text.split_once("¦ ").map_or((&*text, ""), |it| (it.0.trim_end_matches(' '), it.1));
        let tagged = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (tag, rest) =
            tagged.map_or(("", ""), |(tag, rest)| (tag, rest.strip_prefix(' ').unwrap_or(rest)));
        let (name, operand) = self.call.split_once(' ').unwrap_or((self.call, "{}"));
        if name == "$" {
            let argv = ["sh", "-c", operand].map(String::from).to_vec();
            let (call, exit_code) = (Call::of_command(&argv), Some(tag["exit ".len()..].parse().unwrap()));
            let (stdout, stderr) = (rest.into(), beside.into());
            let output = CommandOutput { argv, exit_code, stdout, stderr, ..CommandOutput::default() };
            return (call, Response::Command(output), ServerLog::default());
        } else if operand.starts_with('/') {
            let (method, url) = (name.to_owned(), format!("https://example.com{operand}"));
            let headers =
                Vec::from_iter(beside.split_once(": ").map(|(name, value)| (name.into(), value.into())));
            let (call, status, body) = (Call::of_request(name, &url), tag.parse().unwrap(), rest.into());
            let response = HttpResponse { method, url, status, headers, body, ..HttpResponse::default() };
            return (call, Response::Http(response), ServerLog::default());
        }
        let mcp = |text, is_error| {
            json!({"content": [{"type": "text", "text": text}], "isError": is_error}).to_string()
        };
        let response = match tag {
            "isError" => Response::Mcp(mcp(rest, true)),
            "JSON-RPC error" => Response::RpcError(rest.to_owned()),
            "raised" => exception_response(&Vec::from_iter(rest.split(':').take(1).map(String::from)), rest),
            "result" => Response::Mcp(rest.to_owned()),
            _ => Response::Mcp(mcp(text, false)),
        };
        let call = Call::new(Tool::named(name), RawJson::parse(operand).unwrap());
        (call, response, ServerLog { text: beside.to_owned(), shared: false })
    }

    fn verdict(&self, disabled_rules: &[String]) -> Verdict {
        let (call, response, server_log) = &self.exchange();
        let (body, now) = (&decode(response), jiff::Timestamp::UNIX_EPOCH);
        let verdict =
            classify(&Evidence { call, response, body, server_log, now, disabled_rules }).settle(call);
        // A signal that changes nothing else does not count as a match.
        Verdict { signals: Vec::new(), ..verdict }
    }
}

#[test]
fn each_rule_matches_its_examples_and_spares_their_look_alikes() {
    let mut wrong = String::new();
    for rule in rules() {
        let sides: HashSet<_> = examples(rule).map(|example| example.should_match).collect();
        assert_eq!(sides.len(), 2, "{} lacks examples", rule.name);
        for example @ Example { should_match, status, call, result } in examples(rule) {
            let verdict = example.verdict(&[]);
            let is_right = match should_match {
                true => verdict != example.verdict(&[rule.name.to_owned()]),
                false => verdict.warnings.is_empty() && verdict.rule != rule.name,
            };
            if verdict.status.as_str() != status || !is_right {
                writeln!(wrong, "{}: {call} => {result}: {} by {}", rule.name, verdict.status, verdict.rule)
                    .unwrap();
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn names_are_unique() {
    assert_eq!(rules().map(|rule| rule.name).collect::<HashSet<_>>().len(), rules().count());
}

#[test]
fn no_setting_clears_a_failure_on_the_wire() {
    let all: Vec<String> = rules().map(|rule| rule.name.to_owned()).collect();
    let last_flagged = rules().position(|rule| rule.name == "flagged").unwrap();
    for example in rules().take(last_flagged + 1).flat_map(examples).filter(|it| it.should_match) {
        assert!(!example.verdict(&all).status.is_ok(), "{}", example.call);
    }
}

#[test]
fn reference_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for rule in rules() {
        let example = examples(rule).find(|example| example.should_match).unwrap();
        let Example { status, call, result, .. } = example;
        let result = if result.is_empty() { "nothing".to_owned() } else { format!("`{result}`") };
        let verdict = example.verdict(&[]);
        let outcome = match (status, verdict.conclusion) {
            ("ok", _) if !verdict.warnings.is_empty() => "gets a warning".to_owned(),
            ("ok", Some(line)) => format!("is `ok`, and is followed by `{line}`"),
            _ => format!("is `{status}`"),
        };
        writeln!(page, "\n## {}\n\n{}\n", rule.name, rule.explanation).unwrap();
        writeln!(page, "`{call}` returning {result} {outcome}.").unwrap();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let written = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(written == page, "docs/detectors.md is stale; run: UPDATE_DOCS=1 cargo test reference_page");
}
