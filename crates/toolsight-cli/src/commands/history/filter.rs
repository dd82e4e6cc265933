//! The options that choose calls.

use std::time::Duration;

use clap::Args;
use jiff::{Span, SpanRelativeTo, Timestamp};
use toolsight::Status;
use toolsight::store::Filter;

/// What both lists and totals can be narrowed to.
#[derive(Debug, Args)]
pub struct Scope {
    /// Only this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// From this time: how long ago (30m, 2h, 7d), or a date or time, in UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
}

impl Scope {
    pub fn filter(self) -> anyhow::Result<Filter> {
        let Self { tool, server, run, since, until } = self;
        anyhow::ensure!(
            since.zip(until).is_none_or(|(since, until)| since <= until),
            "--since is after --until"
        );
        Ok(Filter { tool, server, run, since, until, ..Filter::default() })
    }
}

#[derive(Debug, Args)]
pub struct Choice {
    #[command(flatten)]
    scope: Scope,
    /// Only these statuses; `unknown` is a write with no recorded result
    #[arg(long, value_name = "STATUS,…", value_delimiter = ',', value_parser = status)]
    status: Vec<Wanted>,
    /// Only calls that failed, or whose outcome is unknown
    #[arg(long)]
    failed: bool,
    /// Only failures that the tool reported as successes
    #[arg(long)]
    hidden: bool,
    /// Only results that were not shown whole
    #[arg(long)]
    cut: bool,
    /// Only calls that took longer than this, such as 500ms or 2s
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    slower_than: Option<Duration>,
    /// Only calls with this text in their arguments or result, in any case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl Choice {
    pub fn filter(self) -> anyhow::Result<Filter> {
        Ok(Filter {
            statuses: self.status.into_iter().map(|wanted| wanted.0).collect(),
            failed: self.failed,
            hidden_failure: self.hidden,
            cut: self.cut,
            slower_than_ms: self.slower_than.map(|time| time.as_secs_f64() * 1e3),
            text: self.search,
            ..self.scope.filter()?
        })
    }
}

#[derive(Clone, Debug)]
struct Wanted(Option<Status>);

fn status(name: &str) -> Result<Wanted, String> {
    match name.trim().to_lowercase().replace('-', "_").as_str() {
        "unknown" => Ok(Wanted(None)),
        name => name.parse().map(|status| Wanted(Some(status))).map_err(|error| format!("{error}, unknown")),
    }
}

pub fn length_of_time(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Some(Span::new()) } else { text.parse().ok() };
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    length
        .map(|length| length.unsigned_abs())
        .ok_or("give a number with its unit, such as 500ms, 2s, 30m, 12h or 7d")
}

pub fn time(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || Timestamp::now().checked_sub(length_of_time(text).ok()?).ok();
    toolsight::store::parse_time(text)
        .or_else(ago)
        .ok_or("give a time such as 2h, 7d, 2026-01-31 or 2026-01-31T09:30")
}
