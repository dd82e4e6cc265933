//! The spool file that this process adds to.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::locking::HeldFile;
use crate::os::{Mapping, open_private};

/// A file lives for about a second, so one that has taken this much belongs to a busy process.
const BUSY_BYTES: usize = 8 << 10;
/// Such a file is lengthened by this much at a time, after which a row takes no system call.
const ROOM_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct OwnFile {
    /// Where the zeros start that rows are written over, and their mapping.
    room: Option<(usize, Mapping)>,
    is_mappable: bool,
    file: HeldFile,
    /// The bytes of its rows.
    length: usize,
}

impl OwnFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = open_private(path, OpenOptions::new().read(true).append(true).create_new(true))?;
        file.try_lock()?;
        let (is_mappable, file) = (Mapping::is_possible(&file), HeldFile(file));
        // Until it was locked, a drain could take it for abandoned and remove it.
        fs::metadata(path).map(|_| Self { room: None, is_mappable, file, length: 0 })
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// After an error the row may be torn, and nothing may follow it.
    pub fn append(&mut self, row: &[u8]) -> io::Result<()> {
        let end = self.length + row.len();
        let has_room = self.room.as_ref().is_some_and(|(start, room)| end <= start + room.size());
        if !has_room && self.is_mappable && self.length >= BUSY_BYTES {
            self.make_room(row.len())?;
        }
        match &mut self.room {
            Some((start, room)) => room.write(self.length - *start, row)?,
            None => self.file.0.write_all(row)?,
        }
        self.length = end;
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, least: usize) -> io::Result<()> {
        let old_end = self.room.take().map_or(self.length, |(start, room)| start + room.size());
        let zeros = vec![0; ROOM_BYTES.max(least)];
        // Writing them claims their space, which a full disk may refuse.
        self.file.0.write_all(&zeros)?;
        let room = Mapping::of(&self.file.0, self.length as u64)?;
        if self.length + room.size() != old_end + zeros.len() {
            return Err(io::Error::other("someone else has changed the file"));
        }
        self.room = Some((self.length, room));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_each_other_however_they_are_written() {
        crate::os::own_this_process();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows");
        let (mut file, mut all) = (OwnFile::create(&path).unwrap(), Vec::new());
        let lengths = [3, BUSY_BYTES, 5, ROOM_BYTES - 5, 1, ROOM_BYTES, 2 * ROOM_BYTES, 7];
        for (row, length) in (1..).zip(lengths) {
            file.append(&vec![row; length]).unwrap();
            all.extend(vec![row; length]);
            let stored = fs::read(&path).unwrap();
            let (rows, rest) = stored.split_at(file.length());
            assert!(rows == all && rest.iter().all(|&byte| byte == 0), "row {row}");
        }
    }
}
