//! What a server admits on stderr while it answers as if all were well.

use super::{Finding, Rule, nothing};
use crate::Status::*;
use crate::classify::cause::sort_error;
use crate::classify::example::tool;
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::{Words, head, lines, tail};

const WINDOW: usize = 16 << 10;
const MOST_LINES: usize = 100;
const LEVELS: &str = "error err fatal critical severe warn warning info debug trace notice";

pub(super) const SERVER_LOG: Rule = Rule {
    name: "server-log",
    explanation: "An empty result came while the server logged an error on stderr. With one call in flight this is the \
        call's failure. With several it is a warning, since the line may be another's. So it is for a write.",
    matches: &[
        tool("list_projects", "[]", Unauthorized).beside("ERROR shop.api: GET /projects: Unauthorized (401)"),
        tool("delete_project", "", Ok).beside("ERROR cache: flush failed"),
    ],
    spares: &[
        tool("list_projects", "[]", Empty).beside("INFO shop.api: 0 projects, 0 errors"),
        tool("list_projects", "[]", Empty).beside("ERROR could not send telemetry: connection refused"),
        tool("list_projects", "[1]", Ok).beside("ERROR cache: connection refused"),
    ],
    check: server_log,
};

/// The line of a log that best shows a failure: one logged as an error, a stack trace's telling line, or
/// a request that was answered with a failure status and not made again.
pub fn logged_failure(log: &str) -> Option<&str> {
    let log = tail(log, WINDOW);
    let mut errors = Vec::new();
    for line in lines(log).rev().take(MOST_LINES) {
        let words = Words::of(head(line, 400));
        if words.has("http 1.1|2 200|201|204") {
            break;
        }
        let level = words.iter().take(16).find(|word| LEVELS.split(' ').any(|level| level == *word));
        let is_error = matches!(level, Some("error" | "err" | "fatal" | "critical" | "severe"))
            && !words.has(
                "no|0|without error, error :? none|null|nil|false|0, error handler|handling|rate|count|log",
            );
        let is_refused =
            || words.has("http 1.1|2 401|403|429|500|502|503|504") || words.has("^ failed|unable to");
        if (is_error || is_refused())
            && !words.any_of("telemetry analytics metrics deprecated deprecation retrying")
        {
            errors.push(line);
        }
    }
    errors.extend(Trace::find(log).map(|trace| trace.telling));
    errors.iter().find(|line| sort_error("", line).status != Error).or(errors.first()).copied()
}

fn server_log(subject: &Subject<'_>) -> Option<Finding> {
    let log = subject.evidence.server_log;
    if log.text.is_empty() || !nothing::is_nothing(subject) {
        return None;
    }
    let line = logged_failure(&log.text)?;
    // Many writes are silent when they succeed, so here silence is no second sign.
    if subject.role == Role::Write {
        return Some(Finding::Doubt(
            "The server logged an error meanwhile, so check that this took effect.".into(),
        ));
    }
    if log.shared {
        return Some(Finding::Doubt(
            "The server logged an error meanwhile, so this may be a failure rather than an empty result."
                .into(),
        ));
    }
    let message = format!(
        "{} returned nothing, but its server logged an error during the call. This does not show that nothing is there.",
        subject.tool()
    );
    let mut verdict = subject.failure(line);
    if !subject.only_reads {
        verdict.effect = Some(crate::Effect::Unknown);
    }
    verdict.excerpt.clone_from(&verdict.evidence);
    Some(if verdict.status == NotFound { verdict } else { verdict.with_message(message) }.into())
}
