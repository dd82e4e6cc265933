//! Writing and reading whole rows of the table `journal`.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolsight_core::json::RawJson;
use toolsight_core::{Call, Tool, Verdict};

use super::db::{Access, Connection, Row};
use super::format::row::{CONTENT_COLUMN, HEADER, Header, Kind};
use super::format::sections::{Content, Tag, from_json};
use super::format::shapes::{ToolShape, VerdictShape};
use super::format::{NewRow, read_event, read_record};
use super::{Item, Position, Result, lock, now};

/// The content that a row holds itself. Lists and searches see no more than this.
const ROW_BYTES: usize = 64 << 10;
/// Small enough that the database's copies of a part come from the heap, and stay in the processor's cache.
const PART_BYTES: usize = 120 << 10;
/// A large result takes several transactions, so that small calls get their turn between them.
const PARTS_PER_TRANSACTION: usize = 16;

/// How often a definition in use has its `used_at` renewed.
pub const DEFINITION_RENEWAL_MS: i64 = 3_600_000;
const REMEMBERED_DEFINITIONS: usize = 1024;

/// The rows that are in no index yet. They are few.
const UNINDEXED: &str = "seq > (SELECT indexed_to FROM state) AND indexed = 0";

/// A query for `columns` of the rows that meet a condition, whether they are indexed yet or not.
pub fn select(columns: &str, condition: &str) -> String {
    format!(
        "SELECT {columns} FROM journal WHERE indexed = 1 AND {condition} \
        UNION ALL SELECT {columns} FROM journal WHERE {UNINDEXED} AND {condition}"
    )
}

/// A query for the columns of `order` in the first rows that meet a condition. Each half has its own limit,
/// without which PostgreSQL would sort all that match.
pub fn select_first(order: &str, condition: &str, limit: usize) -> String {
    let (columns, first) = (order.replace(" DESC", ""), format!("ORDER BY {order} LIMIT {limit}"));
    let half = |rows| {
        format!("SELECT * FROM (SELECT {columns} FROM journal WHERE {rows} AND {condition} {first}) AS half")
    };
    format!("{} UNION ALL {} {first}", half("indexed = 1"), half(UNINDEXED))
}

/// The last position that is indexed, and the last of all.
pub fn positions(db: &dyn Connection) -> Result<(Position, Position)> {
    let sql = "SELECT indexed_to, (SELECT max(seq) FROM journal) FROM state";
    Ok(db.one(sql, &[], |row| (row.int(0), row.int(1)))?.unwrap_or_default())
}

/// The rows that stand for nothing, given the unindexed rows after `indexed_to` and up to `last`. Indexing
/// deletes them.
///
/// One row stands for an id: its last result, or else its last row unless that is a withdrawal. An outage
/// can put an intent after its result.
pub fn superseded(db: &dyn Connection, indexed_to: Position, last: Position) -> Result<BTreeSet<Position>> {
    let sql = "SELECT id, kind, seq FROM journal WHERE seq > ?1 AND seq <= ?2 \
        UNION ALL SELECT old.id, old.kind, old.seq FROM journal AS new CROSS JOIN journal AS old \
        WHERE new.seq > ?1 AND new.seq <= ?2 AND old.indexed = 1 AND old.id = new.id AND old.seq <= ?1";
    let (mut best, mut superseded) = (HashMap::new(), BTreeSet::new());
    db.all(sql, &[indexed_to.into(), last.into()], |row| {
        let rank = (row.int(1) == Kind::Call as i64, row.int(2));
        let best = best.entry(row.text(0).to_owned()).or_insert(rank);
        superseded.extend((*best != rank).then_some(rank.min(*best).1));
        superseded.extend((row.int(1) == Kind::Withdrawal as i64).then_some(rank.1));
        *best = rank.max(*best);
    })?;
    Ok(superseded)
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
    /// Stores the definition of a row's tool, unless that was done lately, and returns its key.
    pub fn store(&self, db: &dyn Connection, row: &NewRow<'_>) -> Result<Option<i64>> {
        let (Some(tool), now) = (&row.tool, now()) else { return Ok(row.header.definition) };
        if let Some((known, hash, written_at)) = lock(&self.0).get(&tool.name)
            && (Arc::ptr_eq(known, tool) || known == tool)
            && now - written_at < DEFINITION_RENEWAL_MS
        {
            return Ok(Some(*hash));
        }
        let content = row.definition_json().unwrap_or_default();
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
        Ok(Some(hash))
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}

/// Adds a row, inside the caller's transaction if there is one. The row goes last, so a reader that finds it
/// finds all of its parts.
pub fn append(db: &dyn Connection, definition: Option<i64>, row: &NewRow<'_>) -> Result<()> {
    let (content, rest) = row.sections.split(ROW_BYTES);
    let add_row = |overflow| db.append(&[row.header.values(definition, overflow, &content)]);
    if rest.is_empty() {
        return add_row(None);
    }
    let overflow = getrandom::u64().expect("the system gives random bytes") as i64;
    let parts: Vec<(i64, &[u8])> =
        (0..).zip(rest.iter().flat_map(|slice| slice.chunks(PART_BYTES))).collect();
    let add_parts = |batch: &[(i64, &[u8])]| {
        batch.iter().try_for_each(|&(number, bytes)| {
            let values = [overflow.into(), number.into(), row.header.at.into(), now().into(), bytes.into()];
            db.execute("INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5)", &values)
        })
    };
    if db.is_in_transaction() {
        return add_parts(&parts).and_then(|()| add_row(Some(overflow)));
    }
    let (first, last) = parts.split_at(parts.len().saturating_sub(PARTS_PER_TRANSACTION));
    let written = first.chunks(PARTS_PER_TRANSACTION).try_for_each(|batch| {
        db.transaction(Access::Append, || add_parts(batch))
            .map(|()| std::thread::sleep(Duration::from_micros(300)))
    });
    let finish = || add_parts(last).and_then(|()| add_row(Some(overflow)));
    written.and_then(|()| db.transaction(Access::Append, finish)).inspect_err(|_| {
        // If this fails too, retention removes them.
        let _ = if first.is_empty() { Ok(()) } else { remove_parts(db, overflow) };
    })
}

/// Adds rows in their order, inside the caller's transaction, with as few round trips as can be.
pub fn append_all(db: &dyn Connection, rows: &[NewRow<'_>]) -> Result<()> {
    // A definition that is rolled back must not be remembered as stored.
    let definitions = Definitions::default();
    let is_small = |row: &NewRow<'_>| row.header.size <= ROW_BYTES as i64;
    rows.chunk_by(|one, next| is_small(one) && is_small(next)).try_for_each(|group| {
        if let [row] = group {
            return append(db, definitions.store(db, row)?, row);
        }
        let contents: Vec<_> = group.iter().map(|row| row.sections.split(ROW_BYTES).0).collect();
        let values = (group.iter().zip(&contents))
            .map(|(row, content)| Ok(row.header.values(definitions.store(db, row)?, None, content)));
        db.append(&values.collect::<Result<Vec<_>>>()?)
    })
}

pub fn remove_parts(db: &dyn Connection, overflow: i64) -> Result<()> {
    db.execute("DELETE FROM parts WHERE overflow = ?1", &[overflow.into()])
}

/// The header and the content of a row from a query for `{HEADER}, content`.
pub fn header_and_content(row: Row<'_>) -> (Header, Content<'_>) {
    (Header::read(row), Content(row.bytes(CONTENT_COLUMN)))
}

/// Reads whole calls and events. Use it inside a transaction, so that nothing is pruned halfway.
#[derive(Debug)]
pub struct Reader<'a> {
    db: &'a dyn Connection,
    tools: HashMap<i64, Arc<Tool>>,
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a dyn Connection) -> Self {
        Self { db, tools: HashMap::new() }
    }

    /// `None` for a row that is neither a call nor an event.
    pub fn at(&mut self, position: Position) -> Result<Option<Item>> {
        let sql = format!("SELECT {HEADER}, content FROM journal WHERE seq = ?1");
        let read = |row: Row<'_>| (Header::read(row), row.bytes(CONTENT_COLUMN).to_vec());
        let row = self.db.one(&sql, &[position.into()], read)?;
        row.map_or(Ok(None), |(header, start)| self.complete(header, start))
    }

    /// A call and its verdict, if it has one. The result, which may be large, is not decoded and seldom read.
    pub fn call_and_verdict(
        &mut self,
        header: &Header,
        mut bytes: Vec<u8>,
    ) -> Result<(Call, Option<Verdict>)> {
        // The envelope follows the verdict.
        if Content(&bytes).get(Tag::Envelope).is_none() {
            self.read_rest(header, &mut bytes)?;
        }
        let content = Content(&bytes);
        let call =
            Call::new(self.tool(header, content)?, RawJson::parse_or_string(&content.text(Tag::Arguments)));
        let verdict = || content.read(Tag::Verdict, |json| VerdictShape::deserialize(json));
        Ok((call, (header.kind == Kind::Call).then(verdict).transpose()?))
    }

    /// Adds what follows the content of a row.
    fn read_rest(&self, header: &Header, bytes: &mut Vec<u8>) -> Result<()> {
        if let Some(overflow) = header.overflow {
            let _ = bytes.try_reserve_exact((header.size as usize).saturating_sub(bytes.len()));
            let sql = "SELECT content FROM parts WHERE overflow = ?1 ORDER BY number";
            self.db.all(sql, &[overflow.into()], |row| bytes.extend_from_slice(row.bytes(0)))?;
        }
        if bytes.len() as i64 != header.size {
            return Err("a record is damaged: part of it is missing".into());
        }
        Ok(())
    }

    /// The item that begins with the content of its row.
    pub fn complete(&mut self, header: Header, mut bytes: Vec<u8>) -> Result<Option<Item>> {
        self.read_rest(&header, &mut bytes)?;
        Ok(match header.kind {
            Kind::Event => Some(Item::Event(read_event(header, Content(&bytes))?)),
            Kind::Call | Kind::Intent => {
                let tool = self.tool(&header, Content(&bytes))?;
                Some(Item::Call(Box::new(read_record(header, tool, bytes)?)))
            }
            Kind::Withdrawal | Kind::ReadBack => None,
        })
    }

    fn tool(&mut self, header: &Header, content: Content<'_>) -> Result<Arc<Tool>> {
        let read = |bytes: &[u8]| from_json(bytes, |json| ToolShape::deserialize(json)).map(Arc::new);
        let named = || Ok(Arc::new(Tool::named(&header.tool)));
        let Some(hash) = header.definition else {
            return content.get(Tag::Definition).map_or_else(named, read);
        };
        if let Some(tool) = self.tools.get(&hash) {
            return Ok(tool.clone());
        }
        let sql = "SELECT content FROM definitions WHERE hash = ?1";
        let Some(tool) = self.db.one(sql, &[hash.into()], |row| read(row.bytes(0)))? else { return named() };
        Ok(self.tools.entry(hash).or_insert(tool?).clone())
    }
}
