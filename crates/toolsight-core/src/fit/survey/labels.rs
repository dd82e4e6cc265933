//! The fields that tell records apart: an id, a name, and then whichever others are short.

use super::MOST_LISTED_IN_FULL;
use super::field::{Field, is_address, on_one_line};
use crate::fit::text::head;
use crate::text::words;

const LONGEST_LABEL: usize = 80;
/// How many values of a list inside a record are listed.
pub(super) const MOST_IN_CELL: usize = 24;
/// A further field is listed only if its values take no more than this on average.
const SHORT_VALUE: usize = 44;
const SHORT_ID: usize = 8;
const MOST_COLUMNS: usize = 10;
/// The last words of such fields' keys, the best first.
const IDS: [&str; 9] = ["id", "uuid", "sha", "hash", "sku", "slug", "key", "number", "path"];
const NAMES: [&str; 12] = [
    "title",
    "name",
    "subject",
    "message",
    "filename",
    "label",
    "summary",
    "text",
    "content",
    "login",
    "email",
    "description",
];
/// Ids that people and other calls go by, in records that have an `id` as well.
const SECOND_IDS: [&str; 3] = ["number", "key", "path"];

/// What a field's path says that it is, with a rank among its like, in which lower is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Id(usize),
    Name(usize),
}

impl Label {
    /// A first field that says nothing of itself is the last choice for an id.
    pub fn of(path: &str, is_first: bool) -> Option<Self> {
        let words = words(path);
        let place = |keys: &[&str]| keys.iter().position(|&key| words.last().is_some_and(|word| word == key));
        // A deeper id or name is mostly that of something else, such as the record's owner.
        let id = place(&IDS).map(|place| {
            Self::Id(place + 2 * IDS.len() * depth(path) + IDS.len() * usize::from(words.len() > 1))
        });
        let is_title = words.iter().any(|word| word == "title");
        let name = place(&NAMES)
            .map(|place| Self::Name(if is_title { depth(path).min(3) } else { place + 3 * depth(path) }));
        id.or(name).or(is_first.then_some(Self::Id(2 * IDS.len() - 1)))
    }
}

fn depth(path: &str) -> usize {
    path.matches(['.', '[']).count()
}

/// One field's values in a collection's first records.
#[derive(Debug)]
pub struct Column {
    pub name: String,
    /// By the index of the record. A value that is absent is empty.
    pub values: Vec<String>,
    /// Whether it is an id or a name.
    pub is_label: bool,
}

impl Column {
    /// A cell has the values that these fields have in one record.
    fn of(name: &str, fields: &[&Field<'_>], is_label: bool) -> Self {
        // Each with the number of its values.
        let mut cells = Vec::<(String, usize)>::new();
        for &(index, text) in fields.iter().flat_map(|field| &field.listed) {
            cells.resize_with(cells.len().max(index + 1), Default::default);
            let (cell, count) = &mut cells[index];
            *count += 1;
            match *count {
                1 => *cell = shown(text),
                ..MOST_IN_CELL => cell.extend([", ", &shown(text)]),
                MOST_IN_CELL => cell.push_str(", …"),
                _ => {}
            }
        }
        let name = if name.is_empty() { "key".to_owned() } else { on_one_line(name) };
        Self { name, values: cells.into_iter().map(|(cell, _)| cell).collect(), is_label }
    }

    pub fn bytes(&self) -> usize {
        self.values.iter().map(String::len).sum()
    }
}

/// The columns that are worth listing, the best first. `fields[0]` is the record, whose values are its keys.
pub(super) fn columns(fields: &[Field<'_>], total: usize) -> Vec<Column> {
    let best = |rank: fn(Label) -> Option<usize>| {
        let usable = fields[1..].iter().filter(|field| field.tells_apart(total));
        let ranked = usable.filter_map(|field| Some((rank(field.label?)?, field)));
        ranked.min_by_key(|&(rank, _)| rank).map(|(_, field)| field)
    };
    let keys = Some(&fields[0]).filter(|keys| !keys.listed.is_empty());
    let id = keys.or_else(|| best(|label| if let Label::Id(rank) = label { Some(rank) } else { None }));
    let second_id =
        fields.iter().find(|field| SECOND_IDS.contains(&&*field.path) && field.tells_apart(total));
    let name = best(|label| if let Label::Name(rank) = label { Some(rank) } else { None });
    let labels =
        [id, second_id, name].into_iter().flatten().map(|field| Column::of(&field.path, &[field], true));

    // An id or an address of something else is long, and says little.
    let says_much = |field: &&Field<'_>| {
        let bytes: usize = field.listed.iter().map(|(_, text)| text.len()).sum();
        let longest = if matches!(field.label, Some(Label::Id(_))) { SHORT_ID } else { SHORT_VALUE };
        let is_short = field.is_name() || bytes <= longest * field.listed.len();
        is_short && field.varies(total) && !field.listed.iter().any(|(_, text)| is_address(text))
    };
    let mut others: Vec<_> =
        fields[1..].iter().filter(|field| field.is_usual(total)).filter(says_much).collect();
    others.sort_by_key(|field| (depth(&field.path).min(1), !field.is_name()));
    let others = others.into_iter().map(|field| Column::of(&field.path, &[field], false));
    let mut columns: Vec<Column> = Vec::new();
    for column in labels.chain(scattered_names(fields, total).filter(|_| name.is_none())).chain(others) {
        if columns.len() < MOST_COLUMNS && columns.iter().all(|earlier| earlier.values != column.values) {
            columns.push(column);
        }
    }
    columns
}

/// Where records are of several types, each type may have its text at a path of its own. They make one column.
fn scattered_names(fields: &[Field<'_>], total: usize) -> Option<Column> {
    fn key<'f>(field: &'f Field<'_>) -> &'f str {
        field.path.rsplit('.').next().unwrap_or_default()
    }
    let names = || fields.iter().filter(|field| field.is_name() && !field.is_usual(total));
    let commonest = key(names().max_by_key(|field| field.listed.len())?);
    let alike: Vec<_> = names().filter(|field| key(field) == commonest).collect();
    (total <= MOST_LISTED_IN_FULL).then(|| Column::of(&format!("any {commonest}"), &alike, true))
}

/// A value as it was written, but without its quotes and only up to its first line's end.
fn shown(text: &str) -> String {
    let text =
        ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text);
    let start = head(text, LONGEST_LABEL);
    let start =
        start.split_once("\\n").filter(|(line, _)| !line.ends_with('\\')).map_or(start, |(line, _)| line);
    on_one_line(start) + if start.len() < text.len() { "…" } else { "" }
}
