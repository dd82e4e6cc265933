//! The core, through its public interface.

mod conventions;
mod declared;
mod fit;
mod json;
mod reading;
mod rules;
mod tokens;
mod verdicts;
