//! Fits a judged result to a budget, and renders the observation.
//!
//! [`present`] shows data whole if it can. If not, it finds the data's units (`document`), looks over all
//! of them once (`survey`, `log`), and draws ever smaller views (`view`) until the whole text form
//! fits (`limit`). [`read`] pages through the same units, so the numbers in a view lead to the data.

mod blob;
mod budget;
mod cut;
mod document;
mod html;
mod limit;
mod log;
mod observations;
mod parts;
pub mod read;
mod render;
mod survey;
mod text;
mod view;

pub use budget::{BadBudget, Budget, Ceiling, Keep};
pub use observations::Observations;
pub use render::{REMINDER, before_data, shown_data};
use schemars::JsonSchema;
use serde::Deserialize;

use self::render::{Content, Frame};
use self::view::Origin;
use crate::data_of;
use crate::json::RawJson;
use crate::model::ShownRanges;
use crate::{Basis, Body, Call, Counts, Effect, ErrorInfo, Observation, Stamp, Status, Verdict, plain_name};

/// How an observation is to be shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Presentation {
    pub budget: Budget,
    pub keep: Keep,
    pub reminder: Reminder,
    pub read_back: ReadBack,
}

/// When the data is followed by a reminder that it is not instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reminder {
    /// When the data looks like it carries instructions.
    #[default]
    Auto,
    Always,
    Never,
}

/// How the reader can get what was cut.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ReadBack {
    /// By calling the tool with this name.
    Tool(String),
    /// By calling the tool whose name ends so. The host has put a prefix before it that we do not know.
    ToolEndingIn(String),
    /// With `toolsight read`.
    Command,
    /// Not at all, since the result is not stored.
    #[default]
    Unavailable,
}

impl ReadBack {
    /// The words for the tool to call, if there is one.
    fn tool(&self) -> Option<String> {
        match self {
            Self::Tool(name) => Some(plain_name(name)),
            Self::ToolEndingIn(name) => Some(format!("the tool whose name ends in {}", plain_name(name))),
            Self::Command | Self::Unavailable => None,
        }
    }
}

impl Reminder {
    fn applies(self, carries_instructions: bool) -> bool {
        self == Self::Always || (self == Self::Auto && carries_instructions)
    }
}

/// The observation for a settled verdict. Its text fits the budget, whatever the verdict and the data.
pub fn present(
    stamp: &Stamp,
    call: &Call,
    verdict: &Verdict,
    body: &Body,
    how: &Presentation,
) -> Observation {
    let frame = Frame {
        id: &stamp.id,
        tool: &call.tool.name,
        verdict,
        notes: &body.notes,
        reminds: how.reminder.applies(verdict.carries_instructions),
        sentence_bytes: usize::MAX,
    };
    let (text, shown) = cut::fit(frame, body, how);
    observation(stamp, call, frame, text, shown)
}

/// The observation whose text is the tool's data, whole and bare, as it would be without toolsight.
pub fn unfitted(stamp: &Stamp, call: &Call, verdict: &Verdict, body: &Body) -> Observation {
    let parts = [&body.main].into_iter().chain(body.extras.iter().map(|section| &section.text));
    let mut text = parts.filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        text = verdict.message.clone().unwrap_or_else(|| verdict.status.to_string());
    }
    let frame = Frame {
        id: &stamp.id,
        tool: &call.tool.name,
        verdict,
        notes: &[],
        reminds: false,
        sentence_bytes: usize::MAX,
    };
    observation(
        stamp,
        call,
        frame,
        text,
        Shown { joined_blocks: Some(body.main.clone()), ..Shown::default() },
    )
}

/// What a text form shows, for the JSON form to say the same.
#[derive(Debug, Default)]
struct Shown<'a> {
    content: Content<'a>,
    /// Whether the main element is a piece of text, even if it happens to spell a JSON value.
    is_text: bool,
    /// What stands for the main element if its blocks are shown apart.
    joined_blocks: Option<String>,
    counts: Option<Counts>,
    /// Where the view of each part comes from.
    origins: Vec<Vec<Origin>>,
    /// The same in bytes, once this is the text form that fits.
    ranges: ShownRanges,
}

fn observation(stamp: &Stamp, call: &Call, frame: Frame<'_>, text: String, shown: Shown<'_>) -> Observation {
    let Shown { content, is_text, joined_blocks, counts, ranges, .. } = shown;
    let (verdict, status) = (frame.verdict, frame.status(&content));
    let error = (!status.is_ok()).then(|| ErrorInfo {
        code: verdict.code.clone().unwrap_or_else(|| status.to_string()),
        message: verdict.evidence.clone().or_else(|| verdict.message.clone()).unwrap_or_default(),
        details: verdict.details.clone(),
    });
    let (basis, rule) = match verdict.status {
        Status::Ok if content.is_cut => (Basis::Protocol, "budget"),
        _ => (verdict.basis, &*verdict.rule),
    };
    let sentences: Vec<_> = verdict.message.iter().chain(&content.notices).map(String::as_str).collect();
    let main = content.elements.iter().find(|element| element.source.is_none());
    let to_json = if is_text { RawJson::string } else { data_of };
    Observation {
        version: Observation::VERSION,
        id: stamp.id.clone(),
        tool: call.tool.name.clone(),
        arguments: call.arguments.clone(),
        status,
        ok: status.is_ok(),
        message: (!sentences.is_empty()).then(|| sentences.join(" ")),
        next: verdict.next.clone().or(content.way_back),
        retryable: verdict.retryable.unwrap_or(false),
        retry_after_s: verdict.retry_after_s,
        effect: verdict.effect.unwrap_or(Effect::Unknown),
        basis,
        rule: Some(rule.to_owned()),
        error,
        counts,
        cursor: verdict.cursor.clone(),
        warnings: verdict.warnings.clone(),
        data: main.map(|element| to_json(&element.text)).or(joined_blocks.as_deref().map(RawJson::string)),
        text,
        elapsed_ms: stamp.elapsed_ms,
        timestamp: stamp.timestamp.clone(),
        shown_ranges: ranges,
    }
}
