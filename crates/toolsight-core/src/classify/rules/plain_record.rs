//! The usual healthy result, known without trying the rules.
//!
//! Most rules leave a record alone, and the others each need one of the keys below. A debug
//! build tries the rules all the same, and the tests give it a record for every word that the rules hold.

use super::envelopes::may_be_failure;
use super::paging::{CURSORS, LAST_FLAGS, MORE_FLAGS};
use super::standing::{ERROR_KEYS, FAILURE_FLAGS, STATUS_KEYS, SUCCESS_FLAGS};
use crate::Response;
use crate::classify::listing::DESCRIBING;
use crate::classify::lists::{Table, is_listed};
use crate::classify::object::{Key, MOST_MEMBERS, RECORD_KEYS, is_set};
use crate::classify::{Evidence, Role};
use crate::json::{Dialect, Node};

/// A result that turns out not to be plain is read twice, so only small ones are tried.
const LARGEST: usize = 8 << 10;

const OTHER_SIGNS: &str = "jsonrpc data found total statuscode link endline shards choices candidates \
    header head responseheader responsestatus baseresp statements resultsets results incompletedetails \
    finishreason stopreason donereason remainingitemcount remainingitems remainingcount remainingresults";

#[derive(Clone, Copy)]
enum Meaning {
    Identity,
    /// It is the record's own, unless its value says otherwise.
    Status,
    /// Some rule may make something of it.
    Sign,
}

static KEYS: Table<Meaning> = Table::of(&[
    (RECORD_KEYS, Meaning::Identity),
    (STATUS_KEYS, Meaning::Status),
    (SUCCESS_FLAGS, Meaning::Sign),
    (FAILURE_FLAGS, Meaning::Sign),
    (ERROR_KEYS, Meaning::Sign),
    (DESCRIBING, Meaning::Sign),
    (MORE_FLAGS, Meaning::Sign),
    (LAST_FLAGS, Meaning::Sign),
    (CURSORS, Meaning::Sign),
    (OTHER_SIGNS, Meaning::Sign),
]);

/// Whether the result is a record about which no rule has anything to say.
pub(in crate::classify) fn is_plain_record(evidence: &Evidence<'_>, role: Role) -> bool {
    let Evidence { call, response, body, server_log, .. } = evidence;
    let is_candidate = body.main.len() <= LARGEST
        && body.main.starts_with('{')
        && matches!(response, Response::Mcp(_) | Response::Text(_))
        && !matches!(role, Role::Shell | Role::Page)
        && server_log.text.is_empty()
        // The result may fall short of a list that was asked for.
        && memchr::memchr(b'[', call.arguments.as_str().as_bytes()).is_none();
    let (mut members, mut has_identity, mut has_sign) = (0, false, false);
    let visit = |name: &str, _, value| {
        let key = Key::of(name);
        members += 1;
        match KEYS.get(key.hash()) {
            Some(Meaning::Identity) if !has_identity => {
                has_identity = is_set(value) && is_listed(RECORD_KEYS, key.as_str());
            }
            Some(Meaning::Identity) => {}
            Some(Meaning::Status) => has_sign |= !is_calm(value),
            Some(Meaning::Sign) => has_sign = true,
            None => {
                has_sign |= [&b"truncated"[..], b"response"].iter().any(|end| key.as_bytes().ends_with(end))
            }
        }
    };
    is_candidate
        && Node::parse_members(&body.main, Dialect::NonFinite, visit).is_ok()
        && (2..=MOST_MEMBERS).contains(&members)
        && has_identity
        && !has_sign
        && !response.is_flagged()
}

/// Whether a status is a word, and neither a flag, a number nor a failure.
fn is_calm(status: Node<'_>) -> bool {
    let raw = status.raw();
    matches!(raw.as_bytes(), [b'"', first, ..] if first.is_ascii_alphabetic())
        && !raw[2..].starts_with("alse")
        && !may_be_failure(raw)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;

    use serde_json::json;

    use super::*;
    use crate::classify::{Reading, ServerLog, by_rules, rules};
    use crate::json::ObjectEdit;
    use crate::{Call, Tool, Verdict, decode};

    const TOOLS: [&str; 7] =
        ["get_order", "list_orders", "add_order", "read_file", "validate", "query", "zork"];
    const VALUES: [&str; 12] = [
        "true",
        "false",
        "-1",
        "7",
        "404",
        r#""error""#,
        r#""length""#,
        r#""False'""#,
        "[]",
        r#"[{"error":"x","rel":"next","url":"/2","finish_reason":"length","rows":[],"truncated":true}]"#,
        r#"{"failed":1,"has_more":true,"success":false,"message":"not found","status":500,"body":"{}"}"#,
        r#"{"save":{"userErrors":[{"message":"no"}]}}"#,
    ];

    /// Whether the text is taken for a plain record. If so, the rules must agree.
    fn is_plain(call: &Call, text: &str) -> bool {
        let (response, reading) = (Response::Text(text.into()), Reading::of(call));
        let (body, server_log, now) =
            (&decode(&response), &ServerLog::default(), jiff::Timestamp::UNIX_EPOCH);
        let evidence = Evidence { call, response: &response, body, server_log, now, disabled_rules: &[] };
        let is_plain = is_plain_record(&evidence, reading.role);
        if is_plain {
            let verdict = Verdict { effect: None, ..by_rules(&evidence, Some(reading)) };
            assert_eq!(verdict, Verdict::success(), "{}: {text}", call.tool.name);
        }
        is_plain
    }

    fn calls() -> Vec<Call> {
        let request = Call::new(Tool::named("request"), json!({"method": "POST", "url": "/orders"}));
        TOOLS.iter().map(|&name| Call::new(Tool::named(name), json!({"id": 1}))).chain([request]).collect()
    }

    /// The words of every list in the classifier's source.
    fn listed_words() -> BTreeSet<String> {
        let folders = ["", "/rules"].map(|it| format!("{}/src/classify{it}", env!("CARGO_MANIFEST_DIR")));
        let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
        let source: String = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect();
        let lists = regex::Regex::new(r#"[ (\[]"([a-z \\\n]+)"[;,)\]]"#).unwrap();
        let lists = lists.captures_iter(&source).map(|list| list.get(1).unwrap().as_str());
        lists.flat_map(str::split_whitespace).filter(|&word| word != "\\").map(String::from).collect()
    }

    #[test]
    fn no_rule_minds_a_plain_record_whatever_its_keys() {
        let (calls, mut plain_members) = (calls(), Vec::new());
        for (turn, word) in listed_words().iter().enumerate() {
            for (value, call) in VALUES.iter().zip(calls.iter().cycle().skip(turn)) {
                let member = format!(r#""{word}":{value}"#);
                plain_members.extend(is_plain(call, &format!(r#"{{"id":1,{member}}}"#)).then_some(member));
            }
        }
        assert!(plain_members.len() > 5_000);
        // Some rules need two keys, so each member meets many others.
        for turn in 0..3_000 {
            let place = |step: usize| (turn * 7_919 + step * (2 * turn + 101)) % plain_members.len();
            let members: Vec<&str> = (0..2 + turn % 70).map(|step| &*plain_members[place(step)]).collect();
            assert!(is_plain(&calls[turn % calls.len()], &format!(r#"{{"id":1,{}}}"#, members.join(","))));
        }
    }

    #[test]
    fn nor_one_that_is_made_of_its_own_examples() {
        let mut plain = 0;
        for example in rules().flat_map(|rule| rule.matches) {
            let (own_call, response) = example.exchange();
            let Ok(text) = crate::json::RawJson::parse(&decode(&response).main) else { continue };
            let record = ObjectEdit::of(text.node()).set("id", "1").finish();
            plain += calls().iter().chain([&own_call]).filter(|call| is_plain(call, &record)).count();
        }
        assert!(plain > 20);
    }
}
