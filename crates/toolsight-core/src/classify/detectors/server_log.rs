//! What a server admits on stderr while it answers as if all were well.

use super::prelude::*;

const WINDOW: usize = 16 << 10;
const MOST_LINES: usize = 100;
const ERROR_LEVELS: &str = "error err fatal critical severe";

/// The line of a log that best shows a failure: one logged as an error, a stack trace's telling line, or
/// a request that was answered with a failure status and not made again.
pub fn logged_failure(log: &str) -> Option<&str> {
    let log = tail(log, WINDOW);
    let is_failure = |(_, words): &(&str, Words)| {
        let is_level =
            |word: &&str| ERROR_LEVELS.holds(word) || "warn warning info debug trace notice".holds(word);
        let is_error = words.iter().take(16).find(is_level).is_some_and(|level| ERROR_LEVELS.holds(level));
        (is_error || words.has("http 1.1|2 401|403|429|500|502|503|504, ^ failed|unable to"))
            && !words.has(phrases::CALM_LOG)
    };
    let latest = lines(log).rev().take(MOST_LINES).map(|line| (line, Words::of(head(line, 400))));
    let errors =
        latest.take_while(|it| !it.1.has("http 1.1|2 200|201|204")).filter(is_failure).map(|it| it.0);
    let errors = Vec::from_iter(errors.chain(Trace::find(log).map(|trace| trace.telling)));
    errors.iter().find(|line| cause_in(line) != Error).or(errors.first()).copied()
}

pub const SERVER_LOG: Rule = Rule {
    name: "server-log",
    explanation: "An empty result came while the server logged an error on stderr. With one call in flight \
        this is the call's failure. With several it is a warning, since the line may be another's. So it is \
        for a write.",
    examples: r#"
        + unauthorized list_projects => [] ¦ ERROR shop.api: GET /projects: Unauthorized (401)
        + ok delete_project => ¦ ERROR cache: flush failed
        - empty list_projects => [] ¦ INFO shop.api: 0 projects, 0 errors
        - empty list_projects => [] ¦ ERROR could not send telemetry: connection refused
        - ok list_projects => [1] ¦ ERROR cache: connection refused
    "#,
    detector: OnSuccess(server_log),
};

fn server_log(facts: &Facts<'_>) -> Option<Signal> {
    let log = Some(facts.evidence.server_log)
        .filter(|log| !log.text.is_empty() && !facts.is_inner && facts.is_nothing())?;
    let line = logged_failure(&log.text)?;
    let doubt = |so: &str| {
        Some(Signal::weak(Kind::Failure, line, format!("The server logged an error meanwhile, so {so}.")))
    };
    // Many writes are silent when they succeed, so here silence is no second sign.
    if facts.role == Write {
        return doubt("check that this took effect");
    } else if log.shared {
        return doubt("this may be a failure rather than an empty result");
    }
    let mut verdict = facts.failure(line);
    verdict.effect = if facts.only_reads { verdict.effect } else { Some(Effect::Unknown) };
    verdict.excerpt.clone_from(&verdict.evidence);
    let message = "returned nothing, but its server logged an error during the call. This does not show that nothing is there.";
    verdict.message = (verdict.status != NotFound).then(|| format!("{} {message}", facts.tool()));
    Some(Signal::failure(verdict))
}
