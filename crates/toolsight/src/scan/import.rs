//! Puts the runs into a history, with their own times.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::tally::key_of;
use super::{Progress, Scan, changed_at};
use crate::clock::timestamp;
use crate::ingest::hosts::{CodingHost, counted_record_id, record_id};
use crate::ingest::transcripts::{Context, Event, Exchange};
use crate::pipeline::canonical;
use crate::store::{self, EventKind, History, Imported, Item, Step, StoreError, derived_id};

/// How much is added at a time. Between two batches, live calls get their turn.
const BATCH_ITEMS: usize = 2048;
const BATCH_BYTES: usize = 4 << 20;

impl Scan {
    /// Adds the calls and the words around them that the history lacks. After an error, a second import adds the rest.
    pub fn import(&self, history: &History, progress: Progress<'_>) -> Result<Imported, StoreError> {
        let mut import = Import {
            scan: self,
            history,
            outcome: Ok(Imported::default()),
            batch: Vec::new(),
            batch_bytes: 0,
            keys: HashSet::new(),
            stored_words: HashMap::new(),
            conversation: Conversation::default(),
        };
        for file in &self.files {
            let undated = changed_at(file);
            self.read(file, progress, &mut |context, event| {
                import.take(context, context.time.unwrap_or(undated), event)
            });
            import.outcome.clone()?;
        }
        import.flush();
        import.outcome
    }
}

struct Import<'a> {
    scan: &'a Scan,
    history: &'a History,
    outcome: Result<Imported, StoreError>,
    batch: Vec<Item>,
    batch_bytes: usize,
    /// The calls that this import has met.
    keys: HashSet<u64>,
    /// How often each run has each task or answer, by its [`digest`]. A hook gives those no ids that we could find.
    stored_words: HashMap<Arc<str>, HashMap<String, usize>>,
    conversation: Conversation,
}

#[derive(Default)]
struct Conversation {
    /// That of its latest call. Words wait for one, so that talk without tools stays out of the history.
    run: Option<Arc<str>>,
    waiting: Vec<(EventKind, String, i64)>,
    /// What the agent has said since its last call.
    said: Option<(String, i64)>,
    /// How often it has had each task, answer, or call without an id.
    counts: HashMap<String, usize>,
}

impl Conversation {
    /// How many came before this one.
    fn count(&mut self, digest: String) -> usize {
        let count = self.counts.entry(digest).or_default();
        std::mem::replace(count, *count + 1)
    }
}

fn digest(kind: EventKind, text: &str) -> String {
    derived_id(&[if kind == EventKind::Task { "task" } else { "answer" }, text.trim()])
}

impl Import<'_> {
    fn take(&mut self, context: &Context, time: i64, event: Event<'_>) {
        // A subagent's task and report are in its parent's call.
        let has_words = !context.is_subagent && self.scan.covers(context);
        let conversation = &mut self.conversation;
        if matches!(event, Event::Task(_) | Event::End) {
            conversation
                .waiting
                .extend(conversation.said.take().map(|(words, time)| (EventKind::Answer, words, time)));
        }
        match event {
            Event::Task(words) if has_words => {
                conversation.waiting.push((EventKind::Task, words.to_owned(), time))
            }
            Event::Said(words) if has_words => conversation.said = Some((words.to_owned(), time)),
            Event::Call(exchange) => self.add_call(context, time, &exchange),
            Event::End => {
                self.add_words();
                self.conversation = Conversation::default();
            }
            _ => {}
        }
        if self.batch.len() >= BATCH_ITEMS || self.batch_bytes >= BATCH_BYTES {
            self.flush();
        }
    }

    fn add_call(&mut self, context: &Context, time: i64, exchange: &Exchange<'_>) {
        let (run, host, arguments) = (&context.run, context.format.host, exchange.call.arguments.node());
        // These are the ids under which a hook records the same call.
        let id = match host {
            Some(CodingHost::Gemini) => {
                let earlier = self.conversation.count(derived_id(&[exchange.name, &canonical(arguments)]));
                counted_record_id(run, exchange.name, arguments, earlier)
            }
            Some(_) => record_id(run, exchange.id),
            None => derived_id(exchange.identity),
        };
        self.conversation.said = None;
        if self.keys.insert(key_of(exchange))
            && let Ok(past) = self.scan.judge(exchange)
        {
            self.conversation.run = Some(run.clone());
            self.add_words();
            let server = exchange.call.tool.server.as_deref().or(host.map(CodingHost::name));
            self.batch_bytes += past.response().size() + arguments.raw().len();
            self.batch.push(Item::Call(past.into_record(id, timestamp(time), run, server).into()));
        } else if self.stored_words.contains_key(run) {
            // This is another copy, which may end in words that the last one lacked.
            self.conversation.run = Some(run.clone());
        }
    }

    fn add_words(&mut self) {
        let Some(run) = self.conversation.run.clone() else { return };
        let stored = self.stored_words.entry(run.clone()).or_insert_with(|| {
            words_of(self.history, &run)
                .inspect_err(|error| self.outcome = Err(error.clone()))
                .unwrap_or_default()
        });
        for (kind, words, time) in std::mem::take(&mut self.conversation.waiting) {
            let text = self.scan.run.mask_text(&words);
            let digest = digest(kind, &text);
            let earlier = self.conversation.count(digest.clone());
            let id = derived_id(&[&run, &digest, &earlier.to_string()]);
            let count = stored.entry(digest).or_default();
            if earlier >= *count {
                *count += 1;
                self.batch_bytes += text.len();
                self.batch.push(Item::Event(store::Event {
                    kind,
                    id,
                    run: run.to_string(),
                    timestamp: timestamp(time),
                    text,
                }));
            }
        }
    }

    fn flush(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        self.outcome = self.outcome.clone().and_then(|before| Ok(before + self.history.import_past(batch)?));
    }
}

/// How often a stored run has each task or answer.
fn words_of(history: &History, run: &str) -> Result<HashMap<String, usize>, StoreError> {
    let (mut counts, mut after) = (HashMap::new(), 0);
    loop {
        let steps = history.timeline(run, after, usize::MAX)?;
        let Some((last, _)) = steps.last() else { return Ok(counts) };
        after = *last;
        for (_, step) in steps {
            if let Step::Event(event) = step {
                *counts.entry(digest(event.kind, &event.text)).or_default() += 1;
            }
        }
    }
}
