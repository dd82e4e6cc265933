//! Finds secrets, and replaces them in text, JSON and responses.

pub mod credentials;
mod envelope;
pub mod find;
mod keys;
mod known_tokens;
mod settings;
mod spellings;

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
pub use settings::{Pattern, RedactConfig};

use self::credentials::is_credential;
use self::envelope::Envelope;
use self::find::Passwords;
use self::keys::KeyFinder;
use crate::json::{Dialect, Node, RawJson, quote};
use crate::{Body, Fault, Response, Verdict, decode_text};

/// Stands in for a credential.
pub const REDACTED: &str = "[redacted]";
/// Stands in for a token of a well-known form, a password, or text that the owner asked to have masked.
pub const MASKED: &str = "[masked]";

/// A shorter value is no secret, and replacing it would garble ordinary data.
const SHORTEST_SECRET: usize = 4;

/// JSON inside strings is followed this deep: an MCP result, its text, and a body quoted in that.
const DEEPEST: usize = 4;

/// The echo of a call's passwords is looked for only this far, which bounds the work. Keys are masked regardless.
const MOST_PASSWORDS: usize = 64;
const LONGEST_PASSWORD: usize = 512;

pub(crate) fn holds_marker(text: &str) -> bool {
    text.contains(REDACTED) || text.contains(MASKED)
}

/// Replaces secrets in text. With nothing to look for, it does no work.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a credential that holds another is replaced whole.
    credentials: Vec<String>,
    /// Finds any of them. It is compiled when it is first needed.
    credential_finder: OnceLock<Regex>,
    known_tokens: bool,
    patterns: Vec<Regex>,
    keys: Vec<String>,
    key_finder: Option<KeyFinder>,
}

impl fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Masks tokens of well-known forms.
    pub fn of_known_tokens() -> Self {
        Self { known_tokens: true, ..Self::default() }
    }

    /// Masks as `config` asks. The caller adds the values of its `env`.
    pub fn mask(&mut self, config: &RedactConfig) {
        self.known_tokens = config.known_tokens;
        self.patterns = config.patterns.iter().map(|pattern| pattern.0.clone()).collect();
        self.keys = config.keys.clone();
        self.key_finder = KeyFinder::new(&config.keys);
    }

    /// A copy that also masks the password-like arguments of a call, and their echoes; `None` if it has none.
    pub fn with_passwords_in(&self, arguments: &RawJson) -> Option<Self> {
        let Passwords { mut keys, mut values } = Passwords::in_arguments(arguments.node());
        values.retain(|value| {
            (SHORTEST_SECRET..=LONGEST_PASSWORD).contains(&value.len()) && !holds_marker(value)
        });
        if keys.is_empty() && values.is_empty() {
            return None;
        }
        values.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        values.truncate(MOST_PASSWORDS);
        keys.extend(self.keys.iter().cloned());
        keys.sort_unstable();
        keys.dedup();
        // The password `test` is no reason to mask a part of `latest`.
        let is_word =
            |value: &String| value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let (words, others): (Vec<_>, Vec<_>) = values.into_iter().partition(is_word);
        let whole_words =
            || Regex::new(&format!(r"(?-u)\b(?:{})\b", words.join("|"))).expect("words are valid");
        let finders = [(!others.is_empty()).then(|| finder(&others)), (!words.is_empty()).then(whole_words)];
        let patterns = self.patterns.iter().cloned().chain(finders.into_iter().flatten());
        // Compiled here, it is shared by every copy.
        self.credential_finder();
        Some(Self { patterns: patterns.collect(), key_finder: KeyFinder::new(&keys), keys, ..self.clone() })
    }

    /// Adds a credential.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() >= SHORTEST_SECRET && !self.credentials.iter().any(|known| known == secret) {
            let place = self.credentials.partition_point(|known| known.len() > secret.len());
            self.credentials.insert(place, secret.to_owned());
            self.credential_finder = OnceLock::new();
        }
    }

    /// Stops looking for a credential that has been replaced.
    pub fn remove(&mut self, secret: &str) {
        self.credentials.retain(|known| known != secret.trim());
        self.credential_finder = OnceLock::new();
    }

    /// Adds a credential unless it could be a word of ordinary data, as the password `postgres` could.
    pub fn add_if_distinct(&mut self, secret: &str) {
        if credentials::is_distinct(secret) {
            self.add(secret);
        }
    }

    /// Adds the credential in a header, if it holds one.
    pub fn add_header(&mut self, name: &str, value: &str) {
        if is_credential(&[name], value.trim()) {
            find::in_header(value).iter().for_each(|secret| self.add(secret));
        }
    }

    /// Adds the password and the keys in a URL.
    pub fn add_url(&mut self, url: &str) {
        find::in_url(url).iter().for_each(|secret| self.add(secret));
    }

    /// Whether there is nothing to look for.
    pub fn is_idle(&self) -> bool {
        self.credentials.is_empty() && !self.known_tokens && self.patterns.is_empty() && self.keys.is_empty()
    }

    /// A quick look, without parsing. If it says no, there is nothing to replace.
    pub fn may_find(&self, text: &[u8]) -> bool {
        !self.patterns.is_empty()
            || !self.keys.is_empty()
            || (self.known_tokens && known_tokens::may_be_in(text))
            || self.credential_finder().is_some_and(|finder| finder.is_match(text))
    }

    fn credential_finder(&self) -> Option<&Regex> {
        (!self.credentials.is_empty())
            .then(|| self.credential_finder.get_or_init(|| finder(&self.credentials)))
    }

    /// `text` without its secrets. JSON stays JSON, with all other bytes as they were.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.nested(text, DEEPEST).map_or(text.into(), Cow::Owned)
    }

    /// The value without its secrets; `None` if it has none.
    pub fn json(&self, value: &RawJson) -> Option<RawJson> {
        self.nested(value.as_str(), DEEPEST).map(|text| RawJson::parse_or_string(&text))
    }

    /// Returns whether anything was replaced, as do the methods below.
    pub fn string(&self, text: &mut String) -> bool {
        self.nested(text, DEEPEST).map(|clean| *text = clean).is_some()
    }

    fn bytes(&self, bytes: &mut Vec<u8>) -> bool {
        let clean = match std::str::from_utf8(bytes) {
            Ok(text) => self.nested(text, DEEPEST).map(String::into_bytes),
            Err(_) => self.flat(bytes),
        };
        clean.map(|clean| *bytes = clean).is_some()
    }

    fn strings<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) -> bool {
        texts.into_iter().fold(false, |changed, text| self.string(text) | changed)
    }

    /// Replaces in every part of a response, and leaves MCP's own keys alone.
    pub fn response(&self, response: &mut Response) -> bool {
        match response {
            Response::Mcp(text) | Response::RpcError(text) => {
                self.clean(text, DEEPEST, Some(Envelope::default())).map(|clean| *text = clean).is_some()
            }
            Response::Text(text) => self.string(text),
            // The original bytes are given up only to keep a secret out of the store.
            Response::Bytes(bytes) => {
                let clean = self.nested(&decode_text(bytes, None).0, DEEPEST);
                clean.map(|clean| *response = Response::Text(clean)).is_some()
            }
            Response::Http(http) => {
                // These are stored, but never shown.
                let headers =
                    http.request_headers.iter_mut().chain(&mut http.headers).map(|(_, value)| value);
                self.strings(headers.chain([&mut http.url]).chain(&mut http.request_body));
                self.bytes(&mut http.body)
            }
            Response::Command(output) => {
                self.strings(&mut output.argv);
                self.bytes(&mut output.stdout) | self.bytes(&mut output.stderr)
            }
            Response::Stated(verdict, data) => self.verdict(verdict) | self.strings(data),
            Response::Fault(
                Fault::Unreachable { detail }
                | Fault::Crashed { detail }
                | Fault::Malformed { detail }
                | Fault::Rejected { detail, .. },
            ) => self.string(detail),
            Response::Fault(_) => false,
        }
    }

    /// For secrets that only decoding has brought to light, as in UTF-16 or between colour codes.
    pub fn body(&self, body: &mut Body) -> bool {
        self.strings(body.extras.iter_mut().map(|section| &mut section.text).chain([&mut body.main]))
    }

    /// Replaces in the sentences of a verdict, and in what it quotes.
    pub fn verdict(&self, verdict: &mut Verdict) -> bool {
        let Verdict { message, next, code, evidence, excerpt, cursor, warnings, details, signals, .. } =
            verdict;
        *details = details.take().map(|details| self.json(&details).unwrap_or(details));
        let texts = [message, next, code, evidence, excerpt, cursor].into_iter().flatten().chain(warnings);
        self.strings(texts.chain(signals.iter_mut().map(|signal| &mut signal.quote)))
    }

    fn nested(&self, text: &str, depth: usize) -> Option<String> {
        self.clean(text, depth, None)
    }

    fn clean(&self, text: &str, depth: usize, envelope: Option<Envelope>) -> Option<String> {
        if !self.may_find(text.as_bytes()) {
            return None;
        }
        if depth > 0 && is_json(text) {
            return self.within_json(text, depth, envelope);
        }
        let masked = self.key_finder.as_ref().and_then(|finder| finder.mask(text));
        let clean = self.flat(masked.as_deref().unwrap_or(text).as_bytes());
        clean.map(|clean| String::from_utf8_lossy(&clean).into_owned()).or(masked)
    }

    fn flat(&self, text: &[u8]) -> Option<Vec<u8>> {
        let credentials = self.credential_finder().into_iter().map(|finder| (finder, REDACTED));
        let replacements = credentials.chain(self.patterns.iter().map(|pattern| (pattern, MASKED)));
        let clean = replacements.fold(Cow::Borrowed(text), |text, (pattern, marker)| {
            match pattern.replace_all(&text, regex::bytes::NoExpand(marker.as_bytes())) {
                Cow::Owned(clean) => Cow::Owned(clean),
                Cow::Borrowed(_) => text,
            }
        });
        let masked = self.known_tokens.then(|| known_tokens::mask(&clean)).flatten();
        masked.or_else(|| (*clean != *text).then(|| clean.into_owned()))
    }

    /// Replaces within each string and number on its own, so that no match can run over a quote.
    fn within_json(&self, text: &str, depth: usize, mut envelope: Option<Envelope>) -> Option<String> {
        let (mut clean, mut copied, mut at) = (String::new(), 0, 0);
        let (mut key, mut is_protocol_key) = (Cow::Borrowed(""), false);
        while let Some(start) =
            text[at..].find(|it: char| !"{}[],: \t\r\n".contains(it)).map(|skip| at + skip)
        {
            // All of a secret key's value is masked, even if it is a list or an object.
            let is_secret =
                !is_protocol_key && self.keys.iter().any(|secret| secret.eq_ignore_ascii_case(&key));
            let start = if is_secret {
                text.len() - text[at..].trim_start_matches([':', ' ', '\t', '\r', '\n']).len()
            } else {
                start
            };
            let Ok((token, rest)) = Node::parse_prefix(&text[start..], Dialect::NonFinite) else { break };
            envelope.iter_mut().for_each(|envelope| envelope.pass(&text[at..start]));
            at = start + token.raw().len();
            let (content, is_key) = (token.to_text(), rest.starts_with(':'));
            let is_block_type = is_protocol_key && key == "type" && !is_key;
            is_protocol_key = is_key && envelope.as_mut().is_some_and(|envelope| envelope.owns(&content));
            let replacement = match &*key {
                _ if is_secret => (!token.is_null() && content != MASKED).then(|| MASKED.to_owned()),
                _ if is_protocol_key || is_block_type => None,
                "data" | "blob" if is_media(&content) => None,
                _ => self.nested(&content, depth - 1),
            };
            if let Some(replacement) = replacement {
                clean.extend([&text[copied..start], &quote(&replacement)]);
                copied = at;
            }
            key = if is_key { content } else { "".into() };
        }
        (copied > 0).then(|| clean + &text[copied..])
    }
}

/// Finds any of the secrets in any spelling. Of two that start at one place, it takes the one that comes first.
fn finder(secrets: &[String]) -> Regex {
    let patterns: Vec<_> = secrets.iter().map(|secret| spellings::pattern(secret)).collect();
    let finder = RegexBuilder::new(&patterns.join("|")).size_limit(usize::MAX).build();
    finder.expect("all of each secret is escaped")
}

/// Whether `text` is one or more JSON objects, arrays or strings.
fn is_json(mut text: &str) -> bool {
    while text.trim_start().starts_with(['{', '[', '"']) {
        match Node::parse_prefix(text, Dialect::NonFinite) {
            Ok((_, "")) => return true,
            Ok((_, rest)) => text = rest,
            Err(_) => break,
        }
    }
    false
}

/// Whether `text` is the base64 of an image or a sound, which a chance match would corrupt.
fn is_media(text: &str) -> bool {
    ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "SUQz", "T2dnUw", "JVBERi0"]
        .iter()
        .any(|magic| text.starts_with(magic))
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte))
}
