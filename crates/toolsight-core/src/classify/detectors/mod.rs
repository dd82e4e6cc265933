//! The detectors. Each reads the facts and reports at most one signal, and none knows of another.
//!
//! To add one, write its [`Rule`] in its topic's file and give it a row below. Let its signal be weak until a
//! corpus diff (`bench/corpus_diff.py`) shows that it is right 19 times in 20.

mod batch;
mod commands;
mod cuts;
mod empty;
mod envelopes;
mod exception;
mod garbage;
mod ignored;
mod messages;
mod nested;
mod notices;
mod pages;
mod paging;
mod prose;
mod relayed;
mod server_log;
mod wire;
mod writes;

pub use exception::exception_response;
pub use server_log::logged_failure;

use super::rule::Rule;

/// Of two signals of one kind, the earlier rule's counts.
pub static RULES: &[Rule] = &[
    commands::EXIT_ANSWER,
    commands::SKIPPED_OPERANDS,
    commands::EXIT_CODE,
    wire::HTTP_STATUS,
    wire::RPC_ERROR,
    exception::EXCEPTION,
    commands::FLAGGED_EXIT,
    wire::FLAGGED,
    wire::HTTP_OUTCOME,
    wire::ERROR_HEADER,
    commands::STDERR_FAILURE,
    garbage::BINARY,
    commands::RELAYED_EXIT,
    relayed::RELAYED_STATUS,
    relayed::RELAYED_BODY,
    batch::FAILED_ITEMS,
    envelopes::ERROR_FLAG,
    envelopes::ERROR_FIELD,
    messages::ERROR_CODE,
    messages::LONE_MESSAGE,
    nested::INNER_ENVELOPE,
    pages::XML_FAULT,
    pages::ERROR_PAGE,
    garbage::WRONG_FORMAT,
    garbage::BROKEN_JSON,
    garbage::PLACEHOLDERS,
    batch::FAILED_LINES,
    prose::STACK_TRACE,
    prose::DONE_WITH_CAVEAT,
    prose::ERROR_TEXT,
    prose::REFUSAL_TEXT,
    nested::EMBEDDED_JSON,
    nested::KEYED_TEXT,
    nested::STRUCTURED_CONTENT,
    cuts::UNFINISHED_JOB,
    cuts::CUT_SHORT,
    paging::MORE_PAGES,
    paging::TOTAL_COUNT,
    paging::NESTED_LIST,
    notices::CUT_NOTICE,
    notices::CUT_MARKER,
    batch::MISSING_ITEMS,
    paging::FULL_PAGE,
    server_log::SERVER_LOG,
    commands::NO_TESTS,
    commands::EMPTY_COMMIT,
    writes::DRY_RUN,
    writes::NOTHING_CHANGED,
    writes::SILENT_WRITE,
    empty::NO_RECORD,
    empty::EMPTY,
    ignored::IGNORED_ARGUMENT,
    writes::UNCONFIRMED_WRITE,
];

/// What every detector works with.
mod prelude {
    pub(crate) use crate::classify::facts::prelude::*;
    pub use crate::classify::rule::Detector::{Nested, OnFailure, OnSuccess};
    pub use crate::classify::rule::{Inner, Rule};
}
