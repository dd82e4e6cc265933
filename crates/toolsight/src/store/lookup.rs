//! Reading whole records.

use super::db::Row;
use super::format::row::{Kind, column_text};
use super::journal::{Reader, select, select_first};
use super::{History, Item, Lookup, Position, Record, Result, id};

const BATCH: usize = 256;

impl History {
    /// All that is known of the call with this id.
    pub fn record(&self, id: &str) -> Result<Lookup<Record>> {
        self.read(|db| {
            let read = |row: Row<'_>| (row.int(0) == Kind::Call as i64, row.int(1));
            let rows = db.all(&select("kind, seq", "id = ?1"), &[column_text(id).as_str().into()], read)?;
            let latest = rows.into_iter().max();
            let has_result = latest.is_some_and(|(is_call, _)| is_call);
            let spooled = self.writer.spool.as_ref().filter(|_| !has_result).and_then(|spool| spool.find(id));
            let item = match (spooled, latest) {
                (Some((head, content)), _) if head.kind == Kind::Call || latest.is_none() => {
                    Some(Reader::new(db).complete(head, content)?)
                }
                (_, latest) => latest.map(|(_, position)| Reader::new(db).at(position)).transpose()?,
            };
            match item {
                Some(Some(Item::Call(record))) => return Ok(Lookup::Found(record)),
                Some(_) => return Ok(Lookup::Unknown),
                None => {}
            }
            let Some(made) = id::made_during(id) else { return Ok(Lookup::Unknown) };
            let sql = "SELECT format FROM state WHERE pruned_from <= ?2 AND pruned_to >= ?1";
            let was_pruned = db.number(sql, &[made.start.into(), (made.end + 1_000).into()])?.is_some();
            Ok(if was_pruned { Lookup::Expired } else { Lookup::Unknown })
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
        self.read(|db| {
            let (mut reader, mut found, mut after) = (Reader::new(db), Vec::new(), after);
            loop {
                let positions = db.all(&sql, &[run.as_str().into(), after.into()], |row| row.int(0))?;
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
