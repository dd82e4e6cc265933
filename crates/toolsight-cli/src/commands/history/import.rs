use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use toolsight::ingest::ItemReader;
use toolsight::store::{Imported, Retention};

use crate::input;
use crate::options::{ConfigOptions, StoreOptions, unused};
use crate::output::{Exit, Format};
use crate::terminal::{count, remark};

/// Add the records of `export`, or an aiecs ToolObservation array, to the history
///
/// Either every record is added or none is. Records whose ids the history has are left out.
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight import history.jsonl\n  toolsight import observations.json")]
#[command(mut_args(unused(&["timeout", "no_validate"])))]
pub struct Import {
    /// JSON Lines, or a JSON array [default: stdin]
    file: Option<PathBuf>,
    /// How to print the outcome
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    store: StoreOptions,
}

impl Import {
    pub fn run(self) -> anyhow::Result<Exit> {
        let config = Arc::new(self.config.load()?);
        let input = input::open(self.file.as_deref())?;
        let history = self.store.open_with(Retention::of(&config))?;
        let reader = ItemReader::new(config);
        let imported = input::records(input).and_then(|records| {
            let items =
                records.map(|record| record?.read(|text| reader.read(text)).map_err(anyhow::Error::msg));
            history.import(items)
        });
        let imported = imported.context("nothing was imported")?;
        let report = match self.format {
            Format::Json => serde_json::to_string(&imported)?,
            Format::Text => report(imported),
        };
        writeln!(io::stdout(), "{report}")?;
        if reader.undated() > 0 {
            remark(format_args!(
                "filed {} under the present time, for want of a timestamp such as 2026-01-31T09:30:00",
                count(reader.undated(), "record")
            ));
        }
        if imported.past_retention > 0 {
            remark(format_args!(
                "the next call will remove {} for being too old; to keep them, raise history.keep_days in the config",
                count(imported.past_retention, "record")
            ));
        }
        Ok(Exit::Success)
    }
}

pub fn report(imported: Imported) -> String {
    let some = |number, words: String| if number > 0 { words } else { String::new() };
    format!(
        "Imported {}{}.{}",
        count(imported.calls, "call"),
        some(imported.events, format!(" and {}", count(imported.events, "event"))),
        some(
            imported.already_there,
            format!(" Left out {} that the history has.", count(imported.already_there, "record"))
        )
    )
}
