//! Retention: the oldest records go first.

use std::time::{Duration, Instant};

use serde::Serialize;
use toolsight_core::config::Config;

use super::db::{Connection, Purpose};
use super::format::row::{HEAD, Head};
use super::history::COMMAND_PATIENCE;
use super::journal::{DEFINITION_RENEWAL_MS, select_first};
use super::sieve::BLOCK;
use super::{History, Result, index, now};

const DAY_S: f64 = 86_400.0;
/// The most content that one transaction removes, beyond its first record.
const BATCH_BYTES: i64 = 8 << 20;

/// How much history is kept. `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
}

impl Retention {
    /// Keeps everything.
    pub const NONE: Self = Self { max_age: None, max_bytes: None };

    /// The owner's limits: 7 days and 1,000 MB unless the config says otherwise.
    pub fn of(config: &Config) -> Self {
        Self {
            max_age: Duration::try_from_secs_f64(config.history.keep_days.unwrap_or(7.0) * DAY_S).ok(),
            max_bytes: config.history.max_mb.unwrap_or(1_000).checked_mul(1_000_000),
        }
    }

    /// The time of the oldest record that is kept.
    pub(super) fn cutoff(self) -> i64 {
        let age = self.max_age.and_then(|age| i64::try_from(age.as_millis()).ok());
        match age {
            // A record may be dated in this very millisecond, or by a clock that runs ahead.
            Some(0) => i64::MAX,
            Some(age) => now().saturating_sub(age),
            None => i64::MIN,
        }
    }

    fn excess(self, db: &dyn Connection) -> Result<i64> {
        let most = self.max_bytes.and_then(|bytes| i64::try_from(bytes).ok());
        most.map_or(Ok(0), |most| Ok(db.used_bytes()? - most))
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self::of(&Config::default())
    }
}

/// What pruning removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub calls: u64,
    pub events: u64,
    /// The size of their content.
    pub bytes: u64,
}

impl History {
    /// Removes what is beyond the limits, and gives the space back to the system.
    pub fn prune(&self, retention: Retention) -> Result<Pruned> {
        self.connected(COMMAND_PATIENCE, |db| {
            let pruned = Sweep { retention, deadline: None }.run(db)?;
            // The records are gone either way, and new ones will use their room.
            let _ = db.settle();
            Ok(pruned)
        })
    }
}

/// One enforcement of retention.
#[derive(Debug)]
pub(super) struct Sweep {
    retention: Retention,
    /// Set for a sweep that runs beside calls.
    deadline: Option<Instant>,
}

impl Sweep {
    pub fn automatic(retention: Retention, deadline: Instant) -> Self {
        Self { retention, deadline: Some(deadline) }
    }

    pub fn run(&self, db: &dyn Connection) -> Result<Pruned> {
        let (cutoff, mut pruned) = (self.retention.cutoff(), Pruned::default());
        let expired = select_first("at", "at < ?1", 1);
        if db.number(&expired, &[cutoff.into()])?.is_none() && self.retention.excess(db)? <= 0 {
            return Ok(pruned);
        }
        index::catch_up(db, 0)?;
        while db.transaction(Purpose::Upkeep, || self.remove_oldest(db, cutoff, &mut pruned))?
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            index::give_way();
        }
        db.transaction(Purpose::Upkeep, || remove_leftovers(db))?;
        Ok(pruned)
    }

    /// False if there was nothing to remove.
    fn remove_oldest(&self, db: &dyn Connection, cutoff: i64, pruned: &mut Pruned) -> Result<bool> {
        let (indexed_to, excess) =
            (db.number("SELECT indexed_to FROM state", &[])?, self.retention.excess(db)?);
        let sql = format!("SELECT {HEAD} FROM journal WHERE indexed = 1 ORDER BY at, seq LIMIT ?1");
        let mut rows = db.all(&sql, &[index::BATCH.into()], Head::read)?;
        let mut bytes = 0;
        rows.retain(|head| {
            // The model may be about to read the last result back, however large it is.
            let is_spared = self.deadline.is_some() && Some(head.position) == indexed_to;
            let goes = Some(head.position) <= indexed_to
                && bytes < BATCH_BYTES
                && (head.at < cutoff || (bytes < excess && !is_spared));
            bytes += i64::from(goes) * index::footprint(head);
            goes
        });
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Ok(false) };
        index::remove(db, &rows)?;
        db.execute(
            "UPDATE state SET pruned_from = CASE WHEN pruned_from < ?1 THEN pruned_from ELSE ?1 END, \
            pruned_to = CASE WHEN pruned_to > ?2 THEN pruned_to ELSE ?2 END",
            &[first.at.into(), last.at.min(now()).into()],
        )?;
        for head in &rows {
            *(if head.is_call() { &mut pruned.calls } else { &mut pruned.events }) += 1;
            pruned.bytes += head.size as u64;
        }
        Ok(true)
    }
}

/// Removes what no record refers to any more, with a margin for the writes that are under way.
fn remove_leftovers(db: &dyn Connection) -> Result<()> {
    let first = db.number("SELECT min(seq) FROM journal", &[])?.unwrap_or(i64::MAX);
    db.execute("DELETE FROM sieves WHERE block < ?1", &[(first / BLOCK).into()])?;
    let oldest = db.number(&select_first("at", "1 = 1", 1), &[])?.unwrap_or(i64::MAX);
    let margin = 2 * DEFINITION_RENEWAL_MS;
    db.execute("DELETE FROM definitions WHERE used_at < ?1", &[(oldest.min(now()) - margin).into()])?;
    db.execute(
        "DELETE FROM parts WHERE at < ?1 AND written_at < ?2",
        &[oldest.into(), (now() - margin).into()],
    )
}
