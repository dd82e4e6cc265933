//! One call and its answer, judged twice: as the tool gave it, and as the config's contracts tell it.

use std::sync::Arc;

use toolsight_core::classify::ServerLog;
use toolsight_core::config::Config;
use toolsight_core::contract::Contract;
use toolsight_core::json::{Kind, Node};
use toolsight_core::{Basis, Body, Call, Data, Fault, Response, Status, Verdict, decode, plain_name};

use super::parameter::Sense;
use crate::Reply;
use crate::mcp::observed;
use crate::pipeline::verdict_of;

const DEEPEST: usize = 4;
const MOST_LEAVES: usize = 64;

/// Why a call was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Arguments that the owner says are good.
    Example,
    /// Arguments that should work: from the history, from a listing, or harmless fillers.
    Ordinary,
    Absent(Absent),
    NoMatch,
    Missing(String),
    Mistyped(String),
    SmallestPage,
    /// Real traffic.
    Recorded,
    /// A regression case.
    Checked,
    /// A stand-in's misbehaviour.
    Rehearsed(&'static str),
}

/// An argument that names something which is not there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Absent {
    pub name: String,
    pub sense: Sense,
    /// Whether the thing cannot exist, and the tool has to look it up.
    pub is_sure: bool,
}

impl Purpose {
    pub fn is_malformed(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::Mistyped(_))
    }

    /// Whether a call like this deserves a success.
    pub fn is_fair(&self) -> bool {
        !self.is_malformed() && !matches!(self, Self::Absent(_))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Example => "an example from the config".to_owned(),
            Self::Ordinary => "an ordinary call".to_owned(),
            Self::Absent(absent) => format!("a made-up {}", plain_name(&absent.name)),
            Self::NoMatch => "a search that cannot match".to_owned(),
            Self::Missing(name) => format!("a call without {}", plain_name(name)),
            Self::Mistyped(name) => format!("a mistyped {}", plain_name(name)),
            Self::SmallestPage => "the smallest page".to_owned(),
            Self::Recorded => "a recorded call".to_owned(),
            Self::Checked => "a regression case".to_owned(),
            Self::Rehearsed(situation) => format!("a stand-in's {situation}"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub purpose: Purpose,
    pub call: Call,
    pub response: Response,
    pub log: ServerLog,
    /// The tool's own data, also where it came inside an observation.
    pub body: Body,
    /// The verdict with no contract.
    pub plain: Verdict,
    /// The verdict under the config.
    pub told: Verdict,
    /// Whether the answer is an observation from a `toolsight wrap`.
    pub is_wrapped: bool,
    /// The answer to a second call of the same kind.
    pub twin: Option<Box<Sample>>,
}

impl Sample {
    pub fn new(config: &Arc<Config>, purpose: Purpose, call: Call, reply: Reply) -> Self {
        let mut body = decode(&reply.response);
        if let Response::Mcp(result) = &reply.response
            && let Some(Response::Stated(theirs, data)) = observed::read(result, &call)
            && theirs.status.is_ok() != reply.response.is_flagged()
        {
            let Reply { response, server_log: log, .. } = reply;
            body.main = data.unwrap_or_default();
            let plain = Verdict::new(theirs.status, Basis::Protocol, "observation");
            return Self {
                purpose,
                call,
                response,
                log,
                body,
                told: plain.clone(),
                plain,
                is_wrapped: true,
                twin: None,
            };
        }
        let own = config.tool(&call.tool.name);
        let disabled_rules = config.for_tool(&call.tool.name).disabled_rules;
        let bare =
            Config { validate_output: own.validate_output.or(config.validate_output), ..Config::default() };
        let [plain, mut told] = [Arc::new(bare), config.clone()].map(|config| {
            let contract = Contract::new(config, call.tool.clone());
            verdict_of(&call, &reply, &mut body.clone(), Some(&contract), &disabled_rules)
        });
        // Probes skip the owner's check of the arguments, which a model's call would not get past.
        let is_checked =
            own.validate_arguments == Some(true) || own.input_schema.is_some() || !own.required.is_empty();
        if is_checked && (purpose.is_malformed() || purpose == Purpose::Checked) {
            let refusal =
                Contract::new(config.clone(), call.tool.clone()).check_arguments(&call.arguments).refusal;
            told = refusal.map_or(told, |refusal| Verdict { basis: Basis::Contract, ..*refusal });
        }
        let Reply { response, server_log: log, .. } = reply;
        Self { purpose, call, response, log, body, plain, told, is_wrapped: false, twin: None }
    }

    /// The same exchange under another config.
    pub fn under(&self, config: &Arc<Config>) -> Self {
        let response = match self.is_wrapped && !self.is_flagged() {
            true => Response::Text(self.body.main.clone()),
            false => self.response.clone(),
        };
        Self::new(
            config,
            self.purpose.clone(),
            self.call.clone(),
            Reply { server_log: self.log.clone(), ..response.into() },
        )
    }

    pub fn is_flagged(&self) -> bool {
        self.response.is_flagged()
    }

    pub fn is_hang(&self) -> bool {
        match &self.response {
            Response::Command(output) => output.timed_out_after_s.is_some(),
            response => matches!(response, Response::Fault(Fault::Timeout { .. })),
        }
    }

    /// Whether this is a success with data, for a call that deserved one.
    pub fn is_healthy(&self) -> bool {
        let has_data = |verdict: &Verdict| matches!(verdict.status, Status::Ok | Status::Partial);
        self.purpose.is_fair() && !self.is_flagged() && has_data(&self.plain) && has_data(&self.told)
    }

    /// Whether a contract names this answer as a failure.
    pub fn is_covered(&self) -> bool {
        self.told.basis == Basis::Contract && !self.told.status.is_ok()
    }

    pub fn text(&self) -> &str {
        self.body.main.trim()
    }

    pub fn data(&self) -> Option<Node<'_>> {
        Data::new(&self.body).node()
    }

    /// Whether there is no text, or only `null`, `{}` or `""`. An empty list is an answer.
    pub fn is_blank(&self) -> bool {
        let data = Data::new(&self.body);
        data.is_blank() && data.node().is_none_or(|node| node.kind() != Kind::Array)
    }

    /// Whether a text repeats one of the arguments or a good part of one, in any case.
    pub fn echoes(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let values =
            leaves(self.call.arguments.node()).into_iter().map(|leaf| leaf.value.to_text().to_lowercase());
        values.into_iter().any(|value| {
            text == value
                || (value.len() > 3 && text.contains(&value))
                || (text.len() > 8 && value.contains(&text))
        })
    }
}

/// A value with nothing inside it, or one too deep to open.
#[derive(Clone, Debug)]
pub(super) struct Leaf<'a> {
    /// The way to it, as in `["orders"][0]["id"]`.
    pub path: String,
    /// The nearest key above it.
    pub key: String,
    pub depth: usize,
    pub value: Node<'a>,
}

/// The first leaves of a value, in order.
pub(super) fn leaves(value: Node<'_>) -> Vec<Leaf<'_>> {
    let mut open = vec![Leaf { path: String::new(), key: String::new(), depth: 0, value }];
    let mut found = Vec::new();
    while let Some(leaf) = open.pop().filter(|_| found.len() < MOST_LEAVES) {
        let inner = |step: String, key, value| Leaf {
            path: format!("{}[{step}]", leaf.path),
            key,
            depth: leaf.depth + 1,
            value,
        };
        let items = leaf
            .value
            .items()
            .enumerate()
            .map(|(index, item)| inner(index.to_string(), leaf.key.clone(), item));
        let members = leaf
            .value
            .entries()
            .map(|(key, it)| inner(toolsight_core::json::quote(&key), key.into_owned(), it));
        let children: Vec<_> =
            items.chain(members).take(if leaf.depth < DEEPEST { MOST_LEAVES } else { 0 }).collect();
        match children.is_empty() {
            true => found.push(leaf),
            false => open.extend(children.into_iter().rev()),
        }
    }
    found
}
