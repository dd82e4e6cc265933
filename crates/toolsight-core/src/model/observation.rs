use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::RawJson;
use crate::{Basis, Effect, Status};

/// What happened in one tool call. Serialised, it is the JSON form; `text` is the text form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// The version of this format.
    pub version: u32,
    /// Names the stored result, for reading it back.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The call's arguments, after any repair and without secrets.
    pub arguments: RawJson,
    /// How the call ended.
    pub status: Status,
    /// True for `ok`, `partial` and `empty`.
    pub ok: bool,
    /// What happened, in a sentence or two for the model.
    pub message: Option<String>,
    /// What the model should do next.
    pub next: Option<String>,
    /// Whether making the same call again is both safe and worth it.
    pub retryable: bool,
    /// How long the service asked us to wait.
    pub retry_after_s: Option<f64>,
    /// Whether the call changed anything.
    pub effect: Effect,
    /// What the status rests on.
    pub basis: Basis,
    /// The name of the detector, contract or rule that decided the status.
    pub rule: Option<String>,
    /// Present exactly when `ok` is false.
    pub error: Option<ErrorInfo>,
    /// How much of the whole answer this is, where that can be counted.
    pub counts: Option<Counts>,
    /// The tool's own token for its next page.
    pub cursor: Option<String>,
    /// Weak evidence, which left the status alone.
    pub warnings: Vec<String>,
    /// The data that is shown: the tool's JSON as JSON, and other text as a string.
    pub data: Option<RawJson>,
    /// What the model reads.
    pub text: String,
    /// How long the call took, unless its result was obtained elsewhere.
    pub elapsed_ms: Option<f64>,
    /// When the call began, in RFC 3339.
    pub timestamp: String,
    /// Where in the whole data a cut view comes from. The history keeps it, and the JSON form does not.
    #[doc(hidden)]
    #[serde(skip)]
    pub shown_ranges: ShownRanges,
}

impl Observation {
    /// The current value of [`version`](Self::version).
    pub const VERSION: u32 = 1;

    /// The JSON form, on one line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an observation always serialises")
    }
}

/// For a body's main text and then each extra one, the start and end of each stretch of bytes that a view shows.
/// It is empty if nothing was cut.
#[doc(hidden)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShownRanges(pub Vec<Vec<[usize; 2]>>);

impl ShownRanges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// It takes no part in comparisons, so that an observation equals the one that is read from its JSON form.
impl PartialEq for ShownRanges {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorInfo {
    /// The tool's own code if it gave one, or else the status.
    pub code: String,
    /// The tool's own words if it gave any, or else ours.
    pub message: String,
    /// Anything more that is known, such as the path of an argument at fault.
    pub details: Option<RawJson>,
}

/// How much of the whole answer this is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// What is counted, such as `items` or `lines`.
    pub unit: String,
    /// How many exist, if that is known.
    pub total: Option<u64>,
    /// How many the tool returned.
    pub returned: Option<u64>,
    /// How many of those the model is shown.
    pub shown: Option<u64>,
}

/// What the core cannot know by itself: an id and the time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamp {
    /// Names the stored result.
    pub id: String,
    /// When the call began, in RFC 3339.
    pub timestamp: String,
    /// How long the call took, if that is known.
    pub elapsed_ms: Option<f64>,
}
