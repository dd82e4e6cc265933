//! Results that cannot be read.

use super::next_call::OFFSETS;
use super::{Finding, Rule, pages};
use crate::Status::*;
use crate::Verdict;
use crate::classify::arguments::url_path;
use crate::classify::example::{http, tool};
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{head, lines};
use crate::json::Node;

const SAMPLE: usize = 1024;

pub(super) const BINARY: Rule = Rule {
    name: "binary",
    explanation: "The text is mostly control codes and undecodable bytes. A download with a binary media type is \
        `ok`, with only its start shown. A few undecodable characters get a warning.",
    matches: &[
        tool(
            r#"read_file {"path":"a.png"}"#,
            "\u{fffd}PNG\r\n\u{1a}\n\0\0\0\rIHDR\0\0\u{1}\u{fffd}",
            BadOutput,
        ),
        tool(r#"read_file {"path":"menu.txt"}"#, "Today: caf\u{fffd} au lait and a bun", Ok),
    ],
    spares: &[tool(r#"bash {"command":"find . -print0"}"#, "./a\0./b\0./c\0", Ok)],
    check: binary,
};

pub(super) const BROKEN_JSON: Rule = Rule {
    name: "broken-json",
    explanation: "The result starts like a JSON record or a list of records, and either breaks off or is \
        invalid although declared as JSON.",
    matches: &[tool("list_orders", r#"{"orders":[{"id":1},{"i"#, BadOutput)],
    spares: &[
        tool("list_orders", "{\"id\":1}\n{\"id\":2}", Ok),
        tool(r#"read_file {"path":"draft.json"}"#, r#"{"orders":["#, Ok),
    ],
    check: broken_json,
};

pub(super) const PLACEHOLDERS: Rule = Rule {
    name: "placeholders",
    explanation: "A read returns only what a program makes of missing data: `[object Object]`, `undefined` in every \
        field, a text block with no text, or an empty list whose total and position are both negative.",
    matches: &[
        tool("list_orders", "[object Object],[object Object]", BadOutput),
        tool("get_weather", "Heat: undefined°C\nWind: NaN km/h", BadOutput),
        tool("list_orders", r#"{"total":-1,"offset":-1,"orders":[]}"#, BadOutput),
    ],
    spares: &[
        tool(r#"get_pot {"id":4}"#, "Name: jug\nGlaze: undefined", Ok),
        tool("list_orders", r#"{"total":-1,"offset":0,"orders":[1]}"#, Ok),
    ],
    check: |subject| {
        (is_placeholder(subject) && !subject.is_content() && subject.role != Role::Shell)
            .then(|| unusable("The tool returned a placeholder in place of its data."))
    },
};

pub(super) const WRONG_FORMAT: Rule = Rule {
    name: "wrong-format",
    explanation: "A web page came where JSON was asked for, as when a single-page app answers for every path.",
    matches: &[http(
        "GET /api/stock",
        200,
        "<!doctype html><title>Kiln</title><div id=app></div>",
        BadOutput,
    )],
    spares: &[http("GET /about", 200, "<!doctype html><title>Kiln</title><p>We fire pots.</p>", Ok)],
    check: |subject| {
        let http = subject.http().filter(|_| pages::is_html(subject.text))?;
        let accept = http.request_headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("accept"));
        let path = url_path(&http.url);
        let is_shell = || path.starts_with("/api/") && pages::visible_text(subject.text).len() < 100;
        let wants_json = accept.is_some_and(|(_, types)| types.contains("json") && !types.contains("html"));
        (wants_json || declares_json(subject) || path.ends_with(".json") || is_shell())
            .then(|| unusable("A web page came back where data was expected."))
    },
};

fn unusable(message: &str) -> Finding {
    inferred(BadOutput).with_message(message).into()
}

fn declares_json(subject: &Subject<'_>) -> bool {
    let media_type = subject.http().and_then(|http| http.header("content-type")?.split(';').next());
    media_type.is_some_and(|it| it.ends_with("/json") || it.ends_with("+json"))
}

fn binary(subject: &Subject<'_>) -> Option<Finding> {
    let sample = head(subject.prose()?, SAMPLE);
    let undecoded = sample.matches(char::REPLACEMENT_CHARACTER).count();
    // NUL alone parts file names, and ESC colours logs.
    let controls = sample.bytes().filter(|byte| matches!(byte, 1..=7 | 14..=26 | 28..=31)).count();
    let nuls = sample.matches('\0').count();
    let odd = undecoded + controls + if undecoded + controls > 0 { nuls } else { 0 };
    if odd * 5 < sample.chars().count()
        || odd < 4
        || (controls + nuls == 0 && undecoded * 2 < sample.chars().count())
    {
        let is_noted = !subject.evidence.body.notes.is_empty();
        return (undecoded > 0 && !is_noted).then(|| {
            Finding::Doubt("Some characters were lost in decoding, and are shown as \u{fffd}.".into())
        });
    }
    let media_type = subject.http().and_then(|http| http.header("content-type")).unwrap_or("text/");
    let verdict = match ["text/", "json", "xml"].iter().any(|textual| media_type.contains(textual)) {
        true => inferred(BadOutput).with_next("use a tool that can read this format."),
        false => inferred(Ok),
    };
    let excerpt = head(sample, 64).replace(char::is_control, "\u{fffd}");
    Some(Verdict { excerpt: Some(excerpt), ..verdict.with_message("The data is binary, not text.") }.into())
}

fn broken_json(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose().filter(|_| !subject.is_content() && subject.role != Role::Shell)?;
    let error = subject.json.err()?;
    let opens = text.strip_prefix(['{', '[']).is_some_and(|rest| rest.trim_start().starts_with(['"', '{']));
    let is_sequence = error.expected == "the end of the text";
    if opens && error.offset == text.len() {
        Some(unusable("The result is JSON that breaks off before its end."))
    } else {
        (opens && !is_sequence && declares_json(subject))
            .then(|| unusable("The result is declared as JSON, but is not valid."))
    }
}

fn is_placeholder(subject: &Subject<'_>) -> bool {
    let text = subject.text;
    if text.starts_with("[object Object]") || text == "[object Promise]" {
        return true;
    }
    if text.len() > SAMPLE || !subject.only_reads {
        return false;
    }
    if subject.json.is_err() {
        let values = lines(text).filter_map(|line| Some(line.split_once(": ")?.1));
        return values.clone().count() > 1
            && values.clone().all(|it| it.starts_with("undefined") || it.starts_with("NaN"));
    }
    let is_negative = |names| subject.object.integer(names).is_some_and(|number| number < 0);
    match &subject.object.members[..] {
        [only] => only.key.is("type") && only.value.raw() == "\"text\"",
        _ => {
            text.contains("-1")
                && is_negative("total")
                && is_negative(OFFSETS)
                && subject.listing().list.is_some_and(Node::is_empty)
        }
    }
}
