//! Only Linux maps files.

use std::fs::File;
use std::io;

#[derive(Debug)]
pub enum Mapping {}

impl Mapping {
    pub fn is_possible(_file: &File) -> bool {
        false
    }

    pub fn of(_file: &File, _start: u64) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn size(&self) -> usize {
        match *self {}
    }

    pub fn write(&mut self, _at: usize, _bytes: &[u8]) -> io::Result<()> {
        match *self {}
    }
}
