//! How long records are kept. The limits are recorded in the store, so they hold whichever process comes by.

use std::time::{Duration, Instant};

use serde::Serialize;
use toolsight_core::config::Config;

use super::db::{Access, Connection, Row};
use super::format::row::{HEADER, Header, Kind};
use super::history::COMMAND_TIMEOUT;
use super::rows::{self, DEFINITION_RENEWAL_MS, select_first};
use super::{History, Result, expired, index, now};

const DAY_MS: i64 = 86_400_000;
const DEFAULT_AGE_MS: i64 = 7 * DAY_MS;
const DEFAULT_BYTES: i64 = 1_000_000_000;
/// The most content that one transaction removes, beyond its first record.
const BATCH_BYTES: i64 = 8 << 20;

/// Limits on how much history is kept. `None` names no limit, and leaves the store's own as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// Older records are removed.
    pub max_age: Option<Duration>,
    /// The oldest records are removed while the store is larger.
    pub max_bytes: Option<u64>,
    /// Whether the limits come from someone other than the owner, and so count only where they keep more.
    pub only_extends: bool,
}

impl Retention {
    /// Names no limit.
    pub const NONE: Self = Self { max_age: None, max_bytes: None, only_extends: false };

    /// The limits that a config names.
    pub fn of(config: &Config) -> Self {
        let days = |days| Duration::try_from_secs_f64(days * 86_400.0).unwrap_or(Duration::MAX);
        Self {
            max_age: config.history.keep_days.map(days),
            max_bytes: config.history.max_mb.map(|megabytes| megabytes.saturating_mul(1_000_000)),
            only_extends: config.history.only_extends,
        }
    }

    /// The age in milliseconds and the size, as the store holds them.
    fn numbers(self) -> [Option<i64>; 2] {
        let limits = [self.max_age.map(|age| age.as_millis()), self.max_bytes.map(u128::from)];
        limits.map(|limit| limit.map(|limit| limit.try_into().unwrap_or(i64::MAX)))
    }
}

/// The store's own limits: the one row of the table `retention`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Policy {
    /// The age and the size that a config has named, if any has.
    chosen: [Option<i64>; 2],
    /// A history from before limits were recorded may have been kept under any. So the records that it had
    /// by this time are spared until its owner names an age, and the default size allows for the room that they took.
    inherited_until: i64,
    inherited_bytes: i64,
    /// When old runs were last imported. For one period from then, nothing is removed for its age.
    paused_at: i64,
}

impl Policy {
    /// Raises the store's limits to those that a process asks for. Only a default is ever lowered.
    pub fn extend(db: &dyn Connection, asked: Retention) -> Result<Self> {
        match Self::load(db)? {
            Some(policy) if policy == policy.with(asked, Ord::max) => Ok(policy),
            _ => Self::change(db, |policy| policy.with(asked, Ord::max)),
        }
    }

    /// This policy with the limits that are asked for. `choose` picks between a recorded limit and the owner's new one.
    fn with(mut self, asked: Retention, choose: fn(i64, i64) -> i64) -> Self {
        let defaults = self.defaults();
        for ((chosen, limit), default) in self.chosen.iter_mut().zip(asked.numbers()).zip(defaults) {
            let Some(limit) = limit else { continue };
            if !asked.only_extends {
                *chosen = Some(chosen.map_or(limit, |chosen| choose(chosen, limit)));
            } else if (default..limit).contains(&chosen.unwrap_or(default)) {
                // An owner who chose less than the default wants records gone, and is not overruled.
                *chosen = Some(limit);
            }
        }
        if asked.max_age.is_some() && !asked.only_extends {
            self.inherited_until = i64::MIN;
        }
        self
    }

    fn defaults(self) -> [i64; 2] {
        [DEFAULT_AGE_MS, DEFAULT_BYTES + self.inherited_bytes]
    }

    fn load(db: &dyn Connection) -> Result<Option<Self>> {
        if !db.has_table("retention")? {
            return Ok(None);
        }
        let sql = "SELECT at FROM retention_pause";
        let paused_at = if db.has_table("retention_pause")? { db.number(sql, &[])? } else { None };
        let read = |row: Row<'_>| Self {
            paused_at: paused_at.unwrap_or(i64::MIN),
            chosen: [row.optional_int(0), row.optional_int(1)],
            inherited_until: row.optional_int(2).unwrap_or(i64::MIN),
            inherited_bytes: row.int(3),
        };
        db.one("SELECT max_age_ms, max_bytes, inherited_until, inherited_bytes FROM retention", &[], read)
    }

    fn change(db: &dyn Connection, edit: impl FnOnce(Self) -> Self) -> Result<Self> {
        db.transaction(Access::Maintain, || {
            if !db.has_table("retention")? {
                db.add_retention_tables()?;
                let sql = "UPDATE retention SET inherited_until = ?1, inherited_bytes = ?2";
                db.execute(sql, &[now().into(), db.used_bytes()?.into()])?;
            }
            let policy = Self::load(db)?.ok_or("its limits are missing")?;
            let policy @ Self { chosen: [age, bytes], inherited_until, .. } = edit(policy);
            let sql = "UPDATE retention SET max_age_ms = ?1, max_bytes = ?2, inherited_until = ?3";
            db.execute(sql, &[age.into(), bytes.into(), inherited_until.into()])?;
            Ok(policy)
        })
    }

    pub fn limits(self) -> Limits {
        let limits = std::array::from_fn(|limit| self.chosen[limit].or(Some(self.defaults()[limit])));
        let limits = Limits::new(limits);
        let pause = if self.paused_at > limits.cutoff { self.paused_at } else { i64::MIN };
        Limits { spared_until: self.inherited_until.max(pause), ..limits }
    }

    /// Call it within a transaction.
    pub fn pause(db: &dyn Connection) -> Result<()> {
        db.execute("CREATE TABLE IF NOT EXISTS retention_pause (at BIGINT NOT NULL)", &[])?;
        db.execute("DELETE FROM retention_pause", &[])?;
        db.execute("INSERT INTO retention_pause VALUES (?1)", &[now().into()])
    }
}

/// What pruning removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    /// Calls, with a result or without.
    pub calls: u64,
    /// An agent's tasks, notes, answers and failed checks.
    pub events: u64,
    /// The size of their content.
    pub bytes: u64,
}

impl History {
    /// Makes these limits the store's own, even if they are lower, and removes what is beyond the store's.
    pub fn set_retention(&self, retention: Retention) -> Result<Pruned> {
        self.prune_to(|db| Ok(Policy::change(db, |policy| policy.with(retention, |_, new| new))?.limits()))
    }

    /// Removes what is beyond these limits, once. The store's own stay as they are.
    pub fn prune(&self, retention: Retention) -> Result<Pruned> {
        self.prune_to(|db| Policy::extend(db, Retention::NONE).map(|_| Limits::new(retention.numbers())))
    }

    fn prune_to(&self, limits: impl FnOnce(&dyn Connection) -> Result<Limits>) -> Result<Pruned> {
        self.connected(COMMAND_TIMEOUT, |db| {
            let pruned = limits(db)?.enforce(db, None)?;
            // The records are gone either way, and new ones will use their room.
            let _ = db.compact();
            // These repeat the parts of records that rules read.
            let _ = std::fs::remove_dir_all(self.checkpoint_folder());
            Ok(pruned)
        })
    }
}

/// What one enforcement of retention removes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// The records between these two times go for their age.
    spared_until: i64,
    cutoff: i64,
    max_bytes: Option<i64>,
}

impl Limits {
    fn new([age, max_bytes]: [Option<i64>; 2]) -> Self {
        let cutoff = match age {
            // A record may be dated in this very millisecond, or by a clock that runs ahead.
            Some(0) => i64::MAX,
            Some(age) => now().saturating_sub(age),
            None => i64::MIN,
        };
        Self { spared_until: i64::MIN, cutoff, max_bytes }
    }

    /// The limit on age as it will stand in a day, with nothing spared.
    pub fn of_tomorrow(self) -> Self {
        Self { spared_until: i64::MIN, cutoff: self.cutoff.saturating_add(DAY_MS), ..self }
    }

    pub fn is_too_old(self, at: i64) -> bool {
        self.spared_until < at && at < self.cutoff
    }

    fn excess(self, db: &dyn Connection) -> Result<i64> {
        self.max_bytes.map_or(Ok(0), |most| Ok(db.used_bytes()? - most))
    }

    /// Removes records, oldest first. With a deadline it runs beside calls, and spares the last result.
    pub fn enforce(self, db: &dyn Connection, deadline: Option<Instant>) -> Result<Pruned> {
        let (too_old, mut pruned) = (select_first("at", "at > ?1 AND at < ?2", 1), Pruned::default());
        if db.number(&too_old, &[self.spared_until.into(), self.cutoff.into()])?.is_none()
            && self.excess(db)? <= 0
        {
            return Ok(pruned);
        }
        index::catch_up(db, 0)?;
        while db.transaction(Access::Maintain, || self.remove_oldest(db, deadline.is_some(), &mut pruned))?
            && deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            index::yield_to_calls();
        }
        db.transaction(Access::Maintain, || remove_leftovers(db))?;
        Ok(pruned)
    }

    /// False if there was nothing to remove.
    fn remove_oldest(self, db: &dyn Connection, spares_last: bool, pruned: &mut Pruned) -> Result<bool> {
        let ((indexed_to, _), excess) = (rows::positions(db)?, self.excess(db)?);
        // The model may be about to read the last result back, however large it is.
        let sql =
            format!("SELECT seq FROM journal WHERE kind = {} ORDER BY seq DESC LIMIT 1", Kind::Call as i64);
        let spared = db.number(&sql, &[])?.filter(|_| spares_last);
        let sql =
            format!("SELECT {HEADER} FROM journal WHERE indexed = 1 AND at > ?1 ORDER BY at, seq LIMIT ?2");
        let after = if excess > 0 { i64::MIN } else { self.spared_until };
        let (mut rows, mut bytes) = (db.all(&sql, &[after.into(), index::BATCH.into()], Header::read)?, 0);
        rows.retain(|header| {
            let goes = header.position <= indexed_to
                && bytes < BATCH_BYTES
                && (self.is_too_old(header.at) || (bytes < excess && Some(header.position) != spared));
            bytes += i64::from(goes) * header.footprint();
            goes
        });
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Ok(false) };
        expired::count(db, &rows)?;
        index::remove(db, &rows)?;
        db.execute(
            "UPDATE state SET pruned_from = CASE WHEN pruned_from < ?1 THEN pruned_from ELSE ?1 END, \
            pruned_to = CASE WHEN pruned_to > ?2 THEN pruned_to ELSE ?2 END",
            &[first.at.into(), last.at.min(now()).into()],
        )?;
        for header in &rows {
            pruned.calls += u64::from(header.is_call());
            pruned.events += u64::from(header.kind == Kind::Event);
            pruned.bytes += header.size as u64;
        }
        Ok(true)
    }
}

/// Removes what no record refers to any more, with a margin for the writes that are under way.
fn remove_leftovers(db: &dyn Connection) -> Result<()> {
    let oldest = db.number(&select_first("at", "1 = 1", 1), &[])?.unwrap_or(i64::MAX);
    let margin = 2 * DEFINITION_RENEWAL_MS;
    db.execute("DELETE FROM definitions WHERE used_at < ?1", &[(oldest.min(now()) - margin).into()])?;
    db.execute(
        "DELETE FROM parts WHERE at < ?1 AND written_at < ?2",
        &[oldest.into(), (now() - margin).into()],
    )
}
