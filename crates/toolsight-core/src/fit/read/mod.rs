//! Reading a stored result back: its parts, pages and searches.
//!
//! An answer fits the budget by showing less and saying where to go on. It is never cut to a view.

mod grep;
mod jq_fields;
mod jq_input;
mod page;
mod pattern;
mod request;

use std::borrow::Cow;
use std::time::Duration;

pub use jq_fields::unknown_fields;
pub use jq_input::jq_input;
pub use request::{BadRequest, Position, Request};

use self::grep::Search;
use self::page::Pager;
use super::document::{Document, Form, Json};
use super::limit::Limit;
use super::parts::blocks;
use super::render::Frame;
use super::text::{counted, with_line_feeds};
use super::{Presentation, ReadBack, Shown, html, observation, present};
use crate::json::{Kind, Node};
use crate::{Basis, Body, Call, Effect, Observation, Stamp, Status, Verdict, plain_name, quoted};

/// The part that is an HTML page's readable text, or the content of a JSON value's one huge string.
pub(super) const TEXT: &str = "text";
/// The part that is a JSON value without its long collection.
const OUTSIDE: &str = "outside";
const RULE: &str = "read-back";

/// The text that a request's id names.
pub fn part<'a>(body: &'a Body, request: &Request) -> Result<Cow<'a, str>, BadRequest> {
    let mut names = request.parts().peekable();
    let extra = body.extras.iter().find(|section| names.next_if_eq(&&*section.name).is_some());
    let block = blocks(body).find(|(name, _)| names.next_if_eq(&&**name).is_some()).map(|(_, text)| text);
    let whole = Cow::Borrowed(extra.map(|section| &*section.text).or(block).unwrap_or(&body.main));
    names.try_fold(whole, |text, name| {
        let derived = match name {
            TEXT => Document::of(&text).inner_text().map(Cow::into_owned).or_else(|| html::readable(&text)),
            OUTSIDE => outside(&Document::of(&text)),
            _ => None,
        };
        derived.map(Cow::Owned).ok_or_else(|| {
            let parts = body.extras.iter().map(|section| format!(" or with .{}", section.name));
            let parts: String = parts.collect();
            BadRequest(format!("The result has no part {}. Give its id alone{parts}.", quoted(name)))
        })
    })
}

/// `None` if nothing but space stands around the collection.
fn outside(document: &Document<'_>) -> Option<String> {
    let container = document.container().filter(|container| !container.is_empty())?.raw();
    let (before, after) = document.around(container);
    let brackets = [&container[..1], &container[container.len() - 1..]];
    (!before.trim().is_empty() || !after.trim().is_empty())
        .then(|| [before, brackets[0], brackets[1], after].concat())
}

/// One call of the read-back tool.
#[derive(Clone, Debug)]
pub struct Reader {
    /// Its id is that of the stored result: an answer has none of its own.
    pub stamp: Stamp,
    pub call: Call,
    pub how: Presentation,
    /// Whether the stored result looked like it carries instructions.
    pub carries_instructions: bool,
    /// Sentences that hold for every part of the stored result.
    pub notes: Vec<String>,
    /// How long ago the tool gave the result.
    pub age: Option<Duration>,
    /// Doubts about the request, such as a filter's field that the data does not have.
    pub warnings: Vec<String>,
}

/// An answer at some size, which may not fit yet.
#[derive(Debug, Default)]
struct Draft<'a> {
    shown: Shown<'a>,
    resume: Option<Position>,
    is_empty: bool,
}

impl Reader {
    /// Pages or searches `text`, which is the [`part`] that the request names, or its jq filter's output.
    pub fn answer(&self, request: &Request, text: &str) -> Observation {
        self.answer_while(request, text, &|| true)
    }

    /// The same, but a search ends once nobody wants its answer, which is then incomplete.
    pub fn answer_while(&self, request: &Request, text: &str, is_wanted: &dyn Fn() -> bool) -> Observation {
        let (is_output, text) = (request.jq.is_some(), &*with_line_feeds(text));
        let document = if is_output { output_document(text) } else { Document::of(text) };
        let Some(pattern) = &request.grep else {
            let pager = Pager::new(document, request, self.limit());
            return self.fit(request, |size| pager.draw(size));
        };
        // A search of one huge string should find its lines.
        if let Some(inner) = document.inner_text() {
            let request = Request { id: format!("{}.{TEXT}", request.id), ..request.clone() };
            return self.answer_while(&request, &inner, is_wanted);
        }
        match Search::new(&document, pattern, request, self.limit().reach(), is_wanted) {
            Ok(search) => self.fit(request, |size| search.draw(size)),
            Err(error) => self.fail(Status::InvalidInput, &error.0, BadRequest::NEXT, ""),
        }
    }

    /// The answer when nothing could be read. `detail` is shown as data.
    pub fn fail(&self, status: Status, message: &str, next: &str, detail: &str) -> Observation {
        let mut verdict = verdict(status).with_message(message).with_next(next);
        verdict.evidence = (!detail.is_empty()).then(|| detail.to_owned());
        let how = Presentation { read_back: ReadBack::Unavailable, ..self.how.clone() };
        present(&self.stamp, &self.call, &verdict, &Body::of(detail), &how)
    }

    fn limit(&self) -> Limit {
        Limit::of_view(self.how.budget, false)
    }

    fn fit<'a>(&self, request: &Request, draw: impl Fn(usize) -> Draft<'a>) -> Observation {
        let draft = |size| {
            let mut answer = draw(size);
            answer.shown.content.notices.extend(self.age.map(age_notice));
            let verdict = Verdict { warnings: self.warnings.clone(), ..self.verdict_on(&answer, request) };
            (self.frame(&verdict).render(&answer.shown.content), (verdict, answer.shown))
        };
        match self.limit().largest(self.limit().reach(), draft) {
            Some((text, (verdict, shown))) => {
                observation(&self.stamp, &self.call, self.frame(&verdict), text, shown)
            }
            None => self.fail(
                Status::Error,
                "The budget has no room for a page.",
                "tell the user to raise it.",
                "",
            ),
        }
    }

    fn verdict_on(&self, answer: &Draft<'_>, request: &Request) -> Verdict {
        let Some(from) = answer.resume else {
            return verdict(if answer.is_empty { Status::Empty } else { Status::Ok });
        };
        let same = if request.grep.is_some() || request.jq.is_some() { " and the same query" } else { "" };
        let next = match self.how.read_back.tool() {
            Some(tool) => format!("call {tool} with id {} and from {from}{same}.", quoted(&request.id)),
            None => format!("run `toolsight read {} --from {from}`{same}.", plain_name(&request.id)),
        };
        Verdict { cursor: Some(from.to_string()), ..verdict(Status::Partial).with_next(next) }
    }

    fn frame<'a>(&'a self, verdict: &'a Verdict) -> Frame<'a> {
        let reminds = self.how.reminder.applies(self.carries_instructions);
        Frame {
            id: &self.stamp.id,
            tool: &self.call.tool.name,
            verdict,
            notes: &self.notes,
            reminds,
            sentence_bytes: usize::MAX,
        }
    }
}

/// What is read back is as old as the call that made it, however fresh the answer looks.
fn age_notice(age: Duration) -> String {
    let age = match age.as_secs() as usize / 60 {
        0 => "under a minute".to_owned(),
        minutes @ ..120 => counted(minutes, "minutes"),
        minutes @ ..2_880 => counted(minutes / 60, "hours"),
        minutes => counted(minutes / 1_440, "days"),
    };
    format!("The result is {age} old.")
}

fn verdict(status: Status) -> Verdict {
    Verdict {
        retryable: Some(false),
        ..Verdict::new(status, Basis::Protocol, RULE).with_effect(Effect::None)
    }
}

/// A filter's output has no parts to name, so it is paged by its own members, or by lines.
fn output_document(text: &str) -> Document<'_> {
    let root = Node::parse(text).ok().filter(|root| matches!(root.kind(), Kind::Array | Kind::Object));
    Document { text, form: root.map_or(Form::Lines, |root| Form::Json(Json::flat(root))) }
}
