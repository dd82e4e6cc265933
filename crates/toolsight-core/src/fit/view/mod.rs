//! Views of a text that is too large to show.
//!
//! A [`Viewer`] reads all of the text once. Drawing it at some size then costs only that size.

mod log;
mod page;
mod records;
mod structured;

use typed_arena::Arena;

use self::log::LogViewer;
use self::page::PageViewer;
use self::structured::StructuredViewer;
use super::Keep;
use super::document::{Document, Form};
use super::read::{Position, TEXT};

/// What holds for all the views of one result.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub keep: Keep,
    /// The largest size that will be drawn.
    pub reach: usize,
    /// How many JSON strings this text lies inside.
    pub depth: usize,
    /// Keeps texts that are derived from the result, such as a string's content.
    pub arena: &'a Arena<String>,
}

/// How many units there are, and how many of them a view shows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub unit: &'static str,
    pub total: usize,
    pub shown: usize,
}

#[derive(Clone, Debug)]
pub(super) struct View {
    pub data: String,
    /// Whether `data` is plain text even if it spells a JSON value.
    pub is_text: bool,
    /// Tallies over all records. They hold the tool's words, so they are data too.
    pub summary: String,
    pub extent: Extent,
    /// Which units are shown, in our words.
    pub notice: String,
    /// Where in a JSON value the units are.
    pub path: Option<String>,
    /// The derived text that the units belong to, as it is named when reading back.
    pub part: Option<&'static str>,
    /// Where to read on, if the view is one page.
    pub resume: Option<Position>,
}

impl View {
    pub fn new(data: String, extent: Extent, notice: String) -> Self {
        Self {
            data,
            is_text: true,
            summary: String::new(),
            extent,
            notice,
            path: None,
            part: None,
            resume: None,
        }
    }
}

pub(super) enum Viewer<'a> {
    Structured(Box<StructuredViewer<'a>>),
    Log(LogViewer<'a>),
    Page(PageViewer<'a>),
    Html(PageViewer<'a>),
}

impl<'a> Viewer<'a> {
    pub fn new(text: &'a str, setting: Setting<'a>) -> Self {
        let document = Document::of(text);
        if !matches!(document.form, Form::Lines) {
            return Self::Structured(Box::new(StructuredViewer::new(document, setting)));
        }
        // Inside a JSON string the numbers must stay those of the string's own lines.
        if let Some(readable) = (setting.depth == 0).then(|| super::html::readable(text)).flatten() {
            return Self::Html(PageViewer::new(setting.arena.alloc(readable), setting.keep));
        }
        match setting.keep {
            Keep::Auto if super::genre::is_log(text) => Self::Log(LogViewer::new(text)),
            keep => Self::Page(PageViewer::new(text, keep)),
        }
    }

    /// A view whose data and summary take about `size` bytes, or fewer.
    pub fn draw(&self, size: usize) -> View {
        match self {
            Self::Structured(viewer) => viewer.draw(size),
            Self::Log(viewer) => viewer.draw(size),
            Self::Page(viewer) => viewer.draw(size),
            Self::Html(viewer) => View { part: Some(TEXT), ..viewer.draw(size) },
        }
    }
}
