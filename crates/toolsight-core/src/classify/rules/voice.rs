//! Whether words that read like a failure are the tool's own, or text that it was asked to produce.

use super::{Finding, prose, refusals, standing};
use crate::classify::cause::Cause;
use crate::classify::phrases::{BARRED_COMMANDS, MACHINERY, OWN_FAILURES, RAW_EXCEPTIONS};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head, lines};
use crate::{Response, Status, Verdict};

/// Tools that compose or convert text. What they produce may say anything.
const COMPOSING: &str = "translate translation transcribe ocr decode decrypt unescape summarize summarise summary paraphrase \
    rewrite rephrase proofread grammar ask chat answer prompt explain define definition caption think uppercase \
    lowercase joke classify";
/// The same among tools that are named like writes.
const DRAFTING: &str = "grammar|completion, generate|convert|format text|title|message|reply|name";
/// Look-ups that return one field of a record, which people wrote.
const FIELD_NAMES: &str = "_ title|subject|message|messages|description|comment|headline|label|reason $";
/// What a tool says about its own work, and composed text hardly does.
const OWN_TROUBLE: &str = "^ error :, ^ error ~ing, ^ _ _? _? error|exception|failed :, ^ error occurred, \
    ^ an * error occurred, api key|error|request, rate limit|limited, quota|parameter|argument|unsupported, \
    not configured|supported|installed, ^ failed to generate|process|call, @";
/// That the thing asked for is not there.
const ABSENT: &str = "not found : @ $, @ not found $, @ does not exist, ^ _ : @ not found";
/// How a text about an error goes on.
const EXPLAINING: &str =
    "^ error #? :? * means|indicates, ^ * what it|this means, how to fix|solve|resolve it|this? $";

/// The failure, or only a warning if the words may be the answer.
pub(super) fn weigh(subject: &Subject<'_>, verdict: Verdict) -> Option<Finding> {
    if repeats_argument(subject) || is_what_was_ordered(subject) {
        None
    } else if may_be_answer(subject) {
        Some(doubt())
    } else {
        Some(verdict.into())
    }
}

pub(super) fn doubt() -> Finding {
    Finding::Doubt("The result reads like an error message, but may be the answer itself.".into())
}

/// The same for a labelled error from a tool that returns content. One that names the argument and no cause
/// is as likely to be a line of the file.
pub(super) fn weigh_content(subject: &Subject<'_>, text: &str) -> Option<Finding> {
    if is_own_text(subject, text) {
        return Some(subject.failure(text).into());
    }
    (subject.role == Role::Content && is_message_like(subject, text) && subject.opening().any_of("@"))
        .then(doubt)
}

/// A stored text ends with a line break far more often than a message does.
fn is_message_like(subject: &Subject<'_>, text: &str) -> bool {
    let is_from_tool =
        matches!(subject.evidence.response, Response::Mcp(_) | Response::Text(_) | Response::Bytes(_));
    is_from_tool
        && text.len() < 600
        && lines(text).count() <= 3
        && !subject.evidence.body.main.ends_with('\n')
}

/// Whether a content tool's text is its own word rather than the content.
pub(super) fn is_own_text(subject: &Subject<'_>, text: &str) -> bool {
    let opening = subject.opening();
    if subject.role == Role::Shell {
        return is_message_like(subject, text) && opening.has(BARRED_COMMANDS);
    }
    // A label may have a line of its own.
    let said = || if opening.has("^ error :? $") { subject.arguments.mask(text) } else { opening.clone() };
    let is_direct = subject.command().is_none() && subject.http().is_none();
    (is_direct && opening.has(ABSENT)) || (is_message_like(subject, text) && is_own_word(subject, &said()))
}

/// Whether a content tool's failure is about getting at the content. The less a store is given to holding
/// errors, the less it takes: a log or a key's value may hold any, and a hosted page or file hardly ever does.
fn is_own_word(subject: &Subject<'_>, words: &Words) -> bool {
    if words.has(OWN_FAILURES) || refusals::objects_to_parameter(subject, words) {
        return true;
    }
    let cause = Cause::of(words, None).status;
    let has_cause = cause != Status::Error || words.has("^ error ~ing") || words.has(RAW_EXCEPTIONS);
    (has_cause && (words.any_of("@") || is_hosted(subject)))
        || words.has("@ is not? a|an")
        || (!holds_errors(subject) && words.has("^ error :? the? file|path|directory"))
}

fn holds_errors(subject: &Subject<'_>) -> bool {
    subject.tool_words().any_of("log logs console output stdout stderr note message comment clipboard value")
        || subject.arguments.get("key").is_some()
        || subject.path().is_some_and(|path| Words::of(&path.replace('/', " ")).has("log|err|out|json|txt $"))
}

/// Whether the content is a file or a page that a service hands out by its id or URL.
pub(super) fn is_hosted(subject: &Subject<'_>) -> bool {
    let is_address = |key: &str| key.ends_with("id") || key.starts_with("url");
    subject.path().is_none()
        && subject.arguments.iter().any(|it| is_address(it.key.as_str()))
        && !holds_errors(subject)
}

/// Whether the text is an argument again, apart from case and punctuation.
fn repeats_argument(subject: &Subject<'_>) -> bool {
    let letters = |text: &str| {
        text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    let text = letters(subject.text);
    !text.is_empty() && subject.arguments.iter().any(|argument| letters(&argument.value) == text)
}

/// "Request denied" is a success from a tool that denies requests, as "not logged in" is from `logout`.
fn is_what_was_ordered(subject: &Subject<'_>) -> bool {
    let (name, opening) = (subject.tool_words(), subject.opening());
    (name.any_of("deny reject decline") && opening.has("^ _? @? denied @? $"))
        || (name.any_of("stop kill") && opening.has("not running"))
        || (name.any_of("disconnect") && opening.has("^ connection closed $"))
        || (name.has("logout|signout|disconnect, log|sign out") && opening.has("not logged|signed|connected"))
}

pub(super) fn composes(subject: &Subject<'_>) -> bool {
    let name = subject.tool_words();
    (name.any_of(COMPOSING) && subject.role != Role::Write) || name.has(DRAFTING)
}

fn may_be_answer(subject: &Subject<'_>) -> bool {
    let (name, opening) = (subject.tool_words(), subject.opening());
    if subject.command().is_some() {
        // A program that exits with 0 and means to complain puts a label on it. A fetcher only relays.
        return subject.role != Role::Page
            && !prose::is_error_line(subject, subject.text, opening)
            && !opening.any_of("error err");
    }
    if subject.http().is_some() {
        return false;
    }
    if only_quotes_failure(subject) || reports_state(subject) {
        return true;
    }
    let is_field = subject.role == Role::Lookup && name.has(FIELD_NAMES) && !name.has("get message $");

    let is_own = || {
        // A status code that was asked about opens its own explanation.
        let is_topic = name.any_of("explain define") && opening.has("^ @|#");
        let is_labelled_field = is_field && opening.has("^ error :") && !opening.has("@, not found");
        names_own_work(name, opening)
            || opening.has(MACHINERY)
            || (opening.has(OWN_TROUBLE) && !is_topic && !is_labelled_field)
            || (is_field && opening.has("not found|exist, ^ failed|unable to"))
    };
    (subject.role != Role::Write && opening.has(EXPLAINING)) || ((composes(subject) || is_field) && !is_own())
}

/// Whether a tool that was asked how something is says, with no label, that it is not well.
fn reports_state(subject: &Subject<'_>) -> bool {
    let (name, opening) = (subject.tool_words(), subject.opening());
    let is_topic = || {
        name.any_of("auth login connection health")
            || names_own_work(name, opening)
            || opening.has("^ _? @ is not running")
    };
    standing::watches(subject)
        && is_topic()
        && !prose::is_error_line(subject, subject.text, opening)
        && !opening.has("not found|exist|provided, no such, ^ no, invalid|required|unknown, timed out")
}

/// Whether the failure stands in quotation marks within a sentence that is otherwise calm.
fn only_quotes_failure(subject: &Subject<'_>) -> bool {
    let mut parts = head(subject.text, 300).splitn(3, '"');
    let (Some(before), Some(quoted), Some(after)) = (parts.next(), parts.next(), parts.next()) else {
        return false;
    };
    after.starts_with(' ')
        && prose::is_failure(subject, quoted)
        && !prose::is_failure(subject, &format!("{before}it{after}"))
}

/// Whether the text has a word of the tool's name, in any form: "Translation failed" from `translate`.
pub(super) fn names_own_work(name: &Words, opening: &Words) -> bool {
    let mut stems = name.iter().filter(|word| word.len() > 3).map(|word| head(word, 6));
    stems.any(|stem| opening.iter().any(|word| word.starts_with(stem)))
}
