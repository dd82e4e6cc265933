//! The commands that read and manage the history.

mod export;
mod filter;
mod import;
mod log;
mod prune;
mod show;
mod stats;
pub(super) mod terminal;

use std::io::Write;

pub use export::Export;
pub use import::Import;
pub use log::Log;
pub use prune::Prune;
pub use show::{Show, original};
pub use stats::Stats;

/// Tells the user something that is not part of the output.
fn remark(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "toolsight: {message}");
}
