//! Counts each call once, however many files repeat it.
//!
//! Every copy of a conversation is followed to its end, with the verdicts that were reached for the first. A loose end
//! counts only if it is open in every copy that has its call, since a longer copy or a fork may have closed it.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use foldhash::quality::FixedState;
use toolsight_core::fit::Budget;
use toolsight_core::json::RawJson;
use toolsight_core::loose_ends::{LooseEnd, LooseEndKind, LooseEnds};
use toolsight_core::review::program_of;
use toolsight_core::text::head;
use toolsight_core::{Call, Effect, Response, Status, Verdict, tokens};

use super::report::{Cost, Place, ToolName, Unread};
use super::{Report, Scan};
use crate::ingest::hosts::Ending;
use crate::ingest::transcripts::{Context, Event, Exchange};
use crate::locking::lock;
use crate::pipeline::PastCall;

/// A smaller result is never listed for its cost, and is not cut unless the config sets a budget.
pub(super) const LARGE_TOKENS: usize = 2_000;
const LONGEST_ARGUMENTS: usize = 200;
const LONGEST_WORDS: usize = 400;

/// Stands for a call in all its copies.
pub(super) fn key_of(exchange: &Exchange<'_>) -> u64 {
    FixedState::default().hash_one(exchange.identity)
}

/// What all threads have found.
#[derive(Default)]
pub(super) struct Tally(Mutex<Found>);

#[derive(Default)]
pub(super) struct Found {
    pub calls: HashMap<u64, Counted>,
    pub ends: HashMap<(u64, LooseEndKind), OpenEnd>,
    pub unread: BTreeMap<Arc<std::path::Path>, Unread>,
    /// The name of the format of each file that had one.
    pub formats: HashMap<Arc<std::path::Path>, &'static str>,
    tools: HashSet<Arc<ToolName>>,
}

pub(super) struct Counted {
    pub tool: Arc<ToolName>,
    pub outcome: Outcome,
    pub cost: Cost,
    /// The start of the arguments, for a result that may be listed.
    pub arguments: Option<Box<str>>,
    /// Whether its arguments hold a secret, which the agent may repeat.
    has_secret: bool,
    /// The first of its copies.
    pub place: Place,
    pub copies: u32,
}

#[derive(Clone)]
pub(super) enum Outcome {
    Refused,
    Unfinished,
    /// A success with nothing to remark on.
    Plain(Option<Effect>),
    Notable {
        verdict: Arc<Verdict>,
        is_hidden: bool,
    },
}

pub(super) struct OpenEnd {
    pub end: LooseEnd,
    /// In the longest copy, whose length is given too.
    pub place: Place,
    length: usize,
    pub closing_words: Option<String>,
    pub copies: u32,
}

impl Tally {
    pub fn conversation<'a>(&'a self, scan: &'a Scan) -> Conversation<'a> {
        Conversation { scan, tally: self, state: State::default() }
    }

    pub fn into_report(self) -> Report {
        Report::of(std::mem::take(&mut lock(&self.0)))
    }
}

/// One thread's reading of one conversation after another.
pub(super) struct Conversation<'a> {
    scan: &'a Scan,
    tally: &'a Tally,
    state: State,
}

#[derive(Default)]
struct State {
    ends: LooseEnds,
    /// Its calls in order. A call's place among them is its id in `ends`.
    calls: Vec<(u64, Place)>,
    keys: HashSet<u64>,
    requests: u32,
    /// The results that the model is still sent, each with the number of requests before it came.
    in_context: Vec<(u64, u32)>,
    /// What the agent has said since its last call.
    said: String,
    /// The agent's last words in each turn, with the number of calls before them.
    closings: Vec<(usize, String)>,
    /// The arguments that hold secrets.
    secrets: Vec<RawJson>,
}

impl Conversation<'_> {
    pub fn take(&mut self, context: &Context, event: Event<'_>) {
        match event {
            Event::Task(_) => self.end_turn(),
            Event::Said(words) => words.clone_into(&mut self.state.said),
            Event::Request => self.state.requests += 1,
            Event::Compaction => self.count_resending(),
            Event::Call(exchange) => self.take_call(context, &exchange),
            Event::End => self.end(),
            Event::Unread(reason) => {
                let mut found = lock(&self.tally.0);
                let unread =
                    found.unread.entry(context.file.clone()).or_insert_with(|| Unread::new(context, reason));
                unread.lines.insert(context.line);
            }
        }
    }

    fn take_call(&mut self, context: &Context, exchange: &Exchange<'_>) {
        let (key, place) = (key_of(exchange), Place::of(context));
        if !self.state.keys.insert(key) {
            return;
        }
        let is_new = !lock(&self.tally.0).calls.contains_key(&key);
        let judged = is_new.then(|| self.judge(exchange, place.clone()));
        let outcome = {
            let found = &mut *lock(&self.tally.0);
            found.formats.entry(context.file.clone()).or_insert(context.format.name);
            let counted = match (found.calls.entry(key), judged) {
                (Entry::Vacant(entry), Some(mut counted)) => {
                    found.tools.insert(counted.tool.clone());
                    counted.tool = found.tools.get(&counted.tool).cloned().unwrap_or(counted.tool);
                    entry.insert(counted)
                }
                (Entry::Occupied(entry), _) => entry.into_mut(),
                (Entry::Vacant(_), None) => unreachable!("no call is ever removed"),
            };
            counted.copies += 1;
            if place < counted.place {
                counted.place = place.clone();
            }
            self.state.secrets.extend(counted.has_secret.then(|| exchange.call.arguments.clone()));
            counted.outcome.clone()
        };
        let (state, call) = (&mut self.state, &exchange.call);
        let id = state.calls.len().to_string();
        match outcome {
            Outcome::Refused => {}
            // For all that we know, it did its work.
            Outcome::Unfinished => state.ends.add_verdict(&id, call, &Verdict::success()),
            Outcome::Plain(effect) => {
                state.ends.add_verdict(&id, call, &Verdict { effect, ..Verdict::success() })
            }
            Outcome::Notable { verdict, .. } => {
                state.ends.add_verdict(&id, &self.scan.run.masked(call), &verdict)
            }
        }
        state.calls.push((key, place));
        if !context.is_nested {
            state.in_context.push((key, state.requests));
            state.said.clear();
        }
    }

    fn judge(&self, exchange: &Exchange<'_>, place: Place) -> Counted {
        let tool = ToolName {
            tool: exchange.call.tool.name.clone(),
            server: exchange.call.tool.server.clone(),
            program: None,
        };
        let past = match self.scan.judge(exchange) {
            Ok(past) => past,
            Err(ending) => {
                let outcome = if *ending == Ending::Refused { Outcome::Refused } else { Outcome::Unfinished };
                return Counted {
                    tool: tool.into(),
                    outcome,
                    cost: Cost::default(),
                    arguments: None,
                    has_secret: self.scan.run.masked(&exchange.call) != exchange.call,
                    place,
                    copies: 0,
                };
            }
        };
        let (verdict, cost) = (past.verdict(), self.cost_of(&past, exchange.shown_bytes));
        let outcome = match verdict.status {
            Status::Ok | Status::Empty if verdict.warnings.is_empty() => Outcome::Plain(verdict.effect),
            status => {
                let verdict =
                    Verdict { signals: Vec::new(), excerpt: None, details: None, ..verdict.clone() };
                Outcome::Notable {
                    verdict: verdict.into(),
                    is_hidden: !status.is_ok() && !past.response().is_flagged(),
                }
            }
        };
        let is_listed = cost.tokens as usize >= LARGE_TOKENS || matches!(outcome, Outcome::Notable { .. });
        let may_be_command =
            !matches!(past.response(), Response::Stated(..)) && exchange.call.tool.server.is_none();
        let error = verdict.evidence.as_deref().filter(|_| !verdict.status.is_ok());
        let program = may_be_command.then(|| program_of(past.call(), error)).flatten();
        let arguments = is_listed.then(|| gist(past.call()).into());
        let (tool, has_secret) =
            (ToolName { program, ..tool }.into(), past.call().arguments != exchange.call.arguments);
        Counted { tool, outcome, cost, arguments, has_secret, place, copies: 0 }
    }

    fn cost_of(&self, past: &PastCall, shown_bytes: usize) -> Cost {
        let body = past.body();
        let bytes = body.main.len() + body.extras.iter().map(|section| section.text.len()).sum::<usize>();
        // The host may have kept more than it showed the model.
        let tokens = tokens::roughly_in(body) * shown_bytes.min(bytes) / bytes.max(1);
        let may_be_cut = match self.scan.run.options().config.for_tool(&past.call().tool.name).budget {
            Budget::Auto if past.verdict().status.is_ok() => tokens >= 4 * LARGE_TOKENS,
            Budget::Auto => tokens >= LARGE_TOKENS,
            budget => budget != Budget::Unlimited && tokens >= Budget::MIN_TOKENS,
        };
        let saved =
            if may_be_cut { tokens.saturating_sub(tokens::roughly(&past.observation().text)) } else { 0 };
        Cost { tokens: tokens as u32, saved: saved as u32, sendings: 1 }
    }

    fn end_turn(&mut self) {
        let State { calls, said, closings, .. } = &mut self.state;
        if !said.is_empty() && closings.last().map_or(0, |closing| closing.0) < calls.len() {
            closings.push((calls.len(), std::mem::take(said)));
        }
    }

    fn count_resending(&mut self) {
        let calls = &mut lock(&self.tally.0).calls;
        for (key, before) in self.state.in_context.drain(..) {
            let sendings = self.state.requests - before;
            calls.entry(key).and_modify(|call| call.cost.sendings = call.cost.sendings.max(sendings));
        }
    }

    fn end(&mut self) {
        self.end_turn();
        self.count_resending();
        let State { ends, calls, closings, secrets, .. } = std::mem::take(&mut self.state);
        for end in ends.open() {
            let number: usize = end.observation.parse().expect("ids are the places of calls");
            let (key, place) = calls[number].clone();
            let words = closings.iter().find(|closing| closing.0 > number);
            let closing_words = words
                .map(|(_, words)| clipped(&self.scan.run.mask_text_after(&secrets, words), LONGEST_WORDS));
            let new = OpenEnd { end, place, length: calls.len(), closing_words, copies: 0 };
            let ends = &mut lock(&self.tally.0).ends;
            let (id, rank) = ((key, new.end.kind), |it: &OpenEnd| {
                (it.closing_words.is_some(), it.length, it.place.clone())
            });
            let (copies, best) = match ends.remove(&id) {
                Some(known) => (known.copies, std::cmp::max_by_key(known, new, rank)),
                None => (0, new),
            };
            ends.insert(id, OpenEnd { copies: copies + 1, ..best });
        }
    }
}

/// What a reader would know a call by: its command or its file, or else its arguments.
fn gist(call: &Call) -> String {
    let telling = call.arguments.node().fields(["command", "cmd", "file_path", "filePath", "path", "sql"]);
    clipped(
        &telling.into_iter().flatten().next().unwrap_or(call.arguments.node()).to_text(),
        LONGEST_ARGUMENTS,
    )
}

fn clipped(text: &str, bytes: usize) -> String {
    format!("{}{}", head(text, bytes), if text.len() > bytes { "…" } else { "" })
}
