//! What the loop itself says to the model.

use toolsight_core::loose_ends::LooseEnd;
use toolsight_core::reading::Finding;
use toolsight_core::{Effect, Observation, plain_name, quoted};

pub const ROLE: &str = "Do the user's task with your tools. Answer when you have what you need.";
pub const GO_ON: &str = "Go on: call a tool, or give your final answer.";
pub const LAST_STEP: &str =
    "This is your last step, so call no more tools. Answer now, and say what is still unknown or not done.";
pub const CUT_CALL: &str = "The call was not made: your reply was cut off before its end.";
pub const UNREADABLE_CALL: &str = "The call was not made: it could not be read.";
pub const WRITE_AGAIN: &str = "write it again, with the tool's name and its arguments as a JSON object.";

pub fn about_note(findings: &[Finding]) -> String {
    format!("A check of your note found:\n{}Rely on the observations, not on that note.", listed(findings))
}

pub fn about_answer(findings: &[Finding], ends: &[LooseEnd]) -> String {
    let mut remark = String::new();
    if !findings.is_empty() {
        remark += &format!("A check of your answer found:\n{}", listed(findings));
    }
    if ends.is_empty() {
        return remark + "Give your whole answer again, with only what the observations show.";
    }
    format!(
        "{remark}Before you finish, these are still open:\n{}Deal with those that your task needs, unless that was \
        refused. Then give your whole answer again, and say what is still open.",
        listed(ends)
    )
}

fn listed(items: &[impl std::fmt::Display]) -> String {
    items.iter().map(|item| format!("- {item}\n")).collect()
}

/// An old observation's status and id, and the one fact that must outlive its text.
pub fn shrunk(observation: &Observation) -> String {
    let doubt =
        if observation.effect == Effect::Unknown { " It may or may not have taken effect." } else { "" };
    format!(
        "<observation tool=\"{}\" status=\"{}\" id={}>\nLeft out to save room.{doubt}\n</observation>",
        plain_name(&observation.tool),
        observation.status,
        quoted(&observation.id),
    )
}
