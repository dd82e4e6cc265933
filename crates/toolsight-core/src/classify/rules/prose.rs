//! Errors in plain text. Only the opening of a short text speaks for the call.

use super::refusals::{is_refusal, objects_to_parameter};
use super::{Finding, Rule, nothing, voice, wire};
use crate::Status::*;
use crate::classify::example::{command, tool};
use crate::classify::phrases::{
    FAILED_MARKS, FETCHING_MARKS, MARKS, NEGATIONS, NOT_LABELS, PICTURES, RAW_EXCEPTIONS, RELAYED_CODES,
    SOMETHING_FAILED, is_labelled_error,
};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::{Words, head, lines};

/// Longer texts are documents and logs, whatever they open with.
const LONGEST_ERROR: usize = 3000;
const MOST_ERROR_LINES: usize = 40;

pub(super) const STACK_TRACE: Rule = Rule {
    name: "stack-trace",
    explanation: "The result is a stack trace and little else. The trace is stored, and the model gets its telling line.",
    matches: &[
        tool(
            "list_orders",
            "Traceback (most recent call last):\n  File \"shop.py\", line 9, in orders\n    db.ask()\nTimeoutError: no reply",
            Timeout,
        ),
        tool(
            "list_orders",
            "TypeError: rows.map is not a function\n    at orders (/srv/shop.js:9:14)",
            Error,
        ),
    ],
    spares: &[tool(
        "get_logs",
        "Traceback (most recent call last):\n  File \"shop.py\", line 9\nKeyError: 'id'",
        Ok,
    )],
    check: |subject| {
        let text = subject.prose().filter(|_| !subject.is_content() && subject.role != Role::Check)?;
        let trace = Trace::find(text).filter(|trace| trace.is_whole && !is_about_traces(subject))?;
        Some(wire::trace_failure(subject, trace, None).into())
    },
};

pub(super) const ERROR_TEXT: Rule = Rule {
    name: "error-text",
    explanation: "A short text opens with an error label: \"Error:\", \"Database error:\", \"Failed to …\". From a tool \
        that returns content, it must also speak of the tool's own work, or name an argument and a cause. A long text gets a warning, and \
        so does one that a tool may have composed, such as a translation or a summary.",
    matches: &[
        tool(r#"read_query {"query":"select * from pots"}"#, "Database error: no such table: pots", NotFound),
        tool("book_kiln", "❌ Failed to book: not enough free slots", InvalidInput),
        tool(r#"read_file {"path":"a.txt"}"#, "Error: a.txt: permission denied", Unauthorized),
        command("./fire.sh", 0, "Error: connection refused\n", Unavailable),
        tool(r#"shell {"command":"ls -R"}"#, "Policy violation: -R is off limits", Error),
        tool("close_alert", r#"Alert "Kiln connection failed" closed"#, Ok),
        tool(r#"get {"id":4}"#, "Error: connection refused", Unavailable),
        tool("list_pots", "Pots on shelf 4:\nError fetching pots: connection refused", Unavailable),
        tool("get_forecast", "The weather API returned status 502", Unavailable),
        tool(r#"read_file {"path":"error.log"}"#, "Error: cannot open error.log", Ok),
        tool(r#"get_page_content {"page_id":"4"}"#, "Error: 401 Unauthorized", Unauthorized),
        tool("translate", "Could not translate: the service is overloaded", Unavailable),
        tool("summarize", "Unable to agree on a glaze, the potters went home.", Ok),
        tool(r#"get_commit_message {"sha":"a1"}"#, "Error: cope with a cold kiln", Ok),
    ],
    spares: &[
        tool(r#"read_file {"path":"app.log"}"#, "Error: connection refused\n", Ok),
        tool(r#"read_file {"path":"kiln"}"#, "Error: kiln overheated\n", Ok),
        tool(r#"shout {"text":"error: too hot"}"#, "ERROR: TOO HOT", Ok),
        tool("console_messages", "Error: the icon did not load", Ok),
        tool("get_crash", "TypeError: pot is null\n    at fire (/srv/kiln.js:9:14)", Ok),
        command("for f in *.log; do cat $f; done", 0, "Error: too hot\n", Ok),
        command("find . -name '*.log' | xargs fold", 0, "Error: too hot\n", Ok),
        command(r#"python3 -c 'print(open("a.log").read())'"#, 0, "Error: too hot\n", Ok),
        tool(r#"get_chore {"id":4}"#, "❌ Buy clay", Ok),
        tool("fit_curve", "Standard error: 0.03", Ok),
        tool(r#"get_build {"id":7}"#, "Build failed", Ok),
        tool(r#"get_issue {"id":7}"#, "Cannot save a draft\nState: open\nAuthor: ada", Ok),
        tool(r#"search_docs {"query":"retries"}"#, "Error handling: how to retry a failed call", Ok),
    ],
    check: error_text,
};

fn is_about_traces(subject: &Subject<'_>) -> bool {
    subject.tool_words().any_of("trace stacktrace traceback stack exception crash issue event")
}

/// Whether a line opens with an error label, or says that something failed which can only be the call.
pub(super) fn is_error_line(subject: &Subject<'_>, line: &str, words: &Words) -> bool {
    let has_mark = |marks: &str| marks.split('|').any(|mark| head(line, 60).contains(mark));
    let has_failed = || {
        // A heading parts its reason off with a dash.
        let label = line
            .split_once(" - ")
            .filter(|_| line.starts_with('#'))
            .map(|(label, _)| subject.arguments.mask(label));
        (label.as_ref().unwrap_or(words).has(SOMETHING_FAILED) || has_mark(FAILED_MARKS))
            && !words.has(NOT_LABELS)
            && subject.role != Role::Lookup
            && !subject.finds_faults()
            && (subject.role != Role::Search || words.any_of(":"))
    };
    // What a read returns may be ticked and crossed like any checklist.
    let is_crossed = || {
        line.starts_with(PICTURES)
            && (!subject.only_reads
                || (words.has(NEGATIONS) && !words.has("^ #") && !subject.text.contains('✅')))
    };
    let relays_failure =
        || words.numbers(RELAYED_CODES).is_some_and(|[code, ..]| (400.0..600.0).contains(&code));
    !is_item(line)
        && (MARKS.split('|').any(|mark| line.starts_with(mark))
            || is_crossed()
            || relays_failure()
            || is_labelled_error(words)
            || has_failed()
            || ends_in_exception(line, words)
            || (has_mark(FETCHING_MARKS) && has_mark(FAILED_MARKS)))
}

/// "Pricing is unavailable: " and then a runtime's own words, which no record has for its title.
fn ends_in_exception(line: &str, words: &Words) -> bool {
    words.has("^ * failed|unavailable|error :")
        && line.split_once(": ").is_some_and(|(_, cause)| Words::of(cause).has(RAW_EXCEPTIONS))
}

pub(super) fn is_item(line: &str) -> bool {
    ["- ", "* ", "• ", "|"].iter().any(|bullet| line.starts_with(bullet))
        || line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

/// Whether a message from the tool itself says that the call failed.
pub(super) fn is_failure(subject: &Subject<'_>, message: &str) -> bool {
    let line = lines(head(message, 300)).next().unwrap_or_default();
    is_error_line(subject, line, &subject.arguments.mask(line)) || is_refusal(subject, line)
}

/// Whether the first line is the title of a record, such as an issue, whose fields follow.
pub(super) fn is_titled_record(subject: &Subject<'_>, text: &str) -> bool {
    let is_field = |line: &str| {
        Words::of(head(line, 40)).has("^ author|assignee|reporter|created|updated|priority|from|labels|state _? :, ^ status : open|closed|new|resolved")
    };
    subject.only_reads && lines(head(text, 1500)).skip(1).take(6).any(is_field)
}

/// An envelope written as `status: error` and a message, as YAML would.
fn is_plain_envelope(subject: &Subject<'_>, text: &str) -> bool {
    let explains = |line: &str| Words::of(head(line, 20)).has("^ error|message|reason :");
    subject.opening().has("^ status : error $, ^ success|ok : false $")
        && lines(text).count() <= 4
        && lines(text).any(explains)
}

fn error_text(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose().filter(|_| !subject.is_printed_rows())?;
    let opening = subject.opening();
    let line = lines(head(text, 300)).next()?;
    if !(is_error_line(subject, line, opening) || is_plain_envelope(subject, text)) {
        return error_under_heading(subject, text);
    }
    if nothing::says_nothing_found(text, subject) && !opening.has("^ error ~ing") {
        return None;
    }
    if subject.is_content() {
        return voice::weigh_content(subject, text);
    }
    let verdict = subject.failure(text);
    // Code may print an error on purpose, and a read that asks for errors may well get one.
    let was_asked_for = subject.arguments.iter().any(|argument| {
        argument.value.contains(line)
            || (subject.only_reads && verdict.status == Error && argument.value.eq_ignore_ascii_case("error"))
    });
    // A lone word heads a column, a check's findings are its answer, and a page may be about errors.
    let is_data = match subject.role {
        Role::Query | Role::Search if opening.has("^ _ $") => !text.starts_with('#'),
        Role::Search if subject.tool_words().any_of("log logs") => {
            !opening.has("^ error :? ~ing, failed|unable to, # client|server error")
        }
        Role::Check if subject.finds_faults() => {
            let is_own = opening.has("@, ^ error :? ~ing, ^ failed|unable to, ^ could not")
                || (opening.has("^ error in") && voice::names_own_work(subject.tool_words(), opening))
                || matches!(verdict.status, RateLimited | Unauthorized)
                || objects_to_parameter(subject, opening);
            !is_own || lines(text).count() > 3
        }
        Role::Page => text.len() > 600 && !subject.preamble.is_empty(),
        Role::Search => {
            lines(text).skip(1).take(3).any(|line| is_labelled_error(&Words::of(head(line, 100))))
                && !opening.has("^ error $")
        }
        _ => false,
    };
    let is_stored_trace = subject.only_reads && is_about_traces(subject) && Trace::find(text).is_some();
    if is_data || is_stored_trace || was_asked_for || is_titled_record(subject, text) {
        None
    } else if text.len() > LONGEST_ERROR || lines(text).count() > MOST_ERROR_LINES || is_log(text) {
        (!subject.only_reads)
            .then(|| Finding::Doubt("The result opens with what looks like an error message.".into()))
    } else if subject.role == Role::Page && !subject.preamble.is_empty() && verdict.status == Error {
        // The page was fetched, so an error with no cause is only about converting it.
        Some(Finding::Doubt("The page's text could not be extracted.".into()))
    } else {
        voice::weigh(subject, verdict)
    }
}

/// Many tools write their heading before they do their work, so that the error takes the data's place.
fn error_under_heading(subject: &Subject<'_>, text: &str) -> Option<Finding> {
    let mut rest = lines(text).filter(|line| line.contains(char::is_alphanumeric));
    let heading =
        rest.next().filter(|line| text.len() < 600 && (line.starts_with('#') || line.ends_with(':')))?;
    let line = rest.next().filter(|_| rest.next().is_none())?;
    let words = subject.arguments.mask(line);
    let is_about_errors = Words::of(heading).any_of("error errors log logs message messages output example");
    if !is_labelled_error(&words)
        || is_item(line)
        || is_about_errors
        || subject.is_content()
        || matches!(subject.role, Role::Check | Role::Shell | Role::Page)
    {
        return None;
    }
    let verdict = subject.failure(line);
    match words.has("^ error ~ing, ^ failed|unable to fetch|get|retrieve|load")
        || (verdict.code.is_some() && subject.role != Role::Lookup)
    {
        true => voice::weigh(subject, verdict),
        false => Some(voice::doubt()),
    }
}

/// Whether lines after the first begin with a date or a time.
fn is_log(text: &str) -> bool {
    let is_stamped = |line: &&str| {
        let start = head(line.trim_start_matches('['), 8);
        start.len() == 8
            && start.bytes().all(|byte| byte.is_ascii_digit() || b"-:/".contains(&byte))
            && start.contains(['-', ':', '/'])
    };
    lines(text).skip(1).filter(is_stamped).count() >= 2
}
