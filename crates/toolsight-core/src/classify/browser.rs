//! Pages that a browser shows. A page that failed is no refusal of the call that shows it.

use super::rules::Finding;
use super::subject::Subject;
use super::words::Words;
use crate::{Call, Effect, Status, Verdict};

pub(crate) fn is_browser(call: &Call) -> bool {
    Words::of(&call.tool.name).any_of("browser navigate reload playwright puppeteer selenium")
}

/// What a page's failure means for the call. Only a call that asked for the page has failed with it.
pub(super) fn page_failure(subject: &Subject<'_>, verdict: Verdict) -> Finding {
    if !is_browser(subject.evidence.call) {
        return verdict.into();
    }
    if subject.arguments.get("url uri link").is_none() {
        return Finding::Doubt("The page that the browser shows is an error page.".into());
    }
    let status = if verdict.status == Status::InvalidInput { Status::Error } else { verdict.status };
    let message = verdict.message.clone().unwrap_or_else(|| "The browser loaded an error page.".into());
    Verdict { status, ..verdict }.with_message(message).with_effect(Effect::None).into()
}

/// Whether a verdict is on the page that a browser loaded.
pub(crate) fn is_page_failure(call: &Call, verdict: &Verdict) -> bool {
    matches!(&*verdict.rule, "relayed-status" | "error-page") && is_browser(call)
}
