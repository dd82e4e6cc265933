//! Rows in a spool file. Each is a 32-bit length, a 64-bit checksum, and that many bytes: 64 bits that are
//! not used, and then each column after a byte for its type and a 32-bit length. Numbers are little-endian.
//! Zeros may follow the last row.

use crate::store::db::{Row, Value};
use crate::store::format::NewRow;
use crate::store::format::row::{CONTENT_COLUMN, Header};
use crate::store::format::sections::{Tag, take_section, write_section};

const NULL: u8 = 0;
const INT: u8 = 1;
const TEXT: u8 = 2;
const BYTES: u8 = 3;
const PREFIX_BYTES: usize = 12;
/// Enough for the usual columns other than the content.
const HEADER_ROOM: usize = 320;

/// Without the key under which the database has its tool's definition, the row carries that.
pub fn encode(row: &NewRow<'_>, definition_key: Option<i64>) -> Vec<u8> {
    let (mut content, _) = row.sections.split(usize::MAX);
    if definition_key.is_none()
        && let Some(definition) = row.definition_json()
    {
        write_section(&mut content, Tag::Definition as u8, &definition);
    }
    let header = Header { size: content.len() as i64, ..row.header.clone() };
    let mut columns = Vec::with_capacity(content.len() + HEADER_ROOM);
    columns.extend([0; 8]);
    for value in header.values(definition_key, None, &content) {
        match value {
            Value::Null => write_section(&mut columns, NULL, &[]),
            Value::Int(number) => write_section(&mut columns, INT, &number.to_le_bytes()),
            Value::Text(text) => write_section(&mut columns, TEXT, text.as_bytes()),
            Value::Bytes(bytes) => write_section(&mut columns, BYTES, bytes),
        }
    }
    [&(columns.len() as u32).to_le_bytes()[..], &checksum(&columns).to_le_bytes(), &columns].concat()
}

/// The rows that are whole, and the bytes that they take. What follows them is being written, or is torn.
pub fn decode(bytes: &[u8]) -> (Vec<NewRow<'static>>, usize) {
    let (mut rows, mut end) = (Vec::new(), 0);
    while let Some((row, length)) = first_row(&bytes[end..]) {
        rows.push(row);
        end += length;
    }
    (rows, end)
}

fn first_row(bytes: &[u8]) -> Option<(NewRow<'static>, usize)> {
    let (length, bytes) = bytes.split_first_chunk()?;
    let (sum, bytes) = bytes.split_first_chunk()?;
    let columns = bytes.get(..u32::from_le_bytes(*length) as usize)?;
    let mut rest = columns.get(8..).filter(|_| checksum(columns) == u64::from_le_bytes(*sum))?;
    // The first column, the row's position, is not known yet.
    let mut values = [Value::Null; CONTENT_COLUMN + 1];
    for value in &mut values[1..] {
        *value = match take_section(&mut rest)? {
            (NULL, _) => Value::Null,
            (INT, bytes) => Value::Int(i64::from_le_bytes(bytes.try_into().ok()?)),
            (TEXT, bytes) => Value::Text(str::from_utf8(bytes).ok()?),
            (_, bytes) => Value::Bytes(bytes),
        };
    }
    let row = NewRow::spooled(Header::read(Row(&values)), Row(&values).bytes(CONTENT_COLUMN));
    Some((row, PREFIX_BYTES + columns.len()))
}

/// Tells a row from what a power failure left of it.
fn checksum(bytes: &[u8]) -> u64 {
    let mix = |sum: u64, word: u64| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = bytes.as_chunks();
    let sum = words.iter().map(|&word| u64::from_le_bytes(word)).fold(1, mix);
    rest.iter().map(|&byte| u64::from(byte)).fold(sum, mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_is_cut_short_or_damaged_anywhere_ends_the_file() {
        let one = encode(&NewRow::withdrawal("zoë"), None);
        let two = one.repeat(2);
        assert_eq!((&*decode(&two).0[1].header.id, decode(&two).1), ("zoë", two.len()));
        for place in one.len()..two.len() {
            let mut damaged = two.clone();
            damaged[place] ^= 1;
            assert_eq!((decode(&two[..place]).1, decode(&damaged).1), (one.len(), one.len()), "{place}");
        }
    }
}
