//! Results of a server that is itself toolsight. They are observations already, and are not judged again.
//!
//! Such a server says so in its greeting. No text that a tool returns can make that claim.

use std::time::Duration;

use toolsight_core::json::{Dialect, Node};
use toolsight_core::model::mcp::OBSERVATION_KEY;
use toolsight_core::policy::repeats::OBSERVED_RULE;
use toolsight_core::{Basis, Call, Effect, Response, Status, Verdict};

/// The key in a greeting's `_meta` under which the proxy gives its version.
pub(super) const PROXY_KEY: &str = "toolsight/proxy";

/// Lets the other proxy's deadline pass first, so that its observation is the answer.
pub(super) const DEADLINE_MARGIN: Duration = Duration::from_secs(1);

pub(super) fn is_proxy(greeting: Node<'_>) -> bool {
    greeting.at(&["_meta", PROXY_KEY]).is_some()
}

/// The verdict and the data of the observation that a result holds, if it holds one.
pub(crate) fn read(result: &str, call: &Call) -> Option<Response> {
    let [meta, content] = Node::parse_as(result, Dialect::NonFinite).ok()?.fields(["_meta", "content"]);
    let status = meta?.at(&[OBSERVATION_KEY, "status"])?;
    let status: Status = serde_json::from_str(status.raw()).ok()?;
    let text = content?.items().next()?.get_str("text")?;
    let (opening, mut rest) = text.strip_prefix("<observation ")?.split_once(">\n")?;
    let attribute = |name| Some(opening.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0);
    let basis = if attribute("basis").is_some() { Basis::Inferred } else { Basis::Protocol };
    let mut verdict = Verdict::new(status, basis, OBSERVED_RULE);
    verdict.retryable = attribute("retryable").and_then(|it| it.parse().ok());
    verdict.retry_after_s = attribute("retry_after_s").and_then(|it| it.parse().ok());
    // It shows that attribute whenever the effect is unknown.
    verdict.effect = (verdict.retryable.is_none() && !status.is_ok()).then_some(Effect::None);
    let (mut sentences, mut data) = (Vec::new(), Vec::new());
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after;
        if let Some(tag) = line.strip_prefix("<data") {
            let (element, after) =
                rest.split_once(&format!("\n</data{}>\n", tag.split([' ', '>']).next()?))?;
            data.push(element);
            rest = after;
        } else if let Some(next) = line.strip_prefix("Next: ") {
            verdict.next = Some(next.to_owned());
        } else if let Some(warning) = line.strip_prefix("Warning: ") {
            verdict.warnings.push(warning.to_owned());
        } else if data.is_empty() {
            sentences.push(line);
        }
    }
    // Settling the verdict again would repeat the sentences that it has added.
    let added = verdict.clone().with_message("").settle(call).message.unwrap_or_default();
    verdict.message = (!sentences.is_empty()).then(|| sentences.join(" ").replacen(&added, "", 1));
    Some(Response::Stated(verdict.into(), (!data.is_empty()).then(|| data.join("\n"))))
}
