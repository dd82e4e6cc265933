//! Text as plain words, and the lists and phrases that are matched against them.

mod phrase;
mod words;

pub use phrase::{Phrase, Phrases, WordList, bit};
pub use words::*;

pub(crate) use crate::text::{head, tail};
