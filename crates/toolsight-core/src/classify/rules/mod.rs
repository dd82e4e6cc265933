//! The rule table. Each rule stands in its topic's file with its explanation and examples.

mod batch;
mod caveats;
mod commands;
mod cuts;
mod envelopes;
mod error_body;
mod exception;
mod garbage;
mod inner;
mod messages;
mod next_call;
mod next_links;
mod nothing;
mod notices;
mod pages;
mod paging;
mod pipelines;
mod prose;
mod refusals;
mod relayed;
mod server_log;
mod standing;
mod totals;
mod voice;
mod wire;

pub use exception::exception_response;
pub use server_log::logged_failure;

use self::Sort::{Any, Command, Http, Log, Prose};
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

/// The results that a rule can say anything about. It is not tried on others, which spares them its code.
#[derive(Clone, Copy, Debug)]
enum Sort {
    Any,
    Http,
    Command,
    Prose,
    /// The server wrote to stderr meanwhile.
    Log,
}

/// For results that the wire calls failures.
static FLAGGED: &[(Sort, &Rule)] = &[
    (Command, &commands::EXIT_ANSWER),
    (Command, &commands::SKIPPED_OPERANDS),
    (Command, &commands::EXIT_CODE),
    (Http, &wire::HTTP_STATUS),
    (Any, &wire::RPC_ERROR),
    (Any, &exception::EXCEPTION),
    (Any, &wire::FLAGGED),
];

/// For results that the wire calls successes: failures first, then parts, then nothing at all.
static UNFLAGGED: &[(Sort, &Rule)] = &[
    (Http, &wire::HTTP_OUTCOME),
    (Http, &wire::ERROR_HEADER),
    (Command, &pipelines::STDERR_FAILURE),
    (Prose, &garbage::BINARY),
    (Any, &relayed::RELAYED_EXIT),
    (Any, &relayed::RELAYED_STATUS),
    (Any, &inner::RELAYED_BODY),
    (Any, &batch::FAILED_ITEMS),
    (Any, &envelopes::ERROR_FLAG),
    (Any, &envelopes::ERROR_FIELD),
    (Any, &messages::ERROR_CODE),
    (Any, &messages::LONE_MESSAGE),
    (Any, &inner::INNER_ENVELOPE),
    (Prose, &pages::XML_FAULT),
    (Any, &pages::ERROR_PAGE),
    (Http, &garbage::WRONG_FORMAT),
    (Prose, &garbage::BROKEN_JSON),
    (Any, &garbage::PLACEHOLDERS),
    (Prose, &batch::FAILED_LINES),
    (Prose, &prose::STACK_TRACE),
    (Prose, &caveats::DONE_WITH_CAVEAT),
    (Prose, &prose::ERROR_TEXT),
    (Prose, &refusals::REFUSAL_TEXT),
    (Prose, &inner::EMBEDDED_JSON),
    (Prose, &inner::KEYED_TEXT),
    (Any, &cuts::CUT_SHORT),
    (Any, &paging::MORE_PAGES),
    (Any, &totals::TOTAL_COUNT),
    (Any, &notices::CUT_NOTICE),
    (Any, &batch::MISSING_ITEMS),
    (Any, &totals::FULL_PAGE),
    (Log, &server_log::SERVER_LOG),
    (Any, &nothing::NOTHING_CHANGED),
    (Any, &nothing::SILENT_WRITE),
    (Any, &nothing::NO_RECORD),
    (Any, &nothing::EMPTY),
];

/// Every rule, in the order in which they are tried.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    FLAGGED.iter().chain(UNFLAGGED).map(|&(_, rule)| rule)
}

/// The rules to try on a result, in order.
pub(super) fn for_subject(subject: &Subject<'_>, is_flagged: bool) -> impl Iterator<Item = &'static Rule> {
    let is_of = |sort| match sort {
        Any => true,
        Http => subject.http().is_some(),
        Command => subject.command().is_some(),
        Prose => subject.prose().is_some(),
        Log => !subject.evidence.server_log.text.is_empty(),
    };
    let sorts = [Any, Http, Command, Prose, Log].map(is_of);
    let rules = if is_flagged { FLAGGED } else { UNFLAGGED };
    rules.iter().filter_map(move |&(sort, rule)| {
        debug_assert!(sorts[sort as usize] || (rule.check)(subject).is_none(), "{} is missorted", rule.name);
        sorts[sort as usize].then_some(rule)
    })
}
