//! The core, through its public interface.

mod conventions;
mod declared;
mod fit;
mod json;
mod json;
mod reading;
mod reading;
mod rules;
mod rules;
mod tokens;
mod verdicts;
