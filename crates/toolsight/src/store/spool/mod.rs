//! The quick way into a SQLite history.
//!
//! A commit costs more than all the rest of a small call. So each process appends small rows to a file of
//! its own, by a copy into memory or one system call, which is as safe against its death as a commit is. Whoever next reads or
//! writes the database first moves the rows of all such files into it.
//!
//! A process holds a lock on its file for as long as it may add to it. A file is never shortened or used
//! again, and the database notes how far it has been moved in the transaction that moves it.

mod drain;
mod encoding;
mod own_file;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use own_file::OwnFile;

use super::db::{Connection, NewRow, beside};
use super::format::row::Head;
use super::{Result, lock, new_id};
use crate::os::is_ours_alone;

/// Larger rows take longer to copy than to commit.
pub const LARGEST_ROW: i64 = 32 << 10;
/// A file grows to this only while the database takes no rows. Calls then meet that failure themselves.
const LARGEST_FILE: usize = 4 << 20;

/// The spool files of one database, and this process's own among them.
#[derive(Debug)]
pub struct Spool {
    database: PathBuf,
    own: Mutex<Own>,
    is_stuck: AtomicBool,
}

#[derive(Debug, Default)]
struct Own {
    file: Option<OwnFile>,
    buffer: Vec<u8>,
}

impl Spool {
    pub fn new(database: &Path) -> Self {
        Self { database: database.to_owned(), own: Mutex::default(), is_stuck: AtomicBool::new(false) }
    }

    /// Whether the last drain failed.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck.load(Relaxed)
    }

    fn folder(&self) -> PathBuf {
        beside(&self.database, "-spool")
    }

    /// Adds a row whose last value is `content`. False if it has to go straight to the database.
    pub fn append<'a>(&self, time: i64, row: &NewRow<'_>, content: impl Iterator<Item = &'a [u8]>) -> bool {
        let own = &mut *lock(&self.own);
        let Some(file) = own.file.as_mut().filter(|file| file.length() < LARGEST_FILE) else { return false };
        encoding::write(&mut own.buffer, time, row, content);
        if file.append(&own.buffer).is_err() {
            own.file = None;
        }
        own.file.is_some()
    }

    /// Afterwards the database has every row that any process had spooled before.
    pub fn drain(&self, db: &dyn Connection) -> Result<()> {
        let drained = drain::drain(db, &self.folder());
        self.is_stuck.store(drained.is_err(), Relaxed);
        drained
    }

    /// A call's row and its content, for when the database takes no rows.
    pub fn find(&self, id: &str) -> Option<(Head, Vec<u8>)> {
        drain::find(&self.folder(), id)
    }

    /// Drains, and goes on in a new file so that the old one can be removed. Calls never make a file.
    pub fn turn_over(&self, db: &dyn Connection) -> Result<()> {
        // Draining first keeps files from piling up while the database takes no rows.
        self.drain(db)?;
        if lock(&self.own).file.as_ref().is_some_and(|file| file.length() == 0) {
            return Ok(());
        }
        let next = self.create();
        let old = std::mem::replace(&mut lock(&self.own).file, next);
        drop(old);
        self.drain(db)
    }

    /// Closes our file and drains it, so that a history at rest is the database alone.
    pub fn finish(&self, db: &dyn Connection) -> Result<()> {
        self.close();
        self.drain(db).inspect(|()| _ = fs::remove_dir(self.folder()))
    }

    pub fn close(&self) {
        *lock(&self.own) = Own::default();
    }

    fn create(&self) -> Option<OwnFile> {
        // Every user of the database must be able to read the file. On Windows its lock would stop them all.
        is_ours_alone(&self.database).then(|| OwnFile::create(&self.folder().join(new_id())).ok())?
    }
}
