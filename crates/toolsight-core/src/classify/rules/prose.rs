//! Errors in plain text. Only the opening of a short text speaks for the call.

use super::{Finding, Rule, nothing, voice, wire};
use crate::Status::*;
use crate::classify::example::{command, tool};
use crate::classify::phrases::{
    BARRED_COMMANDS, CARRIED_ON, FAILED_MARKS, FETCHING_MARKS, MARKS, NOT_LABELS, OBJECTIONS, OWN_FAILURES,
    RAW_EXCEPTIONS, REFUSALS, SOMETHING_FAILED, UNREADY, is_labelled_error,
};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::{Words, head, lines};
use crate::{Response, Verdict};

/// Longer texts are documents and logs, whatever they open with.
const LONGEST_ERROR: usize = 3000;
const MOST_ERROR_LINES: usize = 40;
const LONGEST_REFUSAL: usize = 1200;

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
        that returns content, it must also name an argument or the tool's own work. A long text gets a warning, and \
        so does one that a tool may have composed, such as a translation or a summary.",
    matches: &[
        tool(r#"read_query {"query":"select * from pots"}"#, "Database error: no such table: pots", NotFound),
        tool("book_kiln", "❌ Failed to book: not enough free slots", InvalidInput),
        tool(r#"read_file {"path":"a.txt"}"#, "Error: a.txt: permission denied", Unauthorized),
        command("./fire.sh", 0, "Error: connection refused\n", Unavailable),
        tool(r#"shell {"command":"ls -R"}"#, "Policy violation: -R is off limits", Error),
        tool("close_alert", r#"Alert "Kiln connection failed" closed"#, Ok),
        tool(r#"get {"id":4}"#, "Error: connection refused", Unavailable),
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
        tool("fit_curve", "Standard error: 0.03", Ok),
        tool(r#"get_build {"id":7}"#, "Build failed", Ok),
        tool(r#"get_issue {"id":7}"#, "Cannot save a draft\nState: open\nAuthor: ada", Ok),
        tool(r#"search_docs {"query":"retries"}"#, "Error handling: how to retry a failed call", Ok),
    ],
    check: error_text,
};

pub(super) const REFUSAL_TEXT: Rule = Rule {
    name: "refusal-text",
    explanation: "The first clause of a short text is a refusal with no label: something does not exist, is required, \
        is not allowed, or a limit was reached. From a tool that returns content, it must name an argument. \
        From a command that exits with 0, or a tool that composes text, it is only a warning.",
    matches: &[
        tool(r#"get_document_text {"filename":"plan.docx"}"#, "Document plan.docx does not exist", NotFound),
        tool("send_sms", "Rate limit exceeded. Try again in 2 minutes.", RateLimited),
        tool("list_pots", "'NoneType' object has no attribute 'rows'", Error),
        tool("add_row", "Invalid row index. The table has 3 rows.", InvalidInput),
        tool(r#"get_pot {"id":4}"#, "No pot with id 4", NotFound),
        tool("list_pots", "Please set the KILN_TOKEN environment variable.", Unauthorized),
        tool("fire", "No kiln is lit. Light one first.", InvalidInput),
        command("git tag", 0, "not-found\n", Ok),
        tool("decrypt", "Access denied", Ok),
    ],
    spares: &[
        tool(r#"get {"key":"motd"}"#, "Service unavailable", Ok),
        tool(r#"deny_request {"id":4}"#, "Request denied.", Ok),
        tool("get_policy", "Gift cards cannot be refunded.", Ok),
        tool("create_issue", "Created issue 12: Page not found", Ok),
        tool(r#"file_exists {"path":"a.txt"}"#, "a.txt does not exist", Ok),
    ],
    check: refusal_text,
};

fn is_about_traces(subject: &Subject<'_>) -> bool {
    subject.tool_words().any_of("trace stacktrace traceback stack exception crash issue event")
}

/// Whether a line opens with an error label, or says that something failed which can only be the call.
pub(super) fn is_error_line(subject: &Subject<'_>, line: &str, words: &Words) -> bool {
    let has_mark = |marks: &str| marks.split('|').any(|mark| head(line, 60).contains(mark));
    let has_failed = || {
        (words.has(SOMETHING_FAILED) || has_mark(FAILED_MARKS))
            && !words.has(NOT_LABELS)
            && !matches!(subject.role, Role::Lookup | Role::Check)
            && (subject.role != Role::Search || words.any_of(":"))
    };
    !is_item(line)
        && (MARKS.split('|').any(|mark| line.starts_with(mark))
            || is_labelled_error(words)
            || has_failed()
            || (has_mark(FETCHING_MARKS) && has_mark(FAILED_MARKS)))
}

fn is_item(line: &str) -> bool {
    ["- ", "* ", "• ", "|"].iter().any(|bullet| line.starts_with(bullet))
        || line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

fn is_refusal(subject: &Subject<'_>, line: &str) -> bool {
    let words = subject.arguments.mask(line);
    let clause = subject.arguments.mask(line.split_inclusive(". ").next().unwrap_or(line)).first_clause();
    let names_argument = || {
        let mut names = subject.arguments.iter().map(|argument| Words::of(&argument.name));
        clause.any_of("parameter parameters argument arguments")
            || (clause.any_of("@") && subject.role != Role::Search)
            || names.any(|name| name.iter().any(|word| clause.iter().any(|own| own == word)))
    };
    let is_plain = !is_item(line) && clause.iter().count() <= 20 && !clause.any_of("that if when why");
    let refuses = || {
        words.has(UNREADY)
            || (clause.has(REFUSALS) && (!line.starts_with('#') || words.any_of("@")))
            || (clause.has(OBJECTIONS) && (subject.role == Role::Write || names_argument()))
    };
    (words.has(RAW_EXCEPTIONS) && !is_item(line)) || (is_plain && refuses() && !words.has(CARRIED_ON))
}

/// Whether a message from the tool itself says that the call failed.
pub(super) fn is_failure(subject: &Subject<'_>, message: &str) -> bool {
    let line = lines(head(message, 300)).next().unwrap_or_default();
    is_error_line(subject, line, &subject.arguments.mask(line)) || is_refusal(subject, line)
}

/// Whether a content tool's text is its own word rather than the content.
fn is_own_word(subject: &Subject<'_>, text: &str) -> bool {
    let opening = subject.opening();
    // A stored text ends with a line break far more often than a message does.
    let is_unterminated = !subject.evidence.body.main.ends_with('\n');
    let is_brief = text.len() < 600 && lines(text).count() <= 3;
    if subject.role == Role::Shell {
        return subject.command().is_none() && is_brief && is_unterminated && opening.has(BARRED_COMMANDS);
    }
    subject.role == Role::Content
        && matches!(subject.evidence.response, Response::Mcp(_) | Response::Text(_) | Response::Bytes(_))
        && (opening.has("not found : @ $, @ not found $, @ does not exist")
            || (is_brief && is_unterminated && (opening.any_of("@") || opening.has(OWN_FAILURES))))
}

/// Whether the first line is the title of a record, such as an issue, whose fields follow.
fn is_titled_record(subject: &Subject<'_>, text: &str) -> bool {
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
    let text = subject.prose()?;
    let opening = subject.opening();
    let line = lines(head(text, 300)).next()?;
    if !(is_error_line(subject, line, opening) || is_plain_envelope(subject, text))
        || nothing::says_nothing_found(text, subject)
    {
        return None;
    }
    if subject.is_content() {
        return is_own_word(subject, text).then(|| subject.failure(text).into());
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
        Role::Check => {
            !opening.has("@, ^ error :? ~ing, ^ failed|unable to, ^ could not") || lines(text).count() > 3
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

fn refusal_text(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose().filter(|text| text.len() <= LONGEST_REFUSAL)?;
    let (line, opening) = (lines(head(text, 300)).next()?, subject.opening());
    let is_own = match subject.role {
        _ if subject.is_content() => is_own_word(subject, text),
        Role::Check => opening.has("@ * not found|exist, not found : @"),
        Role::Query => opening
            .any_of("table column database relation query queries statement sql syntax connection mode"),
        Role::Write | Role::Unknown => true,
        _ => lines(text).count() == 1 || opening.any_of("@ authentication"),
    };
    let is_tagged = text.starts_with('[') && opening.has("^ not found, ^ denied");
    if !(is_own && (is_tagged || is_refusal(subject, line))) {
        return None;
    }
    let is_answer = subject.tool_words().any_of("exists exist echo")
        || opening.has("is empty or")
        || is_titled_record(subject, text);
    let verdict = subject.failure(line);
    // A refusal that names no other cause is about what was asked.
    let is_objection = verdict.status == Error && !opening.any_of("error") && !opening.has(RAW_EXCEPTIONS);
    let verdict = if is_objection { Verdict { status: InvalidInput, ..verdict } } else { verdict };
    if is_answer { None } else { voice::weigh(subject, verdict) }
}
