//! Writing and reading whole rows of the journal.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use toolsight_core::Tool;

use super::db::{Connection, Purpose, Row};
use super::format::row::{CONTENT_COLUMN, HEAD, Head, Kind};
use super::format::sections::{Content, from_json, to_json};
use super::format::shapes::ToolShape;
use super::format::{Draft, read_event, read_record};
use super::{Item, Position, Result, lock, now};

/// The content that a row holds itself. Lists and searches see no more than this.
pub const ROW_BYTES: usize = 64 << 10;
/// Small enough that the database's copies of a part come from the heap, and stay in the processor's cache.
const PART_BYTES: usize = 120 << 10;
/// A large result takes several transactions, so that small calls get their turn between them.
const PARTS_PER_TRANSACTION: usize = 16;

/// How often a definition in use has its `used_at` renewed.
pub const DEFINITION_RENEWAL_MS: i64 = 3_600_000;
const REMEMBERED_DEFINITIONS: usize = 1024;

/// The rows that are in no index yet. They are few.
const FRESH: &str = "seq > (SELECT indexed_to FROM state) AND indexed = 0";

/// A query for `columns` of the rows that meet a condition, whether they are indexed yet or not.
pub fn select(columns: &str, condition: &str) -> String {
    format!(
        "SELECT {columns} FROM journal WHERE indexed = 1 AND {condition} \
        UNION ALL SELECT {columns} FROM journal WHERE {FRESH} AND {condition}"
    )
}

/// A query for the columns of `order` in the first rows that meet a condition. Each half has its own limit,
/// without which PostgreSQL would sort all that match.
pub fn select_first(order: &str, condition: &str, limit: usize) -> String {
    let (columns, first) = (order.replace(" DESC", ""), format!("ORDER BY {order} LIMIT {limit}"));
    let half = |rows| {
        format!("SELECT * FROM (SELECT {columns} FROM journal WHERE {rows} AND {condition} {first}) AS half")
    };
    format!("{} UNION ALL {} {first}", half("indexed = 1"), half(FRESH))
}

/// A stable hash that tool text cannot be made to collide in.
pub fn hash(bytes: &[u8]) -> i64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    digest.as_ref()[..8].iter().fold(0, |hash, &byte| hash << 8 | i64::from(byte))
}

/// A stored definition, its hash, and when it was written.
type Known = (Arc<Tool>, i64, i64);

/// The tool definitions that are known to be stored, by name.
#[derive(Debug, Default)]
pub struct Definitions(Mutex<HashMap<String, Known>>);

impl Definitions {
    /// The key of a definition that is stored, and needs no renewal by this time.
    pub fn known(&self, tool: &Arc<Tool>, at: i64) -> Option<i64> {
        let all = lock(&self.0);
        let (known, hash, written_at) = all.get(&tool.name)?;
        let is_same = Arc::ptr_eq(known, tool) || known == tool;
        (is_same && at - written_at < DEFINITION_RENEWAL_MS).then_some(*hash)
    }

    fn store(&self, db: &dyn Connection, tool: &Arc<Tool>) -> Result<i64> {
        let now = now();
        if let Some(hash) = self.known(tool, now) {
            return Ok(hash);
        }
        let content = to_json(|json| ToolShape::serialize(tool, json));
        let hash = hash(&content);
        db.execute(
            "INSERT INTO definitions VALUES (?1, ?2, ?3) ON CONFLICT (hash) DO UPDATE SET used_at = ?2",
            &[hash.into(), now.into(), content.as_slice().into()],
        )?;
        let mut known = lock(&self.0);
        if known.len() >= REMEMBERED_DEFINITIONS {
            known.clear();
        }
        known.insert(tool.name.clone(), (tool.clone(), hash, now));
        Ok(hash)
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}

/// Whether rows are committed as they are written, or by the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    Now,
    Later,
}

/// Adds a row. The row goes last, so a reader that finds it finds all of its parts.
pub fn append(
    db: &dyn Connection,
    definitions: &Definitions,
    draft: &Draft<'_>,
    commit: Commit,
) -> Result<()> {
    let definition = draft.tool.as_ref().map(|tool| definitions.store(db, tool)).transpose()?;
    let (content, rest) = draft.sections.split(ROW_BYTES);
    let add_row = |overflow| db.append(&[draft.head.values(definition, overflow, &content)]);
    if rest.is_empty() {
        return add_row(None);
    }

    let overflow = getrandom::u64().expect("the system gives random bytes") as i64;
    let parts: Vec<(i64, &[u8])> =
        (0..).zip(rest.iter().flat_map(|slice| slice.chunks(PART_BYTES))).collect();
    let written = parts.chunks(PARTS_PER_TRANSACTION).try_for_each(|batch| {
        let is_last = batch.last().map(|part| part.0) == parts.last().map(|part| part.0);
        let write = || {
            for &(number, bytes) in batch {
                let values =
                    [overflow.into(), number.into(), draft.head.at.into(), now().into(), bytes.into()];
                db.execute("INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5)", &values)?;
            }
            if is_last { add_row(Some(overflow)) } else { Ok(()) }
        };
        if commit == Commit::Later {
            return write();
        }
        db.transaction(Purpose::Append, write)?;
        if !is_last {
            std::thread::sleep(Duration::from_micros(300));
        }
        Ok(())
    });
    if written.is_err() && commit == Commit::Now && parts.len() > PARTS_PER_TRANSACTION {
        // If this fails too, retention removes them.
        let _ = remove_parts(db, overflow);
    }
    written
}

/// Adds rows in their order, inside the caller's transaction, with as few round trips as can be.
pub fn append_all(db: &dyn Connection, definitions: &Definitions, drafts: &[Draft<'_>]) -> Result<()> {
    let is_small = |draft: &Draft<'_>| draft.head.size <= ROW_BYTES as i64;
    drafts.chunk_by(|one, next| is_small(one) && is_small(next)).try_for_each(|group| {
        if let [draft] = group {
            return append(db, definitions, draft, Commit::Later);
        }
        let contents: Vec<_> = group.iter().map(|draft| draft.sections.split(ROW_BYTES).0).collect();
        let rows = group.iter().zip(&contents).map(|(draft, content)| {
            let definition = draft.tool.as_ref().map(|tool| definitions.store(db, tool)).transpose()?;
            Ok(draft.head.values(definition, None, content))
        });
        db.append(&rows.collect::<Result<Vec<_>>>()?)
    })
}

pub fn remove_parts(db: &dyn Connection, overflow: i64) -> Result<()> {
    db.execute("DELETE FROM parts WHERE overflow = ?1", &[overflow.into()])
}

/// The head and the content of a row from a query for `{HEAD}, content`.
pub fn head_and_content(row: Row<'_>) -> (Head, Content<'_>) {
    (Head::read(row), Content(row.bytes(CONTENT_COLUMN)))
}

/// Whether another row holds the result of this intent, or a later one withdraws it.
/// Indexing removes such intents.
pub fn is_superseded(db: &dyn Connection, head: &Head) -> Result<bool> {
    if head.kind != Kind::Intent {
        return Ok(false);
    }
    let later = select("seq", &format!("id = ?1 AND (seq > ?2 OR kind = {})", Kind::Call as i64));
    Ok(db.number(&later, &[head.id.as_str().into(), head.position.into()])?.is_some())
}

/// Reads whole calls and events. Use it inside a transaction, so that nothing is pruned halfway.
#[derive(Debug)]
pub struct Reader<'a> {
    db: &'a dyn Connection,
    tools: HashMap<i64, Arc<Tool>>,
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a dyn Connection) -> Self {
        Self { db, tools: HashMap::default() }
    }

    /// `None` for a row that stands for nothing any more.
    pub fn at(&mut self, position: Position) -> Result<Option<Item>> {
        let sql = format!("SELECT {HEAD}, content FROM journal WHERE seq = ?1");
        let row = self
            .db
            .one(&sql, &[position.into()], |row| (Head::read(row), row.bytes(CONTENT_COLUMN).to_vec()))?;
        row.map_or(Ok(None), |(head, start)| self.complete(head, start))
    }

    /// The item that begins with the content of its row.
    pub fn complete(&mut self, head: Head, mut bytes: Vec<u8>) -> Result<Option<Item>> {
        if head.kind == Kind::Withdrawal || is_superseded(self.db, &head)? {
            return Ok(None);
        }
        if let Some(overflow) = head.overflow {
            let _ = bytes.try_reserve_exact((head.size as usize).saturating_sub(bytes.len()));
            let sql = "SELECT content FROM parts WHERE overflow = ?1 ORDER BY number";
            self.db.all(sql, &[overflow.into()], |row| bytes.extend_from_slice(row.bytes(0)))?;
        }
        if bytes.len() as i64 != head.size {
            return Err("a record is damaged: part of it is missing".into());
        }
        Ok(Some(match head.kind {
            Kind::Event => Item::Event(read_event(head, Content(&bytes))?),
            _ => {
                let tool = self.tool(&head)?;
                Item::Call(Box::new(read_record(head, tool, bytes)?))
            }
        }))
    }

    fn tool(&mut self, head: &Head) -> Result<Arc<Tool>> {
        let hash = head.definition.unwrap_or_default();
        if let Some(tool) = self.tools.get(&hash) {
            return Ok(tool.clone());
        }
        let read = |row: Row<'_>| from_json(row.bytes(0), |json| ToolShape::deserialize(json));
        let Some(tool) =
            self.db.one("SELECT content FROM definitions WHERE hash = ?1", &[hash.into()], read)?
        else {
            return Ok(Arc::new(Tool::named(&head.tool)));
        };
        Ok(self.tools.entry(hash).or_insert(Arc::new(tool?)).clone())
    }
}
