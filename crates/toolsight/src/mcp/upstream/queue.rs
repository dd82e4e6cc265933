//! The messages that wait for the server to read them.

use std::collections::{BTreeMap, HashMap};

use crate::mcp::{Id, Message};

/// While this much is waiting for a server that does not read, further requests are refused.
pub(super) const LIMIT_BYTES: usize = 64 << 20;

/// What a message takes in memory beside its text, which counts in a flood of small ones.
const OVERHEAD_BYTES: usize = 400;

/// A request leaves it in logarithmic time, since thousands may reach their deadlines together.
#[derive(Default)]
pub(super) struct Queue {
    older: BTreeMap<i64, Message>,
    /// Where each request stands in `older`.
    places: HashMap<Id, i64>,
    /// Mostly it is the only one, and is taken at once.
    newest: Option<Message>,
    bytes: usize,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.newest.is_none() && self.older.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes > LIMIT_BYTES
    }

    pub fn push_back(&mut self, message: Message) {
        self.bytes += weight(&message);
        if let Some(previous) = self.newest.replace(message) {
            self.insert(self.older.last_key_value().map_or(0, |(last, _)| last + 1), previous);
        }
    }

    pub fn push_front(&mut self, message: Message) {
        self.bytes += weight(&message);
        self.insert(self.older.first_key_value().map_or(0, |(first, _)| first - 1), message);
    }

    pub fn pop_front(&mut self) -> Option<Message> {
        let message = match self.older.pop_first() {
            Some((_, message)) => {
                message.request_id().and_then(|id| self.places.remove(id));
                message
            }
            None => self.newest.take()?,
        };
        self.bytes -= weight(&message);
        Some(message)
    }

    pub fn remove_request(&mut self, id: &Id) {
        let newest = self.newest.take_if(|message| message.request_id() == Some(id));
        if let Some(request) = newest.or_else(|| self.older.remove(&self.places.remove(id)?)) {
            self.bytes -= weight(&request);
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Message) -> bool) {
        let Self { older, newest, .. } = std::mem::take(self);
        older.into_values().chain(newest).filter(keep).for_each(|message| self.push_back(message));
    }

    fn insert(&mut self, place: i64, message: Message) {
        self.places.extend(message.request_id().map(|id| (id.clone(), place)));
        self.older.insert(place, message);
    }
}

fn weight(message: &Message) -> usize {
    message.size() + OVERHEAD_BYTES
}
