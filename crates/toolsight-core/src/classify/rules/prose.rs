//! Errors in plain text. Only the opening of a short text speaks for the call.

use super::{Finding, Rule, nothing, wire};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::tool;
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::{Words, head, lines};

/// Longer texts are documents and logs, whatever they open with.
const LONGEST_ERROR: usize = 3000;
const MOST_ERROR_LINES: usize = 40;
const LONGEST_REFUSAL: usize = 1200;

const LABELS: &str = "^ error|err|fatal|exception|failure|failed|panic|traceback :, ^ error|exception $, ^ error #, \
    ^ error while|during|when|from|on|at|with|occurred|code|response, ^ error in * :, ^ error ~ing, \
    ^ _ _? _? error|exception :, ^ _ _? error # :, ^ _ _? error occurred, ^ an? unexpected|unknown|internal error, \
    ^ failed|unable to, ^ could|can not, ^ _ _? _? failed :, ^ _ _? _? failed $, ^ _ _? _? failed to|with|for|because|due, \
    ^ something went wrong, ^ sorry * not|unable|error, ^ i|we could|can not, ^ i|we am|was|were unable, \
    ^ enoent|eacces|eperm|eisdir|enotdir|eexist|econnrefused|etimedout|errno|wrongtype|noauth|noperm, ^ # validation error|errors";
/// Openings that only look like labels: topics, measurements and good news.
const NOT_LABELS: &str = "^ no|zero|without|last|latest|found|#|fixed|resolved|created|added|logged|saved|recorded * error|exception|failed, \
    standard|squared|absolute|relative|mean|percent|of|std|max error, error|exception|failed : none|null|false|0 $, \
    ^ error handling|logging|reporting|tracking|monitoring|messaging|tracing|budget";
const REFUSALS: &str = "not found|exist $, not found|exist in|at|on|for|with|or|@|please|use|check|verify|available|the|try|did|make, \
    does|do not exist, no such, ^ invalid|unsupported|unrecognized|unauthorized|forbidden|malformed, \
    ^ unknown tool|command|action|operation|method|column|field|type|option|format|@, ^ missing required|parameter|parameters|argument|arguments|field, \
    ^ access|permission|request is|was? denied, ^ denied, ^ not authorized|authenticated|connected|allowed|permitted|logged, \
    is|are|was not allowed|permitted|supported|valid|configured|installed|running|writable|writeable|initialized, is not a|an valid, \
    is|are required $, is|are invalid, is|are missing or, ^ _ _? _? _? must be, already exists, out of range|bounds, \
    can|could not be, ^ only * allowed|supported, ^ expected * but found|got, ^ please provide|specify|authenticate|login|log|sign, \
    rate limit|limited exceeded|reached|hit, ^ rate limited, quota exceeded|exhausted, ^ too many requests, \
    ^ you * exceeded|reached * limit|quota, ^ you * not have permission|access, ^ _? _? _? timed out, ^ timeout exceeded|after|waiting, \
    ^ authentication|authorization|login required, token|session|key has|is? expired, ^ connection refused|reset|closed, \
    ^ _? service|server|api is? temporarily|currently? unavailable|down|overloaded, is|are under heavy|high load, ^ internal server error, ^ bad request|gateway, \
    ^ no _ _? is? currently? loaded|open|selected|configured|provided|specified, ^ no active connection|session, \
    ^ # not|bad|unauthorized|forbidden|too|internal|service|gateway";
/// Words that make a refusal a remark within a success.
const CARRIED_ON: &str = "successfully|succeeded|creating|defaulting|skipped|skipping, using * default|instead, so|and * created, \
    ^ found|success|created|added|updated|saved|deleted|removed|set|sent|warning _, ^ warning|note|success :, ^ * created a|new|it|one";
/// How a tool that returns content says that it could not get at it.
const OWN_FAILURES: &str = "^ error :? error? reading|retrieving|getting|fetching|opening|loading|accessing|extracting|downloading, \
    ^ error? :? failed|unable to read|retrieve|get|fetch|open|load|access|extract|download, ^ error executing|calling tool, \
    ^ error? :? the? file|path|document|note|key|object was? not found $";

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
        let is_about_traces =
            || subject.tool_words().any_of("trace stacktrace traceback stack exception crash");
        let trace = Trace::find(text).filter(|trace| trace.is_whole && !is_about_traces())?;
        Some(wire::trace_failure(subject, trace, None).into())
    },
};

pub(super) const ERROR_TEXT: Rule = Rule {
    name: "error-text",
    explanation: "A short text opens with an error label: \"Error:\", \"Database error:\", \"Failed to …\". From a tool \
        that returns content, it must also name an argument or the tool's own work. A long text gets a warning.",
    matches: &[
        tool(r#"read_query {"query":"select * from pots"}"#, "Database error: no such table: pots", NotFound),
        tool("book_kiln", "❌ Failed to book: not enough free slots", InvalidInput),
        tool(r#"read_file {"path":"a.txt"}"#, "Error: a.txt: permission denied", Unauthorized),
    ],
    spares: &[
        tool(r#"read_file {"path":"app.log"}"#, "Error: connection refused\n", Ok),
        tool("fit_curve", "Standard error: 0.03", Ok),
        tool(r#"search_docs {"query":"retries"}"#, "Error handling: how to retry a failed call", Ok),
    ],
    check: error_text,
};

pub(super) const REFUSAL_TEXT: Rule = Rule {
    name: "refusal-text",
    explanation: "The first clause of a short text is a refusal with no label: something does not exist, is required, \
        is not allowed, or a limit was reached. From a tool that returns content, it must name an argument.",
    matches: &[
        tool(r#"get_document_text {"filename":"plan.docx"}"#, "Document plan.docx does not exist", NotFound),
        tool("send_sms", "Rate limit exceeded. Try again in 2 minutes.", RateLimited),
        tool("add_row", "Invalid row index. The table has 3 rows.", InvalidInput),
    ],
    spares: &[
        tool(r#"get {"key":"motd"}"#, "Service unavailable", Ok),
        tool("create_issue", "Created issue 12: Page not found", Ok),
        tool(r#"file_exists {"path":"a.txt"}"#, "a.txt does not exist", Ok),
    ],
    check: refusal_text,
};

pub(super) fn is_labelled_error(opening: &Words) -> bool {
    opening.has(LABELS)
        && (!opening.has(NOT_LABELS) || opening.has("^ # validation|client|server error|errors"))
}

fn is_refusal(subject: &Subject<'_>, line: &str) -> bool {
    let sentence = subject.arguments.mask(line.split_inclusive(". ").next().unwrap_or(line));
    let clause = sentence.first_clause();
    let is_item = line.starts_with(['-', '*', '|', '#'])
        || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    !is_item
        && clause.iter().count() <= 20
        && clause.has(REFUSALS)
        && !subject.arguments.mask(line).has(CARRIED_ON)
}

/// Whether a message from the tool itself says that the call failed.
pub(super) fn is_failure(subject: &Subject<'_>, message: &str) -> bool {
    let line = lines(head(message, 300)).next().unwrap_or_default();
    is_labelled_error(&subject.arguments.mask(line)) || is_refusal(subject, line)
}

/// Whether a content tool's text is its own word rather than the content.
fn is_own_word(subject: &Subject<'_>, text: &str) -> bool {
    let opening = subject.opening();
    // A stored text ends with a line break far more often than a message does.
    let is_unterminated = !subject.evidence.body.main.ends_with('\n');
    let is_tool = subject.role == Role::Content && subject.command().is_none() && subject.http().is_none();
    is_tool
        && text.len() < 600
        && lines(text).count() <= 3
        && (opening.any_of("@") || (is_unterminated && opening.has(OWN_FAILURES)))
}

fn error_text(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose()?;
    let opening = subject.opening();
    let is_marked = text.starts_with(['❌', '⛔', '🚫'])
        || ["[ERROR]", "<error>", "(error)", "ERROR "].iter().any(|mark| text.starts_with(mark));
    if !(is_marked || is_labelled_error(opening)) || nothing::says_nothing_found(text, subject) {
        return None;
    }
    if subject.is_content() {
        return is_own_word(subject, text).then(|| subject.failure(text).into());
    }
    // A read that asks for errors may well get one.
    if subject.only_reads
        && subject.arguments.iter().any(|it| it.value.eq_ignore_ascii_case("error"))
        && subject.failure(text).status == Error
    {
        return None;
    }
    // A lone word heads a column, a check's findings are its answer, and a page may be about errors.
    let is_data = match subject.role {
        Role::Query => opening.has("^ _ $") && !text.starts_with('#'),
        Role::Check => {
            !opening.has("@, ^ error :? ~ing, ^ failed|unable to, ^ could not") || lines(text).count() > 3
        }
        Role::Page => text.len() > 600 && !subject.preamble.is_empty(),
        Role::Search => {
            lines(text).skip(1).take(3).any(|line| is_labelled_error(&Words::of(head(line, 100))))
        }
        _ => false,
    };
    if is_data {
        None
    } else if text.len() > LONGEST_ERROR || lines(text).count() > MOST_ERROR_LINES || is_log(text) {
        (!subject.only_reads)
            .then(|| Finding::Doubt("The result opens with what looks like an error message.".into()))
    } else {
        let verdict = subject.failure(text);
        // The page was fetched, so an error with no cause is only about converting it.
        let is_fetched =
            subject.role == Role::Page && !subject.preamble.is_empty() && verdict.status == Error;
        Some(if is_fetched {
            Finding::Doubt("The page's text could not be extracted.".into())
        } else {
            verdict.into()
        })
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
    let line = lines(head(text, 300)).next()?;
    let is_alone = lines(text).count() == 1;
    let is_own = match subject.role {
        _ if subject.is_content() => is_own_word(subject, text),
        Role::Check => {
            subject.opening().has("@ * not found|exist, not found : @")
                && !subject.tool_words().any_of("exists exist")
        }
        Role::Write | Role::Unknown => true,
        _ => is_alone || subject.opening().any_of("@"),
    };
    let is_tagged = text.starts_with('[') && subject.opening().has("^ not found, ^ denied");
    if !is_own
        || nothing::says_nothing_found(text, subject) && subject.opening().any_of("empty")
        || !(is_tagged || is_refusal(subject, line))
        || subject.tool_words().any_of("exists translate echo")
    {
        return None;
    }
    let verdict = subject.failure(line);
    // A refusal that names no other cause is about what was asked.
    Some(
        if verdict.status == Error && !subject.opening().any_of("error") {
            Verdict { status: InvalidInput, ..verdict }
        } else {
            verdict
        }
        .into(),
    )
}
