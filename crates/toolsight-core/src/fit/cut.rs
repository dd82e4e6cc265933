//! Shares a budget between the parts of a body and our own sentences.

use std::borrow::Cow;
use std::cell::OnceCell;

use typed_arena::Arena;

use super::limit::Limit;
use super::read::Position;
use super::render::{Content, Frame};
use super::text::{count_lines, counted};
use super::view::{Extent, Setting, View, Viewer};
use super::{Budget, Presentation, ReadBack, Shown};
use crate::{Body, Counts, Status, Verdict, plain_name, quoted};

/// The bytes that a message or a next step keeps for as long as any data is shown. A cursor fits in them.
const VOICE: usize = 400;
const NOT_STORED: &str = "The rest was not stored and is not available.";

/// One text of a body, and how it is viewed if it is too large.
struct Part<'a> {
    name: Option<&'a str>,
    text: &'a str,
    /// The whole text, if `text` is only its excerpt.
    stands_for: Option<&'a str>,
    viewer: OnceCell<Viewer<'a>>,
}

impl<'a> Part<'a> {
    fn new(name: Option<&'a str>, text: &'a str) -> Self {
        Self { name, text, stands_for: None, viewer: OnceCell::new() }
    }
}

struct Fitting<'a> {
    verdict: &'a Verdict,
    id: &'a str,
    read_back: &'a ReadBack,
    parts: Vec<Part<'a>>,
    setting: Setting<'a>,
}

/// The text form that fits, and what it shows.
pub(super) fn fit<'a>(frame: Frame<'a>, body: &'a Body, how: &Presentation) -> (String, Shown<'a>) {
    let verdict = frame.verdict;
    let limit = Limit::new(how.budget, verdict.status);
    let is_stored = how.read_back != ReadBack::Unavailable;
    let excerpt = verdict.excerpt.as_deref().filter(|excerpt| {
        how.budget != Budget::Unlimited && texts(body).all(|(_, text)| text.trim() != excerpt.trim())
    });
    if (excerpt.is_none() || !is_stored) && texts(body).all(|(_, text)| limit.holds(text)) {
        let mut shown = Shown { counts: all_shown(verdict), ..Shown::default() };
        texts(body).for_each(|(name, text)| shown.content.show(name.map(Cow::from), text));
        let text = frame.render(&shown.content);
        if limit.holds(&text) {
            return (text, shown);
        }
    }
    let arena = Arena::new();
    let fitting = Fitting {
        verdict,
        id: frame.id,
        read_back: &how.read_back,
        parts: parts(body, excerpt, is_stored),
        setting: Setting { keep: how.keep, reach: limit.reach(), depth: 0, arena: &arena },
    };
    let render = |voice, shown: Shown<'static>| (Frame { voice, ..frame }.render(&shown.content), shown);
    limit
        .largest(limit.reach(), |size| render(VOICE.max(size / 4), fitting.shown(size)))
        .or_else(|| limit.largest(VOICE, |voice| render(voice, fitting.nothing_shown(true))))
        .unwrap_or_else(|| render(0, fitting.nothing_shown(false)))
}

fn texts(body: &Body) -> impl Iterator<Item = (Option<&str>, &str)> {
    let extras = body.extras.iter().map(|section| (Some(&*section.name), &*section.text));
    [(None, &*body.main)].into_iter().chain(extras)
}

/// An excerpt stands in for the part that it was taken from, or beside it if that cannot be read back.
fn parts<'a>(body: &'a Body, excerpt: Option<&'a str>, is_stored: bool) -> Vec<Part<'a>> {
    let mut parts: Vec<_> = texts(body).map(|(name, text)| Part::new(name, text)).collect();
    match excerpt {
        Some(excerpt) if is_stored => {
            let opening = excerpt.trim().lines().next().unwrap_or_default();
            let source = parts.iter().position(|part| part.text.contains(opening));
            let source = source.or_else(|| parts.iter().position(|part| !part.text.is_empty()));
            let part = &mut parts[source.unwrap_or(0)];
            part.stands_for = Some(std::mem::replace(&mut part.text, excerpt));
        }
        Some(excerpt) => parts.insert(0, Part::new(Some("excerpt"), excerpt)),
        None => {}
    }
    parts
}

impl<'a> Fitting<'a> {
    /// Every part gets the same `size`, so a small one is whole and large ones share the rest evenly.
    fn shown(&self, size: usize) -> Shown<'static> {
        let mut shown = Shown { counts: all_shown(self.verdict), ..Shown::default() };
        let mut places = Vec::new();
        for part in &self.parts {
            let Some(view) = self.view(part, size) else {
                shown.content.show(part.name.map(|name| name.to_owned().into()), part.text.to_owned());
                continue;
            };
            let id =
                [Some(self.id), part.name, view.part].into_iter().flatten().collect::<Vec<_>>().join(".");
            places.push((id, view.resume));
            if part.name.is_none() {
                shown.is_text = view.is_text;
                shown.counts = Some(counts(self.verdict, view.extent));
            }
            self.add(&mut shown.content, part, view);
        }
        if !places.is_empty() {
            self.offer_the_rest(&mut shown.content, &places);
        }
        shown
    }

    /// `None` if the part is shown whole.
    fn view(&self, part: &Part<'a>, size: usize) -> Option<View> {
        let viewer = || part.viewer.get_or_init(|| Viewer::new(part.text, self.setting));
        let view = (part.text.len() > size).then(|| viewer().draw(size));
        let Some(whole) = part.stands_for else { return view };
        let data = view.map_or_else(|| part.text.to_owned(), |view| view.data);
        let total = count_lines(whole);
        let extent = Extent { unit: "lines", total, shown: count_lines(&data).min(total) };
        Some(View::new(data, extent, "Only an excerpt is shown.".to_owned()))
    }

    fn add(&self, content: &mut Content<'static>, part: &Part<'_>, view: View) {
        let mut subject = part.name.map_or("The result".to_owned(), |name| format!("The {name} data"));
        if view.part == Some(super::read::TEXT) && view.path.is_none() {
            subject += " is HTML, shown as its readable text, which";
        }
        let place = view.path.as_ref().map(|path| format!(" in {}", quoted(path))).unwrap_or_default();
        let size = counted(view.extent.total, view.extent.unit);
        content.notices.push(format!("{subject} has {size}{place}. {}", view.notice));
        content.show(part.name.map(|name| name.to_owned().into()), view.data);
        let summary = part.name.map_or("summary".to_owned(), |name| format!("{name}-summary"));
        content.show(Some(summary.into()), view.summary.trim_end().to_owned());
    }

    /// The last resort, for when our own sentences leave no room for data.
    fn nothing_shown(&self, has_room_for_id: bool) -> Shown<'static> {
        let mut shown = Shown { counts: all_shown(self.verdict), ..Shown::default() };
        let bytes: usize = self.parts.iter().map(|part| part.stands_for.unwrap_or(part.text).len()).sum();
        if bytes > 0 {
            shown.counts = Some(counts(self.verdict, Extent { unit: "bytes", total: bytes, shown: 0 }));
            shown.content.is_cut = true;
            shown
                .content
                .notices
                .push(format!("No room is left for the {} of data.", counted(bytes, "bytes")));
            if has_room_for_id {
                self.offer_the_rest(&mut shown.content, &[(self.id.to_owned(), None)]);
            }
        }
        shown
    }

    fn offer_the_rest(&self, content: &mut Content<'_>, places: &[(String, Option<Position>)]) {
        content.is_cut = true;
        let (id, from) = &places[0];
        let others: String = places[1..].iter().map(|(id, _)| format!(" Also id {}.", quoted(id))).collect();
        let way = match (self.read_back, from) {
            (ReadBack::Unavailable, _) => return content.notices.push(NOT_STORED.to_owned()),
            (ReadBack::Tool(tool), Some(from)) => format!(
                "call {} with id {} and from {from} to read on, or with grep or jq.",
                plain_name(tool),
                quoted(id)
            ),
            (ReadBack::Tool(tool), None) => {
                format!("call {} with id {} and from, grep or jq.", plain_name(tool), quoted(id))
            }
            (ReadBack::Command, Some(from)) => {
                format!("run `toolsight read {id} --from {from}` to read on, or use --grep or --jq.")
            }
            (ReadBack::Command, None) => format!("run `toolsight read {id}` with --from, --grep or --jq."),
        };
        content.way_back = Some(way + &others);
    }
}

fn all_shown(verdict: &Verdict) -> Option<Counts> {
    verdict.counts.clone().map(|counts| Counts { shown: counts.shown.or(counts.returned), ..counts })
}

/// Our counts, joined with the tool's if they count the same things. The tool's total always stays.
fn counts(verdict: &Verdict, extent: Extent) -> Counts {
    let (returned, shown) = (Some(extent.total as u64), Some(extent.shown as u64));
    let is_text = |unit: &str| matches!(unit, "lines" | "characters" | "bytes");
    match verdict.counts.clone() {
        Some(theirs) => {
            let is_same_unit = theirs.unit == extent.unit || !(is_text(&theirs.unit) || is_text(extent.unit));
            if is_same_unit && theirs.returned.is_none_or(|count| Some(count) == returned) {
                Counts { returned, shown, ..theirs }
            } else {
                Counts { shown: shown.filter(|&count| count == 0), ..theirs }
            }
        }
        None => {
            let total = returned.filter(|_| verdict.status != Status::Partial);
            Counts { unit: extent.unit.to_owned(), total, returned, shown }
        }
    }
}
