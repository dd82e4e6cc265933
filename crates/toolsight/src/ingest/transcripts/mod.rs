//! Reads the transcripts of past agent runs, as a stream of [`Event`]s.
//!
//! `records` splits a file into JSON values. Each format's file takes those apart, and tells the [`Reader`] what was
//! said, asked and answered. To add a format, write such a file and give it a row in [`FORMATS`].

mod claude_code;
mod codex;
mod gemini;
mod messages;
mod opencode;
mod pi;
mod reader;
mod records;
mod responses;
mod spans;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use reader::Reader;
use records::{Item, Record};
use toolsight_core::Call;
use toolsight_core::json::Node;

use super::hosts::{CodingHost, Ending};

/// A file that opens with this much of something else is no transcript.
const MOST_UNKNOWN_RECORDS: usize = 1000;

/// A kind of transcript.
pub(crate) struct Format {
    pub name: &'static str,
    pub host: Option<CodingHost>,
    recognises: fn(Node<'_>) -> bool,
    start: fn() -> Box<dyn Parser>,
}

/// The first that recognises one of a file's records reads the rest of the file.
static FORMATS: [&Format; 7] = [
    &codex::FORMAT,
    &gemini::FORMAT,
    &claude_code::FORMAT,
    &opencode::FORMAT,
    &pi::FORMAT,
    &spans::FORMAT,
    &messages::FORMAT,
];

/// Takes the records of one file, in order.
trait Parser {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>);

    /// The next records are the items of a list.
    fn open_list(&mut self) {}

    fn end(&mut self, _: &mut Reader<'_>) {}
}

/// Where and when an event stands.
#[derive(Clone)]
pub(crate) struct Context {
    pub format: &'static Format,
    /// The id of the run in a history. A list of messages has none until its first call.
    pub run: Arc<str>,
    pub file: Arc<Path>,
    /// In OpenCode's database, the row.
    pub line: usize,
    /// In milliseconds since 1970, if the transcript has times.
    pub time: Option<i64>,
    /// Whether this is the work of a subagent, within its parent's conversation.
    pub is_nested: bool,
    /// Whether the whole conversation is a subagent's.
    pub is_subagent: bool,
}

/// One step of a conversation.
pub(crate) enum Event<'a> {
    /// The user's words.
    Task(&'a str),
    /// The agent's words.
    Said(&'a str),
    /// The model was sent the conversation so far.
    Request,
    /// The host dropped the earlier results from the conversation.
    Compaction,
    Call(Exchange<'a>),
    /// What follows is another conversation, or another copy of this one.
    End,
    /// Why a part of the file could not be read.
    Unread(&'a str),
}

/// A call that has a result.
pub(crate) struct Exchange<'a> {
    /// The transcript's own id and name for it.
    pub id: &'a str,
    pub name: &'a str,
    /// Its tool has a server only if it is an MCP tool.
    pub call: Call,
    /// What is the same in every copy of this call, and differs for any other.
    pub identity: &'a [&'a str],
    /// The most of the result that the model was shown.
    pub shown_bytes: usize,
    /// Decodes the result, which a call that was met before can do without.
    pub ending: &'a dyn Fn() -> Ending,
}

/// Gives `sink` the events of a file, or of stdin for `-`, and `progress` the bytes as they are read.
pub(crate) fn read(path: &Path, progress: &dyn Fn(u64), sink: &mut dyn FnMut(&Context, Event<'_>)) {
    let mut reader = Reader::new(path, sink);
    match read_file(path, progress, &mut reader) {
        Ok(()) => reader.end(),
        Err(error) => {
            reader.end();
            reader.context.line = 0;
            reader.unread(&error.to_string());
        }
    }
}

fn read_file(path: &Path, progress: &dyn Fn(u64), reader: &mut Reader<'_>) -> io::Result<()> {
    let input: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut input = BufReader::new(input);
    let start = input.fill_buf()?;
    if start.starts_with(b"SQLite format 3\0") {
        return opencode::read_database(path, reader).map_err(io::Error::other);
    } else if start.starts_with(b"\x1f\x8b") || start.starts_with(b"\x28\xb5\x2f\xfd") {
        return Err(io::Error::other("it is compressed; unpack it first"));
    }
    let (mut parser, mut broken, mut unknown) = (None::<Box<dyn Parser>>, Vec::new(), 0);
    let outcome = records::split(input, progress, &mut |item| {
        unknown += usize::from(parser.is_none() && !matches!(item, Item::ListStart));
        match item {
            Item::ListStart => parser.iter_mut().for_each(|parser| parser.open_list()),
            Item::Broken(line, reason) => broken.push((line, reason)),
            Item::Record(record) => {
                if parser.is_none()
                    && let Some(format) = FORMATS.iter().find(|format| (format.recognises)(record.node))
                {
                    (reader.context.format, parser) = (format, Some((format.start)()));
                }
                reader.context.line = record.line_of(record.node);
                parser.iter_mut().for_each(|parser| parser.read(&record, reader));
            }
        }
        parser.is_some() || unknown <= MOST_UNKNOWN_RECORDS
    });
    let is_known = parser.map(|mut parser| parser.end(reader)).is_some();
    for (line, reason) in broken.iter().take(if is_known { usize::MAX } else { 1 }) {
        reader.context.line = *line;
        reader.unread(reason);
    }
    outcome?;
    match is_known || unknown == 0 || !broken.is_empty() {
        true => Ok(()),
        false => Err(io::Error::other("it holds no transcript in a known format")),
    }
}
