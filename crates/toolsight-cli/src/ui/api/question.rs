//! The query string of a request.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use toolsight::store::{Cursor, Filter, Position};

use super::{Answer, wrong};

const MOST_NUMBERS: usize = 500;

/// The query of any route. Each uses the keys that it needs.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Question {
    /// Of a call or a run.
    pub id: String,
    tool: Option<String>,
    server: Option<String>,
    pub host: Option<String>,
    pub run: Option<String>,
    /// A status, or `failed`, `hidden`, `cut` or `unknown`.
    only: Option<String>,
    search: Option<String>,
    slower_than_ms: Option<f64>,
    last_hours: Option<u16>,
    since: Option<String>,
    until: Option<String>,
    /// Where the last answer said to go on.
    pub after: Option<String>,
    pub position: Position,
    /// The positions of listed calls whose result may still come, with commas between them.
    unsettled: String,
    /// The times between a chart's bars, in milliseconds since 1970, with commas between them.
    edges: String,
    /// Which text of a result.
    pub part: usize,
    /// Config to replay.
    pub lines: String,
}

impl Question {
    pub(super) fn filter(&self) -> Answer<Filter> {
        let only = self.only.as_deref();
        let statuses = match only {
            None | Some("failed" | "hidden" | "cut") => Vec::new(),
            Some("unknown") => vec![None],
            Some(status) => vec![Some(status.parse().map_err(wrong)?)],
        };
        let time =
            |text: &Option<String>| text.as_deref().map(str::parse::<Timestamp>).transpose().map_err(wrong);
        // Totals are kept by the minute, and a list must have the calls that they count.
        let this_minute = Timestamp::from_second(Timestamp::now().as_second() / 60 * 60).map_err(wrong)?;
        let recently = self.last_hours.map(|hours| this_minute - SignedDuration::from_hours(hours.into()));
        Ok(Filter {
            tool: self.tool.clone(),
            server: self.server.clone(),
            host: self.host.clone(),
            run: self.run.clone(),
            statuses,
            failed: only == Some("failed"),
            hidden_failure: only == Some("hidden"),
            cut: only == Some("cut"),
            since: time(&self.since)?.or(recently),
            until: time(&self.until)?,
            slower_than_ms: self.slower_than_ms,
            text: self.search.clone(),
        })
    }

    pub(super) fn cursor(&self) -> Answer<Option<Cursor>> {
        self.after.as_deref().map(str::parse).transpose().map_err(wrong)
    }

    pub(super) fn unsettled(&self) -> Answer<Vec<Position>> {
        numbers(&self.unsettled)
    }

    pub(super) fn edges(&self) -> Answer<Vec<Timestamp>> {
        let edges = Some(numbers(&self.edges)?).filter(|edges| edges.is_sorted());
        let edges = edges.ok_or_else(|| wrong("the edges must be in order"))?;
        edges.into_iter().map(|edge| Timestamp::from_millisecond(edge).map_err(wrong)).collect()
    }
}

fn numbers(list: &str) -> Answer<Vec<i64>> {
    if list.split(',').count() > MOST_NUMBERS {
        return Err(wrong(format!("a list may have {MOST_NUMBERS} numbers")));
    }
    list.split_terminator(',').map(|number| number.parse().map_err(wrong)).collect()
}
