//! The questions that a history answers.

pub mod filter;
pub mod list;
pub mod lookup;
pub mod stats;
