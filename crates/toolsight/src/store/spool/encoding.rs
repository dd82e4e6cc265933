//! Rows in a spool file. Each is a 32-bit length, a 64-bit checksum, and that many bytes: the time in
//! microseconds, and then each value after a byte for its type. Numbers are little-endian. Zeros
//! may follow the last row.

use crate::store::db::{NewRow, Value};

const HEADER_BYTES: usize = 12;
const NULL: u8 = 0;
const INT: u8 = 1;
const TEXT: u8 = 2;
const BYTES: u8 = 3;

/// A row as a file holds it.
#[derive(Clone, Copy, Debug)]
pub struct Spooled<'a> {
    pub row: NewRow<'a>,
    pub time: i64,
    /// Where it ends in the bytes that were read.
    pub end: usize,
}

/// Replaces what `buffer` holds. The pieces of `content` stand for the row's last value.
pub fn write<'a>(buffer: &mut Vec<u8>, time: i64, row: &NewRow<'_>, content: impl Iterator<Item = &'a [u8]>) {
    let typed = |kind: u8, length: usize| {
        let [a, b, c, d] = (length as u32).to_le_bytes();
        [kind, a, b, c, d]
    };
    buffer.clear();
    buffer.extend_from_slice(&[0; HEADER_BYTES]);
    buffer.extend_from_slice(&time.to_le_bytes());
    let [values @ .., _] = row;
    for value in values {
        let mut push = |kind, bytes: &[u8]| {
            buffer.extend_from_slice(&typed(kind, bytes.len()));
            buffer.extend_from_slice(bytes);
        };
        // Each arm is its own code, so that a number is not copied as if its length could vary.
        match *value {
            Value::Null => push(NULL, &[]),
            Value::Int(number) => push(INT, &number.to_le_bytes()),
            Value::Text(text) => push(TEXT, text.as_bytes()),
            Value::Bytes(bytes) => push(BYTES, bytes),
        }
    }
    let place = buffer.len()..buffer.len() + 5;
    buffer.extend_from_slice(&typed(BYTES, 0));
    content.for_each(|piece| buffer.extend_from_slice(piece));
    let length = buffer.len() - place.end;
    buffer[place].copy_from_slice(&typed(BYTES, length));
    let (header, content) = buffer.split_at_mut(HEADER_BYTES);
    header[..4].copy_from_slice(&(content.len() as u32).to_le_bytes());
    header[4..].copy_from_slice(&checksum(content).to_le_bytes());
}

/// The rows that are whole. What follows them is being written, or is torn.
pub fn rows(bytes: &[u8]) -> impl Iterator<Item = Spooled<'_>> {
    std::iter::successors(row_at(bytes, 0), |last| row_at(bytes, last.end))
}

fn row_at(bytes: &[u8], start: usize) -> Option<Spooled<'_>> {
    let (length, bytes) = bytes[start..].split_first_chunk()?;
    let (sum, bytes) = bytes.split_first_chunk()?;
    let content = bytes.get(..u32::from_le_bytes(*length) as usize)?;
    let (time, mut rest) =
        content.split_first_chunk().filter(|_| checksum(content) == u64::from_le_bytes(*sum))?;
    let mut row: NewRow<'_> = [Value::Null; _];
    for value in &mut row {
        let (&[kind, a, b, c, d], after_length) = rest.split_first_chunk()?;
        let bytes;
        (bytes, rest) = after_length.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)?;
        *value = match kind {
            NULL => Value::Null,
            INT => Value::Int(i64::from_le_bytes(bytes.try_into().ok()?)),
            TEXT => Value::Text(str::from_utf8(bytes).ok()?),
            _ => Value::Bytes(bytes),
        };
    }
    Some(Spooled { row, time: i64::from_le_bytes(*time), end: start + HEADER_BYTES + content.len() })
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
        let mut row: NewRow<'_> = [Value::Null; _];
        row[..3].copy_from_slice(&[Value::Int(-7), Value::Text("zoë"), Value::Bytes(b"\0\xff")]);
        let mut one = Vec::new();
        row[14] = Value::Bytes(b"content");
        write(&mut one, 1, &row, [&b"con"[..], b"tent"].into_iter());
        let two = one.repeat(2);
        assert!(rows(&two).map(|it| (it.row, it.end)).eq([(row, one.len()), (row, two.len())]));
        for place in one.len()..two.len() {
            let mut damaged = two.clone();
            damaged[place] ^= 1;
            assert_eq!((rows(&two[..place]).count(), rows(&damaged).count()), (1, 1), "{place}");
        }
    }
}
