//! Moves the rows of all spool files into the database, each exactly once.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::ErrorKind::NotFound;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::encoding::{self, Spooled};
use crate::clock::now_us;
use crate::locking::HeldFile;
use crate::store::db::{Connection, Purpose, Row, Value};
use crate::store::format::count_tokens;
use crate::store::format::row::{CONTENT_COLUMN, Head, Kind};
use crate::store::{Result, id};

/// How many bytes of each file are in the journal.
const MARKS: &str = "CREATE TABLE IF NOT EXISTS spools (name TEXT PRIMARY KEY, moved INTEGER NOT NULL)";

/// A spool file, as it was found.
struct Found {
    name: String,
    path: PathBuf,
    file: HeldFile,
    /// Whether its process has let it go. Then we hold its lock.
    is_finished: bool,
}

impl Found {
    fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| about(folder, &error))?,
        };
        let mut found = Vec::new();
        for entry in entries {
            let (path, name) = entry.map(|it| (it.path(), it.file_name().to_string_lossy().into_owned()))?;
            if id::made_during(&name).is_none() {
                continue;
            }
            match File::open(&path) {
                Ok(file) => found.push(Self {
                    is_finished: file.try_lock().is_ok(),
                    name,
                    path,
                    file: HeldFile(file),
                }),
                Err(error) if error.kind() == NotFound => {}
                Err(error) => return Err(about(&path, &error)),
            }
        }
        Ok(found)
    }

    /// Whether a row begins at this place, as opposed to the end or the room for more.
    fn has_row_at(&self, start: u64) -> io::Result<bool> {
        let (mut file, mut length) = (&self.file.0, [0; 4]);
        file.seek(SeekFrom::Start(start))?;
        file.read(&mut length).map(|_| length != [0; 4])
    }

    fn read_from(&self, start: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file.0, Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    }
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot read {}: {error}", path.display()))
}

pub fn drain(db: &dyn Connection, folder: &Path) -> Result<()> {
    let mut files = Found::all_in(folder)?;
    if has_news(db, &files)? {
        // Another drain may remove files while this one waits for its turn.
        files.clear();
        files = db.transaction(Purpose::Upkeep, || move_rows(db, folder))?;
    }
    for finished in files.iter().filter(|file| file.is_finished) {
        let _ = fs::remove_file(&finished.path);
    }
    Ok(())
}

pub fn find(folder: &Path, id: &str) -> Option<(Head, Vec<u8>)> {
    let in_file = |file: &Found| {
        let bytes = file.read_from(0).ok()?;
        let rows = encoding::rows(&bytes).map(|spooled| spooled.row);
        let mut row = rows.filter(|[_, own_id, ..]| *own_id == Value::Text(id)).last()?;
        count_tokens(&mut row);
        let row = with_position(&row);
        Some((Head::read(Row(&row)), Row(&row).bytes(CONTENT_COLUMN).to_vec()))
    };
    Found::all_in(folder).ok()?.iter().filter_map(in_file).max_by_key(|(head, _)| head.kind == Kind::Call)
}

/// Asked first, so that a reader with nothing to move waits for no writer.
fn has_news(db: &dyn Connection, files: &[Found]) -> Result<bool> {
    let mut known_marks = None;
    for file in files {
        if file.has_row_at(0)? {
            let marks = known_marks.get_or_insert_with(|| marks(db).unwrap_or_default());
            if marks.get(&file.name).map_or(Ok(true), |&mark| file.has_row_at(mark))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn marks(db: &dyn Connection) -> Result<HashMap<String, u64>> {
    let read = |row: Row<'_>| (row.text(0).to_owned(), row.int(1) as u64);
    Ok(db.all("SELECT name, moved FROM spools", &[], read)?.into_iter().collect())
}

/// Returns the files of which nothing was held back.
fn move_rows(db: &dyn Connection, folder: &Path) -> Result<Vec<Found>> {
    db.execute(MARKS, &[])?;
    let (marks, began) = (marks(db)?, now_us());
    let files = Found::all_in(folder)?;
    let start = |file: &Found| marks.get(&file.name).copied().unwrap_or(0);
    let news = files.iter().map(|file| file.read_from(start(file))).collect::<io::Result<Vec<_>>>()?;
    // A row that came while the files were read may follow one that came too late for its own file's turn.
    let meanwhile = began + 1..=now_us();
    let (mut rows, mut complete) = (Vec::new(), Vec::new());
    for (file, bytes) in files.into_iter().zip(&news) {
        let mut own = encoding::rows(bytes).peekable();
        let taken = in_order(std::iter::from_fn(|| own.next_if(|row| !meanwhile.contains(&row.time))));
        if let Some(last) = taken.last() {
            let moved = (start(&file) + last.end as u64) as i64;
            db.execute("REPLACE INTO spools VALUES (?1, ?2)", &[file.name.as_str().into(), moved.into()])?;
        }
        rows.extend(taken);
        complete.extend(own.next().is_none().then_some(file));
    }
    for gone in marks.keys().filter(|name| matches!(folder.join(name).try_exists(), Ok(false))) {
        db.execute("DELETE FROM spools WHERE name = ?1", &[gone.as_str().into()])?;
    }
    rows.sort_by_key(|spooled| spooled.time);
    rows.iter_mut().for_each(|spooled| count_tokens(&mut spooled.row));
    rows.iter().try_for_each(|spooled| db.append(&[spooled.row]))?;
    Ok(complete)
}

/// One file's rows, with times that never go back, and without the intents whose results come next.
fn in_order<'a>(rows: impl Iterator<Item = Spooled<'a>>) -> Vec<Spooled<'a>> {
    let mut kept: Vec<Spooled<'_>> = Vec::new();
    for spooled in rows {
        let time = kept.last().map_or(spooled.time, |last| spooled.time.max(last.time));
        let [kind, id, ..] = spooled.row;
        let intent = [Value::Int(Kind::Intent as i64), id];
        kept.pop_if(|last| kind == Value::Int(Kind::Call as i64) && last.row.starts_with(&intent));
        kept.push(Spooled { time, ..spooled });
    }
    kept
}

/// A row as a query gives it.
fn with_position<'a>(row: &[Value<'a>]) -> Vec<Value<'a>> {
    [&[Value::Int(0)], row].concat()
}
