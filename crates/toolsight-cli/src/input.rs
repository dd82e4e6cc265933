//! Reads files as people save them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use toolsight::MESSAGE_LIMIT;

/// Opens a file, or stdin for `None` and `-`.
pub fn open_raw(path: Option<&Path>) -> anyhow::Result<Box<dyn Read>> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else { return Ok(Box::new(io::stdin())) };
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// Like [`open_raw`], but a byte order mark is dropped, and UTF-16 becomes UTF-8.
pub fn open(path: Option<&Path>) -> anyhow::Result<impl BufRead + use<>> {
    let mut source = BufReader::with_capacity(1 << 16, open_raw(path)?);
    let encoding = unmarked_utf16(source.fill_buf()?);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
    Ok(BufReader::with_capacity(1 << 16, decoder.build(source)))
}

/// Text that starts in ASCII has a zero in every other byte of its UTF-16.
fn unmarked_utf16(start: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let pairs = || start.chunks_exact(2).take(8);
    if start.len() < 4 {
        None
    } else if pairs().all(|pair| is_text(pair[0]) && pair[1] == 0) {
        Some(encoding_rs::UTF_16LE)
    } else {
        pairs().all(|pair| pair[0] == 0 && is_text(pair[1])).then_some(encoding_rs::UTF_16BE)
    }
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
pub type Line = (usize, Result<String, String>);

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
        // Files that were joined end to end have byte order marks inside.
        let text = text.trim_matches(|character: char| {
            character.is_whitespace() || "\u{feff}\u{1a}".contains(character)
        });
        if !text.is_empty() {
            return Ok(Some((number, Ok(text.to_owned()))));
        }
    };
    std::iter::from_fn(move || next().transpose())
}
