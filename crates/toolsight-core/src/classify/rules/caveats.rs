//! Writes that succeed, and open with what went wrong on the way.

use super::{Finding, Rule, nothing, prose};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::tool;
use crate::classify::subject::{Subject, inferred};
use crate::classify::work_done::WorkDone;

pub(super) const DONE_WITH_CAVEAT: Rule = Rule {
    name: "done-with-caveat",
    explanation: "A write opens with a problem that it can work around, and closes by saying that what it is named \
        for was done. That is a success with a warning, so that it is not made again. After any less plain report of \
        work, the failure stands and its effect is `unknown`.",
    matches: &[
        tool("create_pot", "Could not find glaze \"teal\". Created pot 12 without it.", Ok),
        tool("send_invoice", "Rate limited, waited 2s. Invoice sent.", Ok),
    ],
    spares: &[
        tool(
            r#"create_pot {"glaze":"teal"}"#,
            "Could not find glaze \"teal\". No pot was created.",
            NotFound,
        ),
        tool("send_invoice", "Unable to send. Saved as a draft.", Error),
    ],
    check: done_with_caveat,
};

fn done_with_caveat(subject: &Subject<'_>) -> Option<Finding> {
    WorkDone::of(subject).filter(|&done| done == WorkDone::Whole)?;
    let text = subject.prose()?;
    let warning =
        "The result names a problem, but says that the work was done. Read it, and do not repeat the call.";
    let warnings = prose::is_failure(subject, text).then(|| warning.to_owned());
    (warnings.is_some() || nothing::says_nothing_found(text, subject))
        .then(|| Verdict { warnings: warnings.into_iter().collect(), ..inferred(Ok) }.into())
}
