//! The core, through its public interface.

mod json;
mod reading;
mod rules;
mod verdicts;
