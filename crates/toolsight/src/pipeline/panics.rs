//! A bug of ours must not cost the model its result. Each step that reads a result has a fallback here.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use toolsight_core::redact::Redactor;
use toolsight_core::{Basis, Body, Effect, Response, Status, Verdict};

use super::Pending;
use super::decode::Decoded;

const RULE: &str = "unchecked";
const UNCHECKED: &str = "toolsight hit a bug, and could not check this result.";
const WITHHELD: &str = "The data is withheld, since it could not be cleared of what the owner hides.";

/// `None` if `work` panics. The panic's message goes to stderr, as usual.
pub(super) fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// The response as it came, but for its secrets.
pub(super) fn undecoded(response: &Response, redactor: &Redactor) -> Decoded {
    let raw: Cow<'_, str> = match response {
        Response::Mcp(text) | Response::RpcError(text) | Response::Text(text) => text.into(),
        Response::Stated(_, data) => data.as_deref().unwrap_or_default().into(),
        Response::Bytes(bytes) => String::from_utf8_lossy(bytes),
        Response::Http(http) => String::from_utf8_lossy(&http.body),
        Response::Command(output) => {
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr)
        }
        Response::Fault(fault) => fault.detail().into(),
    };
    let text = catch(|| redactor.text(&raw).into_owned());
    let mut verdict = verdict_by_flag(response);
    verdict.warnings.extend(text.is_none().then(|| WITHHELD.to_owned()));
    let body = Body::of(text.clone().unwrap_or_default());
    Decoded { reply: Response::Stated(verdict.into(), text).into(), body, is_redacted: true }
}

/// The verdict that the wire's own flag gives.
pub(super) fn unjudged(pending: &Pending, response: &Response, body: &mut Body) -> Verdict {
    let mut verdict = verdict_by_flag(response);
    verdict.effect = Some(match verdict.status {
        _ if pending.call.tool.is_read_only() => Effect::None,
        Status::Ok => Effect::Applied,
        _ => Effect::Unknown,
    });
    if pending.contract.reshapes() {
        *body = Body::default();
        verdict.warnings.push(WITHHELD.to_owned());
    }
    verdict
}

fn verdict_by_flag(response: &Response) -> Verdict {
    let is_flagged = catch(|| response.is_flagged()).unwrap_or(true);
    let verdict = Verdict::new(if is_flagged { Status::Error } else { Status::Ok }, Basis::Protocol, RULE);
    Verdict { warnings: vec![UNCHECKED.to_owned()], ..verdict }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;
    use toolsight_core::json::RawJson;
    use toolsight_core::{Call, Observation};

    use super::*;
    use crate::{Config, Run, RunOptions, Tool};

    /// Stands in for a bug, since no known input causes a panic.
    pub fn panic_if_named(name: &str, call: &Call) {
        assert_ne!(call.tool.name, name, "a planted bug");
    }

    fn observe(name: &str, config: &str, response: Response) -> Observation {
        let run =
            Run::new(RunOptions { config: Config::parse(config).unwrap().into(), ..Default::default() });
        run.secrets().add("s3cr3t-key");
        run.observe(Call::new(Tool::named(name), RawJson::empty_object()), response).observation
    }

    #[test]
    fn a_panic_while_judging_leaves_the_data_and_the_flag_of_the_tool() {
        let record = || Response::Text(r#"{"id": 7, "key": "s3cr3t-key", "pay": 90}"#.into());
        let seen = observe("panics_in_judging", "", record());
        insta::assert_snapshot!(seen.text, @r#"
        <observation tool="panics_in_judging" status="ok">
        Secrets in the data are shown as [redacted] or [masked].
        Warning: toolsight hit a bug, and could not check this result.
        <data>
        {"id": 7, "key": "[redacted]", "pay": 90}
        </data>
        </observation>
        "#);
        assert_eq!(seen.effect, Effect::Applied);

        let failure = json!({"content": [{"type": "text", "text": "no stock"}], "isError": true});
        let seen = observe("panics_in_judging", "", Response::Mcp(failure.to_string()));
        assert_eq!((seen.status, seen.effect), (Status::Error, Effect::Unknown));
        assert!(seen.text.contains("no stock"), "{}", seen.text);

        let seen = observe("panics_in_judging", "tools.panics_in_judging.fields = ['id']", record());
        assert!(seen.text.contains(WITHHELD) && !seen.text.contains("pay"), "{}", seen.text);
    }

    #[test]
    fn a_panic_while_cutting_gives_the_whole_result() {
        let log = "a line of the log\n".repeat(20_000);
        let seen = observe("panics_in_cutting", "", Response::Text(log.clone()));
        assert_eq!((seen.status, &seen.text), (Status::Ok, &log));
        assert_eq!(Observation::from_json(&seen.to_json()).unwrap(), seen);
    }

    #[test]
    fn a_result_that_cannot_be_decoded_is_shown_as_it_came_but_for_its_secrets() {
        let mut redactor = Redactor::default();
        redactor.add("s3cr3t-key");
        let decoded = undecoded(&Response::Bytes(b"key s3cr3t-key \xff".into()), &redactor);
        assert_eq!(decoded.body.main, "key [redacted] \u{fffd}");
        assert!(!format!("{:?}", decoded.reply).contains("s3cr3t"));
    }
}
