//! JSON as the tool wrote it.
//!
//! A parsed tree rounds long numbers, drops duplicate keys, refuses half surrogate pairs and costs
//! several times the text in memory. A [`Node`] is only a checked slice of the text, so nothing is
//! changed by looking at it. It also reads Python's `repr` of the same shapes, which many tools return.
//!
//! Each step down rescans that member, so code that walks a node must cap its depth.

mod document;
mod edit;
mod node;
mod path;
mod raw;
mod scan;
mod string;
mod toml;

pub use document::{Document, Span};
pub use edit::{ObjectEdit, ObjectWriter, array, push_quoted, quote};
pub use node::{Entries, Items, Kind, Node};
pub use path::DataPath;
pub use raw::RawJson;
pub use scan::{Dialect, SyntaxError};
pub(crate) use toml::with_dates_as_text;
