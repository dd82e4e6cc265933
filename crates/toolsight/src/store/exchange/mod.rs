//! Moving records out of a history and into one.

mod aiecs;
mod line;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) use aiecs::RUN_PREFIX as AIECS_RUN_PREFIX;
pub use aiecs::to_aiecs;
pub use line::to_line;
use serde::Serialize;
use toolsight_core::json::{Dialect, Kind as JsonKind, Node};

use super::db::{Connection, Purpose, Value};
use super::format::Draft;
use super::format::row::{HEAD, Head, Kind};
use super::history::COMMAND_PATIENCE;
use super::journal::{self, Definitions, Reader, head_and_content, select};
use super::list::latest;
use super::sieve::Needle;
use super::{Filter, History, Item, Result, Retention, StoreError, index};
use crate::{Run, RunOptions};

/// How much is held in memory at a time.
const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: i64 = 8 << 20;
/// Calls wait for the whole of an import anyway, so its totals are updated in larger steps.
const INDEX_BATCH: usize = 4096;

/// Why a text is not a record that can be imported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadItem(String);

/// Reads a part of a record, or names the field at fault.
fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, BadItem> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
        // The caller knows the position in the file. This one counts from the start of the record.
        let message = error.inner().to_string();
        let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
        let field = error.path().iter().next().map(|_| format!("\"{}\": ", error.path()));
        BadItem(field.unwrap_or_default() + &in_plain_words(reason))
    })
}

/// serde's complaint, without the names of Rust's types.
fn in_plain_words(reason: &str) -> String {
    let reason = reason.replacen("unknown variant", "unknown value", 1);
    let Some((found, expected)) = reason.rsplit_once(", expected ") else { return reason };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number of at least 0",
        "i32" | "i64" => "a whole number",
        "f64" => "a number",
        "a sequence" => "an array",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

/// Reads the records of one file: ours, or aiecs `ToolObservation`s, which become one run.
#[derive(Debug)]
pub struct ItemReader {
    /// Judges the results that come without a verdict.
    judge: Run,
    undated: AtomicU64,
}

impl ItemReader {
    pub fn new(config: std::sync::Arc<toolsight_core::config::Config>) -> Self {
        Self { judge: Run::new(RunOptions { config, ..RunOptions::default() }), undated: 0.into() }
    }

    /// How many aiecs records so far had no readable timestamp, and so got the time of the import.
    pub fn undated(&self) -> u64 {
        self.undated.load(Ordering::Relaxed)
    }

    pub fn read(&self, text: &str) -> Result<Item, BadItem> {
        let record =
            Node::parse_as(text, Dialect::NonFinite).map_err(|it| BadItem(format!("not JSON: {it}")))?;
        let reason = match record.fields(["tool_name", "format", "version", "kind"]) {
            _ if record.kind() != JsonKind::Object => "a record must be a JSON object",
            [Some(_), ..] => return aiecs::read(record, self),
            [_, Some(format), ..] => return line::read(record, format),
            [_, _, Some(_), _] => return line::read_observation(record, self.judge.id()),
            [.., Some(_)] => "this is a recorded call; `toolsight observe --jsonl` judges and stores those",
            _ => r#"it has neither the "format" of `toolsight export` nor the "tool_name" of aiecs"#,
        };
        Err(BadItem(reason.to_owned()))
    }
}

/// What an import added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub calls: u64,
    pub events: u64,
    /// Records that were left out, since the history has their ids.
    pub already_there: u64,
    /// Records that were added, and that retention will remove for their age.
    pub past_retention: u64,
}

impl History {
    /// Visits each matching call in full, and the events of the matching runs and times, in the order in
    /// which they were stored. No lock is held during a visit.
    pub fn each<E: From<StoreError>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let needle = filter.text.as_deref().map(Needle::new);
        let (mut after, last) = (0, self.read(latest)?);
        while after < last {
            let condition = filter.condition(Kind::Event).and("seq > ?", after).and("seq <= ?", last);
            let sql = format!("SELECT {HEAD}, content FROM journal WHERE {} ORDER BY seq", condition.sql);
            let items = self.read(|db| {
                let rows = db.all(&format!("{sql} LIMIT {BATCH_ITEMS}"), &condition.values, |row| {
                    let (head, content) = head_and_content(row);
                    let matches = needle.as_ref().is_none_or(|needle| needle.is_in(&head, content));
                    (head, matches.then(|| content.0.to_vec()))
                })?;
                after = if rows.is_empty() { last } else { after };
                let (mut reader, mut items, mut bytes) = (Reader::new(db), Vec::new(), 0);
                for (head, start) in rows {
                    (after, bytes) = (head.position, bytes + head.size);
                    items.extend(start.map_or(Ok(None), |start| reader.complete(head, start))?);
                    if bytes > BATCH_BYTES {
                        break;
                    }
                }
                Ok(items)
            })?;
            items.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Adds all of the items, or, if one of them is an error, none. `retention` only serves the report.
    pub fn import<E: From<StoreError>>(
        &self,
        items: impl Iterator<Item = Result<Item, E>>,
        retention: Retention,
    ) -> Result<Imported, E> {
        let named = |error| E::from(self.writer.named(error));
        let db = self.writer.connect(COMMAND_PATIENCE).map_err(named)?;
        let mut import = Import {
            db: &*db,
            definitions: Definitions::default(),
            cutoff: retention.cutoff(),
            done: Imported::default(),
        };
        // Nothing is locked until the first record has come, which a pipe may take its time over.
        let mut items = items.peekable();
        items.peek();
        db.transaction(Purpose::Upkeep, || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for (count, item) in (1..).zip(items) {
                let draft = Draft::item(&item?).into_owned();
                bytes += draft.head.size;
                batch.push(draft);
                if count % BATCH_ITEMS == 0 || bytes > BATCH_BYTES {
                    import.add(std::mem::take(&mut batch)).map_err(named)?;
                    bytes = 0;
                }
                if count % INDEX_BATCH == 0 {
                    import.index().map_err(named)?;
                }
            }
            import.add(batch).and_then(|()| import.index()).map_err(named)
        })?;
        let _ = if import.done.calls >= INDEX_BATCH as u64 { db.settle() } else { db.tidy() };
        Ok(import.done)
    }
}

struct Import<'a> {
    db: &'a dyn Connection,
    /// Not the history's own, since what is written here may be rolled back.
    definitions: Definitions,
    cutoff: i64,
    done: Imported,
}

impl Import<'_> {
    fn add(&mut self, mut drafts: Vec<Draft<'_>>) -> Result<()> {
        let mut known = self.known(&drafts)?;
        drafts.retain(|Draft { head, .. }| {
            if known.get(&*head.id).is_some_and(|&kind| (kind, head.kind) != (Kind::Intent, Kind::Call)) {
                self.done.already_there += 1;
                return false;
            }
            known.insert(head.id.to_string(), head.kind);
            *(if head.is_call() { &mut self.done.calls } else { &mut self.done.events }) += 1;
            self.done.past_retention += u64::from(head.at < self.cutoff);
            true
        });
        journal::append_all(self.db, &self.definitions, &drafts)
    }

    /// What the history has under the ids of these rows.
    fn known(&self, drafts: &[Draft<'_>]) -> Result<HashMap<String, Kind>> {
        if drafts.is_empty() {
            return Ok(HashMap::new());
        }
        let ids: Vec<Value<'_>> = drafts.iter().map(|draft| Value::Text(&draft.head.id)).collect();
        let places = (1..=ids.len()).map(|place| format!("?{place}")).collect::<Vec<_>>().join(",");
        let sql = format!("{} ORDER BY seq", select(HEAD, &format!("id IN ({places})")));
        Ok(self.db.all(&sql, &ids, Head::read)?.into_iter().map(|head| (head.id, head.kind)).collect())
    }

    fn index(&self) -> Result<()> {
        while index::index_batch(self.db, INDEX_BATCH as i64)? {}
        Ok(())
    }
}
