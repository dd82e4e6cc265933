//! Moves the rows of all spool files into the database, each exactly once.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Spool;
use super::encoding::{self, Spooled};
use crate::store::db::{Connection, Purpose, Row, Value};
use crate::store::format::row::{CONTENT_COLUMN, Head, Kind};
use crate::store::{Result, id};

/// How many bytes of each file are in the journal.
const MARKS: &str = "CREATE TABLE IF NOT EXISTS spools (name TEXT PRIMARY KEY, moved INTEGER NOT NULL)";

/// A spool file, as it was found.
struct Found {
    name: String,
    path: PathBuf,
    file: File,
    /// Whether its process has let it go. Then we hold its lock.
    is_finished: bool,
}

impl Found {
    fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        // What we may not read is another user's, and theirs to drain.
        let Ok(entries) = fs::read_dir(folder) else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for entry in entries {
            let (path, name) = entry.map(|it| (it.path(), it.file_name().to_string_lossy().into_owned()))?;
            if id::made_during(&name).is_none() {
                continue;
            }
            match File::open(&path) {
                Ok(file) => found.push(Self { is_finished: file.try_lock().is_ok(), name, path, file }),
                Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    fn read_from(&self, start: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    }
}

impl Spool {
    /// Afterwards the database has every row that any process had spooled before.
    pub fn drain(&self, db: &dyn Connection) -> Result<()> {
        let folder = self.folder();
        let mut files = Found::all_in(&folder)?;
        if has_news(db, &files)? {
            // Another drain may remove files while this one waits for its turn.
            files.clear();
            files = db.transaction(Purpose::Upkeep, || move_rows(db, &folder))?;
        }
        for finished in files.iter().filter(|file| file.is_finished) {
            let _ = fs::remove_file(&finished.path);
        }
        Ok(())
    }

    /// A call's row and its content, for when the database takes no rows.
    pub fn find(&self, id: &str) -> Option<(Head, Vec<u8>)> {
        let files = Found::all_in(&self.folder()).ok()?;
        let in_file = |file: &Found| {
            let bytes = file.read_from(0).ok()?;
            let rows = encoding::read(&bytes).0.into_iter().map(|(_, row)| with_position(&row));
            let row = rows.rev().find(|row| Head::read(Row(row)).id == id)?;
            Some((Head::read(Row(&row)), Row(&row).bytes(CONTENT_COLUMN).to_vec()))
        };
        files.iter().filter_map(in_file).max_by_key(|(head, _)| head.kind == Kind::Call)
    }
}

/// Asked first, so that a reader with nothing to move waits for no writer.
fn has_news(db: &dyn Connection, files: &[Found]) -> Result<bool> {
    let mut filled = Vec::new();
    for file in files {
        filled.extend(Some((&file.name, file.file.metadata()?.len())).filter(|&(_, length)| length > 0));
    }
    if filled.is_empty() {
        return Ok(false);
    }
    let marks = marks(db).unwrap_or_default();
    Ok(filled.iter().any(|(name, length)| marks.get(*name) != Some(length)))
}

fn marks(db: &dyn Connection) -> Result<HashMap<String, u64>> {
    let read = |row: Row<'_>| (row.text(0).to_owned(), row.int(1) as u64);
    Ok(db.all("SELECT name, moved FROM spools", &[], read)?.into_iter().collect())
}

fn move_rows(db: &dyn Connection, folder: &Path) -> Result<Vec<Found>> {
    db.execute(MARKS, &[])?;
    let (marks, files) = (marks(db)?, Found::all_in(folder)?);
    let start = |file: &Found| marks.get(&file.name).copied().unwrap_or(0);
    let news = files.iter().map(|file| file.read_from(start(file))).collect::<io::Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for (file, bytes) in files.iter().zip(&news) {
        let (own_rows, length) = encoding::read(bytes);
        rows.extend(in_order(own_rows));
        if length > 0 {
            let moved = (start(file) + length as u64) as i64;
            db.execute("REPLACE INTO spools VALUES (?1, ?2)", &[file.name.as_str().into(), moved.into()])?;
        }
    }
    for gone in marks.keys().filter(|name| matches!(folder.join(name).try_exists(), Ok(false))) {
        db.execute("DELETE FROM spools WHERE name = ?1", &[gone.as_str().into()])?;
    }
    rows.sort_by_key(|&(time, _)| time);
    rows.iter().try_for_each(|(_, row)| db.append(std::slice::from_ref(row)))?;
    Ok(files)
}

/// One file's rows, with times that never go back, and without the intents whose results come next.
fn in_order(rows: Vec<Spooled<'_>>) -> Vec<Spooled<'_>> {
    let mut kept: Vec<Spooled<'_>> = Vec::with_capacity(rows.len());
    for (time, row) in rows {
        let time = kept.last().map_or(time, |&(before, _)| time.max(before));
        let [kind, id, ..] = row;
        let intent = [Value::Int(Kind::Intent as i64), id];
        kept.pop_if(|(_, last)| kind == Value::Int(Kind::Call as i64) && last.starts_with(&intent));
        kept.push((time, row));
    }
    kept
}

/// A row as a query gives it.
fn with_position<'a>(row: &[Value<'a>]) -> Vec<Value<'a>> {
    [&[Value::Int(0)], row].concat()
}
