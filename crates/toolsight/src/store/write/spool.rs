//! The folder `FILE-spool`, where rows wait for a SQLite file.
//!
//! A row there outlives its process and can be read back. One that met a lock is a file of its own, named by its
//! time and its id, so that the rows of all processes keep their order. Any other file is a [`Batch`] of rows.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind::NotFound;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::batch::Batch;
use super::spool_format;
use crate::locking::HeldFile;
use crate::os::{is_ours_alone, open_private};
use crate::store::db::{Access, Connection, spool_folder};
use crate::store::format::NewRow;
use crate::store::format::row::Kind;
use crate::store::{Result, lock, rows};

/// The most that one process spools during one lock.
const MOST_BYTES: i64 = 256 << 20;
const FILES_PER_COMMIT: usize = 64;
const EXTENSION: &str = ".row";
/// A file has this extension until it is whole, or locked.
const UNFINISHED: &str = "tmp";

/// How many bytes of each file the database has. With it, a row is taken once though its file outlives the commit.
const OFFSETS: &str = "CREATE TABLE IF NOT EXISTS spools (name TEXT PRIMARY KEY, moved INTEGER NOT NULL)";

#[derive(Debug)]
pub struct Spool {
    database: PathBuf,
    /// What this process has spooled because of a lock, since it last drained.
    own_bytes: AtomicI64,
    pub batch: Mutex<Batch>,
}

impl Spool {
    pub fn new(database: &Path) -> Self {
        Self { database: database.to_owned(), own_bytes: AtomicI64::new(0), batch: Mutex::default() }
    }

    pub fn has_met_lock(&self) -> bool {
        self.own_bytes.load(Relaxed) > 0
    }

    /// Adds a row that has met a lock.
    pub fn append(&self, row: &NewRow<'_>) -> io::Result<()> {
        if self.own_bytes.load(Relaxed) + row.header.size > MOST_BYTES {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        lock(&self.batch).close();
        self.create(&name_ending(&row.header.id), |mut file| {
            file.write_all(&spool_format::encode(row, None))
        })?;
        self.own_bytes.fetch_add(row.header.footprint(), Relaxed);
        Ok(())
    }

    /// Adds a row to the batch. The database has its tool's definition, under that key.
    pub fn append_to_batch(&self, row: &NewRow<'_>, definition: Option<i64>) -> io::Result<()> {
        let create = || self.create("", |file| Ok(file.try_lock()?)).map(HeldFile);
        lock(&self.batch).append(&spool_format::encode(row, definition), create)
    }

    /// A new file, which no drain sees until `prepare` is done with it.
    fn create(&self, ending: &str, prepare: impl FnOnce(&File) -> io::Result<()>) -> io::Result<File> {
        // Every user of the database must be able to read it.
        if !is_ours_alone(&self.database) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let (time, process) = (jiff::Timestamp::now().as_nanosecond(), std::process::id());
        let path = spool_folder(&self.database).join(format!("{time:020}{process}{ending}"));
        let unfinished = path.with_extension(UNFINISHED);
        let file = open_private(&unfinished, OpenOptions::new().create_new(true))?;
        let named = prepare(&file).and_then(|()| fs::rename(&unfinished, path));
        named.inspect_err(|_| _ = fs::remove_file(&unfinished)).map(|()| file)
    }

    /// Moves the rows of all processes into the database.
    pub fn drain(&self, db: &dyn Connection) -> Result<()> {
        let (folder, batched) = (spool_folder(&self.database), lock(&self.batch).close());
        let names = file_names(&folder).map_err(|error| about(&folder, &error))?;
        if !names.is_empty() && !db.is_reusable() {
            // The rows are for the file that now has the path, or cannot be written to this one.
            return Err("it cannot take the calls that wait in its spool".into());
        }
        for names in names.chunks(FILES_PER_COMMIT) {
            for (path, _locked) in db.transaction(Access::Append, || move_rows(db, &folder, names))? {
                let _ = fs::remove_file(path);
            }
        }
        if !names.is_empty() {
            let _ = fs::remove_dir(&folder);
        }
        // Rows that came meanwhile go with the next drain. To wait for a moment with none could take for ever.
        self.own_bytes.store(0, Relaxed);
        lock(&self.batch).drained_to(batched);
        Ok(())
    }

    /// The row that stands for an id among those that are spooled.
    pub fn find(&self, id: &str) -> Option<NewRow<'static>> {
        let (folder, ending) = (spool_folder(&self.database), name_ending(id));
        let names = file_names(&folder).ok()?;
        let files = names.iter().filter(|name| name.ends_with(&ending) || !name.ends_with(EXTENSION));
        let found =
            files.flat_map(|name| fs::read(folder.join(name))).flat_map(|it| spool_format::decode(&it).0);
        found.filter(|row| row.header.id == id).max_by_key(|row| row.header.kind == Kind::Call)
    }
}

fn name_ending(id: &str) -> String {
    format!("-{:016x}{EXTENSION}", rows::hash(id.as_bytes()))
}

/// The spool files, oldest first.
fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| name.ends_with(EXTENSION) || name.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    // Version 0.1 named a batch by an id, which starts with a letter. Those are the oldest.
    names.sort_by_cached_key(|name| (name.starts_with(|first: char| first.is_ascii_digit()), name.clone()));
    Ok(names)
}

/// Runs inside a transaction, and returns the files to which nothing more will be added.
fn move_rows(db: &dyn Connection, folder: &Path, names: &[String]) -> Result<Vec<(PathBuf, HeldFile)>> {
    db.execute(OFFSETS, &[])?;
    for name in db.all("SELECT name FROM spools", &[], |row| row.text(0).to_owned())? {
        if matches!(folder.join(&name).try_exists(), Ok(false)) {
            db.execute("DELETE FROM spools WHERE name = ?1", &[name.as_str().into()])?;
        }
    }
    let mut finished = Vec::new();
    for name in names {
        let path = folder.join(name);
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == NotFound => continue,
            file => HeldFile(file.map_err(|error| about(&path, &error))?),
        };
        let (is_finished, mut bytes) = (file.0.try_lock().is_ok(), Vec::new());
        file.0.read_to_end(&mut bytes).map_err(|error| about(&path, &error))?;
        let start =
            db.number("SELECT moved FROM spools WHERE name = ?1", &[name.as_str().into()])?.unwrap_or(0);
        let (found, length) = spool_format::decode(bytes.get(start as usize..).unwrap_or_default());
        rows::append_all(db, &found)?;
        db.execute(
            "REPLACE INTO spools VALUES (?1, ?2)",
            &[name.as_str().into(), (start + length as i64).into()],
        )?;
        finished.extend(is_finished.then_some((path, file)));
    }
    Ok(finished)
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot read {}: {error}", path.display()))
}
