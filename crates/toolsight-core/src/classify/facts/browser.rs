//! Pages that a browser shows. A page that failed is no refusal of the call that shows it.

use super::prelude::*;

pub(crate) fn is_browser(call: &Call) -> bool {
    Words::of(&call.tool.name).any_of("browser navigate reload playwright puppeteer selenium")
}

impl Facts<'_> {
    /// What a page's failure means for the call. Only a call that asked for the page has failed with it.
    pub fn page_failure(&self, mut verdict: Verdict) -> Signal {
        if !is_browser(self.evidence.call) {
            return Signal::failure(verdict);
        } else if !self.arguments.has("url uri link") {
            let warning = "The page that the browser shows is an error page.";
            return Signal::weak(Kind::Failure, &verdict.evidence.unwrap_or_default(), warning);
        }
        verdict.message.get_or_insert_with(|| "The browser loaded an error page.".into());
        let status = if verdict.status == InvalidInput { Error } else { verdict.status };
        Signal::failure(Verdict { status, ..verdict }.with_effect(Effect::None))
    }
}

/// Whether a verdict is on the page that a browser loaded.
pub(crate) fn is_page_failure(call: &Call, verdict: &Verdict) -> bool {
    matches!(&*verdict.rule, "relayed-status" | "error-page") && is_browser(call)
}
