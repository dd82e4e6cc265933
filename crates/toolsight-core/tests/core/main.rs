//! The core, through its public interface.

mod arguments;
mod commands;
mod config;
mod contracts;
mod conventions;
mod declared;
mod failures;
mod fit;
mod json;
mod layers;
mod loose_ends;
mod planted;
mod policy;
mod reading;
mod reading_samples;
mod redact;
mod rules;
mod tokens;
mod verdicts;
