use super::{Dialect, Node, SyntaxError};
use crate::text::offset_in;

/// An owned text that holds one well-formed value, so that its parts can be kept without a second check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document(String);

/// The place of a value in a [`Document`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: usize,
    end: usize,
}

/// A text that is not one value, and why.
type Refused = (String, SyntaxError);

impl Span {
    fn within(text: &str, node: Node<'_>) -> Self {
        let start = offset_in(text, node.0);
        Self { start, end: start + node.0.len() }
    }
}

impl Document {
    /// Checks `text`, and gives it back if it is not one value. In the same pass `visit` gets the name and the place
    /// of each member of an object.
    pub fn parse(text: String, dialect: Dialect, mut visit: impl FnMut(&str, Span)) -> Result<Self, Refused> {
        match Node::parse_members(&text, dialect, |name, _, value| visit(name, Span::within(&text, value))) {
            Ok(_) => Ok(Self(text)),
            Err(error) => Err((text, error)),
        }
    }

    /// The whole value.
    pub fn root(&self) -> Node<'_> {
        Node(self.0.trim_ascii())
    }

    /// The place of a node, which must be part of this document.
    pub fn span_of(&self, node: Node<'_>) -> Span {
        Span::within(&self.0, node)
    }

    /// The value at a place that this document gave.
    pub fn node(&self, span: Span) -> Node<'_> {
        Node(&self.0[span.start..span.end])
    }

    /// The text before a value, the value, and the text after it. The value is not copied.
    pub fn split(mut self, span: Span) -> (String, String, String) {
        let after = self.0.split_off(span.end);
        let before = self.0.drain(..span.start).as_str().to_owned();
        (before, self.0, after)
    }

    /// The text with one value replaced.
    pub fn replace(&self, span: Span, value: &str) -> String {
        [&self.0[..span.start], value, &self.0[span.end..]].concat()
    }

    /// The text, with any space around the value.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Gives the text back.
    pub fn into_text(self) -> String {
        self.0
    }
}
