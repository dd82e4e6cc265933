//! Whether words that read like a failure are the tool's own, or text that it was asked to produce.

use super::{Finding, prose};
use crate::Verdict;
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head};

/// Tools that compose or convert text. What they produce may say anything.
const COMPOSING: &str = "translate translation transcribe ocr decode decrypt unescape summarize summarise summary paraphrase \
    rewrite rephrase proofread grammar ask chat answer prompt explain define definition caption think uppercase \
    lowercase joke";
/// Look-ups that return one field of a record, which people wrote.
const FIELD_NAMES: &str = "_ title|subject|message|messages|description|comment|headline|label|reason $";
/// What a tool says about its own work, and composed text hardly does.
const OWN_TROUBLE: &str = "^ error :, ^ error ~ing, ^ _ _? _? error|exception|failed :, ^ error occurred, \
    ^ an * error occurred, api key|error|request, rate limit|limited, quota|parameter|argument|unsupported, \
    not configured|supported|installed, @";
/// How a text about an error goes on.
const EXPLAINING: &str =
    "^ error #? :? * means|indicates, ^ * what it|this means, how to fix|solve|resolve it|this? $";

/// The failure, or only a warning if the words may be the answer.
pub(super) fn weigh(subject: &Subject<'_>, verdict: Verdict) -> Option<Finding> {
    if repeats_argument(subject) || is_what_was_ordered(subject) {
        None
    } else if may_be_answer(subject) {
        Some(Finding::Doubt("The result reads like an error message, but may be the answer itself.".into()))
    } else {
        Some(verdict.into())
    }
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
        || (name.has("logout|signout|disconnect, log|sign out") && opening.has("not logged|signed|connected"))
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
    if only_quotes_failure(subject)
        || (name.any_of("status state health") && opening.has("^ _? @ is not running"))
    {
        return true;
    }
    let is_field = subject.role == Role::Lookup && name.has(FIELD_NAMES) && !name.has("get message $");
    let composes = name.any_of(COMPOSING) && (subject.role != Role::Write || name.any_of("grammar"));
    let is_own = || {
        // A status code that was asked about opens its own explanation.
        let is_topic = name.any_of("explain define") && opening.has("^ @|#");
        let is_labelled_field = is_field && opening.has("^ error :") && !opening.has("@, not found");
        names_own_work(&name, opening)
            || (opening.has(OWN_TROUBLE) && !is_topic && !is_labelled_field)
            || (is_field && opening.has("not found|exist, ^ failed|unable to"))
    };
    (subject.role != Role::Write && opening.has(EXPLAINING)) || ((composes || is_field) && !is_own())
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
fn names_own_work(name: &Words, opening: &Words) -> bool {
    let mut stems = name.iter().filter(|word| word.len() > 3).map(|word| head(word, 6));
    stems.any(|stem| opening.iter().any(|word| word.starts_with(stem)))
}
