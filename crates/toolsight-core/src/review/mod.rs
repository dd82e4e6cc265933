//! Looks back at calls that were made: recorded ones, their verdicts, and what a model says of them.

pub mod overrule;
pub mod prompt;
pub mod reading;
pub mod recorded;
