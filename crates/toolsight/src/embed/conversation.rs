//! The runs that share one set of tools.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolsight_core::loose_ends::LooseEnds;

use crate::router::ReadScope;
use crate::{Run, Toolbox};

/// So many conversations are remembered. The one that has been idle for longest makes room.
const MOST_CONVERSATIONS: usize = 10_000;

/// What tells one conversation from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// An id that lasts as long as the conversation. It names the run, which reads back only its own results.
    Named(String),
    /// A mark that may change between turns, so the run reads back any result whose random id it has been shown.
    Unnamed(String),
    /// Each call is a run of its own, and is forgotten.
    OneCall,
}

/// One run, and the tools that it has.
#[derive(Clone, Debug)]
pub(super) struct Conversation {
    pub toolbox: Toolbox,
    pub scope: ReadScope,
    pub loose_ends: Arc<Mutex<LooseEnds>>,
}

impl Conversation {
    pub fn run(&self) -> &Run {
        self.toolbox.run()
    }

    /// These tools, in another run.
    pub fn toolbox_for(&self, run: Run) -> Toolbox {
        let mut toolbox = self.toolbox.clone();
        if self.run().cut_results().is_some() {
            run.keep_cut_results();
        }
        toolbox.router = toolbox.router.for_run(run);
        toolbox.router.offer_read_back("toolsight", |_| false);
        toolbox
    }
}

#[derive(Debug, Default)]
pub(super) struct Conversations {
    entries: HashMap<Key, Entry>,
    uses: u64,
}

#[derive(Debug)]
struct Entry {
    conversation: Arc<Conversation>,
    /// What its tools were copied from.
    origin: Arc<Conversation>,
    last_use: u64,
}

impl Conversations {
    /// The conversation with this key, with the tools that `origin` has now.
    pub fn get(&mut self, key: &Key, origin: &Arc<Conversation>) -> Arc<Conversation> {
        if *key == Key::OneCall {
            return begin(key, origin).into();
        }
        self.uses += 1;
        if self.entries.len() >= MOST_CONVERSATIONS && !self.entries.contains_key(key) {
            let oldest = self.entries.values().map(|entry| entry.last_use).min();
            self.entries.retain(|_, entry| Some(entry.last_use) != oldest);
        }
        let entry = self.entries.entry(key.clone()).or_insert_with(|| Entry {
            conversation: begin(key, origin).into(),
            origin: origin.clone(),
            last_use: 0,
        });
        if !Arc::ptr_eq(&entry.origin, origin) {
            let conversation = Arc::make_mut(&mut entry.conversation);
            let has_same_config =
                Arc::ptr_eq(&conversation.run().options().config, &origin.run().options().config);
            conversation.toolbox = match has_same_config {
                true => origin.toolbox_for(conversation.run().clone()),
                false => begin(key, origin).toolbox,
            };
            entry.origin = origin.clone();
        }
        entry.last_use = self.uses;
        entry.conversation.clone()
    }
}

fn begin(key: &Key, origin: &Conversation) -> Conversation {
    let (name, scope) = match key {
        Key::Named(name) => (Some(name.clone()), ReadScope::Run),
        Key::Unnamed(_) | Key::OneCall => (None, ReadScope::Store),
    };
    let run = Run::new(crate::RunOptions { name, ..origin.run().options().clone() });
    Conversation { toolbox: origin.toolbox_for(run), scope, loose_ends: Arc::default() }
}
