//! The messages so far, kept so that old observations can shrink.

use toolsight_core::{ModelApi, Observation, tokens};

use super::wire::{self, Role};
use super::wording;

pub(super) struct Conversation {
    pub api: ModelApi,
    entries: Vec<Entry>,
}

enum Entry {
    /// Messages that go out as they are.
    Verbatim(Vec<String>),
    /// Our side of a step: an observation for each call, with the call's id, and a remark.
    Answers(Vec<(Option<String>, Observation)>, Vec<String>),
}

impl Conversation {
    pub fn new(api: ModelApi, task: &str) -> Self {
        Self { api, entries: vec![Entry::Verbatim(vec![wire::of(api).message(Role::User, task)])] }
    }

    pub fn add_turn(&mut self, messages: Vec<String>) {
        self.entries.push(Entry::Verbatim(messages));
    }

    pub fn add_results(&mut self, results: Vec<(Option<String>, Observation)>) {
        self.entries.push(Entry::Answers(results, Vec::new()));
    }

    /// Says something to the model, after any results that it has yet to read.
    pub fn add_remark(&mut self, remark: impl Into<String>) {
        match self.entries.last_mut() {
            Some(Entry::Answers(_, remarks)) => remarks.push(remark.into()),
            _ => self.entries.push(Entry::Answers(Vec::new(), vec![remark.into()])),
        }
    }

    pub fn messages(&self) -> Vec<String> {
        let messages = |entry: &Entry| match entry {
            Entry::Verbatim(messages) => messages.clone(),
            Entry::Answers(results, remarks) => self.answers(results, remarks),
        };
        self.entries.iter().flat_map(messages).collect()
    }

    fn answers(&self, results: &[(Option<String>, Observation)], remarks: &[String]) -> Vec<String> {
        let native =
            results.iter().filter_map(|(id, it)| Some(self.api.tool_result(id.as_ref()?, it).to_string()));
        let as_text = results.iter().filter(|(id, _)| id.is_none()).map(|(_, observation)| &observation.text);
        let text = as_text.chain(remarks).map(String::as_str).collect::<Vec<_>>().join("\n\n");
        wire::of(self.api).answers(native.collect(), Some(text.as_str()).filter(|text| !text.is_empty()))
    }

    /// Shrinks observations that the model has read, oldest first, until about `tokens` are saved.
    /// Returns how many it shrank.
    pub fn shrink_read(&mut self, tokens: usize) -> usize {
        self.shrink(self.entries.len() - 1, tokens)
    }

    /// The last resort: shrinks those that the model has yet to read.
    pub fn shrink_unread(&mut self) -> usize {
        self.shrink(self.entries.len(), usize::MAX)
    }

    /// Shrinks observations in the first `reach` entries.
    fn shrink(&mut self, reach: usize, mut tokens: usize) -> usize {
        let (wire, mut count) = (wire::of(self.api), 0);
        for (place, entry) in self.entries.iter_mut().enumerate() {
            match entry {
                Entry::Verbatim(messages) if count > 0 => {
                    *messages = messages.drain(..).filter_map(|message| wire.after_edit(message)).collect();
                }
                Entry::Answers(results, _) if place < reach => {
                    for (_, observation) in results {
                        let short = wording::shrunk(observation);
                        let saved =
                            tokens::estimate(&observation.text).saturating_sub(tokens::estimate(&short));
                        if tokens > 0 && saved > 0 {
                            (observation.text, tokens, count) =
                                (short, tokens.saturating_sub(saved), count + 1);
                        }
                    }
                }
                _ => {}
            }
        }
        count
    }
}
