//! One result as the rules see it: unwrapped, parsed once, and with the kind of tool that gave it.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::arguments::{ADDRESSES, Arguments, url_path};
use super::listing::Listing;
use super::object::{Member, Object, is_vacant};
use super::programs::Script;
use super::role::{Reading, Role};
use super::words::{Words, head, lines};
use super::{Evidence, unwrap_and_judge};
use crate::json::{Dialect, Kind, Node, SyntaxError};
use crate::{Basis, CommandOutput, HttpResponse, Response, Status, Verdict, plain_name};

/// Unwrapping a string copies it, so larger ones are left as they are.
const LARGEST_UNWRAPPED: usize = 8 << 20;
const WRAPPERS: &str = "result results output text content response body value data";

pub(super) struct Subject<'a> {
    pub evidence: &'a Evidence<'a>,
    pub arguments: &'a Arguments<'a>,
    pub role: Role,
    pub only_reads: bool,
    /// Whether the result is what a tool or a command makes of a request that it sent for the caller.
    pub relays_request: bool,
    /// How many more times data inside this may be judged on its own.
    depth: usize,
    /// The data without its wrappers and outer space.
    pub text: &'a str,
    /// Lines such as "Contents of …:" that introduced the data.
    pub preamble: &'a str,
    pub json: Result<Node<'a>, SyntaxError>,
    /// The members of `json`, if that is an object.
    pub object: Object<'a>,
    listing: OnceCell<Listing<'a>>,
    opening: OnceCell<Words>,
    tool_words: OnceCell<Words>,
}

impl<'a> Subject<'a> {
    pub fn new(
        evidence: &'a Evidence<'a>,
        arguments: &'a Arguments<'a>,
        reading: Reading,
        text: &'a str,
        depth: usize,
    ) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (preamble, text) =
            if reading.role == Role::Content { ("", text) } else { without_framing(text, reading.role) };
        let (json, object) = match parse(text) {
            Ok((json, object)) => (Ok(json), object),
            Err(error) => (Err(error), Object::default()),
        };
        Self {
            evidence,
            arguments,
            role: reading.role,
            only_reads: reading.only_reads,
            relays_request: !matches!(evidence.response, Response::Http(_))
                && (reading.role == Role::Page || arguments.sends_request),
            depth,
            text,
            preamble,
            object,
            json,
            listing: OnceCell::new(),
            opening: OnceCell::new(),
            tool_words: OnceCell::new(),
        }
    }

    /// The result inside a JSON string, a `{"result": …}`, a lone text block, or a member that is
    /// named after the one thing that was asked for.
    pub fn wrapped(&self) -> Option<Cow<'a, str>> {
        let json = self.json.ok().filter(|_| self.text.len() <= LARGEST_UNWRAPPED)?;
        let inner = match &self.object.members[..] {
            [only] if only.key.is("result") => only.value,
            _ if self.role == Role::Content => return None,
            [only] if only.key.is(WRAPPERS) => {
                if self.is_promised(only) {
                    return None;
                }
                only.value
            }
            [only] if self.role == Role::Write && self.arguments.holds(&only.name.to_text()) => {
                return Some(only.value.to_text());
            }
            [_, _] if self.object.flag("iserror") == Some(false) => self.object.get("content")?,
            _ => json,
        };
        let lone_block = || {
            let block = inner.items().next().filter(|_| inner.items().nth(1).is_none())?;
            block
                .get_str("text")
                .filter(|_| block.get_str("type").as_deref() == Some("text") && block.entries().count() == 2)
        };
        match inner.kind() {
            Kind::String => inner.as_str(),
            // Not `data`: what stands there is the answer, whatever it looks like.
            _ if inner != json && self.object.has("result response") => Some(inner.raw().into()),
            Kind::Array if head(inner.raw(), 64).contains("text") => lone_block(),
            _ => None,
        }
    }

    /// Whether a member is the stored text that a look-up is described as fetching, as `content` is from a tool
    /// that gets the "content of" something.
    fn is_promised(&self, member: &Member<'_>) -> bool {
        let promised = || {
            let (opening, _) = head(&self.evidence.call.tool.description, 40).split_once(" of ")?;
            opening.rsplit(' ').next().map(|word| word.trim_end_matches('s'))
        };
        self.role == Role::Lookup
            && member.value.kind() == Kind::String
            && member.key.is("content text body")
            && !is_vacant(member.value)
            && promised() == Some(member.key.as_str())
    }

    /// The verdict on data inside this result; `None` if that is nested too deep.
    pub fn judge_inner(&self, text: &str) -> Option<Verdict> {
        let reading = Reading { role: self.role, only_reads: self.only_reads };
        Some(unwrap_and_judge(self.evidence, self.arguments, reading, text, self.depth.checked_sub(1)?))
    }

    /// The verdict on a response that the tool passes on.
    pub fn judge_relayed(&self, response: HttpResponse, body: &str) -> Option<Verdict> {
        let response = Response::Http(response);
        let evidence = Evidence { response: &response, ..*self.evidence };
        let arguments = Arguments::of(evidence.call, &response);
        let reading = Reading::of_exchange(evidence.call, &response, &arguments);
        Some(unwrap_and_judge(&evidence, &arguments, reading, body, self.depth.checked_sub(1)?))
    }

    pub fn tool(&self) -> String {
        plain_name(&self.evidence.call.tool.name)
    }

    /// The words of the tool's name, or of the end of a request's path.
    pub fn tool_words(&self) -> &Words {
        self.tool_words.get_or_init(|| {
            let address = self.address().unwrap_or_default();
            let path = url_path(&address).rsplit('/').take(2).collect::<Vec<_>>().join(" ");
            let name = if self.http().is_some() { "" } else { &self.evidence.call.tool.name };
            Words::of(&format!("{name} {path}"))
        })
    }

    /// The URL or path that was requested, directly or through the tool.
    pub fn address(&self) -> Option<String> {
        match self.http() {
            Some(http) => Some(http.url.clone()),
            None if self.command().is_some() => self.script().last()?.address().map(str::to_owned),
            None => self.arguments.get(ADDRESSES).filter(|_| self.relays_request).map(str::to_owned),
        }
    }

    /// The file that the call names.
    pub fn path(&self) -> Option<&str> {
        self.arguments.get("path paths file files filepath filename")
    }

    pub fn http(&self) -> Option<&'a HttpResponse> {
        if let Response::Http(http) = self.evidence.response { Some(http) } else { None }
    }

    pub fn command(&self) -> Option<&'a CommandOutput> {
        if let Response::Command(output) = self.evidence.response { Some(output) } else { None }
    }

    /// The command that was run, by us or by the tool.
    pub fn script(&self) -> Script {
        match self.command() {
            Some(output) => Script::of_argv(&output.argv),
            None => Script::of_line(&self.arguments.command_line().unwrap_or_default()),
        }
    }

    pub fn section(&self, name: &str) -> &'a str {
        self.evidence
            .body
            .extras
            .iter()
            .find(|section| section.name == name)
            .map_or("", |section| section.text.trim())
    }

    /// Whether the data is stored text, which may say anything. That is so for `cat` in a shell tool too.
    pub fn is_content(&self) -> bool {
        self.role == Role::Content
            || (self.role == Role::Shell && self.script().reading().role == Role::Content)
    }

    /// Whether the data is what a database's own client printed, which sends its errors elsewhere.
    pub fn is_printed_rows(&self) -> bool {
        self.role == Role::Query && self.command().is_some() && !self.script().merges_streams
    }

    /// Whether a fault in what the tool was given is its answer. An analyser lists its findings, but does not open with one.
    pub fn finds_faults(&self) -> bool {
        let purpose = || {
            Words::of(&format!(
                "{} {}",
                self.evidence.call.tool.name,
                head(&self.evidence.call.tool.description, 8)
            ))
        };
        self.role == Role::Check && !purpose().any_of("analyze analyse analyzer audit")
    }

    /// The text, unless it is JSON.
    pub fn prose(&self) -> Option<&'a str> {
        self.json.is_err().then_some(self.text).filter(|text| !text.is_empty())
    }

    /// The words of the text's first line.
    pub fn opening(&self) -> &Words {
        self.opening
            .get_or_init(|| self.arguments.mask(lines(head(self.text, 300)).next().unwrap_or_default()))
    }

    pub fn listing(&self) -> &Listing<'a> {
        self.listing
            .get_or_init(|| self.json.map(|json| Listing::find(json, &self.object)).unwrap_or_default())
    }
}

/// A verdict read from the content. The engine gives it its rule's name.
pub(super) fn inferred(status: Status) -> Verdict {
    Verdict::new(status, Basis::Inferred, "")
}

fn parse(text: &str) -> Result<(Node<'_>, Object<'_>), SyntaxError> {
    Object::parse(text, Dialect::NonFinite).or_else(|error| {
        let may_be_python = error.offset < text.len() && (text.starts_with(['{', '[']) || text == "None");
        if may_be_python { Object::parse(text, Dialect::Python).map_err(|_| error) } else { Err(error) }
    })
}

/// Parts the data from a code fence around it and from lines that only introduce it.
#[inline(never)]
fn without_framing(text: &str, role: Role) -> (&str, &str) {
    let opens_object = text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    if opens_object || (text.starts_with(['{', '[']) && !head(text, 400).contains('\n')) {
        return ("", text);
    }
    let mut rest = text;
    for _ in 0..2 {
        match head(rest, 400).split_once('\n') {
            Some((line, _)) if line.trim_end().ends_with(':') => rest = rest[line.len()..].trim_start(),
            _ => break,
        }
    }
    let label = head(rest, 32)
        .split_once(": ")
        .filter(|(label, _)| label.chars().all(|it| it.is_alphabetic() || it == ' '));
    if let Some(data) = label
        .map(|(label, _)| &rest[label.len() + 2..])
        .filter(|data| data.starts_with(['{', '[']) && data.ends_with(['}', ']']))
    {
        rest = data;
    }
    let preamble = &text[..text.len() - rest.len()];
    let fenced =
        rest.strip_prefix("```").and_then(|it| it.strip_suffix("```")).and_then(|it| it.split_once('\n'));
    let rest = fenced.map_or(rest, |(_, inner)| inner.trim());
    let is_data = role == Role::Page || rest.starts_with(['{', '[']) || fenced.is_some();
    let is_neutral =
        || !Words::of(preamble).has("error|errors|failed|exception|traceback|invalid, not found, could not");
    if preamble.is_empty() || (is_data && is_neutral()) { (preamble, rest) } else { ("", text) }
}
