//! JSON and tables in their own shape, with gaps marked in place.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use super::index::Index;
use super::page::PageViewer;
use super::positions::range_in;
use super::records::{Choice, Piece};
use super::{Extent, Origin, Setting, View, Viewer};
use crate::fit::document::{Document, Form, Json, Record, few_members, members, step, unit_of};
use crate::fit::read::TEXT;
use crate::fit::survey::{FEW_RECORDS, Survey};
use crate::fit::text::{clipped, counted, end_in, gap, head, numbered, offset_in, without_ending};
use crate::fit::{Keep, blob};
use crate::json::{Kind, Node, quote};

/// Deeper values are left out whole. Each level rescans its members, so the depth bounds the time.
const DEEPEST: usize = 16;
/// A string in a string in a string is only paged.
const DEEPEST_STRING: usize = 2;
/// A value this short takes no more room than a marker in its place.
const SHORT_VALUE: usize = 48;
const LONGEST_SUMMARY: usize = 2_000;
/// The most bytes of a record that the summary repeats.
const LONGEST_REPEATED: usize = 200;

pub struct StructuredViewer<'a> {
    document: Document<'a>,
    setting: Setting<'a>,
    /// Of a table's rows or of a run of values.
    survey: OnceCell<Survey<'a>>,
    /// Of the values that had to be shortened so far, by their place in the text.
    contents: RefCell<HashMap<usize, Rc<Contents<'a>>>>,
}

enum Contents<'a> {
    Structure(Vec<Record<'a>>),
    Collection(Survey<'a>),
    Text(Viewer<'a>),
}

/// A view in the making.
#[derive(Default)]
struct Canvas {
    data: String,
    summary: String,
    origins: Vec<Origin>,
    /// What is shown of the document's units. Its `data` is not used.
    main: Option<View>,
}

/// Where a value is.
#[derive(Clone, Copy)]
struct Place<'p> {
    path: &'p str,
    depth: usize,
    /// Whether it is inside one record of a collection.
    is_in_record: bool,
}

impl Place<'_> {
    const ROOT: Self = Self { path: "", depth: 0, is_in_record: false };
}

impl<'a> StructuredViewer<'a> {
    pub fn new(document: Document<'a>, setting: Setting<'a>) -> Self {
        let mut contents = HashMap::new();
        if let Form::Json(Json { spine, .. }) = &document.form {
            for (container, members) in spine {
                let found = Rc::new(Contents::Structure(members.clone()));
                contents.insert(offset_in(document.text, container.raw()), found);
            }
        }
        Self { document, setting, survey: OnceCell::new(), contents: contents.into() }
    }

    pub fn draw(&self, size: usize) -> View {
        let span = match &self.document.form {
            Form::Json(json) => json.root.raw(),
            _ => self.document.span(),
        };
        let (before, after) = self.document.around(span);
        let after = if after.trim().is_empty() { &after[..0] } else { after };
        let margins = [head(before, size / 2), head(after, size / 4)];
        let origins = margins.map(|margin| Origin::of(self.document.text, margin)).into();
        let (before, after) = (clipped(before, size / 2), clipped(after, size / 4));
        let room = size.saturating_sub(before.len() + after.len());
        let mut canvas = Canvas { data: before.into_owned(), origins, ..Canvas::default() };
        match &self.document.form {
            Form::Json(json) => self.draw_value(&mut canvas, json.root, room, Place::ROOT),
            _ => self.draw_run(&mut canvas, room),
        }
        let data = canvas.data + &after;
        let main = canvas.main.unwrap_or_else(|| {
            let total = self.document.text.len();
            let extent = Extent { unit: "bytes", total, shown: data.len().min(total) };
            View::new(String::new(), extent, "Long values are shortened.".to_owned())
        });
        let is_text = !matches!(self.document.form, Form::Json(_));
        View { data, summary: canvas.summary, is_text, unmarked: None, origins: canvas.origins, ..main }
    }

    /// Rows, or values in a row, one on each line.
    fn draw_run(&self, canvas: &mut Canvas, size: usize) {
        let (unit, keep) = (self.document.unit(), self.setting.keep);
        let table = if let Form::Table(table) = &self.document.form { Some(table) } else { None };
        let survey = self
            .survey
            .get_or_init(|| Survey::of(self.document.records(), table, unit, keep, self.setting.reach));
        let choice = canvas.sample(survey, keep, unit, Place::ROOT, size);
        for piece in choice.pieces() {
            match piece {
                Piece::Gap(indexes) if table.is_some() => canvas.data += &gap(&numbered(indexes, unit)),
                Piece::Gap(indexes) => canvas.data += &quote(&gap(&numbered(indexes, unit))),
                Piece::Record(record, size) => {
                    self.draw_record(canvas, record, size, Place { is_in_record: true, ..Place::ROOT })
                }
            }
            if !canvas.data.ends_with('\n') {
                canvas.data.push('\n');
            }
        }
        if table.is_none() || self.document.around(self.document.span()).1.trim().is_empty() {
            canvas.data.pop();
        }
        let extent = Extent { unit, total: survey.total, shown: choice.shown() };
        canvas.main = Some(View::new(String::new(), extent, choice.notice(keep, &survey.unusual)));
    }

    fn draw_record(&self, canvas: &mut Canvas, record: Record<'a>, size: usize, parent: Place<'_>) {
        match record.value {
            _ if record.raw.len() <= size => self.draw_slice(canvas, record.raw, &blob::named(record.raw)),
            None => {
                let row = without_ending(record.raw);
                self.draw_slice(canvas, head(row, size), &clipped(row, size));
            }
            Some(value) => {
                self.draw_slice(canvas, record.label(), record.label());
                let path = format!("{}{}", parent.path, step(parent.path, &record));
                let place = Place { path: &path, depth: parent.depth + 1, ..parent };
                self.draw_value(canvas, value, size.saturating_sub(record.label().len()), place);
            }
        }
    }

    /// Adds `shown`, which stands for a slice of the document.
    fn draw_slice(&self, canvas: &mut Canvas, slice: &str, shown: &str) {
        canvas.data += shown;
        canvas.origins.push(Origin::of(self.document.text, slice));
    }

    fn draw_value(&self, canvas: &mut Canvas, value: Node<'a>, size: usize, place: Place<'_>) {
        let raw = value.raw();
        if raw.len() <= size.max(SHORT_VALUE) {
            return self.draw_slice(canvas, raw, &blob::named(raw));
        }
        let Some(found) = self.contents_of(value, place) else {
            return canvas.data += &quote(&gap(&counted(raw.len(), "bytes")));
        };
        let (unit, keep) = (unit_of(value), self.setting.keep);
        let view = match &*found {
            Contents::Text(viewer) => {
                let mut view = draw_string(canvas, viewer, keep, size);
                let origins = std::mem::take(&mut view.origins);
                canvas.origins.push(Origin::InString(range_in(self.document.text, raw), origins));
                view
            }
            Contents::Structure(members) => {
                let choice = Choice::all(members, size);
                self.draw_members(canvas, value, &choice, members.first(), members.get(1), place);
                let extent = Extent { unit, total: members.len(), shown: choice.shown() };
                View::new(String::new(), extent, choice.notice(Keep::Auto, &[]))
            }
            Contents::Collection(survey) => {
                let choice = canvas.sample(survey, keep, unit, place, size);
                let place = Place { is_in_record: true, ..place };
                self.draw_members(canvas, value, &choice, survey.first.first(), survey.first.get(1), place);
                let extent = Extent { unit, total: survey.total, shown: choice.shown() };
                View::new(String::new(), extent, choice.notice(keep, &survey.unusual))
            }
        };
        if let Form::Json(json) = &self.document.form
            && std::ptr::eq(json.main.raw(), raw)
        {
            let is_named = !json.path.is_empty() || view.part.is_some();
            let path = if json.path.is_empty() { "." } else { &json.path };
            canvas.main = Some(View { path: is_named.then(|| path.to_owned()), ..view });
        }
    }

    /// The first two members show how the container is spaced.
    fn draw_members(
        &self,
        canvas: &mut Canvas,
        container: Node<'a>,
        choice: &Choice<'a>,
        first: Option<&Record<'a>>,
        second: Option<&Record<'a>>,
        place: Place<'_>,
    ) {
        let (raw, unit) = (container.raw(), unit_of(container));
        let inside = &raw[1..raw.len() - 1];
        let short = |space: &'a str| if space.len() <= SHORT_VALUE { space } else { "" };
        let lead = short(&inside[..inside.len() - inside.trim_start().len()]);
        let between =
            first.zip(second).map(|(first, second)| &raw[end_in(raw, first.raw)..offset_in(raw, second.raw)]);
        let between = between.filter(|between| between.len() <= SHORT_VALUE).unwrap_or(", ");
        canvas.data.extend([&raw[..1], lead]);
        for (index, piece) in choice.pieces().into_iter().enumerate() {
            canvas.data += if index == 0 { "" } else { between };
            match piece {
                Piece::Record(record, size) => self.draw_record(canvas, record, size, place),
                Piece::Gap(indexes) => {
                    canvas.data += &quote(&gap(&numbered(indexes, unit)));
                    canvas.data += if container.kind() == Kind::Object { ": \"…\"" } else { "" };
                }
            }
        }
        canvas.data.extend([short(&inside[inside.trim_end().len()..]), &raw[raw.len() - 1..]]);
    }

    /// `None` for a value that cannot be shown in part, such as a long number.
    fn contents_of(&self, value: Node<'a>, place: Place<'_>) -> Option<Rc<Contents<'a>>> {
        let offset = offset_in(self.document.text, value.raw());
        if let Some(found) = self.contents.borrow().get(&offset) {
            return Some(Rc::clone(found));
        }
        let Setting { keep, reach, depth, .. } = self.setting;
        let found = match value.kind() {
            Kind::String => {
                let text = self.setting.keep_alive(value.to_text());
                Contents::Text(match depth {
                    ..DEEPEST_STRING => Viewer::new(text, Setting { depth: depth + 1, ..self.setting }),
                    _ => Viewer::Page(PageViewer::new(text, self.setting)),
                })
            }
            Kind::Array | Kind::Object if place.depth < DEEPEST => match few_members(value) {
                Some(members) => Contents::Structure(members),
                None => Contents::Collection(Survey::of(members(value), None, unit_of(value), keep, reach)),
            },
            _ => return None,
        };
        Some(Rc::clone(self.contents.borrow_mut().entry(offset).or_insert(Rc::new(found))))
    }
}

/// A view of a string's content, as a string that says what it leaves out.
fn draw_string(canvas: &mut Canvas, viewer: &Viewer<'_>, keep: Keep, size: usize) -> View {
    let view = viewer.draw(size.saturating_sub(SHORT_VALUE));
    let marker = view.unmarked.as_deref().unwrap_or_default();
    canvas.data +=
        &quote(&if keep == Keep::Tail { [marker, &view.data] } else { [&view.data, marker] }.concat());
    canvas.summary += &view.summary;
    View { part: Some(TEXT), resume: view.resume.filter(|_| view.part.is_none()), ..view }
}

impl Canvas {
    /// Chooses whole records for a view of `size` bytes, and adds what the summary says of all and of the others.
    fn sample<'a>(
        &mut self,
        survey: &Survey<'a>,
        keep: Keep,
        unit: &str,
        place: Place<'_>,
        size: usize,
    ) -> Choice<'a> {
        let is_auto = keep == Keep::Auto;
        if is_auto && survey.total <= FEW_RECORDS {
            return Choice::all(&survey.first, size);
        }
        let path = if place.path.is_empty() { String::new() } else { format!(" in {}", place.path) };
        let index = Index::plan(survey, size).filter(|_| is_auto && !place.is_in_record);
        let size = size - index.as_ref().map_or(0, |index| index.size);
        let choice = Choice::sample(survey, keep, size - self.summarise(survey, unit, &path, size));
        self.summary.extend(index.map(|index| index.draw(&choice, unit, &path)));
        choice
    }

    /// Adds as many of a survey's lines as fit in a third of `size`, and returns the bytes that they take.
    fn summarise(&mut self, survey: &Survey<'_>, unit: &str, place: &str, size: usize) -> usize {
        let mut text = format!("Over all {}{place}:\n", counted(survey.total, unit));
        let (heading, room) = (text.len(), LONGEST_SUMMARY.min(size / 3));
        // A small model looks for the answer in what it read last.
        let odd = match &survey.unusual[..] {
            [odd] if odd.raw.len() <= LONGEST_REPEATED && !odd.raw.contains('\n') => {
                Some(format!("The one that stands out from the others: {}", odd.raw))
            }
            _ => None,
        };
        for line in survey.summary.iter().chain(&odd) {
            if text.len() + line.len() < room {
                let _ = writeln!(text, "{line}");
            }
        }
        if text.len() == heading {
            return 0;
        }
        self.summary += &text;
        text.len()
    }
}
