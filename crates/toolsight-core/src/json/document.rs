use super::{Dialect, Node, SyntaxError};

/// An owned text that holds one well-formed value, so that its parts can be kept without a second check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document(String);

/// The place of a value in a [`Document`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: usize,
    end: usize,
}

impl Document {
    /// Checks `text`, and gives it back if it is not one value.
    pub fn parse(text: String, dialect: Dialect) -> Result<Self, (String, SyntaxError)> {
        match Node::parse_as(&text, dialect) {
            Ok(_) => Ok(Self(text)),
            Err(error) => Err((text, error)),
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node(self.0.trim())
    }

    /// The place of a node, which must be part of this document.
    pub fn span_of(&self, node: Node<'_>) -> Span {
        let start = node.0.as_ptr().addr() - self.0.as_ptr().addr();
        Span { start, end: start + node.0.len() }
    }

    pub fn node(&self, span: Span) -> Node<'_> {
        Node(&self.0[span.start..span.end])
    }

    /// The text before a value, the value, and the text after it. The value is not copied.
    pub fn split(mut self, span: Span) -> (String, String, String) {
        let after = self.0.split_off(span.end);
        let before = self.0.drain(..span.start).collect();
        (before, self.0, after)
    }

    /// The text with one value replaced.
    pub fn replace(&self, span: Span, value: &str) -> String {
        [&self.0[..span.start], value, &self.0[span.end..]].concat()
    }

    pub fn into_text(self) -> String {
        self.0
    }
}
