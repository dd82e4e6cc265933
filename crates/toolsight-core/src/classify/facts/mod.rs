//! What is known of a call and its result. Each fact is worked out once, and the detectors share nothing else.

mod arguments;
mod browser;
mod cause;
mod emptiness;
mod envelope;
mod error_or_content;
mod failure;
mod message;
mod next_call;
mod paging;
mod program;
mod role;
mod run;
mod run_failure;
mod run_signs;
mod script;
mod unwrap;

use std::cell::OnceCell;

pub use arguments::Arguments;
pub(crate) use browser::{is_browser, is_page_failure};
pub use cause::{Cause, LONGEST_ERROR, cause_in, is_refused_request, sort_error, status_of_http};
pub use envelope::{describe, is_error};
pub use error_or_content::Speaker;
pub use failure::Origin;
pub use message::{LIKELY, SURE, SURE_IF_SUPPORTED, is_item};
pub use next_call::{Onward, Part};
pub use program::{Output, Program};
pub(crate) use role::runs_code;
pub use role::{CallKind, Role};
pub use run::Run;
pub use script::Script;

use prelude::*;

/// What facts and detectors work with.
pub(super) mod prelude {
    pub(crate) use super::{Role::*, *};
    pub use crate::Status::{
        BadOutput, Error, InvalidInput, NotFound, RateLimited, Timeout, Unauthorized, Unavailable,
    };
    pub use crate::classify::data::{causes, keys, phrases, programs, verbs};
    pub use crate::classify::parse::*;
    pub use crate::classify::signal::{Kind, Signal, inferred};
    pub(crate) use crate::classify::text::*;
    pub use crate::json::{Dialect, Kind as Json, Node, RawJson, SyntaxError, array};
    pub use crate::{
        Basis, Body, Call, CommandOutput, Counts, Effect, HttpResponse, Response, Status, Tool, Verdict,
        plain_name, quoted,
    };
}

/// Everything that a verdict may rest on.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    /// What was asked.
    pub call: &'a Call,
    /// What came back.
    pub response: &'a Response,
    /// The response as text.
    pub body: &'a Body,
    /// What the server logged meanwhile.
    pub server_log: &'a ServerLog,
    /// When the response arrived, for waits that are given as dates.
    pub now: jiff::Timestamp,
    /// The names of the rules that the owner has turned off for this tool.
    pub disabled_rules: &'a [String],
}

/// What a server wrote to its stderr while a call was in flight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerLog {
    /// The lines, as they were written.
    pub text: String,
    /// Whether other calls were in flight too, so that the lines may be theirs.
    pub shared: bool,
}

/// One layer of a result, as the detectors see it.
pub struct Facts<'a> {
    pub evidence: &'a Evidence<'a>,
    pub arguments: &'a Arguments<'a>,
    pub role: Role,
    pub only_reads: bool,
    /// Whether this is a part of the result, as opposed to all of it without its wrappers.
    pub is_inner: bool,
    /// The data without outer space, a code fence and the `preamble`.
    pub text: &'a str,
    /// Lines such as "Contents of …:" that introduced the data.
    pub preamble: &'a str,
    pub json: Result<Node<'a>, SyntaxError>,
    /// The members of `json`, if that is an object.
    pub object: Object<'a>,
    pub(super) cache: Cache<'a>,
}

/// The facts that most results never need.
#[derive(Default)]
pub(super) struct Cache<'a> {
    listing: OnceCell<Listing<'a>>,
    opening: OnceCell<Words>,
    tool_words: OnceCell<Words>,
    run: OnceCell<Option<Run>>,
    is_nothing: OnceCell<bool>,
}

impl<'a> Facts<'a> {
    pub fn new(
        evidence: &'a Evidence<'a>,
        arguments: &'a Arguments<'a>,
        kind: CallKind,
        text: &'a str,
    ) -> Self {
        let CallKind { role, only_reads } = kind;
        let (preamble, text) = unwrap::without_framing(text.trim_start_matches('\u{feff}').trim(), role);
        let (json, object) =
            Object::parse(text).map_or_else(|it| (Err(it), Object::default()), |it| (Ok(it.0), it.1));
        let cache = Cache::default();
        Self { evidence, arguments, role, only_reads, is_inner: false, text, preamble, json, object, cache }
    }

    /// The facts of the layer inside this one.
    pub fn with_text<'b>(&'b self, text: &'b str) -> Facts<'b> {
        let kind = CallKind { role: self.role, only_reads: self.only_reads };
        Facts { is_inner: self.is_inner, ..Facts::new(self.evidence, self.arguments, kind, text) }
    }

    /// Whether the result is what a tool or a command makes of a request that it sent for the caller.
    pub fn relays_request(&self) -> bool {
        self.http().is_none() && (self.role == Page || self.arguments.sends_request)
    }

    pub fn tool(&self) -> String {
        plain_name(&self.evidence.call.tool.name)
    }

    pub fn is(&self, roles: &[Role]) -> bool {
        roles.contains(&self.role)
    }

    /// Whether the tool's name has one of some words.
    pub fn is_named(&self, words: impl WordList) -> bool {
        self.tool_words().any_of(words)
    }

    /// The words of the tool's name, or of the end of a request's path.
    pub fn tool_words(&self) -> &Words {
        self.cache.tool_words.get_or_init(|| {
            let segments = url_path(self.address().unwrap_or_default()).rsplit('/');
            let path = Vec::from_iter(segments.take(2)).join(" ");
            let name = if self.http().is_some() { "" } else { &self.evidence.call.tool.name };
            Words::of(&format!("{name} {path}"))
        })
    }

    /// The URL or path that was requested, directly or through the tool.
    pub fn address(&self) -> Option<&str> {
        let words = self.script().programs.iter().flat_map(|it| &it.arguments);
        let is_fetched = |word: &&str| word.contains("://") && self.role == Page;
        match self.http() {
            Some(http) => Some(&http.url),
            None if self.command().is_some() => words.map(String::as_str).find(is_fetched),
            None => self.arguments.get(keys::ADDRESSES).filter(|_| self.relays_request()),
        }
    }

    /// The file that the call names.
    pub fn path(&self) -> Option<&str> {
        self.arguments.get("path paths file files filepath filename")
    }

    /// The `properties` of the tool's input schema.
    pub fn parameters(&self) -> Option<Node<'a>> {
        self.evidence.call.tool.input_schema.as_ref()?.node().get("properties")
    }

    pub fn http(&self) -> Option<&'a HttpResponse> {
        if let Response::Http(http) = self.evidence.response { Some(http) } else { None }
    }

    pub fn command(&self) -> Option<&'a CommandOutput> {
        if let Response::Command(output) = self.evidence.response { Some(output) } else { None }
    }

    /// The command that was run, by us or by the tool.
    pub fn script(&self) -> &Script {
        &self.arguments.script
    }

    /// How that command ended and what it printed. `None` if the result is no command's.
    pub fn run(&self) -> Option<&Run> {
        self.cache.run.get_or_init(|| Run::of(self)).as_ref()
    }

    /// What came beside the result: `stderr`, or `structured` content that its text does not repeat.
    pub fn section(&self, name: &str) -> &'a str {
        let section = self.evidence.body.extras.iter().find(|section| section.name == name);
        section.filter(|_| !self.is_inner).map_or("", |section| section.text.trim())
    }

    /// Whether the data is stored text, which may say anything. That is so for `cat` in a shell tool too.
    pub fn is_content(&self) -> bool {
        self.role == Content || (self.role == Shell && self.script().role() == Content)
    }

    /// The text, unless it is JSON.
    pub fn prose(&self) -> Option<&'a str> {
        self.json.is_err().then_some(self.text).filter(|text| !text.is_empty())
    }

    /// The words of the text's first line.
    pub fn opening(&self) -> &Words {
        self.cache.opening.get_or_init(|| self.arguments.mask(first_line(self.text)))
    }

    pub fn listing(&self) -> &Listing<'a> {
        let find = |json| Listing::find(json, &self.object);
        self.cache.listing.get_or_init(|| self.json.map(find).unwrap_or_default())
    }
}
