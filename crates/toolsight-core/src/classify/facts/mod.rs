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
mod work_done;

use std::cell::OnceCell;

pub use arguments::Arguments;
pub(crate) use browser::{is_browser, is_page_failure};
pub use cause::{Cause, LONGEST_ERROR, is_defect, is_refused_request, sort_error, status_of_http};
pub use envelope::{describe, is_error};
pub use error_or_content::Speaker;
pub use failure::Origin;
pub use message::{LIKELY, SURE_IF_SUPPORTED, first_line, is_item};
pub use next_call::{Onward, Part};
pub use program::Output;
pub(crate) use role::runs_code;
pub use role::{CallKind, Role};
pub use run::Run;
pub use run_signs::Sign;
pub use script::Script;
pub use work_done::WorkDone;

use super::data::keys;
use super::parse::{Listing, Object, url_path};
use super::text::{Words, head, lines};
use crate::json::{Node, SyntaxError};
use crate::{Body, Call, CommandOutput, HttpResponse, Response, plain_name};

/// Everything that a verdict may rest on.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub call: &'a Call,
    pub response: &'a Response,
    pub body: &'a Body,
    pub server_log: &'a ServerLog,
    /// When the response arrived, for waits that are given as dates.
    pub now: jiff::Timestamp,
    /// The names of the rules that the owner has turned off for this tool.
    pub disabled_rules: &'a [String],
}

/// What a server wrote to its stderr while a call was in flight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerLog {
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
    /// Whether the result is what a tool or a command makes of a request that it sent for the caller.
    pub relays_request: bool,
    /// How many layers stand around this one.
    pub depth: usize,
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
        reading: CallKind,
        text: &'a str,
    ) -> Self {
        let CallKind { role, only_reads } = reading;
        let (preamble, text) = unwrap::without_framing(text.trim_start_matches('\u{feff}').trim(), role);
        let (json, object) =
            Object::parse(text).map_or_else(|it| (Err(it), Object::default()), |it| (Ok(it.0), it.1));
        let is_direct = matches!(evidence.response, Response::Http(_));
        let relays_request = !is_direct && (role == Role::Page || arguments.sends_request);
        let (depth, is_inner, cache) = (0, false, Cache::default());
        Self {
            evidence,
            arguments,
            role,
            only_reads,
            relays_request,
            depth,
            is_inner,
            text,
            preamble,
            json,
            object,
            cache,
        }
    }

    /// The facts of the layer inside this one.
    pub fn with_text<'b>(&'b self, text: &'b str) -> Facts<'b> {
        let reading = CallKind { role: self.role, only_reads: self.only_reads };
        let facts = Facts::new(self.evidence, self.arguments, reading, text);
        Facts { depth: self.depth + 1, is_inner: self.is_inner, ..facts }
    }

    pub fn tool(&self) -> String {
        plain_name(&self.evidence.call.tool.name)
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
        match self.http() {
            Some(http) => Some(&http.url),
            None if self.command().is_some() => self.script().last()?.address(),
            None => self.arguments.get(keys::ADDRESSES).filter(|_| self.relays_request),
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
        self.role == Role::Content
            || (self.role == Role::Shell && self.script().reading().role == Role::Content)
    }

    /// The text, unless it is JSON.
    pub fn prose(&self) -> Option<&'a str> {
        self.json.is_err().then_some(self.text).filter(|text| !text.is_empty())
    }

    /// The words of the text's first line.
    pub fn opening(&self) -> &Words {
        let line = || lines(head(self.text, 300)).next().unwrap_or_default();
        self.cache.opening.get_or_init(|| self.arguments.mask(line()))
    }

    pub fn listing(&self) -> &Listing<'a> {
        let find = |json| Listing::find(json, &self.object);
        self.cache.listing.get_or_init(|| self.json.map(find).unwrap_or_default())
    }
}
