//! Reads files as people save them.

pub mod json;
mod records;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use records::records;
use toolsight::MESSAGE_LIMIT;

/// Reads a path that may be written in a host's config, where no shell expands its `~`.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path,
    })
}

/// Opens a file, or stdin for `None` and `-`.
fn open_raw(path: Option<&Path>) -> anyhow::Result<Box<dyn Read>> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else { return Ok(Box::new(io::stdin())) };
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// The same, but a byte order mark is dropped, and UTF-16 becomes UTF-8.
pub fn open(path: Option<&Path>) -> anyhow::Result<impl BufRead + use<>> {
    // UTF-8 passes unchecked, so that a bad byte is reported with its line and not replaced.
    let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(open_raw(path)?);
    Ok(BufReader::with_capacity(1 << 16, decoder))
}

/// All of an input, up to the size limit.
fn read_all(input: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MESSAGE_LIMIT, "the input is over the limit of {} MiB", MESSAGE_LIMIT >> 20);
    Ok(bytes)
}

/// All the bytes of a file, or of stdin for `None` and `-`.
pub fn read(path: Option<&Path>) -> anyhow::Result<Vec<u8>> {
    read_all(open_raw(path)?)
        .with_context(|| format!("cannot read {}", path.unwrap_or(Path::new("stdin")).display()))
}

/// A line that is not blank: its number, and its text or why it has none.
type Line = (usize, Result<String, String>);

/// The next line and the LF or CR that ends it, if one does. It stops as soon as the line is over `limit`.
fn next_line(input: &mut impl BufRead, limit: usize) -> io::Result<(Vec<u8>, Option<u8>)> {
    let mut line = Vec::new();
    loop {
        let buffer = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            buffer => buffer?,
        };
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let (length, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
        line.extend_from_slice(&buffer[..length.min(limit + 1 - line.len())]);
        input.consume(length + usize::from(ending.is_some()));
        if ending.is_some() || length == 0 || line.len() > limit {
            return Ok((line, ending));
        }
    }
}

/// Files that were joined end to end have byte order marks and end-of-file marks inside.
fn is_filler(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}')
}

/// The lines of a JSON Lines input. They may end in LF, CRLF or CR.
pub fn lines(input: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    lines_within(input, MESSAGE_LIMIT)
}

/// A line over the limit is refused at once, since it may never end. Its rest is skipped only if more is asked for.
fn lines_within(mut input: impl BufRead, limit: usize) -> impl Iterator<Item = io::Result<Line>> {
    let (mut number, mut last_ending) = (0, Some(b'\n'));
    let mut next = move || loop {
        let (bytes, ending) = next_line(&mut input, limit)?;
        match (std::mem::replace(&mut last_ending, ending), ending) {
            (_, None) if bytes.is_empty() => return Ok(None),
            (Some(b'\r'), Some(b'\n')) if bytes.is_empty() => continue,
            // This is the rest of a line that was refused.
            (None, _) => continue,
            _ => number += 1,
        }
        let text = match str::from_utf8(&bytes) {
            _ if bytes.len() > limit => Err(format!("the line is over the limit of {} MiB", limit >> 20)),
            Ok(text) => Ok(text.trim_matches(is_filler).to_owned()),
            Err(_) => Err("this line is not UTF-8; save the file as UTF-8".to_owned()),
        };
        if !text.as_ref().is_ok_and(String::is_empty) {
            return Ok(Some((number, text)));
        }
    };
    std::iter::from_fn(move || next().transpose())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_refused_before_it_ends_and_the_next_is_read() {
        let endless = BufReader::new(io::repeat(b'x'));
        assert!(matches!(lines_within(endless, 8).next(), Some(Ok((1, Err(_))))));
        for length in 9..30 {
            let text = format!("{}\r\nshort", "x".repeat(length));
            let lines = lines_within(BufReader::with_capacity(4, text.as_bytes()), 8);
            let lines: Vec<_> = lines.map(Result::unwrap).map(|(number, text)| (number, text.ok())).collect();
            assert_eq!(lines, [(1, None), (2, Some("short".to_owned()))]);
        }
    }
}
