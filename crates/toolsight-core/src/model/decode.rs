//! Turns a response into the text that is judged, stored and shown.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::model::mcp;
use crate::{Body, CommandOutput, HttpResponse, Response, Section};

/// How many bytes an encoding is guessed from.
const SAMPLE: usize = 16 << 10;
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
/// A byte order mark goes first, then valid UTF-8, then the declared charset, then a guess. Servers
/// declare Latin-1 by default far more often than other text happens to be valid UTF-8.
///
/// ```
/// let (text, note) = toolsight_core::decode_text(b"caf\xe9", Some("latin1"));
/// assert_eq!((&*text, note.as_deref()), ("café", Some("The data was decoded from windows-1252.")));
/// ```
pub fn decode_text<'a>(bytes: &'a [u8], declared_charset: Option<&str>) -> (Cow<'a, str>, Option<String>) {
    let declared = declared_charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let marked = Encoding::for_bom(bytes);
    let bytes = &bytes[marked.map_or(0, |(_, length)| length)..];
    let certain = marked.map(|(encoding, _)| encoding);
    let certain =
        certain.or(declared.filter(|it| !it.is_ascii_compatible())).or_else(|| unmarked_utf16(bytes));
    let (encoding, how) = match (certain.filter(|&it| it != UTF_8), str::from_utf8(bytes)) {
        (Some(encoding), _) => (encoding, ""),
        (None, Ok(text)) => return (text.into(), None),
        (None, Err(error)) => match declared.filter(|&it| it != UTF_8) {
            Some(encoding) => (encoding, ""),
            None => (guess(bytes, error.valid_up_to()), ", which is a guess"),
        },
    };
    let note = match encoding == UTF_8 {
        true => "Bytes that are not text are shown as \u{fffd}.".to_owned(),
        false => format!("The data was decoded from {}{how}.", encoding.name()),
    };
    (encoding.decode_without_bom_handling(bytes).0, Some(note))
}

/// Text that starts in ASCII has a zero in every other byte of its UTF-16.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let holds =
        |text: usize| bytes.chunks_exact(2).take(8).all(|pair| is_text(pair[text]) && pair[1 - text] == 0);
    [(0, UTF_16LE), (1, UTF_16BE)]
        .into_iter()
        .find(|&(text, _)| bytes.len() >= 12 && holds(text))
        .map(|(_, it)| it)
}

/// UTF-8 stands for binary data too, and for text that is UTF-8 but for a few bytes.
fn guess(bytes: &[u8], first_bad: usize) -> &'static Encoding {
    let start = first_bad.saturating_sub(SAMPLE / 2);
    let sample = &bytes[start..bytes.len().min(start + SAMPLE)];
    let (good, bad) = sample.utf8_chunks().fold((0, 0), |(good, bad), chunk| {
        (good + chunk.valid().chars().filter(|it| !it.is_ascii()).count(), bad + chunk.invalid().len())
    });
    if good > bad || sample.iter().any(|byte| matches!(byte, 0..=6)) {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, start + sample.len() == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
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
