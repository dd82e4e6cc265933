//! Lists of calls: by page, as they come, and as a run's timeline.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use toolsight_core::{Observation, Status};

use super::filter::{Condition, Filter};
use crate::store::db::{Connection, number_list};
use crate::store::format::row::{HEADER, Header, Kind};
use crate::store::format::sections::{Content, Tag};
use crate::store::format::shapes::ObservationShape;
use crate::store::index::bloom::{BLOCK, TextSearch};
use crate::store::rows::{self, Reader, header_and_content, select_first};
use crate::store::{
    AIECS_RUN_PREFIX, Event, History, Item, Measures, Position, Result, StoreError, timestamp,
};

const NEWEST_FIRST: &str = "at DESC, seq DESC";
const ARGUMENTS_SHOWN: usize = 300;
const LARGEST_PAGE: usize = 1000;
/// A search that has run this long returns what it has, and where to go on.
const SEARCH_TIME: Duration = Duration::from_millis(120);
const FILTERS_AT_ONCE: i64 = 256;
/// How many rows are tested for their host between two looks at the clock.
const ROWS_AT_ONCE: i64 = 4096;
/// The most positions that one look for news covers.
const FOLLOW_WINDOW: i64 = 2048;

/// One call, as a line of a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// Its id.
    pub id: String,
    /// When it began, in RFC 3339.
    pub timestamp: String,
    /// The id of the run.
    pub run: String,
    /// The name of the server, if it has one.
    pub server: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// The start of the arguments' JSON text, with `…` if there is more.
    pub arguments_preview: String,
    /// `None` for a write that was sent and has no recorded result.
    pub status: Option<Status>,
    /// The rule that gave the status.
    pub rule: Option<String>,
    /// Our sentence about the status.
    pub message: Option<String>,
    /// The tool's own words for a failure, if it gave any, or else ours.
    pub error: Option<String>,
    /// The time taken.
    pub elapsed_ms: Option<f64>,
    /// What toolsight made of the result.
    #[serde(flatten)]
    pub measures: Measures,
    /// Its place in a list.
    #[serde(skip)]
    pub cursor: Cursor,
}

impl Summary {
    /// Whether this is an imported aiecs record. It counts as a dry run, since no model saw our observation.
    pub fn is_from_aiecs(&self) -> bool {
        self.measures.dry_run && self.run.starts_with(AIECS_RUN_PREFIX)
    }

    fn new(header: Header, content: Content<'_>) -> Self {
        let observation = content.read(Tag::Observation, |json| ObservationShape::deserialize(json));
        let (rule, message, error) = observation
            .map(|Observation { rule, message, error, .. }| (rule, message, error))
            .unwrap_or_default();
        let arguments = content.text(Tag::Arguments);
        let (start, more) = arguments.split_at(arguments.floor_char_boundary(ARGUMENTS_SHOWN));
        Self {
            cursor: Cursor { at: header.at, position: header.position },
            timestamp: timestamp(header.at),
            server: header.server_name(),
            elapsed_ms: header.elapsed_ms(),
            id: header.id,
            run: header.run,
            tool: header.tool,
            arguments_preview: format!("{start}{}", if more.is_empty() { "" } else { "…" }),
            status: header.status,
            rule,
            message,
            error: error.map(|error| error.message),
            measures: header.measures,
        }
    }
}

/// Where a page ended. Its text form is fit for a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    at: i64,
    /// Its place in the order in which records were stored.
    pub position: Position,
}

impl Cursor {
    /// For the calls that began before a millisecond.
    fn before(at: i64) -> Self {
        Self { at, position: 0 }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.at, self.position)
    }
}

impl FromStr for Cursor {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self> {
        let read = |(at, position): (&str, &str)| {
            Some(Self { at: at.parse().ok()?, position: position.parse().ok()? })
        };
        text.split_once('_').and_then(read).ok_or_else(|| "this is not a cursor from an earlier page".into())
    }
}

/// Some calls, newest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// The calls on this page.
    pub calls: Vec<Summary>,
    /// Where the next page starts, unless this is known to be the last. A page may be short, or even
    /// empty, and still have one: a search for a text or a host stops when its time is up.
    pub next: Option<Cursor>,
    /// The last position in the whole history, from which to [`follow`](History::follow).
    pub latest: Position,
}

/// One step of a run's timeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A call.
    Call(Box<Summary>),
    /// An event.
    Event(Event),
}

impl History {
    /// A page of up to `limit` calls: by the time at which they began, or, in one run or a text search,
    /// in the order in which they were stored.
    pub fn list(&self, filter: &Filter, after: Option<Cursor>, limit: usize) -> Result<Page> {
        let limit = limit.clamp(1, LARGEST_PAGE);
        self.read(|db| {
            let (condition, (_, latest)) = (filter.condition(db, Kind::Intent)?, rows::positions(db)?);
            let before = after.map_or(Position::MAX, |cursor| cursor.position);
            // One call more than the limit shows that there is another page.
            let (mut calls, stopped) = match (&filter.text, &filter.run) {
                (Some(text), _) => search(db, &condition, &TextSearch::new(text), before, limit + 1)?,
                (_, Some(_)) => (first(db, &condition.and("seq < ?", before), "seq DESC", limit + 1)?, None),
                _ if filter.host.is_some() => of_host(db, filter, after, limit + 1)?,
                _ => (first(db, &older_than(condition, after), NEWEST_FIRST, limit + 1)?, None),
            };
            let next = if calls.len() > limit { Some(calls[limit - 1].cursor) } else { stopped };
            calls.truncate(limit);
            Ok(Page { calls, next, latest })
        })
    }

    /// The calls stored after a position, oldest first, and the position to ask from next time. A write
    /// that is still running comes without a status, and again with the same id when it has one.
    pub fn follow(&self, filter: &Filter, after: Position) -> Result<(Vec<Summary>, Position)> {
        self.read(|db| {
            let first = db.number("SELECT min(seq) FROM journal WHERE seq > ?1", &[after.into()])?;
            let Some(first) = first else { return Ok((Vec::new(), after)) };
            let last = rows::positions(db)?.1.min(first + FOLLOW_WINDOW);
            let condition = filter.condition(db, Kind::Intent)?.and("seq >= ?", first).and("seq <= ?", last);
            Ok((summaries(db, &condition, filter.text.as_deref().map(TextSearch::new).as_ref())?, last))
        })
    }

    /// Those of these calls' positions that are outdated: a later result has taken the call's place, or it was
    /// withdrawn or removed.
    pub fn outdated(&self, positions: &[Position]) -> Result<Vec<Position>> {
        let (any, list) = (Filter::default(), number_list(positions.iter().copied()));
        let standing = self.read(|db| {
            let Condition { sql, values } = any.condition(db, Kind::Intent)?;
            db.all(&format!("SELECT seq FROM journal WHERE seq IN ({list}) AND {sql}"), &values, |row| {
                row.int(0)
            })
        })?;
        Ok(positions.iter().copied().filter(|position| !standing.contains(position)).collect())
    }

    /// How many records are so long that a search reads only their start.
    pub fn long_records(&self) -> Result<i64> {
        self.read(|db| Ok(db.number("SELECT count(*) FROM parts WHERE number = 0", &[])?.unwrap_or(0)))
    }

    /// A run's calls and events after a position, oldest first. Ask again from the last until none come.
    pub fn timeline(&self, run: &str, after: Position, limit: usize) -> Result<Vec<(Position, Step)>> {
        let filter = Filter { run: Some(run.to_owned()), ..Filter::default() };
        self.read(|db| {
            let condition = filter.condition(db, Kind::Event)?.and("seq > ?", after);
            let sql = select_first("seq", &condition.sql, limit.min(LARGEST_PAGE));
            let positions = db.all(&sql, &condition.values, |row| row.int(0))?;
            let mut calls = summaries(db, &calls_at(&positions), None)?.into_iter().peekable();
            let mut steps = Vec::new();
            for position in positions {
                if let Some(call) = calls.next_if(|call| call.cursor.position == position) {
                    steps.push((position, Step::Call(Box::new(call))));
                } else if let Some(Item::Event(event)) = Reader::new(db).at(position)? {
                    steps.push((position, Step::Event(event)));
                }
            }
            Ok(steps)
        })
    }
}

/// The first calls in an order whose last column is `seq`. They are found in an index, so the rows that do
/// not match are never read.
fn first(db: &dyn Connection, condition: &Condition<'_>, order: &str, count: usize) -> Result<Vec<Summary>> {
    let sql = select_first(order, &condition.sql, count);
    let positions = db.all(&sql, &condition.values, |row| row.int(row.0.len() - 1))?;
    let mut calls = summaries(db, &calls_at(&positions), None)?;
    calls.sort_by_cached_key(|call| positions.iter().position(|&position| position == call.cursor.position));
    Ok(calls)
}

fn older_than(condition: Condition<'_>, cursor: Option<Cursor>) -> Condition<'_> {
    let Some(Cursor { at, position }) = cursor else { return condition };
    condition.and(&format!("at <= ? AND (at < ? OR seq < {position})"), at)
}

/// Like [`search`], for a host's calls by time. The index by time lacks the run, so each row has to be read.
fn of_host(
    db: &dyn Connection,
    filter: &Filter,
    mut after: Option<Cursor>,
    count: usize,
) -> Result<(Vec<Summary>, Option<Cursor>)> {
    let (deadline, mut calls) = (Instant::now() + SEARCH_TIME, Vec::new());
    // Of two bounds on one side SQLite seeks by only one, so the filter's times give way to those of each step.
    let of_tool = Filter { tool: filter.tool.clone(), ..Filter::default() };
    let timeless = Filter { since: None, until: None, ..filter.clone() };
    let (of_tool, timeless) = (of_tool.condition(db, Kind::Intent)?, timeless.condition(db, Kind::Intent)?);
    let since = filter.since.map(Timestamp::as_millisecond);
    after = after.or(filter.until.map(|until| Cursor::before(until.as_millisecond())));
    loop {
        let Condition { sql, values } = older_than(of_tool.clone(), after).and_if("at >= ?", since);
        let sql = format!(
            "SELECT at FROM journal WHERE indexed = 1 AND {sql} ORDER BY at DESC LIMIT 1 OFFSET {ROWS_AT_ONCE}"
        );
        let oldest = db.number(&sql, &values)?;
        let step = older_than(timeless.clone(), after).and_if("at >= ?", oldest.or(since));
        calls.extend(first(db, &step, NEWEST_FIRST, count - calls.len())?);
        after = oldest.map(Cursor::before);
        if after.is_none() || calls.len() >= count || Instant::now() > deadline {
            return Ok((calls, after));
        }
    }
}

fn calls_at(positions: &[Position]) -> Condition<'static> {
    let sql =
        format!("seq IN ({}) AND kind <= {}", number_list(positions.iter().copied()), Kind::Intent as i64);
    Condition { sql, values: Vec::new() }
}

/// At least `count` matches before a position, newest first, or else all that were found in time, and where
/// to go on.
fn search(
    db: &dyn Connection,
    condition: &Condition<'_>,
    text: &TextSearch,
    before: Position,
    count: usize,
) -> Result<(Vec<Summary>, Option<Cursor>)> {
    let (deadline, (indexed_to, latest)) = (Instant::now() + SEARCH_TIME, rows::positions(db)?);
    let oldest = db.number("SELECT min(seq) FROM journal", &[])?.unwrap_or(Position::MAX);
    let (mut calls, mut next) = (Vec::new(), latest.min(before.saturating_sub(1)));
    while next >= oldest {
        let last_block = next / BLOCK;
        // Rows that are not indexed yet are in no Bloom filter.
        let first_block = if next > indexed_to { last_block } else { (last_block - FILTERS_AT_ONCE).max(0) };
        let blocks =
            if next > indexed_to { vec![last_block] } else { text.blocks(db, first_block, last_block)? };
        for (block, is_read) in blocks.into_iter().map(|block| (block, true)).chain([(first_block, false)]) {
            let first = block * BLOCK;
            if is_read {
                let in_block =
                    condition.clone().and("seq >= ?", first).and("seq <= ?", next.min(first + BLOCK - 1));
                calls.extend(summaries(db, &in_block, Some(text))?.into_iter().rev());
            }
            next = first - 1;
            if calls.len() >= count || Instant::now() > deadline {
                return Ok((calls, (next >= oldest).then_some(Cursor { at: 0, position: first })));
            }
        }
    }
    Ok((calls, None))
}

/// The matching calls, in the order in which they were stored.
fn summaries(
    db: &dyn Connection,
    condition: &Condition<'_>,
    text: Option<&TextSearch>,
) -> Result<Vec<Summary>> {
    let sql = format!("SELECT {HEADER}, content FROM journal WHERE {} ORDER BY seq", condition.sql);
    let rows = db.all(&sql, &condition.values, |row| {
        let (header, content) = header_and_content(row);
        text.is_none_or(|text| text.is_in(&header, content)).then(|| Summary::new(header, content))
    })?;
    Ok(rows.into_iter().flatten().collect())
}
