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
    messages: BTreeMap<i64, Message>,
    /// Where each request stands in `messages`.
    places: HashMap<Id, i64>,
    bytes: usize,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes > LIMIT_BYTES
    }

    pub fn push_back(&mut self, message: Message) {
        self.insert(self.messages.last_key_value().map_or(0, |(last, _)| last + 1), message);
    }

    pub fn push_front(&mut self, message: Message) {
        self.insert(self.messages.first_key_value().map_or(0, |(first, _)| first - 1), message);
    }

    pub fn pop_front(&mut self) -> Option<Message> {
        let (_, message) = self.messages.pop_first()?;
        message.request_id().and_then(|id| self.places.remove(id));
        self.bytes -= weight(&message);
        Some(message)
    }

    pub fn remove_request(&mut self, id: &Id) {
        if let Some(request) = self.places.remove(id).and_then(|place| self.messages.remove(&place)) {
            self.bytes -= weight(&request);
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Message) -> bool) {
        std::mem::take(self).messages.into_values().filter(keep).for_each(|message| self.push_back(message));
    }

    fn insert(&mut self, place: i64, message: Message) {
        self.bytes += weight(&message);
        self.places.extend(message.request_id().map(|id| (id.clone(), place)));
        self.messages.insert(place, message);
    }
}

fn weight(message: &Message) -> usize {
    message.size() + OVERHEAD_BYTES
}
