//! The commands that read and manage the history.

mod export;
mod filter;
mod import;
mod log;
mod prune;
mod show;
mod stats;

pub use export::Export;
pub use filter::time;
pub use import::{Import, report as import_report};
pub use log::Log;
pub use prune::Prune;
pub use show::Show;
pub use stats::Stats;
