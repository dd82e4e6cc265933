//! Lists of calls: by page, as they come, and as a run's timeline.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use serde::Serialize;
use toolsight_core::{Observation, Status};

use super::db::{Connection, number_list};
use super::filter::Condition;
use super::format::row::{HEAD, Head, Kind};
use super::format::sections::{Content, Tag};
use super::format::shapes::ObservationShape;
use super::journal::{Reader, head_and_content, is_superseded, select_first};
use super::sieve::{BLOCK, Needle};
use super::{Event, Filter, History, Item, Measures, Position, Result, StoreError, timestamp};

const ARGUMENTS_SHOWN: usize = 300;
/// A search that has run this long returns what it has, and where to go on.
const SEARCH_TIME: Duration = Duration::from_millis(140);
const SIEVES_AT_ONCE: i64 = 256;
/// The most positions that one look for news covers.
const FOLLOW_WINDOW: i64 = 2048;

/// One call, as a line of a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub id: String,
    pub timestamp: String,
    pub run: String,
    pub server: Option<String>,
    pub tool: String,
    /// The start of the arguments' JSON text, with `…` if there is more.
    pub arguments_preview: String,
    /// `None` for a write that was sent and has no recorded result.
    pub status: Option<Status>,
    pub rule: Option<String>,
    pub message: Option<String>,
    /// The tool's own words for a failure, if it gave any, or else ours.
    pub error: Option<String>,
    pub elapsed_ms: Option<f64>,
    #[serde(flatten)]
    pub measures: Measures,
    #[serde(skip)]
    pub cursor: Cursor,
}

impl Summary {
    /// Whether this is an imported aiecs record. It counts as a dry run, since no model saw our observation.
    pub fn is_from_aiecs(&self) -> bool {
        self.measures.dry_run && self.run.starts_with(super::exchange::AIECS_RUN_PREFIX)
    }

    fn new(head: Head, content: Content<'_>) -> Self {
        let observation = content.read(Tag::Observation, |json| ObservationShape::deserialize(json));
        let (rule, message, error) = observation
            .map(|Observation { rule, message, error, .. }| (rule, message, error))
            .unwrap_or_default();
        let arguments = content.text(Tag::Arguments);
        let (start, more) = arguments.split_at(arguments.floor_char_boundary(ARGUMENTS_SHOWN));
        Self {
            cursor: Cursor { at: head.at, position: head.position },
            timestamp: timestamp(head.at),
            server: head.server_name(),
            id: head.id,
            run: head.run,
            tool: head.tool,
            arguments_preview: format!("{start}{}", if more.is_empty() { "" } else { "…" }),
            status: head.status,
            rule,
            message,
            error: error.map(|error| error.message),
            elapsed_ms: head.elapsed_us.map(|us| us as f64 / 1e3),
            measures: head.measures,
        }
    }
}

/// Where a page ended. Its text form is fit for a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    at: i64,
    pub position: Position,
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
    pub calls: Vec<Summary>,
    /// Where the next page starts, unless this is known to be the last. A page may be short, or even
    /// empty, and still have one: a search stops when its time is up.
    pub next: Option<Cursor>,
    /// The last position in the whole history, from which to [`follow`](History::follow).
    pub latest: Position,
}

/// One step of a run's timeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Call(Box<Summary>),
    Event(Event),
}

impl History {
    /// A page of up to `limit` calls: by the time at which they began, or, in one run or a text search,
    /// in the order in which they were stored.
    pub fn list(&self, filter: &Filter, after: Option<Cursor>, limit: usize) -> Result<Page> {
        let limit = limit.clamp(1, i32::MAX as usize);
        self.read(|db| {
            let latest = latest(db)?;
            let (calls, next) = match &filter.text {
                Some(text) => {
                    let before = after.map_or(Position::MAX, |cursor| cursor.position).min(latest + 1);
                    search(db, filter, &Needle::new(text), before, limit)?
                }
                None => page(db, filter, after, limit)?,
            };
            Ok(Page { calls, next, latest })
        })
    }

    /// The calls stored after a position, oldest first, and the position to ask from next time. A write
    /// that is still running comes without a status, and again with the same id when it has one.
    pub fn follow(&self, filter: &Filter, after: Position) -> Result<(Vec<Summary>, Position)> {
        self.read(|db| {
            let first = db.number("SELECT min(seq) FROM journal WHERE seq > ?1", &[after.into()])?;
            let Some(first) = first else { return Ok((Vec::new(), after)) };
            let last = latest(db)?.min(first + FOLLOW_WINDOW);
            let needle = filter.text.as_deref().map(Needle::new);
            Ok((scan(db, filter, needle.as_ref(), first, last)?, last))
        })
    }

    /// A run's calls and events after a position, oldest first. Ask again from the last until none come.
    pub fn timeline(&self, run: &str, after: Position, limit: usize) -> Result<Vec<(Position, Step)>> {
        let filter = Filter { run: Some(run.to_owned()), ..Filter::default() };
        self.read(|db| {
            let (mut steps, mut after) = (Vec::new(), after);
            while steps.len() < limit {
                let condition = filter.condition(Kind::Event).and("seq > ?", after);
                let found = first_rows(db, &condition, "seq", limit - steps.len())?;
                let Some(last) = found.last() else { break };
                after = last.position;
                let calls = summaries(db, &found)?.into_iter();
                steps.extend(calls.map(|call| (call.cursor.position, Step::Call(Box::new(call)))));
                let events = format!(
                    "SELECT seq FROM journal WHERE {} AND kind = {}",
                    among(&found),
                    Kind::Event as i64
                );
                for position in db.all(&events, &[], |row| row.int(0))? {
                    if let Some(Item::Event(event)) = Reader::new(db).at(position)? {
                        steps.push((position, Step::Event(event)));
                    }
                }
            }
            steps.sort_by_key(|(position, _)| *position);
            Ok(steps)
        })
    }
}

pub(super) fn latest(db: &dyn Connection) -> Result<Position> {
    Ok(db.number("SELECT max(seq) FROM journal", &[])?.unwrap_or(0))
}

/// The first rows in an order. It needs only an index, so the rows that do not match are never read.
fn first_rows(
    db: &dyn Connection,
    condition: &Condition<'_>,
    order: &str,
    limit: usize,
) -> Result<Vec<Cursor>> {
    // The order's last column is `seq`.
    let (sql, position) = (select_first(order, &condition.sql, limit.min(1000)), order.matches(',').count());
    db.all(&sql, &condition.values, |row| Cursor { at: row.int(0), position: row.int(position) })
}

fn among(rows: &[Cursor]) -> String {
    format!("seq IN ({})", number_list(rows.iter().map(|row| row.position)))
}

fn page(
    db: &dyn Connection,
    filter: &Filter,
    mut after: Option<Cursor>,
    limit: usize,
) -> Result<(Vec<Summary>, Option<Cursor>)> {
    let mut calls = Vec::new();
    // One more than the limit shows whether there is another page.
    while calls.len() <= limit {
        let condition = filter.condition(Kind::Intent);
        let (condition, order) = match (&filter.run, after) {
            (Some(_), _) => (condition.and_if("seq < ?", after.map(|it| it.position)), "seq DESC"),
            (None, None) => (condition, "at DESC, seq DESC"),
            (None, Some(Cursor { at, position })) => {
                (condition.and(&format!("at <= ? AND (at < ? OR seq < {position})"), at), "at DESC, seq DESC")
            }
        };
        let wanted = (limit + 1 - calls.len()).clamp(16, 1000);
        let found = first_rows(db, &condition, order, wanted)?;
        let mut more = summaries(db, &found)?;
        more.sort_by_key(|call| {
            (if filter.run.is_some() { 0 } else { -call.cursor.at }, -call.cursor.position)
        });
        calls.extend(more);
        if found.len() < wanted {
            break;
        }
        after = found.last().copied();
    }
    Ok(first_of(calls, limit, None))
}

/// The first `limit` calls, and where to go on: after them if there were more, or else at `stopped`.
fn first_of(
    mut calls: Vec<Summary>,
    limit: usize,
    stopped: Option<Cursor>,
) -> (Vec<Summary>, Option<Cursor>) {
    let next = if calls.len() > limit { Some(calls[limit - 1].cursor) } else { stopped };
    calls.truncate(limit);
    (calls, next)
}

fn search(
    db: &dyn Connection,
    filter: &Filter,
    needle: &Needle,
    before: Position,
    limit: usize,
) -> Result<(Vec<Summary>, Option<Cursor>)> {
    let deadline = Instant::now() + SEARCH_TIME;
    let indexed_to = db.number("SELECT indexed_to FROM state", &[])?.unwrap_or(0);
    let oldest = db.number("SELECT min(seq) FROM journal", &[])?.unwrap_or(Position::MAX);
    let (mut calls, mut next) = (Vec::new(), before.saturating_sub(1));
    while next >= oldest {
        let last_block = next / BLOCK;
        // Rows that are not indexed yet are in no sieve.
        let first_block = if next > indexed_to { last_block } else { (last_block - SIEVES_AT_ONCE).max(0) };
        let blocks =
            if next > indexed_to { vec![last_block] } else { needle.blocks(db, first_block, last_block)? };
        for (block, is_read) in blocks.into_iter().map(|block| (block, true)).chain([(first_block, false)]) {
            let first = block * BLOCK;
            if is_read {
                calls.extend(
                    scan(db, filter, Some(needle), first, next.min(first + BLOCK - 1))?.into_iter().rev(),
                );
            }
            next = first - 1;
            if calls.len() > limit || Instant::now() > deadline {
                return Ok(first_of(
                    calls,
                    limit,
                    (next >= oldest).then_some(Cursor { at: 0, position: first }),
                ));
            }
        }
    }
    Ok((calls, None))
}

/// The matching calls between two positions, oldest first.
fn scan(
    db: &dyn Connection,
    filter: &Filter,
    needle: Option<&Needle>,
    first: Position,
    last: Position,
) -> Result<Vec<Summary>> {
    let condition = filter.condition(Kind::Intent).and("seq >= ?", first).and("seq <= ?", last);
    read_summaries(db, &condition, needle)
}

fn summaries(db: &dyn Connection, rows: &[Cursor]) -> Result<Vec<Summary>> {
    let sql = format!("{} AND kind <= {}", among(rows), Kind::Intent as i64);
    read_summaries(db, &Condition { sql, values: Vec::new() }, None)
}

fn read_summaries(
    db: &dyn Connection,
    condition: &Condition<'_>,
    needle: Option<&Needle>,
) -> Result<Vec<Summary>> {
    let sql = format!("SELECT {HEAD}, content FROM journal WHERE {} ORDER BY seq", condition.sql);
    let rows = db.all(&sql, &condition.values, |row| {
        let (head, content) = head_and_content(row);
        let intent = (head.kind == Kind::Intent).then(|| head.clone());
        needle
            .is_none_or(|needle| needle.is_in(&head, content))
            .then(|| (Summary::new(head, content), intent))
    })?;
    let calls: Vec<(Summary, Option<Head>)> = rows.into_iter().flatten().collect();
    // Most intents have their result among these rows, which saves asking about each.
    let finished: HashSet<_> =
        calls.iter().filter(|(_, intent)| intent.is_none()).map(|(call, _)| call.id.clone()).collect();
    let mut current = Vec::with_capacity(calls.len());
    for (call, intent) in calls {
        match intent {
            Some(head) if finished.contains(&head.id) || is_superseded(db, &head)? => {}
            _ => current.push(call),
        }
    }
    Ok(current)
}
