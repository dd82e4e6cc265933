//! Describing a tool of one's own.

use crate::Tool;

impl Tool {
    /// A tool that is taken to write, until it is marked otherwise.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..Self::named(name) }
    }

    /// Marks the tool as changing nothing, so that a call which timed out is safe to repeat.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: Some(true), ..self }
    }

    /// Marks the tool as one whose second identical call has no further effect.
    #[must_use]
    pub fn idempotent(self) -> Self {
        Self { idempotent: Some(true), ..self }
    }
}

impl From<&str> for Tool {
    fn from(name: &str) -> Self {
        Self::named(name)
    }
}
