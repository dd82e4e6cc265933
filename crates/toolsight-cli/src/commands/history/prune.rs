use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use toolsight::store::Retention;

use super::filter::length_of_time;
use crate::options::{ConfigOptions, StoreOptions, unused};
use crate::output::{Exit, Format};
use crate::terminal::count;

/// Remove old calls now, and give the space back
///
/// Without options it applies the history's own limits, as calls do by themselves. Limits that the config
/// names become the history's own, even if they are lower.
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight prune\n  toolsight prune --older-than 24h\n  toolsight prune --all"
)]
#[command(mut_args(unused(&["budget", "timeout", "no_validate"])))]
pub struct Prune {
    /// Remove calls older than this, such as 12h or 30d
    #[arg(long, value_name = "AGE", value_parser = length_of_time)]
    older_than: Option<Duration>,
    /// Remove the oldest calls until the history is no larger than this
    #[arg(long, value_name = "MEGABYTES")]
    max_mb: Option<u64>,
    /// Remove everything
    #[arg(long, conflicts_with_all = ["older_than", "max_mb"])]
    all: bool,
    /// How to print
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    store: StoreOptions,
}

impl Prune {
    pub fn run(self) -> anyhow::Result<Exit> {
        let asked = Retention {
            max_age: self.older_than.or(self.all.then_some(Duration::ZERO)),
            max_bytes: self.max_mb.map(|megabytes| megabytes.saturating_mul(1_000_000)),
            ..Retention::NONE
        };
        // A limit that is named is the only one: `--max-mb` alone must not remove by age too.
        let config = (asked == Retention::NONE).then(|| self.config.load()).transpose()?;
        let Some(history) = self.store.existing()? else { return Ok(Exit::Success) };
        let pruned = match config {
            Some(config) => history.set_retention(Retention::of(&config))?,
            None => history.prune(asked)?,
        };
        let report = match self.format {
            Format::Json => serde_json::to_string(&pruned)?,
            Format::Text => format!(
                "Removed {} and {} ({:.1} MB).",
                count(pruned.calls, "call"),
                count(pruned.events, "event"),
                pruned.bytes as f64 / 1e6
            ),
        };
        writeln!(io::stdout(), "{report}")?;
        Ok(Exit::Success)
    }
}
