//! Views of a text that is too large to show.
//!
//! A [`Viewer`] reads all of the text once. Drawing it at some size then costs only that size.
//!
//! | Data | View |
//! |---|---|
//! | JSON and tables | `structured`, with whole `records` and an `index` of the others |
//! | Logs, and what a failed call printed | `log` |
//! | Search output, page snapshots | `search`, `snapshot` |
//! | Any other text | A `page`, with an `outline` from `source`, `prose`, `diff` or `paths` |

mod diff;
mod excerpt;
mod index;
mod kind;
mod log;
mod outline;
mod page;
mod paths;
mod picks;
mod positions;
mod prose;
mod records;
mod search;
mod snapshot;
mod source;
mod structured;

use std::borrow::Cow;

use typed_arena::Arena;

pub(super) use self::excerpt::with_own_frames;
pub(super) use self::kind::TextKind;
use self::log::LogViewer;
use self::page::PageViewer;
pub(super) use self::positions::{Origin, byte_ranges};
use self::search::SearchViewer;
use self::snapshot::SnapshotViewer;
use self::structured::StructuredViewer;
use super::Keep;
use super::document::{Document, Form};
use super::read::{Position, TEXT};
use super::text::{counted, gap, with_line_feeds};

/// What holds for all the views of one result.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub keep: Keep,
    /// Whether the call failed, so that the view is for finding out why.
    pub is_failure: bool,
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
    /// Tallies over all records, or an outline. They hold the tool's words, so they are data too.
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
    /// A marker for what is left out, if `data` does not mark it in place.
    pub unmarked: Option<String>,
    /// Where `data` comes from in the viewer's text.
    pub origins: Vec<Origin>,
}

impl View {
    pub fn new(data: String, extent: Extent, notice: String) -> Self {
        let left_out = extent.total.saturating_sub(extent.shown);
        Self {
            data,
            is_text: true,
            summary: String::new(),
            extent,
            notice,
            path: None,
            part: None,
            resume: None,
            unmarked: (left_out > 0).then(|| gap(&counted(left_out, extent.unit))),
            origins: Vec::new(),
        }
    }
}

pub(super) enum Viewer<'a> {
    Structured(Box<StructuredViewer<'a>>),
    Log(LogViewer),
    Search(SearchViewer<'a>),
    Snapshot(SnapshotViewer),
    Page(PageViewer<'a>),
    Html(PageViewer<'a>),
}

impl<'a> Viewer<'a> {
    pub fn new(text: &'a str, setting: Setting<'a>) -> Self {
        let text = setting.keep_alive(with_line_feeds(text));
        let document = Document::of(text);
        if !matches!(document.form, Form::Lines) {
            return Self::Structured(Box::new(StructuredViewer::new(document, setting)));
        }
        // Inside a JSON string the numbers must stay those of the string's own lines.
        if let Some(readable) = (setting.depth == 0).then(|| super::html::readable(text)).flatten() {
            let readable = setting.keep_alive(readable.into());
            return Self::Html(PageViewer::new(readable, setting).with_outline(prose::outline(readable), 3));
        }
        let page = || PageViewer::new(text, setting);
        if setting.keep != Keep::Auto {
            return Self::Page(page());
        }
        match TextKind::of(text, setting.is_failure) {
            TextKind::Log => Self::Log(LogViewer::new(text, setting)),
            TextKind::Search => Self::Search(SearchViewer::new(text, setting)),
            TextKind::Snapshot => Self::Snapshot(SnapshotViewer::new(text, setting)),
            TextKind::Diff => Self::Page(page().with_outline(diff::outline(text), 7)),
            TextKind::Paths => Self::Page(page().with_outline(paths::outline(text), 4)),
            TextKind::Source => {
                let definitions = Some(source::outline(text)).filter(|outline| !outline.is_empty());
                Self::Page(page().with_outline(definitions.unwrap_or_else(|| prose::outline(text)), 4))
            }
            TextKind::Prose | TextKind::Other => Self::Page(page().with_outline(prose::outline(text), 4)),
        }
    }

    pub fn has_errors(&self) -> bool {
        matches!(self, Self::Log(viewer) if viewer.has_errors())
    }

    /// A view whose data and summary take about `size` bytes, or fewer.
    pub fn draw(&self, size: usize) -> View {
        match self {
            Self::Structured(viewer) => viewer.draw(size),
            Self::Log(viewer) => viewer.draw(size),
            Self::Search(viewer) => viewer.draw(size),
            Self::Snapshot(viewer) => viewer.draw(size),
            Self::Page(viewer) => viewer.draw(size),
            // Its readable text is no stretch of the page.
            Self::Html(viewer) => View { part: Some(TEXT), origins: Vec::new(), ..viewer.draw(size) },
        }
    }
}

impl<'a> Setting<'a> {
    pub fn keep_alive(self, text: Cow<'a, str>) -> &'a str {
        match text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc(text),
        }
    }
}
