//! A rule's own tests.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{CallResult, Decision, Ledger, Rule, Situation};
use crate::json::{RawJson, with_dates_as_text};
use crate::{Body, Call, Effect, Status, Tool};

/// The time of every example's call.
const NOW: i64 = 1_800_000_000;

/// A call, and the run that came before it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Example {
    /// Names the example in the report.
    pub name: Option<String>,
    /// The default is the rule's first tool.
    tool: Option<String>,
    /// The default is the one of `[servers]` that the tool's name begins with.
    server: Option<String>,
    arguments: Map<String, Value>,
    history: Vec<Earlier>,
}

/// An earlier observation.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Earlier {
    tool: String,
    /// The default is the one of `[servers]` that the tool's name begins with.
    server: Option<String>,
    /// How long before the example's call it was made.
    #[serde(default)]
    seconds_ago: u32,
    #[serde(default)]
    arguments: Map<String, Value>,
    /// The default is `ok`.
    status: Option<Status>,
    data: Option<Value>,
    /// The default is what a call of this tool with this status would have.
    effect: Option<Effect>,
    #[serde(default)]
    flagged: bool,
}

impl Example {
    /// What `rule`, which stands at `place` in its config, decides on its own. `tool` looks a name up.
    pub(crate) fn decide(&self, rule: &Rule, place: usize, tool: impl Fn(&str) -> Tool) -> Decision {
        let call = |name: &str, server: &Option<String>, arguments: &Map<String, Value>| {
            let tool = tool(name);
            let tool = Tool { server: server.clone().or(tool.server), ..tool };
            Call::new(tool, RawJson::from(with_dates_as_text(arguments.clone().into())))
        };
        let mut ledger = Ledger::of([(place, rule)]);
        for earlier in &self.history {
            let call = call(&earlier.tool, &earlier.server, &earlier.arguments);
            let status = earlier.status.unwrap_or(Status::Ok);
            let usual = crate::Verdict::new(status, crate::Basis::Contract, "example").settle(&call).effect;
            let data = earlier.data.clone().map(|data| with_dates_as_text(data).to_string());
            let effect = earlier.effect.or(usual).unwrap_or(Effect::Unknown);
            if !matches!(status, Status::Denied | Status::InvalidInput) {
                ledger.count(&call.tool);
            }
            ledger.record(
                &call,
                NOW - i64::from(earlier.seconds_ago),
                CallResult {
                    status,
                    effect,
                    flagged: earlier.flagged,
                    body: &Body::of(data.unwrap_or_default()),
                },
            );
        }
        let call =
            call(self.tool.as_ref().unwrap_or(&rule.tool.patterns()[0]), &self.server, &self.arguments);
        ledger.decide(&call, &call, Situation { now: NOW, ..Situation::default() })
    }
}
