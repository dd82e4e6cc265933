//! A result's data as a value.

use std::cell::OnceCell;

use crate::Body;
use crate::json::{Dialect, Kind, Node};

/// A result's whole data, parsed only if someone asks.
#[derive(Debug)]
pub struct Data<'a> {
    body: &'a Body,
    node: OnceCell<Option<Node<'a>>>,
}

impl<'a> Data<'a> {
    /// The data of `body`, not yet parsed.
    pub fn new(body: &'a Body) -> Self {
        Self { body, node: OnceCell::new() }
    }

    pub(crate) fn text(&self) -> &'a str {
        &self.body.main
    }

    /// The data as a value: the main text if it is one, or else the structured data beside it.
    pub fn node(&self) -> Option<Node<'a>> {
        *self.node.get_or_init(|| {
            let structured = self.body.extras.iter().find(|section| section.name == "structured");
            parse(&self.body.main).or_else(|| parse(&structured?.text))
        })
    }

    /// Whether there is nothing: no text, `null`, `""`, `[]` or `{}`.
    pub fn is_blank(&self) -> bool {
        let is_blank = |node: Node<'_>| node.is_null() || node.is_empty() || node.raw() == "\"\"";
        self.body.attachments == 0 && self.node().map_or(self.text().trim().is_empty(), is_blank)
    }
}

/// Reads JSON, or Python's spelling of it.
pub(crate) fn parse(text: &str) -> Option<Node<'_>> {
    let python = || Node::parse_as(text, Dialect::Python).ok().filter(|node| node.kind() != Kind::Other);
    Node::parse_as(text, Dialect::NonFinite).ok().or_else(python)
}
