//! Reading whole records.

use super::filter::Filter;
use crate::store::db::{Access, Connection};
use crate::store::format::row::{HEADER, Header, Kind, column_text};
use crate::store::history::READER_TIMEOUT;
use crate::store::index::bloom::TextSearch;
use crate::store::rows::{self, Reader, header_and_content, select, select_first};
use crate::store::{History, Item, Position, Record, Result, StoreError, Stored, id};

/// How much [`History::each`] holds in memory at a time.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: i64 = 8 << 20;

/// What a history knows of an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup<T = Stored> {
    /// It is there.
    Found(Box<T>),
    /// Retention has removed it.
    Expired,
    /// It was never stored.
    Unknown,
}

impl History {
    /// All that is known of the call with this id.
    pub fn record(&self, id: &str) -> Result<Lookup<Record>> {
        self.with_row(id, |db, row| {
            let item = match row {
                Some((header, Some(content))) => Reader::new(db).complete(header, content)?,
                Some((header, None)) => Reader::new(db).at(header.position)?,
                None => None,
            };
            Ok(match item {
                Some(Item::Call(record)) => Lookup::Found(record),
                _ if was_pruned(db, id)? => Lookup::Expired,
                _ => Lookup::Unknown,
            })
        })
    }

    /// Finds the row with the id's last result, or else its last row, and its content if it is in the spool.
    /// It waits for no writer.
    pub(in crate::store) fn with_row<T>(
        &self,
        id: &str,
        work: impl FnOnce(&dyn Connection, Option<(Header, Option<Vec<u8>>)>) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.writer.connect(READER_TIMEOUT).and_then(|db| {
            // The spool comes first, since a row leaves it only once the database has it.
            let spooled = self.writer.spool.as_ref().and_then(|spool| spool.find(id));
            let spooled = spooled.map(|row| (row.header, Some(row.sections.split(usize::MAX).0)));
            db.transaction(Access::Read, || {
                let sql = format!("{} ORDER BY seq", select(HEADER, "id = ?1"));
                let stored =
                    db.all(&sql, &[column_text(id).as_str().into()], |row| (Header::read(row), None))?;
                work(
                    &*db,
                    stored.into_iter().chain(spooled).max_by_key(|(header, _)| header.kind == Kind::Call),
                )
            })
        });
        outcome.map_err(|error| self.writer.named(error))
    }

    /// The original result with this id.
    pub fn load(&self, id: &str) -> Result<Lookup> {
        Ok(match self.record(id)? {
            Lookup::Found(record) => {
                record.into_stored().map_or(Lookup::Unknown, |it| Lookup::Found(it.into()))
            }
            Lookup::Expired => Lookup::Expired,
            Lookup::Unknown => Lookup::Unknown,
        })
    }

    /// Up to `limit` calls of a run after a position, oldest first. Every process sees the same order. A write
    /// with no result yet comes without an outcome, and again when it has one. It fails rather than leave out
    /// a call that waits for the database.
    pub fn run_history(&self, run: &str, after: Position, limit: usize) -> Result<Vec<(Position, Record)>> {
        let run = Filter { run: Some(column_text(run)), ..Filter::default() };
        self.read_complete(|db| {
            let condition = run.condition(db, Kind::Intent)?.and("seq > ?", after);
            let sql = select_first("seq", &condition.sql, limit.min(i32::MAX as usize));
            let (mut reader, mut found) = (Reader::new(db), Vec::new());
            for position in db.all(&sql, &condition.values, |row| row.int(0))? {
                if let Some(Item::Call(record)) = reader.at(position)? {
                    found.push((position, *record));
                }
            }
            Ok(found)
        })
    }

    /// Visits each matching call in full, and the events of the matching runs and times, in the order in
    /// which they were stored. No lock is held during a visit.
    pub fn each<E: From<StoreError>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let search = filter.text.as_deref().map(TextSearch::new);
        let (mut after, (_, last)) = (0, self.read(rows::positions)?);
        while after < last {
            let items = self.read(|db| {
                let condition =
                    filter.condition(db, Kind::Event)?.and("seq > ?", after).and("seq <= ?", last);
                let sql =
                    format!("SELECT {HEADER}, content FROM journal WHERE {} ORDER BY seq", condition.sql);
                let rows = db.all(&format!("{sql} LIMIT {BATCH_ITEMS}"), &condition.values, |row| {
                    let (header, content) = header_and_content(row);
                    let matches = search.as_ref().is_none_or(|search| search.is_in(&header, content));
                    (header, matches.then(|| content.0.to_vec()))
                })?;
                after = if rows.is_empty() { last } else { after };
                let (mut reader, mut items, mut bytes) = (Reader::new(db), Vec::new(), 0);
                for (header, start) in rows {
                    (after, bytes) = (header.position, bytes + header.size);
                    items.extend(start.map_or(Ok(None), |start| reader.complete(header, start))?);
                    if bytes > BATCH_BYTES {
                        break;
                    }
                }
                Ok(items)
            })?;
            items.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

fn was_pruned(db: &dyn Connection, id: &str) -> Result<bool> {
    let Some(made) = id::made_during(id) else { return Ok(false) };
    let sql = "SELECT format FROM state WHERE pruned_from <= ?2 AND pruned_to >= ?1";
    Ok(db.number(sql, &[made.start.into(), (made.end + 1_000).into()])?.is_some())
}
