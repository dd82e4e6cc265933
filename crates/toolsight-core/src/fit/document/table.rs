//! CSV, TSV, and the tables that Markdown, psql and mysql draw.
//!
//! Rows and cells are slices of the text, which a CSV library's buffers would not give.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use crate::fit::log::pattern;
use crate::fit::text::{end_in, head, lines, offset_in, without_ending};

/// How many rows are checked before a text counts as a table.
const CHECKED_ROWS: usize = 50;
/// How many lines of other text may stand before the header or after the rows.
const MARGIN_LINES: usize = 6;
const LONGEST_HEADER: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Table<'a> {
    pub header: &'a str,
    /// The rows, without the header and any footer.
    pub body: &'a str,
    syntax: Syntax,
    /// The number of columns.
    width: usize,
}

#[derive(Clone, Copy, Debug)]
struct Syntax {
    delimiter: u8,
    /// Whether the table is drawn for the eye: padded, unquoted, and perhaps with a border.
    is_drawn: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// The content without its quotes, though any inside it are still doubled.
    pub raw: &'a str,
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn text(self) -> Cow<'a, str> {
        if self.is_quoted { self.raw.replace("\"\"", "\"").into() } else { self.raw.into() }
    }
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str) -> Option<Self> {
        let headers = || lines(text).take(MARGIN_LINES).take_while(|line| line.len() <= LONGEST_HEADER);
        let drawn = headers().find_map(|header| Self::drawn(text, header));
        drawn.or_else(|| headers().find_map(|header| Self::delimited(text, header)))
    }

    /// A separator at the end of the header opens no column.
    fn new(header: &'a str, body: &'a str, syntax: Syntax) -> Self {
        let is_trailing =
            without_ending(header).as_bytes().last() == Some(&syntax.delimiter) && !syntax.is_drawn;
        Self { header, body, syntax, width: syntax.cells(header).count() - usize::from(is_trailing) }
    }

    fn drawn(text: &'a str, header: &'a str) -> Option<Self> {
        let rule = lines(&text[end_in(text, header)..]).next().filter(|line| is_rule(line))?;
        let rest = &text[end_in(text, rule)..];
        let footer =
            rest.rsplit('\n').take(MARGIN_LINES).find(|line| line.contains('|') && !is_rule(line))?;
        let body = &rest[..rest.len().min(end_in(rest, footer) + 1)];
        let table = Self::new(header, body, Syntax { delimiter: b'|', is_drawn: true });
        // Rules between the rows would be counted as rows.
        let is_row = |line: &str| line.contains('|') && !(is_rule(line) && line.contains("---"));
        (table.is_regular() && lines(body).all(is_row)).then_some(table)
    }

    fn delimited(text: &'a str, header: &'a str) -> Option<Self> {
        let rest = &text[end_in(text, header)..];
        // A line before the header is a title. If it looked like a row, this would be a row too.
        let title = &text[..offset_in(text, header)];
        b"\t,;|"
            .iter()
            .filter(|&&delimiter| lines(title).all(|line| is_title(line, char::from(delimiter))))
            .map(|&delimiter| Syntax { delimiter, is_drawn: false })
            .map(|syntax| Self::new(header, syntax.without_footer(rest), syntax))
            .find(|table| table.has_names() && table.is_regular())
    }

    /// Whether the header reads as column names, and not as a line of a log, a program or prose.
    fn has_names(&self) -> bool {
        let is_name = |name: &str| {
            name.len() <= 80 && name.split_whitespace().count() <= 8 && !name.contains(['=', '{', ';'])
        };
        let names = self.names();
        let with_digits = names.iter().filter(|name| name.contains(|it: char| it.is_ascii_digit())).count();
        let first = names.iter().find(|name| !name.is_empty());
        let phrase = names.iter().any(|name| name.contains(' ')).then(|| pattern(self.header));
        let is_like_a_row = |row| {
            phrase == Some(pattern(row))
                || self.syntax.cells(row).zip(&names).any(|(cell, name)| cell.raw == name && !name.is_empty())
        };
        // Prose and code have spaces around their commas, and a table that ends its rows with one has none.
        let is_spaced =
            self.header.starts_with([' ', '\t']) || [", ", "; "].iter().any(|it| self.header.contains(it));
        let is_sentence = match self.header.trim_end().chars().last() {
            Some(last @ (',' | ';')) => is_spaced || last != char::from(self.syntax.delimiter),
            last => matches!(last, Some('.' | '。' | ':')),
        };
        names.iter().all(|name| is_name(name))
            && first.is_some_and(|name| !name.starts_with(|it: char| it.is_ascii_digit() || it == '['))
            && !is_sentence
            && !(self.width > 2 && is_title(self.header, char::from(self.syntax.delimiter)))
            && (with_digits == 0 || !self.rows().take(CHECKED_ROWS).any(is_like_a_row))
    }

    fn is_regular(&self) -> bool {
        let width = self.width;
        let widths: Vec<_> = self.rows().take(CHECKED_ROWS).map(|row| self.cells(row).count()).collect();
        let regular = widths.iter().filter(|&&cells| cells == width).count();
        (width >= 2 || self.syntax.is_drawn) && regular >= 2 && regular * 10 >= widths.len() * 9
    }

    pub fn names(&self) -> Vec<Cow<'a, str>> {
        self.syntax
            .cells(self.header.trim_start_matches('\u{feff}'))
            .take(self.width)
            .map(Cell::text)
            .collect()
    }

    /// Blank lines are no rows.
    pub fn rows(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (mut rest, syntax) = (self.body, self.syntax);
        std::iter::from_fn(move || {
            let row;
            (row, rest) = rest.split_at(syntax.row_end(rest.as_bytes()));
            (!row.is_empty()).then_some(row)
        })
        .filter(|row| !row.trim_matches([' ', '\r', '\n']).is_empty())
    }

    /// A row's cells, without any empty ones after the last column.
    pub fn cells(&self, row: &'a str) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let width = self.width;
        let cells = self.syntax.cells(row).enumerate();
        cells.filter(move |(place, cell)| *place < width || !cell.raw.is_empty()).map(|(_, cell)| cell)
    }
}

impl Syntax {
    /// The rows, without blank lines and such lines as `(20 rows)` or a code fence after them.
    fn without_footer(self, text: &str) -> &str {
        // A line with a quote may close a cell of several lines.
        let is_row = |line: &&str| memchr2(self.delimiter, b'"', line.as_bytes()).is_some();
        let filled = text.trim_end();
        let last = filled.rsplit('\n').take(MARGIN_LINES).find(is_row).unwrap_or(filled);
        let ending = lines(&text[end_in(text, last)..]).next();
        &text[..ending.map_or(text.len(), |ending| end_in(text, ending))]
    }

    fn row_end(self, bytes: &[u8]) -> usize {
        let mut at = 0;
        while let Some(found) = memchr2(b'\n', b'"', &bytes[at..]).map(|distance| at + distance) {
            if bytes[found] == b'\n' {
                return found + 1;
            }
            let opens_cell = found == 0 || bytes[found - 1] == self.delimiter;
            at = found + opens_cell.then(|| self.quoted_length(&bytes[found..])).flatten().unwrap_or(1);
        }
        bytes.len()
    }

    /// The length of the quoted cell that `bytes` starts with. A quote that is not closed properly is text.
    fn quoted_length(self, bytes: &[u8]) -> Option<usize> {
        if self.is_drawn || bytes.first() != Some(&b'"') {
            return None;
        }
        let mut at = 1;
        loop {
            at += memchr(b'"', &bytes[at..])? + 1;
            match bytes.get(at) {
                Some(b'"') => at += 1,
                None | Some(b'\r' | b'\n') => return Some(at),
                Some(&next) => return (next == self.delimiter).then_some(at),
            }
        }
    }

    fn cells(self, row: &str) -> impl Iterator<Item = Cell<'_>> {
        let row = without_ending(row);
        let bordered = row.trim().strip_prefix('|').and_then(|row| row.strip_suffix('|'));
        let mut rest = Some(bordered.filter(|_| self.is_drawn).unwrap_or(row));
        std::iter::from_fn(move || {
            let text = rest?;
            let bytes = text.as_bytes();
            let quoted = self.quoted_length(bytes);
            let is_escaped = |at: usize| self.is_drawn && at > 0 && bytes[at - 1] == b'\\';
            let delimiter = || (0..bytes.len()).find(|&at| bytes[at] == self.delimiter && !is_escaped(at));
            let end = quoted.or_else(delimiter).unwrap_or(text.len());
            rest = text.get(end + 1..);
            let raw = if quoted.is_some() { &text[1..end - 1] } else { text[..end].trim_ascii() };
            Some(Cell { raw, is_quoted: quoted.is_some() })
        })
    }
}

/// Whether a line has only one cell. Spreadsheets pad a title with separators, and may start with `sep=;`.
fn is_title(line: &str, delimiter: char) -> bool {
    !line.trim_end().trim_end_matches(delimiter).contains(delimiter)
}

/// Whether this is the line under a header, such as `|---|:--|` or `----+----`.
fn is_rule(line: &str) -> bool {
    let line = head(line, LONGEST_HEADER).trim();
    line.contains('-') && line.contains(['|', '+']) && line.chars().all(|it| "-|+: =".contains(it))
}
