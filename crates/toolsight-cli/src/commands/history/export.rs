use std::io::{self, BufWriter, IsTerminal, Write};

use clap::{Args, ValueEnum};
use toolsight::ingest::to_aiecs;
use toolsight::store::{Item, to_line};

use super::filter::Choice;
use crate::options::StoreOptions;
use crate::output::Exit;
use crate::terminal;

/// Write the history to stdout, for `import` or another program
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight export > history.jsonl\n  toolsight export --failed --format aiecs > failures.json\n  toolsight export | toolsight import --store postgres://db/calls"
)]
pub struct Export {
    #[command(flatten)]
    choice: Choice,
    /// What to write
    #[arg(long, default_value = "jsonl")]
    format: Layout,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Layout {
    /// Whole records, one a line
    #[value(alias = "json")]
    Jsonl,
    /// An array of aiecs ToolObservation objects
    Aiecs,
}

impl Export {
    pub fn run(self) -> anyhow::Result<Exit> {
        let filter = self.choice.filter()?;
        let is_terminal = io::stdout().is_terminal();
        let safe = |json: String| if is_terminal { terminal::json(&json) } else { json };
        let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let mut has_calls = false;
        if let Some(history) = self.store.existing()? {
            history.each(&filter, |item| {
                match (self.format, item) {
                    (Layout::Jsonl, item) => writeln!(output, "{}", safe(to_line(&item)))?,
                    (Layout::Aiecs, Item::Call(record)) => {
                        let before = if std::mem::replace(&mut has_calls, true) { ',' } else { '[' };
                        write!(output, "{before}\n  {}", safe(to_aiecs(&record)))?;
                    }
                    (Layout::Aiecs, Item::Event(_)) => {}
                }
                anyhow::Ok(())
            })?;
        }
        if self.format == Layout::Aiecs {
            writeln!(output, "{}", if has_calls { "\n]" } else { "[]" })?;
        }
        output.flush()?;
        Ok(Exit::Success)
    }
}
