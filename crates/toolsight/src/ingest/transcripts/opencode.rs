//! OpenCode's database, and what `opencode export` prints.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};
use toolsight_core::json::Node;

use super::reader::{Asked, Reader, is_true, string};
use super::records::Record;
use super::{Event, Format, Parser};
use crate::ingest::hosts::{CodingHost, HostResult};

pub(super) static FORMAT: Format = Format {
    name: "OpenCode",
    host: Some(CodingHost::OpenCode),
    recognises: |record| {
        let first = record.get("info").and_then(|_| record.get("messages")?.items().next());
        first.is_some_and(|message| message.get("parts").is_some())
    },
    start: || Box::new(Export),
};

struct Export;

impl Parser for Export {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        reader.begin(&string(record.node.at(&["info", "id"])));
        for message in record.node.get("messages").into_iter().flat_map(Node::items) {
            let [Some(info), Some(parts)] = message.fields(["info", "parts"]) else { continue };
            reader.set_time(info.at(&["time", "created"]));
            for (place, part) in parts.items().enumerate() {
                reader.context.line = record.line_of(part);
                read_part(part, string(info.get("role")) == "user", place == 0, reader);
            }
        }
    }
}

/// Reads the tables `session`, `message` and `part`, and no other: the same file holds the user's logins.
pub(super) fn read_database(path: &Path, reader: &mut Reader<'_>) -> Result<(), String> {
    reader.context.format = &FORMAT;
    read_sessions(path, reader).map_err(|error| format!("it cannot be read as OpenCode's database: {error}"))
}

fn read_sessions(path: &Path, reader: &mut Reader<'_>) -> rusqlite::Result<()> {
    // Even a reader would make the log's files, where OpenCode has closed the database and removed them.
    let is_closed = !Path::new(&[path.as_os_str(), "-wal".as_ref()].join("".as_ref())).exists();
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let uri = format!("file:{name}?immutable={}", u8::from(is_closed));
    let db = Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    let mut parts = db.prepare(
        "SELECT part.rowid, part.time_created, part.message_id, message.data ->> 'role' IS 'user', part.data, \
        part.session_id != ?1 FROM part LEFT JOIN message ON message.id = part.message_id \
        WHERE part.session_id IN (SELECT value FROM json_each(?2)) ORDER BY message.time_created, part.message_id, part.id",
    )?;
    for (root, family) in families(&db)? {
        reader.begin(&root);
        let (mut rows, mut message) =
            (parts.query([root, serde_json::json!(family).to_string()])?, String::new());
        while let Some(row) = rows.next()? {
            let context = &mut reader.context;
            (context.line, context.time, context.is_nested) =
                (row.get::<_, i64>(0)? as usize, row.get(1)?, row.get(5)?);
            let is_first = std::mem::replace(&mut message, row.get(2)?) != message;
            match Node::parse(&row.get::<_, String>(4)?) {
                Ok(part) => read_part(part, row.get(3)?, is_first, reader),
                Err(error) => reader.unread(&format!("this row is not JSON: expected {}", error.expected)),
            }
        }
    }
    Ok(())
}

/// The sessions of each conversation, by its first. A subagent has a session of its own.
fn families(db: &Connection) -> rusqlite::Result<BTreeMap<String, Vec<String>>> {
    let mut parents = HashMap::<String, String>::new();
    if db.table_exists(None, "session")? {
        let mut children = db.prepare("SELECT id, parent_id FROM session WHERE parent_id IS NOT NULL")?;
        parents = children.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    }
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for session in db.prepare("SELECT DISTINCT session_id FROM part")?.query_map([], |row| row.get(0))? {
        let session: String = session?;
        let ancestors = std::iter::successors(Some(&session), |&id| parents.get(id)).take(parents.len() + 1);
        families.entry(ancestors.last().cloned().unwrap_or_default()).or_default().push(session);
    }
    Ok(families)
}

fn read_part(part: Node<'_>, is_users: bool, is_first: bool, reader: &mut Reader<'_>) {
    let [kind, is_synthetic, name, id, state] = part.fields(["type", "synthetic", "tool", "callID", "state"]);
    // Each of the model's messages is one reply.
    reader.continue_reply();
    if is_first && !is_users && !reader.context.is_nested {
        reader.emit(Event::Request);
    }
    match (&*string(kind), state) {
        ("text", _) if is_true(is_synthetic) => {}
        ("text", _) if is_users => reader.task(part),
        ("text", _) => reader.say(part),
        ("compaction", _) => reader.emit(Event::Compaction),
        ("tool", Some(state)) => {
            let [input, output, error, details, time] =
                state.fields(["input", "output", "error", "metadata", "time"]);
            reader.set_time(time.and_then(|time| time.get("start")));
            if let Some(content) = error.or(output) {
                let result = HostResult { text: "", is_error: error.is_some(), details };
                reader.finish_as(
                    CodingHost::OpenCode,
                    &Asked::new(id, &string(name), input),
                    content,
                    result,
                );
            }
        }
        _ => {}
    }
}
