//! Totals by tool, by time and by run. They are stored, so their cost does not grow with the calls.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::filter::{Condition, Filter, OF_HOST};
use crate::store::db::{Access, Connection, Row};
use crate::store::format::row::column_text;
use crate::store::history::READER_TIMEOUT;
use crate::store::index::counts::{Counts, Interval, Totals};
use crate::store::index::totals::{Direction, RunState, Usage};
use crate::store::{History, Result, index, timestamp};

/// How many of the latest runs are looked at for the names of hosts.
const RUNS_WITH_HOSTS: usize = 20_000;

/// The totals of one tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolStats {
    /// The name of the server, if it has one.
    pub server: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// The counts of its calls.
    #[serde(flatten)]
    pub totals: Totals,
    /// `None` if no call was timed.
    pub p50_ms: Option<f64>,
    /// The time that 95 in 100 calls did not exceed.
    pub p95_ms: Option<f64>,
}

/// The totals of a stretch of time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Period {
    /// The counts of its calls.
    #[serde(flatten)]
    pub totals: Totals,
    /// The server, the name and the number of failed calls of each tool that has any.
    pub failures: Vec<(Option<String>, String, i64)>,
}

/// The totals of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunSummary {
    /// The id of the run.
    pub run: String,
    /// The first server that it called.
    pub server: Option<String>,
    /// The start of its task, if it was given one.
    pub task: Option<String>,
    /// When its first call or event began.
    pub started: String,
    /// When its last call or event began.
    pub ended: String,
    /// The counts of its calls.
    #[serde(flatten)]
    pub totals: Totals,
}

impl History {
    /// The totals of each tool, the most called first.
    ///
    /// Of the filter, `tool`, `server`, and either `run` or the times apply. Times widen to whole minutes.
    pub fn tool_stats(&self, filter: &Filter) -> Result<Vec<ToolStats>> {
        let mut by_tool: BTreeMap<(String, String), Usage> = BTreeMap::new();
        self.with_totals(|db| {
            if let Some(run) = &filter.run {
                let is_wanted = |wanted: &Option<String>, name| wanted.as_ref().is_none_or(|it| it == name);
                for tool in RunState::load(db, &column_text(run))?.unwrap_or_default().tools.iter() {
                    if is_wanted(&filter.tool, &tool.tool) && is_wanted(&filter.server, &tool.server) {
                        by_tool.insert((tool.server.clone(), tool.tool.clone()), tool.usage());
                    }
                }
                return Ok(());
            }
            let (since, until) = window(filter);
            cover(since, until, &Interval::LONGEST_FIRST).into_iter().try_for_each(|range| {
                each_total(db, filter, range, "server, tool, counts, times", |row| {
                    let usage = by_tool.entry((row.text(0).to_owned(), row.text(1).to_owned())).or_default();
                    usage.add_encoded(row.bytes(2), row.bytes(3));
                })
            })
        })?;
        let stats = by_tool.into_iter().map(|((server, tool), Usage { counts, times })| ToolStats {
            server: (!server.is_empty()).then_some(server),
            tool,
            totals: counts.totals(),
            p50_ms: times.percentile(50),
            p95_ms: times.percentile(95),
        });
        let mut stats: Vec<_> = stats.filter(|tool| tool.totals.calls > 0).collect();
        stats.sort_by_key(|tool| -tool.totals.calls);
        Ok(stats)
    }

    /// The totals from each of these times to the next. They must be in order, and count from their whole minutes.
    ///
    /// Of the filter, `tool` and `server` apply.
    pub fn periods(&self, filter: &Filter, edges: &[Timestamp]) -> Result<Vec<Period>> {
        let edges: Vec<_> = edges.iter().map(|edge| Interval::Minute.floor(edge.as_millisecond())).collect();
        let mut ranges: Vec<_> =
            edges.windows(2).flat_map(|ends| cover(ends[0], ends[1], &Interval::LONGEST_FIRST)).collect();
        // Neighbours of one kind take one query.
        ranges.dedup_by(|next, last| (next.0 == last.0).then(|| last.2 = next.2).is_some());
        let mut periods = vec![(Counts::default(), BTreeMap::new()); edges.len().saturating_sub(1)];
        self.with_totals(|db| {
            ranges.into_iter().try_for_each(|range| {
                each_total(db, filter, range, "at, counts, server, tool", |row| {
                    let place = edges.partition_point(|&edge| edge <= row.int(0)).checked_sub(1);
                    let Some((all, failures)) = place.and_then(|place| periods.get_mut(place)) else {
                        return;
                    };
                    let counts = Counts::decode(row.bytes(1));
                    all.add(&counts);
                    if counts.failed() > 0 {
                        *failures.entry((row.text(2).to_owned(), row.text(3).to_owned())).or_default() +=
                            counts.failed();
                    }
                })
            })
        })?;
        let named = |((server, tool), failed): ((String, String), i64)| {
            ((!server.is_empty()).then_some(server), tool, failed)
        };
        let period = |(all, failures): (Counts, BTreeMap<_, _>)| Period {
            totals: all.totals(),
            failures: failures.into_iter().map(named).collect(),
        };
        Ok(periods.into_iter().map(period).collect())
    }

    /// The start of the first minute that has calls and the end of the last, in milliseconds since 1970.
    ///
    /// Of the filter, `tool`, `server` and the times apply.
    pub fn busy_time(&self, filter: &Filter) -> Result<Option<[i64; 2]>> {
        let (mut since, mut until) = window(filter);
        self.with_totals(|db| {
            // Each kind of interval narrows the search in the next.
            for interval in Interval::LONGEST_FIRST {
                let Condition { sql, values } = totals_in(filter, (interval, interval.floor(since), until));
                let end = |order| {
                    db.number(
                        &format!("SELECT at FROM tallies WHERE {sql} ORDER BY at {order} LIMIT 1"),
                        &values,
                    )
                };
                let Some((first, last)) = end("ASC")?.zip(end("DESC")?) else { return Ok(None) };
                (since, until) = (since.max(first), until.min(last + interval.milliseconds()));
            }
            Ok(Some([since, until]))
        })
    }

    /// The hosts that the latest runs belong to: what their ids have before a colon.
    pub fn hosts(&self) -> Result<BTreeSet<String>> {
        let sql = format!("SELECT run FROM runs ORDER BY last_at DESC LIMIT {RUNS_WITH_HOSTS}");
        let host = |row: Row<'_>| row.text(0).split_once(':').map(|(host, _)| host.to_owned());
        self.with_totals(|db| Ok(db.all(&sql, &[], host)?.into_iter().flatten().collect()))
    }

    /// Up to `limit` runs, the latest first. To get the next page, pass the id of this page's last run.
    pub fn runs(&self, after: Option<&str>, limit: usize) -> Result<Vec<RunSummary>> {
        self.runs_of(None, after, limit)
    }

    /// Like [`runs`](Self::runs), for one [host](Filter::host) or for all.
    pub fn runs_of(&self, host: Option<&str>, after: Option<&str>, limit: usize) -> Result<Vec<RunSummary>> {
        let after = after.map(column_text);
        let condition = Condition { sql: "1 = 1".to_owned(), values: Vec::new() }
            .and_if(OF_HOST, host)
            .and_if("(last_at, run) < ((SELECT last_at FROM runs WHERE run = ?), ?)", after.as_deref());
        let (sql, limit) = (&condition.sql, limit.min(i32::MAX as usize));
        let sql = format!(
            "SELECT run, content FROM runs WHERE {sql} ORDER BY last_at DESC, run DESC LIMIT {limit}"
        );
        let read = |row: Row<'_>| Ok(RunSummary::new(row.text(0), RunState::decode(row.bytes(1))?));
        self.with_totals(|db| db.all(&sql, &condition.values, read)?.into_iter().collect())
    }

    /// The totals of one run; `None` if the history has nothing of it.
    pub fn run(&self, run: &str) -> Result<Option<RunSummary>> {
        self.with_totals(|db| {
            Ok(RunState::load(db, &column_text(run))?.map(|state| RunSummary::new(run, state)))
        })
    }

    /// Reads the totals, after taking the newest calls into them.
    fn with_totals<T>(&self, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.connected(READER_TIMEOUT, |db| {
            index::catch_up(db, 0)?;
            db.transaction(Access::Read, || work(db))
        })
    }
}

impl RunSummary {
    fn new(run: &str, state: RunState) -> Self {
        let mut all = Usage::default();
        state.tools.iter().for_each(|tool| all.apply(&tool.usage(), Direction::Add));
        Self {
            run: run.to_owned(),
            server: state.tools.into_iter().map(|tool| tool.server).find(|server| !server.is_empty()),
            task: state.task,
            started: timestamp(state.first_at),
            ended: timestamp(state.last_at),
            totals: all.counts.totals(),
        }
    }
}

/// A kind of interval, and the start and end of a range of them.
type IntervalRange = (Interval, i64, i64);

/// The filter's times, widened to whole minutes.
fn window(filter: &Filter) -> (i64, i64) {
    let [since, until] = [filter.since.unwrap_or(Timestamp::MIN), filter.until.unwrap_or(Timestamp::MAX)];
    (Interval::Minute.floor(since.as_millisecond()), Interval::Minute.ceiling(until.as_millisecond()))
}

/// Covers a time with the fewest intervals: whole days, with hours and then minutes at its ends.
fn cover(since: i64, until: i64, intervals: &[Interval]) -> Vec<IntervalRange> {
    let Some((&interval, shorter)) = intervals.split_first().filter(|_| since < until) else {
        return Vec::new();
    };
    let (first, last) = (interval.ceiling(since), interval.floor(until));
    if first >= last {
        return cover(since, until, shorter);
    }
    [cover(since, first, shorter), vec![(interval, first, last)], cover(last, until, shorter)].concat()
}

fn totals_in(filter: &Filter, (interval, since, until): IntervalRange) -> Condition<'_> {
    Condition { sql: "span = ?1".to_owned(), values: vec![interval.milliseconds().into()] }
        .and("at >= ?", since)
        .and("at < ?", until)
        .and_if("tool = ?", filter.tool.as_deref())
        .and_if("server = ?", filter.server.as_deref())
}

fn each_total(
    db: &dyn Connection,
    filter: &Filter,
    range: IntervalRange,
    columns: &str,
    each: impl FnMut(Row<'_>),
) -> Result<()> {
    let Condition { sql, values } = totals_in(filter, range);
    db.all(&format!("SELECT {columns} FROM tallies WHERE {sql}"), &values, each).map(drop)
}
