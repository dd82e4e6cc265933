//! Takes new rows of the journal into the indexes and totals, and old ones out.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::db::{Connection, Purpose, number_list};
use super::format::read_event;
use super::format::row::{HEAD, Head, Kind};
use super::journal::{head_and_content, remove_parts};
use super::rollup::{self, Direction};
use super::sieve::Sieves;
use super::{EventKind, Result};

/// The rows of one transaction. Calls wait while it runs, so it is kept to a few milliseconds.
pub const BATCH: i64 = 512;
/// About what a row takes beside its content, in its columns and the indexes.
const ROW_OVERHEAD: i64 = 400;
const LONGEST_TASK: usize = 300;

/// About how much room a row takes.
pub fn footprint(head: &Head) -> i64 {
    head.size + ROW_OVERHEAD
}

/// Lets the calls that waited for a transaction of ours go first.
pub fn give_way() {
    std::thread::sleep(Duration::from_millis(1));
}

/// Indexes the rows that are there now, if they are more than `tolerated`.
pub fn catch_up(db: &dyn Connection, tolerated: i64) -> Result<()> {
    let behind =
        db.number("SELECT (SELECT max(seq) FROM journal) - indexed_to FROM state", &[])?.unwrap_or(0);
    let mut left = behind;
    while left > tolerated && db.transaction(Purpose::Upkeep, || index_batch(db, BATCH))? {
        left -= BATCH;
        if left > tolerated {
            give_way();
        }
    }
    Ok(())
}

/// Indexes up to `limit` rows, inside the caller's transaction. False if there were none.
pub fn index_batch(db: &dyn Connection, limit: i64) -> Result<bool> {
    let (mut rows, mut sieves, mut tasks) = (Vec::new(), Sieves::default(), BTreeMap::new());
    let from = db.number("SELECT indexed_to FROM state", &[])?.unwrap_or(0);
    let sql = format!("SELECT {HEAD}, content FROM journal WHERE seq > ?1 ORDER BY seq LIMIT ?2");
    db.all(&sql, &[from.into(), limit.into()], |row| {
        let (head, content) = head_and_content(row);
        sieves.add(&head, content);
        if head.kind == Kind::Event
            && let Ok(mut event) = read_event(head.clone(), content)
            && event.kind == EventKind::Task
        {
            event.text.truncate(event.text.floor_char_boundary(LONGEST_TASK));
            tasks.entry(event.run).or_insert(event.text);
        }
        rows.push(head);
    })?;
    let Some(to) = rows.last().map(|head| head.position) else { return Ok(false) };
    let range = [from.into(), to.into()];

    // One row stands for an id: its last result, or else its last row. An outage can put an intent after its result.
    let columns = HEAD.split(", ").map(|column| format!("old.{column}")).collect::<Vec<_>>().join(", ");
    let sql = format!(
        "SELECT DISTINCT {columns} FROM journal AS new CROSS JOIN journal AS old \
        WHERE new.seq > ?1 AND new.seq <= ?2 AND old.indexed = 1 AND old.id = new.id AND old.seq <= ?1"
    );
    let mut replaced = db.all(&sql, &range, Head::read)?;
    let rank = |head: &Head| (head.kind == Kind::Call, head.position);
    let mut best: HashMap<String, (bool, i64)> = HashMap::new();
    for head in replaced.iter().chain(&rows) {
        let best = best.entry(head.id.clone()).or_default();
        *best = rank(head).max(*best);
    }
    let stands = |head: &Head| head.kind != Kind::Withdrawal && best[&head.id] == rank(head);
    replaced.retain(|head| !stands(head));
    let (kept, dropped): (Vec<_>, Vec<_>) = rows.into_iter().partition(stands);

    delete(db, &dropped)?;
    db.execute("UPDATE journal SET indexed = 1 WHERE seq > ?1 AND seq <= ?2 AND indexed = 0", &range)?;
    rollup::apply(db, &kept, &tasks, Direction::Add)?;
    remove(db, &replaced)?;
    sieves.write(db)?;
    let bytes: i64 = kept.iter().map(footprint).sum();
    db.execute("UPDATE state SET indexed_to = ?1, bytes = bytes + ?2", &[to.into(), bytes.into()])?;
    Ok(true)
}

/// Removes indexed rows, inside the caller's transaction.
pub fn remove(db: &dyn Connection, rows: &[Head]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    delete(db, rows)?;
    rollup::apply(db, rows, &BTreeMap::new(), Direction::Remove)?;
    db.execute("UPDATE state SET bytes = bytes - ?1", &[rows.iter().map(footprint).sum::<i64>().into()])
}

fn delete(db: &dyn Connection, rows: &[Head]) -> Result<()> {
    rows.iter().filter_map(|head| head.overflow).try_for_each(|overflow| remove_parts(db, overflow))?;
    let positions = number_list(rows.iter().map(|head| head.position));
    db.execute(&format!("DELETE FROM journal WHERE seq IN ({positions})"), &[])
}
