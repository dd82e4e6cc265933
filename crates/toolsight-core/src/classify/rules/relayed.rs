//! Exit codes and HTTP statuses that a tool passes on inside its own success.

use super::{Finding, Rule, commands, pipelines};
use crate::Status::*;
use crate::Verdict;
use crate::classify::browser::page_failure;
use crate::classify::example::{command, tool};
use crate::classify::object::Object;
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::trace::Trace;
use crate::classify::wait;
use crate::classify::words::{Words, head, lines, tail};
use crate::json::Node;

const EXIT_KEYS: &str = "exitcode returncode exitstatus rc";
const EXIT_LINES: &str = "^ exit|return code|status :? # $, ^ exit :? # $, ^ returncode|exitcode :? # $, ^ _? exited with? exit? code|status? :? #, \
    ^ command|process|script * exit|return code|status :? #, ^ command|process|script * with code|status #";
const STATUS_LINES: &str =
    "^ http 1.0|1.1|2|3 #, ^ http|response? status code? :? #, ^ response code :? #, ^ http error? :? #";

/// A code that stands alone or with its reason phrase, as opposed to one in a sentence.
const BARE_STATUS: &str = "# $, # ok|not|bad|unauthorized|payment|forbidden|method|request|conflict|gone|unprocessable|too|internal|service|gateway";

pub(super) const RELAYED_EXIT: Rule = Rule {
    name: "relayed-exit",
    explanation: "A tool that runs commands often succeeds whatever the command did. Its exit code, in a field or on \
        a line of its own, is judged like any command's. With no code, a shell's complaint as the only output is a failure, and so is a closing stack trace.",
    matches: &[
        tool(
            r#"run_command {"command":"ls gone"}"#,
            r#"{"stdout":"","stderr":"ls: gone: No such file or directory","exit_code":2}"#,
            NotFound,
        ),
        tool(r#"bash {"command":"make"}"#, "cc -o kiln kiln.c\nExit code: 2", Error),
        tool(r#"bash {"command":"grep x a.txt"}"#, "Exit code: 1", Empty),
    ],
    spares: &[
        tool(r#"get_job {"id":7}"#, r#"{"id":7,"exit_code":137}"#, Ok),
        tool(r#"bash {"command":"cat build.log"}"#, "make: cc: No such file or directory", Ok),
    ],
    check: relayed_exit,
};

pub(super) const RELAYED_STATUS: Rule = Rule {
    name: "relayed-status",
    explanation: "A status line near the top of what a fetcher, a browser or `curl -i` returns is the status of \
        the request. After redirects the last one counts. So does the status in an HTTP client's `response` object. \
        A browser tool that was given no URL only shows the page, and gets a warning.",
    matches: &[
        command("curl -i example.com", 0, "HTTP/2 429\r\nretry-after: 5\r\n\r\nslow down", RateLimited),
        tool(r#"send_request {"url":"/pots/4"}"#, r#"{"request":{},"response":{"status":404}}"#, NotFound),
        tool(
            r#"fetch {"url":"https://example.com"}"#,
            "URL: https://example.com\nStatus: 503\n\nBack soon",
            Unavailable,
        ),
        tool("browser_snapshot", "- Page Title: Oops\n- HTTP status: 404 Not Found", Ok),
    ],
    spares: &[
        tool(r#"read_file {"path":"reply.txt"}"#, "HTTP/1.1 404 Not Found\n", Ok),
        tool(r#"get_monitor {"id":3}"#, "Monitor 3\nStatus: 503", Ok),
    ],
    check: |subject| relayed_status(subject).or_else(|| status_in_response(subject)),
};

fn relayed_exit(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let is_shell = subject.role == Role::Shell && subject.command().is_none();
    let has_streams =
        || object.has("stderr") && !object.is_record() && !subject.only_reads && subject.command().is_none();
    if !(is_shell || (subject.role != Role::Content && has_streams())) {
        return None;
    }
    let judge = |code: i64, stdout: &str, stderr: &str| match i32::try_from(code).ok()? {
        0 => pipelines::hidden_failure(subject, stdout, stderr),
        code => Some(
            (commands::answer(subject, code, stdout, stderr)
                .or_else(|| commands::skipped(subject, stdout, stderr)))
            .unwrap_or_else(|| commands::exit_failure(subject, code, stdout, stderr))
            .into(),
        ),
    };
    if let Some(text) = subject.prose() {
        return match exit_line(text) {
            Some((code, output)) => {
                let is_complaint = code != 0 && commands::complaint(&output).is_some();
                if is_complaint { judge(code, "", &output) } else { judge(code, &output, "") }
            }
            None => (pipelines::merged_failure(subject, text).or_else(|| crashed(subject, text)))
                .or_else(|| still_running(text)),
        };
    }
    if object.flag("timedout") == Some(true) {
        return Some(inferred(Timeout).into());
    }
    // A command may print the record of another process, as `docker inspect` does.
    if object.is_record() && !object.has("stdout stderr output error result logs command") {
        return None;
    }
    let code =
        object.integer(EXIT_KEYS).or_else(|| object.integer("code status").filter(|_| object.has("stderr")));
    let stream =
        |object: &Object<'_>, names| object.set(names).map(Node::to_text).unwrap_or_default().into_owned();
    let (stdout, stderr) = (stream(object, "stdout output"), stream(object, "stderr error"));
    let Some(code) = code else { return crashed(subject, &stderr) };
    match stderr.is_empty() && code != 0 && commands::complaint(&stdout).is_some() {
        true => judge(code, "", stdout.trim()),
        false => judge(code, stdout.trim(), stderr.trim()),
    }
}

/// The verdict on a command whose exit code a shell tool has flagged, even if it is a search that found nothing.
pub(super) fn flagged_answer(subject: &Subject<'_>) -> Option<Verdict> {
    let (code, output) = match subject.prose() {
        _ if subject.role != Role::Shell => return None,
        Some(text) => exit_line(text)?,
        None => (
            subject.object.integer(EXIT_KEYS)?,
            subject.object.set("stdout output stderr").map_or("", Node::raw).into(),
        ),
    };
    let code = code.try_into().ok()?;
    let Some(answer) = commands::answer(subject, code, "", &output).filter(|it| it.status == Empty) else {
        return subject.prose().map(|_| commands::exit_failure(subject, code, "", &output));
    };
    Some(Verdict { status: NotFound, ..answer }.with_next("try another search, or say that nothing matched."))
}

/// The exit code on one of a text's outer lines, and the end of the output without the tool's labels.
fn exit_line(text: &str) -> Option<(i64, String)> {
    let code_in = |line: &str| Words::of(head(line, 120)).numbers(EXIT_LINES).map(|[code, ..]| code as i64);
    let mut outer = lines(tail(text, 600)).rev().take(3).chain(lines(head(text, 600)).take(3));
    let (code, said) = outer.find_map(|line| Some((code_in(line)?, line)))?;
    let is_label = |line: &str| {
        line == said
            || line.starts_with("```")
            || Words::of(head(line, 40)).has("^ stdout|stderr|output :? $")
    };
    let output = tail(text, 4000).lines().filter(|line| !is_label(line.trim()));
    Some((code, output.collect::<Vec<_>>().join("\n").trim().to_owned()))
}

/// With no exit code to go by, output that ends in a stack trace shows that the code stopped there.
fn crashed(subject: &Subject<'_>, output: &str) -> Option<Finding> {
    let trace = Trace::find(output).filter(|trace| trace.ends(output) && !subject.is_content())?;
    Some(super::wire::trace_failure(subject, trace, None).into())
}

fn still_running(text: &str) -> Option<Finding> {
    let last = Words::of(lines(tail(text, 200)).next_back()?);
    last.has("^ the? process|command is? still? running * output, ^ the? process|command is? still running")
        .then(|| {
            let verdict =
                inferred(Partial).with_message("The command is still running. This is its output so far.");
            verdict.with_next("read the rest of its output later. Do not start it again.").into()
        })
}

fn makes_request(subject: &Subject<'_>) -> bool {
    // A pull request or a recorded request that is looked up has a status of its own.
    let is_client = || subject.role != Role::Lookup || subject.tool_words().any_of("browser http curl");
    subject.relays_request || (subject.tool_words().any_of("browser http request curl") && is_client())
}

/// The status in a `response` object, which an HTTP client returns beside the request that it sent.
fn status_in_response(subject: &Subject<'_>) -> Option<Finding> {
    let response = Object::of(subject.object.get("response")?);
    let code = u16::try_from(response.integer("status statuscode")?).ok()?;
    let is_own = subject.arguments.get("url uri endpoint path").is_some()
        && subject.http().is_none()
        && !subject.object.is_record()
        && !subject.is_content()
        && makes_request(subject);
    let body = response.get("body data").map_or("", Node::raw);
    (is_own && (400..600).contains(&code)).then(|| subject.failure_with_code(body, Some(code)).into())
}

pub(super) fn status_in_line(line: &str) -> Option<u16> {
    Words::of(head(line, 80)).numbers(STATUS_LINES).map(|[code, ..]| code as u16)
}

fn relayed_status(subject: &Subject<'_>) -> Option<Finding> {
    let text =
        head(subject.prose().filter(|_| subject.http().is_none() && subject.role != Role::Content)?, 3000);
    let is_raw = text.starts_with("HTTP/");
    if !(is_raw || makes_request(subject)) || subject.is_content() {
        return None;
    }

    let (line, code) = match is_raw {
        true => lines(text)
            .filter(|line| line.starts_with("HTTP/"))
            .filter_map(|line| Some((line, status_in_line(line)?)))
            .next_back()?,
        false => lines(text)
            .take(12)
            .filter(|line| Words::of(head(line, 80)).has(BARE_STATUS))
            .find_map(|line| Some((line, status_in_line(line)?)))?,
    };
    let mut verdict = (400..600).contains(&code).then(|| subject.failure_with_code(line, Some(code)))?;
    let header = |name: &str| {
        lines(text)
            .filter_map(|line| line.split_once(':'))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    };
    if verdict.status.is_transient() {
        verdict.retry_after_s = wait::in_headers(header, verdict.status == RateLimited, subject.evidence.now)
            .or(verdict.retry_after_s);
    }
    Some(page_failure(subject, verdict))
}
