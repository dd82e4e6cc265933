//! Turns a response into the text that is judged, stored and shown.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::model::mcp;
use crate::{Body, CommandOutput, HttpResponse, Response, Section};

const ESCAPE: char = '\u{1b}';

/// The data of a response. It depends on nothing else, so a stored response decodes the same again.
pub fn decode(response: &Response) -> Body {
    match response {
        Response::Mcp(result) => mcp::result_body(result),
        Response::RpcError(error) => mcp::error_body(error),
        Response::Http(response) => http_body(response),
        Response::Command(output) => command_body(output),
        Response::Text(text) => text_body(text.as_bytes()),
        Response::Bytes(bytes) => text_body(bytes),
        Response::Stated(_, data) => Body::of(data.as_deref().unwrap_or_default()),
        Response::Fault(fault) => Body::of(fault.detail()),
    }
}

/// Bytes as text, with a sentence for the model if they were not plain UTF-8.
///
/// A byte order mark outranks the declared charset, and with neither the bytes are read as UTF-8.
///
/// ```
/// let (text, note) = toolsight_core::decode_text(b"caf\xe9", Some("latin1"));
/// assert_eq!((&*text, note.as_deref()), ("café", Some("The data was decoded from windows-1252.")));
/// ```
pub fn decode_text<'a>(bytes: &'a [u8], declared_charset: Option<&str>) -> (Cow<'a, str>, Option<String>) {
    let declared = declared_charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let (text, encoding, has_errors) = declared.unwrap_or(UTF_8).decode(bytes);
    let note = match text {
        _ if has_errors => {
            Some(format!("Bytes that are not text in {} are shown as \u{fffd}.", encoding.name()))
        }
        Cow::Owned(_) => Some(format!("The data was decoded from {}.", encoding.name())),
        Cow::Borrowed(_) => None,
    };
    (text, note)
}

fn text_body(bytes: &[u8]) -> Body {
    let (text, note) = decode_text(bytes, None);
    Body { notes: Vec::from_iter(note), ..Body::of(text) }
}

fn http_body(response: &HttpResponse) -> Body {
    let parameters = response.header("content-type").into_iter().flat_map(|media_type| media_type.split(';'));
    let charset = parameters
        .filter_map(|it| it.split_once('='))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
    let (text, note) = decode_text(&response.body, charset.map(|(_, label)| label.trim_matches(['"', ' '])));
    let status = (response.status >= 300).then(|| format!("HTTP status {}.", response.status));
    Body { notes: status.into_iter().chain(note).collect(), ..Body::of(text) }
}

fn command_body(output: &CommandOutput) -> Body {
    let mut notes = Vec::from_iter(match (output.exit_code, output.signal) {
        _ if output.timed_out_after_s.is_some() => {
            let has_output = !output.stdout.is_empty() || !output.stderr.is_empty();
            has_output.then(|| "The data is what it had printed by then.".to_owned())
        }
        (Some(0), _) | (None, None) => None,
        (Some(code), _) => Some(format!("Exit code {code}.")),
        (None, Some(signal)) => Some(format!("Ended by signal {signal}.")),
    });
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| {
        let (text, note) = decode_text(bytes, None);
        let cleaned = as_on_screen(&text);
        let cleaning =
            cleaned.is_some().then(|| "Terminal codes and overwritten lines were removed.".to_owned());
        for note in note.into_iter().chain(cleaning) {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        cleaned.unwrap_or_else(|| text.into_owned())
    });
    let extras =
        Vec::from_iter((!stderr.is_empty()).then(|| Section { name: "stderr".into(), text: stderr }));
    Body { extras, notes, ..Body::of(stdout) }
}

/// The text without terminal codes and redrawn progress, if it has any.
fn as_on_screen(text: &str) -> Option<String> {
    let overwrites = |at: usize| !matches!(text.as_bytes().get(at + 1), None | Some(b'\n' | b'\r'));
    let may_redraw = memchr::memchr_iter(b'\r', text.as_bytes()).any(overwrites);
    if !(may_redraw || text.contains(ESCAPE)) || text.contains('\0') {
        return None;
    }
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let plain: Cow<'_, str> = if line.contains(ESCAPE) {
            anstream::adapter::strip_str(line).to_string().into()
        } else {
            line.into()
        };
        let content = plain.trim_end_matches(['\r', '\n']);
        let mut drafts = content.rsplit('\r').filter(|draft| !draft.trim().is_empty());
        // A carriage return may also be data, or an old Mac's line ending.
        let erases = || ["\r\x1b[K", "\r\x1b[2K", "\x1b[2K\r"].iter().any(|code| line.contains(code));
        let last = drafts.next().filter(|_| drafts.all(is_progress) || erases());
        shown.extend([last.unwrap_or(content), &plain[content.len()..]]);
    }
    (shown != text).then_some(shown)
}

/// Whether this reads like a meter: `45%`, `3/10`, `Loading...`, a spinner, or curl's clocks.
fn is_progress(draft: &str) -> bool {
    let draft = draft.trim();
    let is_number =
        |text: &str| text.starts_with(|it: char| it.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let is_share = |word: &str| match word.split_once('/') {
        Some((done, all)) => is_number(done) && is_number(all),
        None => word.strip_suffix('%').is_some_and(is_number),
    };
    let mut words = draft.split([' ', '(', ')', '[', ']', '|', ':']);
    words.any(|word| is_share(word.trim_end_matches([',', '.'])))
        || ["...", "…", " /", " -", " \\"].iter().any(|end| draft.ends_with(end))
        || matches!(draft, "|" | "/" | "-" | "\\")
        || draft.starts_with(|it| matches!(it, '\u{2800}'..='\u{28ff}'))
        || draft.contains("--:--")
}
