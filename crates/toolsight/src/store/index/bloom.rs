//! Text search. Each block of the journal has a Bloom filter of the runs of four bytes in its text, so a
//! search reads only the blocks that may hold a match. A full-text index would cost more than the call.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem::Finder;

use crate::store::Result;
use crate::store::db::{Connection, number_list};
use crate::store::format::row::Header;
use crate::store::format::sections::Content;

/// How many positions make a block.
pub const BLOCK: i64 = 256;
/// One filter, with its row, fits a page of either database.
const BITS: u64 = 8 * 8000;

/// Calls `each` with every text of a row that is searched, in lower case.
fn any_text(header: &Header, content: Content<'_>, mut each: impl FnMut(&[u8]) -> bool) -> bool {
    let mut texts = [&header.id, &header.tool].map(String::as_bytes).into_iter().chain(content.searchable());
    texts.any(|text| each(&lower_case(text)))
}

fn lower_case(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By character, since a whole string's sigma depends on where the word ends.
    let lowered = String::from_utf8_lossy(text).chars().flat_map(char::to_lowercase).collect::<String>();
    lowered.replace('ς', "σ").into_bytes()
}

/// The bit of each run of four bytes, as a byte's place and a mask. The hash is part of the format.
fn bits(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    text.array_windows().map(|&run| {
        let bit = (u64::from(u32::from_le_bytes(run).wrapping_mul(0x9e37_79b1)) * BITS) >> 32;
        (bit as usize / 8, 1 << (bit % 8))
    })
}

/// The filters of rows that are being indexed.
#[derive(Debug, Default)]
pub struct BloomFilters(BTreeMap<i64, Vec<u8>>);

impl BloomFilters {
    pub fn add(&mut self, header: &Header, content: Content<'_>) {
        let filter = self.0.entry(header.position / BLOCK).or_insert_with(|| vec![0; BITS as usize / 8]);
        any_text(header, content, |text| {
            bits(text).for_each(|(place, mask)| filter[place] |= mask);
            false
        });
    }

    pub fn write(self, db: &dyn Connection) -> Result<()> {
        self.0.into_iter().try_for_each(|(block, mut filter)| {
            db.all("SELECT bits FROM sieves WHERE block = ?1", &[block.into()], |row| {
                filter.iter_mut().zip(row.bytes(0)).for_each(|(new, old)| *new |= old);
            })?;
            let sql = "INSERT INTO sieves VALUES (?1, ?2) ON CONFLICT (block) DO UPDATE SET bits = ?2";
            db.execute(sql, &[block.into(), filter.as_slice().into()])
        })
    }
}

/// Removes the filters of the blocks that these rows have left empty.
pub fn remove_unused(db: &dyn Connection, removed: &[Header]) -> Result<()> {
    let blocks = number_list(removed.iter().map(|header| header.position / BLOCK).collect::<BTreeSet<_>>());
    let rows = format!("SELECT 1 FROM journal WHERE seq >= block * {BLOCK} AND seq < (block + 1) * {BLOCK}");
    db.execute(&format!("DELETE FROM sieves WHERE block IN ({blocks}) AND NOT EXISTS ({rows})"), &[])
}

/// `text` as JSON writers that keep to ASCII spell it.
fn escaped(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(unit).collect()
}

/// Text to search for, in each of its spellings.
#[derive(Debug)]
pub struct TextSearch(Vec<Finder<'static>>);

impl TextSearch {
    pub fn new(text: &str) -> Self {
        // Lowering the case of what is stored leaves its escapes as they are, so each likely case is tried.
        let lower = text.to_lowercase();
        let (first, rest) = lower.split_at(lower.ceil_char_boundary(1));
        let cases = [text, &lower, &text.to_uppercase(), &(first.to_uppercase() + rest)].map(escaped);
        let cases = cases.iter().filter(|_| !text.is_ascii());
        let escapes = cases.flat_map(|once| [once.clone(), once.replace("\\u", "\\\\u")]);
        let spellings: BTreeSet<_> =
            escapes.chain([text.to_owned()]).map(|it| lower_case(it.as_bytes())).collect();
        Self(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
    }

    pub fn is_in(&self, header: &Header, content: Content<'_>) -> bool {
        any_text(header, content, |text| self.0.iter().any(|spelling| spelling.find(text).is_some()))
    }

    /// The blocks from `first` to `last` that may hold the text, newest first.
    pub fn blocks(&self, db: &dyn Connection, first: i64, last: i64) -> Result<Vec<i64>> {
        let sql = "SELECT block, bits FROM sieves WHERE block BETWEEN ?1 AND ?2 ORDER BY block DESC";
        let blocks = db.all(sql, &[first.into(), last.into()], |row| {
            let is_set =
                |(place, mask): (usize, u8)| row.bytes(1).get(place).is_none_or(|byte| byte & mask != 0);
            self.0.iter().any(|spelling| bits(spelling.needle()).all(is_set)).then_some(row.int(0))
        })?;
        Ok(blocks.into_iter().flatten().collect())
    }
}
