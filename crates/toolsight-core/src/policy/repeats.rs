//! Notices the same call being made again: after it failed, or after nobody learned how it ended.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::classify::{is_browser, is_page_failure, runs_code};
use crate::json::{Kind, Node};
use crate::{Basis, Call, Effect, Status, Verdict, plain_name};

/// The name of the rule that holds a write back.
pub const REPEATED_WRITE_RULE: &str = "repeated-write";

/// The name of the rule that holds a write back because its server was restarted.
pub const LOST_STATE_RULE: &str = "lost-state";

/// The rule of a verdict that another toolsight has reached. That one notices repeats itself.
pub const OBSERVED_RULE: &str = "already-observed";

/// Failures are counted for this many different calls, and then afresh.
const MOST_FAILING_CALLS: usize = 10_000;

/// Below this depth, arguments are the same only if their text is.
const DEEPEST: usize = 16;

/// The calls of one run that went wrong. While none has, it does no work.
#[derive(Debug, Default)]
pub struct Repeats {
    hasher: RandomState,
    failures: HashMap<u64, u32>,
    unconfirmed: HashSet<u64>,
    /// Those whose arguments were refused, by us or by the tool.
    invalid: HashSet<u64>,
}

impl Repeats {
    /// The refusal of a write that may already have happened. It is given once for each such outcome.
    pub fn hold_back(&mut self, call: &Call) -> Option<Verdict> {
        if self.unconfirmed.is_empty() || !self.unconfirmed.remove(&self.fingerprint(call)) {
            return None;
        }
        let message = format!(
            "{} was not called: the same call was sent before, and may have taken effect.",
            plain_name(&call.tool.name)
        );
        let next = "check whether it did. If it did not, make this call again and it will be sent.";
        let verdict = Verdict::new(Status::Denied, Basis::Protocol, REPEATED_WRITE_RULE);
        Some(verdict.with_message(message).with_next(next).with_effect(Effect::None))
    }

    /// Notes how a call that was not held back ended, and returns how many times in a row it has now failed.
    pub fn record(&mut self, call: &Call, verdict: &Verdict) -> u32 {
        let status = verdict.status;
        if status.is_ok() && self.failures.is_empty() {
            return 0;
        }
        let fingerprint = self.fingerprint(call);
        if status == Status::InvalidInput && verdict.effect == Some(Effect::None) {
            if self.invalid.len() >= MOST_FAILING_CALLS {
                self.invalid.clear();
            }
            self.invalid.insert(fingerprint);
        }
        // Tests are run again after an edit, and a page is loaded again after a fix, with the same arguments.
        let has_run = !status.is_ok() && ran_to_its_end(call, verdict);
        if status.is_ok() || (has_run && status == Status::Error) || is_page_failure(call, verdict) {
            self.failures.remove(&fingerprint);
            return 0;
        }
        if verdict.effect == Some(Effect::Unknown) && !has_run && !call.tool.is_repeatable() {
            self.unconfirmed.insert(fingerprint);
        }
        if self.failures.len() >= MOST_FAILING_CALLS {
            self.failures.retain(|other, _| *other == fingerprint);
        }
        *self.failures.entry(fingerprint).and_modify(|failures| *failures += 1).or_insert(1)
    }

    /// Whether this same call has ended in `invalid_input` before.
    pub fn was_invalid(&self, call: &Call) -> bool {
        self.invalid.contains(&self.fingerprint(call))
    }

    /// Notes a call that was sent, and whose caller did not wait for its result.
    pub fn record_abandoned(&mut self, call: &Call) {
        if !call.tool.is_repeatable() {
            self.unconfirmed.insert(self.fingerprint(call));
        }
    }

    /// The same for two calls of one tool with equal arguments.
    pub fn fingerprint(&self, call: &Call) -> u64 {
        self.hasher.hash_one((&call.tool.name, self.digest(call.arguments.node(), DEEPEST)))
    }

    /// The same for values that differ only in the order of keys, or in how text and numbers are spelt.
    fn digest(&self, value: Node<'_>, depth: usize) -> u64 {
        let hasher = &self.hasher;
        match value.kind() {
            Kind::Object if depth > 0 => {
                let members =
                    value.entries().map(|(key, it)| hasher.hash_one((key, self.digest(it, depth - 1))));
                members.fold(0, u64::wrapping_add)
            }
            Kind::Array if depth > 0 => {
                value.items().fold(1, |all, it| hasher.hash_one((all, self.digest(it, depth - 1))))
            }
            Kind::Number if value.raw().contains('.') && !value.raw().contains(['e', 'E']) => {
                hasher.hash_one((Kind::Number, value.raw().trim_end_matches('0').trim_end_matches('.')))
            }
            kind => hasher.hash_one((kind, value.to_text())),
        }
    }
}

/// Whether a command, a build, a test run or a step in a browser ended by itself, under a tool that worked. Its
/// output or its page then shows how far it got.
fn ran_to_its_end(call: &Call, verdict: &Verdict) -> bool {
    let code = verdict.code.as_deref().and_then(|code| code.parse::<i32>().ok());
    let broke_down = verdict.status.is_transient()
        || verdict.status == Status::BadOutput
        || matches!(code, Some(500..=599 | -32603))
        || verdict.rule == "panic";
    !broke_down && (runs_code(call) || is_browser(call))
}

impl Verdict {
    /// Adds to a settled verdict that the same call has now failed this many times in a row.
    pub fn note_failures(&mut self, failures: u32) {
        if failures < 2 {
            return;
        }
        let message = self.message.take().map(|message| message + " ").unwrap_or_default();
        self.message = Some(format!("{message}This same call has now failed {failures} times."));
        let change = "change your plan: do not make this call again unchanged.";
        self.next = Some(match self.next.take() {
            // "Try again later" has been tried.
            Some(_) if self.retryable == Some(true) => {
                format!("{change} Tell the user that you could not check.")
            }
            Some(next) => format!("{next} Then {change}"),
            None => change.to_owned(),
        });
    }
}
