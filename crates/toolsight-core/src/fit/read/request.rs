//! The arguments of a read.

use std::fmt;

use crate::json::{Kind, Node, RawJson};
use crate::{plain_name, quoted};

/// A `from` of this or more is this plus a byte offset. No result has so many units, so `from` can stay one
/// integer and still point inside a unit that is larger than a page.
const BYTE_BASE: usize = 1_000_000_000;
/// More lines around a match than this are a page, for which there is `from`.
const MOST_CONTEXT: usize = 100;
const LONGEST_QUERY: usize = 8_192;

/// Where a page starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// At the item, row or line with this index, counted from 0.
    Unit(usize),
    /// At this byte of the text.
    Byte(usize),
}

/// As the `from` argument.
impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit(index) => write!(formatter, "{}", index + 1),
            Self::Byte(offset) => write!(formatter, "{}", BYTE_BASE + offset),
        }
    }
}

/// What to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The stored result's id, perhaps followed by parts such as `.stderr`.
    pub id: String,
    pub from: Option<Position>,
    pub count: Option<usize>,
    pub grep: Option<String>,
    /// How many units to show on each side of a match.
    pub context: usize,
    pub jq: Option<String>,
}

/// A sentence for the model that says which argument is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadRequest(pub String);

impl BadRequest {
    /// The next step after any of them.
    pub const NEXT: &str = "correct the arguments and call it again.";
}

impl Request {
    /// Reads a call's arguments. `"5"` counts as 5, and an optional argument that is null, empty or 0 as absent.
    pub fn parse(arguments: &RawJson) -> Result<Self, BadRequest> {
        const NAMES: [&str; 6] = ["id", "from", "count", "grep", "context", "jq"];
        let is_given = |value: &Node<'_>| !value.is_null() && !value.to_text().is_empty();
        let mut given = arguments.node().entries().filter(|(_, value)| is_given(value));
        if let Some((name, _)) = given.find(|(name, _)| !NAMES.contains(&&**name)) {
            let name = plain_name(&name);
            return Err(BadRequest(format!(
                "There is no argument {name}. Use id, from, count, grep, context and jq."
            )));
        }
        let [id, from, count, grep, context, jq] =
            arguments.node().fields(NAMES).map(|value| value.filter(is_given));
        let id =
            text("id", id)?.ok_or_else(|| BadRequest("id is missing. Give the id of a result.".into()))?;
        let from = number("from", from)?.map(|from| match from.checked_sub(BYTE_BASE) {
            Some(offset) => Position::Byte(offset),
            None => Position::Unit(from - 1),
        });
        Ok(Self {
            id: id.trim().to_owned(),
            from,
            count: number("count", count)?,
            grep: text("grep", grep)?,
            context: number("context", context)?.unwrap_or(0).min(MOST_CONTEXT),
            jq: text("jq", jq)?.filter(|filter| !filter.trim().is_empty()),
        })
    }

    /// The id without its parts.
    pub fn result_id(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.id.split('.').skip(1)
    }
}

fn text(name: &str, value: Option<Node<'_>>) -> Result<Option<String>, BadRequest> {
    if value.is_some_and(|value| matches!(value.kind(), Kind::Array | Kind::Object)) {
        return Err(BadRequest(format!("{name} must be a string.")));
    }
    match value.map(Node::to_text) {
        Some(text) if text.len() > LONGEST_QUERY => {
            Err(BadRequest(format!("{name} may take at most {LONGEST_QUERY} bytes.")))
        }
        text => Ok(text.map(String::from)),
    }
}

fn number(name: &str, value: Option<Node<'_>>) -> Result<Option<usize>, BadRequest> {
    let Some(text) = value.map(Node::to_text) else { return Ok(None) };
    match text.trim().replace(',', "").parse::<f64>() {
        Ok(number) if number >= 0.0 && number.fract() == 0.0 => {
            Ok(Some(number as usize).filter(|&it| it > 0))
        }
        _ => Err(BadRequest(format!("{name} must be a whole number of 1 or more, not {}.", quoted(&text)))),
    }
}
