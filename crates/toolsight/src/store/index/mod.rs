//! Takes new rows into the indexes and totals, and old ones out.

pub mod bloom;
pub mod counts;
pub mod totals;

use std::collections::BTreeMap;
use std::time::Duration;

use bloom::BloomFilters;
use totals::Direction;

use super::db::{Access, Connection, number_list};
use super::format::read_event;
use super::format::row::{HEADER, Header, Kind};
use super::rows::{self, header_and_content};
use super::{EventKind, Result};

/// The rows of one transaction. Calls wait while it runs, so it is kept to a few milliseconds.
pub const BATCH: i64 = 512;
const LONGEST_TASK: usize = 300;

/// Lets the calls that waited for a transaction of ours go first.
pub fn yield_to_calls() {
    std::thread::sleep(Duration::from_millis(1));
}

/// Indexes the rows that are there now, if they are more than `tolerated`.
pub fn catch_up(db: &dyn Connection, tolerated: i64) -> Result<()> {
    let (indexed_to, last) = rows::positions(db)?;
    let mut left = last - indexed_to;
    while left > tolerated && db.transaction(Access::Maintain, || index_batch(db, BATCH))? {
        left -= BATCH;
        if left > tolerated {
            yield_to_calls();
        }
    }
    Ok(())
}

/// Indexes up to `limit` rows, inside the caller's transaction. False if there were none.
pub fn index_batch(db: &dyn Connection, limit: i64) -> Result<bool> {
    let (mut new, mut filters, mut tasks) = (Vec::new(), BloomFilters::default(), BTreeMap::new());
    let (from, _) = rows::positions(db)?;
    let sql = format!("SELECT {HEADER}, content FROM journal WHERE seq > ?1 ORDER BY seq LIMIT ?2");
    db.all(&sql, &[from.into(), limit.into()], |row| {
        let (header, content) = header_and_content(row);
        filters.add(&header, content);
        if header.kind == Kind::Event
            && let Ok(mut event) = read_event(header.clone(), content)
            && event.kind == EventKind::Task
        {
            event.text.truncate(event.text.floor_char_boundary(LONGEST_TASK));
            tasks.entry(event.run).or_insert(event.text);
        }
        new.push(header);
    })?;
    let Some(to) = new.last().map(|header| header.position) else { return Ok(false) };

    let superseded = rows::superseded(db, from, to)?;
    let (dropped, kept): (Vec<_>, Vec<_>) = new.into_iter().partition(|it| superseded.contains(&it.position));
    let replaced = number_list(superseded.range(..=from).copied());
    let replaced =
        db.all(&format!("SELECT {HEADER} FROM journal WHERE seq IN ({replaced})"), &[], Header::read)?;

    filters.write(db)?;
    delete(db, &dropped)?;
    let sql = "UPDATE journal SET indexed = 1 WHERE seq > ?1 AND seq <= ?2 AND indexed = 0";
    db.execute(sql, &[from.into(), to.into()])?;
    totals::apply(db, &kept, &tasks, Direction::Add)?;
    remove(db, &replaced)?;
    let bytes: i64 = kept.iter().map(Header::footprint).sum();
    db.execute("UPDATE state SET indexed_to = ?1, bytes = bytes + ?2", &[to.into(), bytes.into()])?;
    Ok(true)
}

/// Removes indexed rows, inside the caller's transaction.
pub fn remove(db: &dyn Connection, rows: &[Header]) -> Result<()> {
    delete(db, rows)?;
    totals::apply(db, rows, &BTreeMap::new(), Direction::Remove)?;
    db.execute(
        "UPDATE state SET bytes = bytes - ?1",
        &[rows.iter().map(Header::footprint).sum::<i64>().into()],
    )
}

fn delete(db: &dyn Connection, rows: &[Header]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    rows.iter()
        .filter_map(|header| header.overflow)
        .try_for_each(|overflow| rows::remove_parts(db, overflow))?;
    let positions = number_list(rows.iter().map(|header| header.position));
    db.execute(&format!("DELETE FROM journal WHERE seq IN ({positions})"), &[])?;
    bloom::remove_unused(db, rows)
}
