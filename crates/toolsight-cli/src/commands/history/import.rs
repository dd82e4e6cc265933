use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use clap::Args;
use toolsight::store::{History, Imported, ItemReader, Retention};
use toolsight_core::json::{Dialect, Node};

use super::remark;
use super::terminal::{self, count};
use crate::input;
use crate::options::{ConfigOptions, StoreOptions};
use crate::output::{Exit, Format};

/// Add the records of `export`, or an aiecs ToolObservation array, to the history
///
/// Either every record is added or none is. Records whose ids the history has are left out.
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight import history.jsonl\n  toolsight import observations.json")]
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
        let history = self.store.open()?;
        let reader = ItemReader::new(config.clone());
        let imported =
            import(&history, input, &reader, Retention::of(&config)).context("nothing was imported")?;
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

fn report(imported: Imported) -> String {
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

fn import(
    history: &History,
    mut input: impl BufRead,
    reader: &ItemReader,
    retention: Retention,
) -> anyhow::Result<Imported> {
    // The reason may quote the file.
    let read = |text: &str| reader.read(text).map_err(|error| terminal::clipped(&error.to_string(), 300));
    let mut start = Vec::new();
    while start.trim_ascii().is_empty() && input.by_ref().take(1 << 16).read_until(b'\n', &mut start)? > 0 {}
    let first = start.trim_ascii().split(|&byte| byte == b'\r').next().unwrap_or_default().trim_ascii();
    let is_document = first.starts_with(b"[") || first == b"{";
    let input = start.chain(input);
    if !is_document {
        let items = input::lines(input).map(|line| {
            let (number, text) = line?;
            text.and_then(|text| read(&text)).map_err(|reason| anyhow!("line {number}: {reason}"))
        });
        return history.import(items, retention);
    }
    let bytes = input::read_all(input)?;
    let ends_line =
        |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    let line_at = |offset: usize| 1 + (0..offset).filter(ends_line).count();
    let text = match str::from_utf8(&bytes) {
        Ok(text) => text,
        Err(error) => {
            bail!("line {}: the line is not UTF-8; save the file as UTF-8", line_at(error.valid_up_to()))
        }
    };
    let items =
        (1..).zip(Members { text, rest: text, is_in_array: false }).map(|(number, (offset, member))| {
            member
                .and_then(read)
                .map_err(|reason| anyhow!("record {number} (line {}): {reason}", line_at(offset)))
        });
    history.import(items, retention)
}

/// The members of the arrays in a text, and the values outside them, each with its offset.
struct Members<'a> {
    text: &'a str,
    rest: &'a str,
    is_in_array: bool,
}

impl<'a> Members<'a> {
    fn skip(&mut self, mark: char) -> bool {
        self.rest =
            self.rest.trim_start_matches(|it: char| it.is_whitespace() || "\u{feff}\u{1a}".contains(it));
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (usize, Result<&'a str, String>);

    fn next(&mut self) -> Option<Self::Item> {
        while self.skip(if self.is_in_array { ']' } else { '[' }) {
            self.is_in_array = !self.is_in_array;
        }
        let start = self.offset();
        if self.rest.is_empty() {
            return std::mem::take(&mut self.is_in_array).then(|| {
                (start, Err("the file ends inside its array; it may have been cut short".to_owned()))
            });
        }
        Some(match Node::parse_prefix(self.rest, Dialect::NonFinite) {
            Ok((member, rest)) => {
                self.rest = rest;
                self.skip(',');
                (start, Ok(member.raw()))
            }
            Err(error) => {
                (self.rest, self.is_in_array) = ("", false);
                (
                    (start + error.offset).min(self.text.len()),
                    Err(format!("not JSON: expected {}", error.expected)),
                )
            }
        })
    }
}
