use std::borrow::Cow;
use std::ops::Range;

use super::scan::{self, Dialect, MemberVisitor, SyntaxError};
use super::string::unescape;

/// What a [`Node`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `null`, or Python's `None`.
    Null,
    /// `true` or `false`, in JSON's or Python's spelling.
    Bool,
    /// A finite number of any length.
    Number,
    /// A string, in double or Python's single quotes.
    String,
    /// An array, or a Python list or tuple.
    Array,
    /// An object, or a Python dict.
    Object,
    /// `NaN`, or a Python value with no JSON twin, such as `Decimal('1.5')`.
    Other,
}

/// One well-formed value, as a slice of the text that holds it.
///
/// ```
/// use toolsight_core::json::Node;
///
/// let order = Node::parse(r#"{"price": 19.90, "tags": ["a", "b"]}"#).unwrap();
/// assert_eq!(order.get("price").unwrap().raw(), "19.90");
/// assert_eq!(order.get("tags").unwrap().items().count(), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'a>(pub(super) &'a str);

impl<'a> Node<'a> {
    /// Reads `text` as one JSON value.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        Self::parse_as(text, Dialect::Json)
    }

    /// Reads `text` as one value of a dialect.
    pub fn parse_as(text: &'a str, dialect: Dialect) -> Result<Self, SyntaxError> {
        Self::whole(text, Self::scan(text, dialect, &mut |_, _, _| {})?)
    }

    /// The same, and in the same pass gives `visit` the name, the key as written, and the value of each member of
    /// an object. It may have had some before an error is found.
    pub fn parse_members(
        text: &'a str,
        dialect: Dialect,
        mut visit: impl FnMut(&str, Self, Self),
    ) -> Result<Self, SyntaxError> {
        let mut visit = |key: Range<usize>, is_plain, value| {
            let (key, decoded) = (Self(&text[key]), &mut None);
            let name = if is_plain { &key.0[1..key.0.len() - 1] } else { &**decoded.insert(key.to_text()) };
            visit(name, key, Self(&text[value]));
        };
        Self::whole(text, Self::scan(text, dialect, &mut visit)?)
    }

    /// Reads the value that `text` starts with, and returns it with what follows the space after it.
    pub fn parse_prefix(text: &'a str, dialect: Dialect) -> Result<(Self, &'a str), SyntaxError> {
        Self::scan(text, dialect, &mut |_, _, _| {})
    }

    fn scan(
        text: &'a str,
        dialect: Dialect,
        visit: MemberVisitor<'_>,
    ) -> Result<(Self, &'a str), SyntaxError> {
        let bytes = text.as_bytes();
        let start = scan::skip_space(bytes, 0);
        let end = scan::check_value(bytes, start, dialect, visit)?;
        Ok((Self(&text[start..end]), &text[scan::skip_space(bytes, end)..]))
    }

    fn whole(text: &str, (node, rest): (Self, &str)) -> Result<Self, SyntaxError> {
        if rest.is_empty() {
            Ok(node)
        } else {
            scan::expected("the end of the text", text.len() - rest.len())
        }
    }

    /// The value's own text.
    pub fn raw(self) -> &'a str {
        self.0
    }

    /// What it holds, told from its first bytes.
    #[inline]
    pub fn kind(self) -> Kind {
        match self.0.as_bytes() {
            [b'{', ..] => Kind::Object,
            [b'[' | b'(', ..] => Kind::Array,
            [b'"' | b'\'', ..] | [b'u', b'"' | b'\'', ..] => Kind::String,
            b"null" | b"None" => Kind::Null,
            b"true" | b"false" | b"True" | b"False" => Kind::Bool,
            word if scan::is_number(word) => Kind::Number,
            _ => Kind::Other,
        }
    }

    /// Whether this is `null` or `None`.
    pub fn is_null(self) -> bool {
        matches!(self.0, "null" | "None")
    }

    /// Whether this is an array or object with no members.
    pub fn is_empty(self) -> bool {
        matches!(self.0.as_bytes(), [b'{' | b'[' | b'(', ..])
            && scan::skip_space(self.0.as_bytes(), 1) == self.0.len() - 1
    }

    /// A boolean's value; `None` for other kinds.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.0.starts_with(['t', 'T']))
    }

    /// A number that is written as an integer and fits.
    pub fn as_u64(self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// A number that is written as an integer and fits.
    pub fn as_i64(self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// A whole number however it is written: `42`, `42.0`, `4.2e1` or `"42"`.
    pub fn to_integer<T: TryFrom<i64>>(self) -> Option<T> {
        const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
        let text = self.0.trim_matches(['"', '\'']);
        let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() <= LARGEST_EXACT;
        // A string such as "12e3" is more likely an id.
        let float = || self.as_f64().or_else(|| text.strip_suffix(".0")?.parse().ok()).filter(is_whole);
        text.parse::<i64>().ok().or_else(|| float().map(|number| number as i64))?.try_into().ok()
    }

    /// A number's nearest float; `None` for other kinds.
    pub fn as_f64(self) -> Option<f64> {
        (self.kind() == Kind::Number).then(|| self.0.parse().ok()).flatten()
    }

    /// A string's content. Half a surrogate pair becomes U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let start = match self.0.as_bytes() {
            [b'"' | b'\'', ..] => 1,
            [b'u', b'"' | b'\'', ..] => 2,
            _ => return None,
        };
        Some(unescape(&self.0[start..self.0.len() - 1]))
    }

    /// A string's content, or any other value's own text.
    pub fn to_text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.0))
    }

    /// An array's members; nothing for other kinds.
    pub fn items(self) -> Items<'a> {
        Items::inside(self, *b"[(")
    }

    /// An object's members in order, duplicates included; nothing for other kinds.
    pub fn entries(self) -> Entries<'a> {
        Entries(Items::inside(self, *b"{{"))
    }

    /// Whether this is the string `text`, or another value that is written so.
    #[inline]
    pub fn spells(self, text: &str) -> bool {
        match self.0.as_bytes() {
            // Escapes only make a string longer.
            [b'"', inside @ .., _] if inside.len() <= text.len() => {
                inside == text.as_bytes() && !inside.contains(&b'\\')
            }
            [b'"', first, ..] if *first != b'\\' && text.as_bytes().first() != Some(first) => false,
            _ => self.to_text() == text,
        }
    }

    /// The first member with this key.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().raw().find(|(name, _)| name.spells(key)).map(|(_, value)| value)
    }

    /// The content of the string with this key.
    pub fn get_str(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// The members with these keys, found in one pass. Of duplicates the last counts, as in most parsers.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        let mut found = [None; N];
        for (name, value) in self.entries().raw() {
            let name = name.to_text();
            if let Some(index) = keys.iter().position(|&key| key == name) {
                found[index] = Some(value);
            }
        }
        found
    }

    /// The member reached by following `keys` through nested objects.
    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }
}

/// The members of an array.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    container: &'a str,
    /// Where the next member starts, or the space before it.
    at: usize,
}

impl<'a> Items<'a> {
    fn inside(node: Node<'a>, openers: [u8; 2]) -> Self {
        let is_container = node.0.as_bytes().first().is_some_and(|first| openers.contains(first));
        Self { container: if is_container { node.0 } else { "" }, at: 1 }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        let bytes = self.container.as_bytes();
        let start = scan::skip_space(bytes, self.at);
        if start + 1 >= bytes.len() {
            return None;
        }
        let end = scan::value_end(bytes, start).filter(|&end| end > start)?;
        // Steps over the comma or colon.
        self.at = scan::skip_space(bytes, end) + 1;
        self.container.get(start..end).map(Node)
    }
}

/// The members of an object.
#[derive(Clone, Debug)]
pub struct Entries<'a>(Items<'a>);

impl<'a> Entries<'a> {
    /// The same members, with each key as it was written.
    pub fn raw(mut self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone {
        std::iter::from_fn(move || Some((self.0.next()?, self.0.next()?)))
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (Cow<'a, str>, Node<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?.to_text(), self.0.next()?))
    }
}
