//! The rule table. Each rule stands in its topic's file with its explanation and examples.

mod batch;
mod commands;
mod envelopes;
mod error_body;
mod garbage;
mod inner;
mod messages;
mod next_call;
mod next_links;
mod nothing;
mod notices;
mod pages;
mod paging;
mod prose;
mod refusals;
mod relayed;
mod server_log;
mod standing;
mod voice;
mod wire;

pub use server_log::logged_failure;

use super::example::Example;
use super::subject::Subject;
use crate::Verdict;

/// A named way to read a result.
#[derive(Debug)]
pub struct Rule {
    /// The name in an observation's `rule`, and in the config's `disabled_rules`.
    pub name: &'static str,
    /// What the rule looks for, in Markdown.
    pub explanation: &'static str,
    /// Results that this rule decides or warns about.
    pub matches: &'static [Example],
    /// Look-alikes that it leaves alone.
    pub spares: &'static [Example],
    pub(super) check: fn(&Subject<'_>) -> Option<Finding>,
}

pub(super) enum Finding {
    Decided(Box<Verdict>),
    /// Weak evidence: a warning, after which the next rule is tried.
    Doubt(String),
}

impl From<Verdict> for Finding {
    fn from(verdict: Verdict) -> Self {
        Self::Decided(Box::new(verdict))
    }
}

/// For results that the wire calls failures.
static FLAGGED: &[Rule] = &[
    commands::EXIT_ANSWER,
    commands::SKIPPED_OPERANDS,
    commands::EXIT_CODE,
    wire::HTTP_STATUS,
    wire::RPC_ERROR,
    wire::FLAGGED,
];

/// For results that the wire calls successes: failures first, then parts, then nothing at all.
static UNFLAGGED: &[Rule] = &[
    wire::HTTP_OUTCOME,
    wire::ERROR_HEADER,
    commands::STDERR_FAILURE,
    garbage::BINARY,
    relayed::RELAYED_EXIT,
    relayed::RELAYED_STATUS,
    inner::RELAYED_BODY,
    batch::FAILED_ITEMS,
    envelopes::ERROR_FLAG,
    envelopes::ERROR_FIELD,
    messages::ERROR_CODE,
    messages::LONE_MESSAGE,
    inner::INNER_ENVELOPE,
    pages::XML_FAULT,
    pages::ERROR_PAGE,
    garbage::WRONG_FORMAT,
    garbage::BROKEN_JSON,
    garbage::PLACEHOLDERS,
    batch::FAILED_LINES,
    prose::STACK_TRACE,
    prose::ERROR_TEXT,
    refusals::REFUSAL_TEXT,
    inner::EMBEDDED_JSON,
    inner::KEYED_TEXT,
    paging::CUT_SHORT,
    paging::MORE_PAGES,
    paging::TOTAL_COUNT,
    notices::CUT_NOTICE,
    batch::MISSING_ITEMS,
    paging::FULL_PAGE,
    server_log::SERVER_LOG,
    nothing::NOTHING_CHANGED,
    nothing::SILENT_WRITE,
    nothing::NO_RECORD,
    nothing::EMPTY,
];

/// Every rule, in the order in which they are tried.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    FLAGGED.iter().chain(UNFLAGGED)
}

pub(super) fn for_wire(is_flagged: bool) -> impl Iterator<Item = &'static Rule> {
    if is_flagged { FLAGGED } else { UNFLAGGED }.iter()
}
