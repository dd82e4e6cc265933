//! Reading whole records.

use super::db::{Connection, Purpose, Row};
use super::format::row::{Head, Kind, column_text};
use super::history::READER_PATIENCE;
use super::journal::{Reader, select, select_first};
use super::{History, Item, Lookup, Position, Record, Result, id};

const BATCH: usize = 256;

impl History {
    /// All that is known of the call with this id.
    pub fn record(&self, id: &str) -> Result<Lookup<Record>> {
        self.connected(READER_PATIENCE, |db| {
            // The spool comes first, since a row leaves it only once the database has it.
            let spool = self.writer.spool.as_ref().filter(|spool| spool.is_stuck());
            let spooled = spool.and_then(|spool| spool.find(id));
            db.transaction(Purpose::Read, || match item_with_id(db, id, spooled)? {
                Some(Item::Call(record)) => Ok(Lookup::Found(record)),
                _ => Ok(if was_pruned(db, id)? { Lookup::Expired } else { Lookup::Unknown }),
            })
        })
    }

    pub(super) fn calls_of_run(
        &self,
        run: &str,
        after: Position,
        limit: usize,
    ) -> Result<Vec<(Position, Record)>> {
        let condition = format!("run = ?1 AND seq > ?2 AND kind <= {}", Kind::Intent as i64);
        let (sql, run) = (select_first("seq", &condition, BATCH), column_text(run));
        self.read_whole(|db| {
            let (mut reader, mut found, mut after) = (Reader::new(db), Vec::new(), after);
            loop {
                let positions = db.all(&sql, &[run.as_ref().into(), after.into()], |row| row.int(0))?;
                for &position in &positions {
                    if found.len() < limit
                        && let Some(Item::Call(record)) = reader.at(position)?
                    {
                        found.push((position, *record));
                    }
                }
                match positions.get(BATCH - 1) {
                    Some(&last) if found.len() < limit => after = last,
                    _ => return Ok(found),
                }
            }
        })
    }
}

/// The row with the id's result, or else its last row.
fn item_with_id(db: &dyn Connection, id: &str, spooled: Option<(Head, Vec<u8>)>) -> Result<Option<Item>> {
    let read = |row: Row<'_>| (row.int(0) == Kind::Call as i64, row.int(1));
    let latest =
        db.all(&select("kind, seq", "id = ?1"), &[column_text(id).as_ref().into()], read)?.into_iter().max();
    match (spooled, latest) {
        (Some((head, content)), _) if head.kind == Kind::Call || latest.is_none() => {
            Reader::new(db).complete(head, content)
        }
        (_, latest) => latest.map_or(Ok(None), |(_, position)| Reader::new(db).at(position)),
    }
}

fn was_pruned(db: &dyn Connection, id: &str) -> Result<bool> {
    let Some(made) = id::made_during(id) else { return Ok(false) };
    let sql = "SELECT format FROM state WHERE pruned_from <= ?2 AND pruned_to >= ?1";
    Ok(db.number(sql, &[made.start.into(), (made.end + 1_000).into()])?.is_some())
}
