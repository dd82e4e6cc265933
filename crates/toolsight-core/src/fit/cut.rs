//! Shares a budget between the parts of a body and our own sentences.

use std::borrow::Cow;

use typed_arena::Arena;

use super::limit::Limit;
use super::parts::{Part, is_document, parts, texts};
use super::read::Position;
use super::render::{Content, Frame};
use super::text::{count_lines, counted, offset_in};
use super::view::{Extent, Origin, Setting, View, byte_ranges};
use super::{Budget, Presentation, ReadBack, Shown};
use crate::model::ShownRanges;
use crate::{Body, Counts, Status, Verdict, quoted};

/// The bytes that a message or a next step keeps for as long as any data is shown. A cursor fits in them.
const SENTENCE_BYTES: usize = 400;
const NOT_STORED: &str = "The rest was not stored and is not available.";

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
    let (is_failure, is_stored) = (!verdict.status.is_ok(), how.read_back != ReadBack::Unavailable);
    let excerpt = verdict.excerpt.as_deref().filter(|excerpt| {
        how.budget != Budget::Unlimited && texts(body).all(|(_, text)| text.trim() != excerpt.trim())
    });
    if excerpt.is_none() || !is_stored {
        let within = |is_document| whole(frame, body, Limit::of_whole(how.budget, is_failure, is_document));
        let as_document = || within(true).filter(|_| is_document(body, is_failure));
        if let Some(whole) = within(false).or_else(as_document) {
            return whole;
        }
    }
    let (arena, limit) = (Arena::new(), Limit::of_view(how.budget, is_failure));
    let setting = Setting { keep: how.keep, is_failure, reach: limit.reach(), depth: 0, arena: &arena };
    let parts = parts(body, excerpt, is_stored, setting);
    let fitting = Fitting { verdict, id: frame.id, read_back: &how.read_back, parts, setting };
    let render = |sentence_bytes, shown: Shown<'static>| {
        (Frame { sentence_bytes, ..frame }.render(&shown.content), shown)
    };
    let (text, shown) = limit
        .largest(limit.reach(), |size| render(SENTENCE_BYTES.max(size / 4), fitting.shown(size)))
        .or_else(|| limit.largest(SENTENCE_BYTES, |bytes| render(bytes, fitting.nothing_shown(true))))
        .unwrap_or_else(|| render(0, fitting.nothing_shown(false)));
    let ranges =
        if shown.content.is_cut { fitting.ranges(body, &shown.origins) } else { ShownRanges::default() };
    (text, Shown { ranges, ..shown })
}

/// The text form with all of the data, if that is within `limit`.
fn whole<'a>(frame: Frame<'a>, body: &'a Body, limit: Limit) -> Option<(String, Shown<'a>)> {
    if !texts(body).all(|(_, text)| limit.holds(text)) {
        return None;
    }
    let mut shown = Shown { counts: all_shown(frame.verdict), ..Shown::default() };
    texts(body).for_each(|(name, text)| shown.content.show(name.map(Cow::from), text));
    Some((frame.render(&shown.content), shown)).filter(|(text, _)| limit.holds(text))
}

impl<'a> Fitting<'a> {
    /// Every part gets the same `size`, so a small one is whole and large ones share the rest evenly. But a
    /// failure's log with no errors gets a quarter of that, if another part has them.
    fn shown(&self, size: usize) -> Shown<'static> {
        let mut shown = Shown { counts: all_shown(self.verdict), ..Shown::default() };
        let (mut places, mut blocks) = (Vec::new(), Vec::new());
        let has_errors = |part: &Part<'a>| part.viewer(self.setting).has_errors();
        let errors_compete =
            self.setting.is_failure && self.parts.iter().any(|it| it.text.len() > size && has_errors(it));
        for part in &self.parts {
            let yields = errors_compete && part.text.len() > size && !has_errors(part);
            let view = self.view(part, if yields { size / 4 } else { size });
            let whole = || vec![Origin::Bytes(0..part.text.len())];
            shown.origins.push(view.as_ref().map_or_else(whole, |view| view.origins.clone()));
            blocks
                .extend(part.is_block.then(|| view.as_ref().map_or(part.text, |view| &view.data).to_owned()));
            let Some(view) = view else {
                shown
                    .content
                    .show(part.name.as_deref().map(|name| name.to_owned().into()), part.text.to_owned());
                continue;
            };
            let id = [Some(self.id), part.name.as_deref(), view.part];
            places.push((id.into_iter().flatten().collect::<Vec<_>>().join("."), view.resume));
            if part.name.is_none() {
                shown.is_text = view.is_text;
                shown.counts = Some(counts(self.verdict, view.extent));
            }
            self.add(&mut shown.content, part, view);
        }
        if !blocks.is_empty() {
            let total = self.parts.iter().filter(|part| part.is_block).map(|part| part.text.len()).sum();
            let bytes = blocks.iter().map(String::len).sum::<usize>().min(total);
            shown.counts = Some(counts(self.verdict, Extent { unit: "bytes", total, shown: bytes }));
            shown.joined_blocks = Some(blocks.join("\n"));
        }
        if !places.is_empty() {
            self.offer_the_rest(&mut shown.content, &places);
        }
        shown
    }

    /// `None` if the part is shown whole.
    fn view(&self, part: &Part<'a>, size: usize) -> Option<View> {
        let view = (part.text.len() > size).then(|| part.viewer(self.setting).draw(size));
        let Some(whole) = part.stands_for else { return view };
        let data = view.map_or_else(|| part.text.to_owned(), |view| view.data);
        let total = count_lines(whole);
        let extent = Extent { unit: "lines", total, shown: count_lines(&data).min(total) };
        let origins = vec![Origin::Excerpt(data.clone())];
        Some(View { origins, ..View::new(data, extent, "Only an excerpt is shown.".to_owned()) })
    }

    /// The bytes that are shown of each of the body's texts, given the origins of each part's view.
    fn ranges(&self, body: &Body, origins: &[Vec<Origin>]) -> ShownRanges {
        let of_text = |(_, text): (_, &str)| {
            let sources = self.parts.iter().map(|part| part.stands_for.unwrap_or(part.text)).zip(origins);
            let own = sources.filter(|(source, _)| text.as_bytes().as_ptr_range().contains(&source.as_ptr()));
            own.flat_map(|(source, origins)| {
                let start = offset_in(text, source);
                byte_ranges(source, origins).into_iter().map(move |it| [start + it.start, start + it.end])
            })
            .collect()
        };
        ShownRanges(texts(body).map(of_text).collect())
    }

    fn add(&self, content: &mut Content<'static>, part: &Part<'_>, view: View) {
        let name = part.name.as_deref();
        let mut subject = name.map_or("The result".to_owned(), |name| format!("The {name} data"));
        if view.part == Some(super::read::TEXT) && view.path.is_none() {
            subject += " is HTML, shown as its readable text, which";
        }
        let place = view.path.as_ref().map(|path| format!(" in {}", quoted(path))).unwrap_or_default();
        let size = counted(view.extent.total, view.extent.unit);
        content.notices.push(format!("{subject} has {size}{place}. {}", view.notice));
        content.show(name.map(|name| name.to_owned().into()), view.data);
        let summary = name.map_or("summary".to_owned(), |name| format!("{name}-summary"));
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
        if *self.read_back == ReadBack::Unavailable {
            return content.notices.push(NOT_STORED.to_owned());
        }
        let way = match (self.read_back.tool(), from) {
            (Some(tool), Some(from)) => {
                format!("call {tool} with id {} and from {from} to read on, or with grep or jq.", quoted(id))
            }
            (Some(tool), None) => format!("call {tool} with id {} and from, grep or jq.", quoted(id)),
            (None, Some(from)) => {
                format!("run `toolsight read {id} --from {from}` to read on, or use --grep or --jq.")
            }
            (None, None) => format!("run `toolsight read {id}` with --from, --grep or --jq."),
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
