//! Adding records that were made elsewhere.

use std::collections::HashMap;

use serde::Serialize;

use super::db::{Access, Connection, Value};
use super::format::NewRow;
use super::format::row::{HEADER, Header, Kind};
use super::history::COMMAND_TIMEOUT;
use super::retention::{Limits, Policy};
use super::{History, Item, Result, StoreError, index, rows};

/// How much is held in memory at a time.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: i64 = 8 << 20;
/// An import holds the lock throughout anyway, so its totals are updated in larger steps.
const INDEX_BATCH: usize = 4096;

/// What an import added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// Calls, with a result or without.
    pub calls: u64,
    /// An agent's tasks, notes, answers and failed checks.
    pub events: u64,
    /// Records that were left out, since the history has their ids.
    pub already_there: u64,
    /// Records that were added, and that retention will remove for their age.
    pub past_retention: u64,
}

impl std::ops::Add for Imported {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            events: self.events + other.events,
            already_there: self.already_there + other.already_there,
            past_retention: self.past_retention + other.past_retention,
        }
    }
}

impl History {
    /// Adds runs of the past. If some are old, nothing is removed for its age until one more period has passed.
    pub(crate) fn import_past(&self, items: Vec<Item>) -> Result<Imported> {
        self.import_as(items.into_iter().map(Ok), true)
    }

    /// Adds all of the items, or, if one of them is an error, none.
    pub fn import<E: From<StoreError>>(
        &self,
        items: impl Iterator<Item = Result<Item, E>>,
    ) -> Result<Imported, E> {
        self.import_as(items, false)
    }

    fn import_as<E: From<StoreError>>(
        &self,
        items: impl Iterator<Item = Result<Item, E>>,
        spares_old: bool,
    ) -> Result<Imported, E> {
        let named = |error| E::from(self.writer.named(error));
        let db = &*self.writer.connect(COMMAND_TIMEOUT).map_err(named)?;
        let limits = Policy::extend(db, self.writer.retention).map_err(named)?.limits();
        let limits = if spares_old { limits.of_tomorrow() } else { limits };
        let index = || {
            while index::index_batch(db, INDEX_BATCH as i64)? {}
            Ok(())
        };
        // Nothing is locked until the first record has come, which a pipe may take its time over.
        let (mut items, mut imported) = (items.peekable(), Imported::default());
        items.peek();
        db.transaction(Access::Maintain, || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for (count, item) in (1..).zip(items) {
                let row = NewRow::item(&item?).into_owned();
                bytes += row.header.size;
                batch.push(row);
                if count % BATCH_ITEMS == 0 || bytes > BATCH_BYTES {
                    imported.append(db, std::mem::take(&mut batch), limits).map_err(named)?;
                    bytes = 0;
                }
                if count % INDEX_BATCH == 0 {
                    index().map_err(named)?;
                }
            }
            imported.append(db, batch, limits).and_then(|()| index()).map_err(named)?;
            if spares_old && std::mem::take(&mut imported.past_retention) > 0 {
                Policy::pause(db).map_err(named)?;
            }
            Ok::<_, E>(())
        })?;
        let _ = if imported.calls >= INDEX_BATCH as u64 { db.compact() } else { db.checkpoint() };
        Ok(imported)
    }
}

impl Imported {
    fn append(&mut self, db: &dyn Connection, mut batch: Vec<NewRow<'_>>, limits: Limits) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let ids: Vec<Value<'_>> = batch.iter().map(|row| Value::Text(&row.header.id)).collect();
        let places = (1..=ids.len()).map(|place| format!("?{place}")).collect::<Vec<_>>().join(",");
        let sql = format!("{} ORDER BY seq", rows::select(HEADER, &format!("id IN ({places})")));
        let known = db.all(&sql, &ids, Header::read)?.into_iter().map(|header| (header.id, header.kind));
        let mut known: HashMap<String, Kind> = known.collect();
        batch.retain(|NewRow { header, .. }| {
            if known.get(&header.id).is_some_and(|&kind| (kind, header.kind) != (Kind::Intent, Kind::Call)) {
                self.already_there += 1;
                return false;
            }
            known.insert(header.id.clone(), header.kind);
            *(if header.is_call() { &mut self.calls } else { &mut self.events }) += 1;
            self.past_retention += u64::from(limits.is_too_old(header.at));
            true
        });
        rows::append_all(db, &batch)
    }
}
