//! The texts of a body that are viewed apart: the main one or its blocks, and those beside it.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::document::{Document, Form};
use super::text::{lines, offset_in};
use super::view::{Setting, TextKind, Viewer, with_own_frames};
use crate::Body;

/// Blocks are viewed apart only if each then has this many bytes, for its notice and some data.
const BLOCK_BYTES: usize = 500;
const MOST_BLOCKS: usize = 24;

/// One text of a body, and how it is viewed if it is too large.
pub(super) struct Part<'a> {
    /// `None` for the main text.
    pub name: Option<Cow<'a, str>>,
    pub text: &'a str,
    /// The whole text, if `text` is only its excerpt.
    pub stands_for: Option<&'a str>,
    pub is_block: bool,
    viewer: OnceCell<Viewer<'a>>,
}

impl<'a> Part<'a> {
    fn new(name: Option<Cow<'a, str>>, text: &'a str) -> Self {
        Self { name, text, stands_for: None, is_block: false, viewer: OnceCell::new() }
    }

    pub fn viewer(&self, setting: Setting<'a>) -> &Viewer<'a> {
        self.viewer.get_or_init(|| Viewer::new(self.text, setting))
    }
}

/// The main text and the extra ones, with their names.
pub(super) fn texts(body: &Body) -> impl Iterator<Item = (Option<&str>, &str)> {
    let extras = body.extras.iter().map(|section| (Some(&*section.name), &*section.text));
    [(None, &*body.main)].into_iter().chain(extras)
}

/// The content blocks that the main text was joined from, with the names that reading back knows them by.
pub(super) fn blocks(body: &Body) -> impl Iterator<Item = (String, &str)> {
    let (text, mut starts) = (&*body.main, body.block_lines.iter().peekable());
    let opens_block = move |(index, line)| starts.next_if_eq(&&index).map(|_| offset_in(text, line));
    let mut offsets = lines(text).enumerate().filter_map(opens_block).take(body.block_lines.len()).peekable();
    let blocks = std::iter::from_fn(move || {
        Some(&text[offsets.next()?..offsets.peek().map_or(text.len(), |&end| end)])
    });
    blocks
        .zip(1..)
        .map(|(block, number)| (format!("block{number}"), block.strip_suffix('\n').unwrap_or(block)))
}

/// Whether the body's largest text is source, prose or a diff, and not a failure's report.
pub(super) fn is_document(body: &Body, is_failure: bool) -> bool {
    let (_, largest) = texts(body).max_by_key(|(_, text)| text.len()).unwrap_or_default();
    let is_document = |text: &str| {
        matches!(Document::of(text).form, Form::Lines)
            // A page that comes with a failure is an error page.
            && !(is_failure && super::html::readable(text).is_some())
            && TextKind::of(text, is_failure).is_document()
    };
    // Some tools give a file as a JSON string.
    Document::of(largest).inner_text().map_or_else(|| is_document(largest), |inner| is_document(&inner))
}

/// An excerpt stands in for the part that it was taken from, or beside it if that cannot be read back.
pub(super) fn parts<'a>(
    body: &'a Body,
    excerpt: Option<&'a str>,
    is_stored: bool,
    setting: Setting<'a>,
) -> Vec<Part<'a>> {
    let mut parts: Vec<_> = texts(body).map(|(name, text)| Part::new(name.map(Cow::from), text)).collect();
    match excerpt {
        Some(excerpt) if is_stored => {
            let opening = excerpt.trim().lines().next().unwrap_or_default();
            let source = parts.iter().position(|part| part.text.contains(opening));
            let source = source.or_else(|| parts.iter().position(|part| !part.text.is_empty()));
            let part = &mut parts[source.unwrap_or(0)];
            if let Some(shown) = with_own_frames(excerpt, part.text) {
                part.stands_for = Some(std::mem::replace(&mut part.text, setting.keep_alive(shown.into())));
            }
        }
        Some(excerpt) => parts.insert(0, Part::new(Some("excerpt".into()), excerpt)),
        None if are_blocks_apart(body, setting) => {
            let block =
                |(name, text): (String, _)| Part { is_block: true, ..Part::new(Some(name.into()), text) };
            parts.splice(..1, blocks(body).map(block));
        }
        None => {}
    }
    parts
}

/// Blocks that together are one JSON value, one list or one table are viewed as that.
fn are_blocks_apart(body: &Body, setting: Setting<'_>) -> bool {
    (2..=MOST_BLOCKS.min(setting.reach / BLOCK_BYTES)).contains(&body.block_lines.len())
        && setting.keep == super::Keep::Auto
        && matches!(Document::of(&body.main).form, Form::Lines)
}
