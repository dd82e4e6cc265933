//! Reads files as people save them.

pub mod json;
mod records;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use records::records;
use toolsight::MESSAGE_LIMIT;
use toolsight_core::saved;

/// Reads a path that may be written in a host's config, where no shell expands its `~`.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path,
    })
}

/// Opens a file, or stdin for `None` and `-`.
pub fn open_raw(path: Option<&Path>) -> anyhow::Result<Box<dyn Read>> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else { return Ok(Box::new(io::stdin())) };
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// Like [`open_raw`], but a byte order mark is dropped, and UTF-16 becomes UTF-8.
pub fn open(path: Option<&Path>) -> anyhow::Result<impl BufRead + use<>> {
    let mut source = BufReader::with_capacity(1 << 16, open_raw(path)?);
    let (encoding, _) = saved::encoding_of(source.fill_buf()?);
    let mut decoder = DecodeReaderBytesBuilder::new();
    // UTF-8 passes unchecked, so that a bad byte is reported with its line and not replaced.
    decoder
        .encoding(Some(encoding).filter(|&it| it != UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true);
    Ok(BufReader::with_capacity(1 << 16, decoder.build(source)))
}

/// All of an input, up to the size limit.
pub fn read_all(input: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MESSAGE_LIMIT,
        "the input is over the limit of {} MiB; split it",
        MESSAGE_LIMIT >> 20
    );
    Ok(bytes)
}

/// A line that is not blank: its number, and its text or why it has none.
type Line = (usize, Result<String, String>);

/// The next line and the LF or CR that ends it, if one does. Bytes beyond the size limit are skipped.
fn next_line(input: &mut impl BufRead) -> io::Result<(Vec<u8>, Option<u8>)> {
    let mut line = Vec::new();
    loop {
        let buffer = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            buffer => buffer?,
        };
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let (length, ending) = (end.unwrap_or(buffer.len()), end.map(|end| buffer[end]));
        line.extend_from_slice(&buffer[..length.min(MESSAGE_LIMIT + 1 - line.len())]);
        input.consume(length + usize::from(ending.is_some()));
        if ending.is_some() || length == 0 {
            return Ok((line, ending));
        }
    }
}

/// Files that were joined end to end have byte order marks and end-of-file marks inside.
fn is_filler(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}')
}

/// The lines of a JSON Lines input. They may end in LF, CRLF or CR.
pub fn lines(mut input: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    let (mut number, mut last_ending) = (0, None);
    let mut next = move || loop {
        let (bytes, ending) = next_line(&mut input)?;
        match (std::mem::replace(&mut last_ending, ending), ending) {
            (_, None) if bytes.is_empty() => return Ok(None),
            (Some(b'\r'), Some(b'\n')) if bytes.is_empty() => continue,
            _ => number += 1,
        }
        if bytes.len() > MESSAGE_LIMIT {
            return Ok(Some((
                number,
                Err(format!("the line is over the limit of {} MiB", MESSAGE_LIMIT >> 20)),
            )));
        }
        let Ok(text) = String::from_utf8(bytes) else {
            return Ok(Some((number, Err("the line is not UTF-8; save the file as UTF-8".to_owned()))));
        };
        let text = text.trim_matches(is_filler);
        if !text.is_empty() {
            return Ok(Some((number, Ok(text.to_owned()))));
        }
    };
    std::iter::from_fn(move || next().transpose())
}
