//! Edits the configs of MCP hosts.
//!
//! A [`document`] knows where each value stands in its text, and an edit is a splice, so all other bytes
//! stay. Each edit has an exact inverse that needs only the edited text: there is no backup or state file.

mod apply;
mod change;
mod check;
mod doctor;
mod document;
mod forwarding;
mod hook_setting;
mod host;
mod kept_config;
mod own_path;
mod plan;
mod prefix;
mod reachable;
mod read_command;
mod remote;
#[cfg(test)]
mod round_trip;
mod selection;
mod server;
mod shell;
mod unwrap;
mod variables;
mod wrap;

pub use apply::{Consent, apply};
pub use check::{check, project_folders};
pub use doctor::doctor;
pub use hook_setting::{has_hook, without_command_end};
pub use kept_config::kept_configs;
pub use own_path::own_path;
pub use plan::Goal;
pub use reachable::unusable_remotes;
pub use read_command::with_working_command;
pub use selection::Selection;
pub use shell::{shell_word, shell_words};
pub use wrap::Wrapper;
