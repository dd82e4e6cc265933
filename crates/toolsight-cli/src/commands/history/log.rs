use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use toolsight::ingest::hosts::CodingHost;
use toolsight::store::{Filter, History, Position, Summary};

use super::filter::Choice;
use crate::options::StoreOptions;
use crate::output::{Exit, Format};
use crate::terminal::{self, FAINT, remark};

const POLL: Duration = Duration::from_millis(200);
/// The columns before a line's detail, apart from the tool's name.
const FIXED_COLUMNS: usize = 74;

/// List recent calls, the latest last
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight log --failed --since 2h\n  toolsight log --tool search --slower-than 2s\n  toolsight log --follow"
)]
pub struct Log {
    #[command(flatten)]
    choice: Choice,
    /// How many of the latest calls to list
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
    /// List every call that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on listing calls as they are made
    #[arg(long, short)]
    follow: bool,
    /// How to print; json is one object a line
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreOptions,
}

impl Log {
    pub fn run(self) -> anyhow::Result<Exit> {
        let filter = self.choice.filter()?;
        let history = if self.follow { Some(self.store.open()?) } else { self.store.existing()? };
        let Some(history) = history else { return Ok(Exit::Success) };
        let limit = if self.all { usize::MAX } else { self.limit };
        let (mut calls, position) = latest(&history, &filter, limit.saturating_add(1))?;
        if calls.len() > limit && !self.follow {
            remark("there are earlier calls too; use --limit N or --all");
        } else if calls.is_empty() && !self.follow {
            let which = if filter == Filter::default() { "no calls" } else { "no matching calls" };
            remark(format_args!("there are {which} in the history at {}", history.location()));
        }
        calls.truncate(limit);
        calls.reverse();
        let mut printer = Printer { format: self.format, tool_width: 0 };
        printer.print(&calls)?;
        if self.follow {
            follow(&history, &filter, position, &mut printer)?;
        }
        Ok(Exit::Success)
    }
}

/// Up to `limit` calls, newest first, and the position that they reach to.
fn latest(history: &History, filter: &Filter, limit: usize) -> anyhow::Result<(Vec<Summary>, Position)> {
    let mut page = history.list(filter, None, limit)?;
    let (mut calls, position) = (page.calls, page.latest);
    while calls.len() < limit && page.next.is_some() {
        page = history.list(filter, page.next, limit - calls.len())?;
        calls.extend(page.calls.into_iter().filter(|call| call.cursor.position <= position));
    }
    Ok((calls, position))
}

/// It outlasts an outage of the store, and ends only when the output is closed.
fn follow(
    history: &History,
    filter: &Filter,
    mut position: Position,
    printer: &mut Printer,
) -> io::Result<()> {
    let mut is_down = false;
    loop {
        let before = position;
        match history.follow(filter, position) {
            Ok((calls, reached)) => {
                printer.print(&calls)?;
                (position, is_down) = (reached, false);
            }
            Err(error) if !is_down => {
                remark(format_args!("{error}; waiting for it"));
                is_down = true;
            }
            Err(_) => {}
        }
        if position == before {
            std::thread::sleep(POLL);
        }
    }
}

struct Printer {
    format: Format,
    /// It only grows, so that followed lines stay in their columns.
    tool_width: usize,
}

impl Printer {
    fn print(&mut self, calls: &[Summary]) -> io::Result<()> {
        let name = |call: &Summary| terminal::clipped(&call.tool, 40);
        self.tool_width =
            calls.iter().map(|call| terminal::width(&name(call))).fold(self.tool_width, usize::max);
        let columns =
            terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
        let room = columns.saturating_sub(FIXED_COLUMNS + self.tool_width).max(30);
        let mut output = io::BufWriter::new(anstream::stdout().lock());
        for call in calls {
            if self.format == Format::Json {
                writeln!(output, "{}", terminal::json(&serde_json::to_string(call)?))?;
                continue;
            }
            let (status, colour) = terminal::status(call.status);
            writeln!(
                output,
                "{FAINT}{:.19}Z  {}{FAINT:#}  {colour}{status:13}{colour:#}  {}  {:>7}  {}",
                call.timestamp,
                terminal::line(&call.id),
                terminal::padded(&name(call), self.tool_width),
                terminal::duration(call.elapsed_ms),
                terminal::clipped(&detail(call), room)
            )?;
        }
        output.flush()
    }
}

fn detail(call: &Summary) -> String {
    // A host's own result is the rule there, and the mark would suggest that the command was not run.
    let is_hooked = CodingHost::ALL
        .iter()
        .any(|host| call.run.starts_with(&host.run_id("")) || call.server.as_deref() == Some(host.name()));
    let marks = [
        (call.status.is_none(), "[write sent, no result recorded] "),
        (call.measures.hidden_failure, "[hidden failure] "),
        (call.measures.cut && call.error.is_none(), "[cut] "),
        (
            call.measures.dry_run && !is_hooked,
            if call.is_from_aiecs() { "[imported] " } else { "[dry run] " },
        ),
    ];
    let marks: String = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
    let error = call.error.as_ref().map(|error| format!(" → {}", terminal::clipped(error, 200)));
    format!("{marks}{}{}", call.arguments_preview, error.unwrap_or_default())
}
