//! The core, through its public interface.

mod declared;
mod json;
mod reading;
mod rules;
mod verdicts;
