//! Whether a short text is the tool's own word that the call failed, or text that it was asked to produce.

use super::role::is_writing_verb;
use super::wordings::*;
use super::work_done::is_past_of;
use super::{Cause, Facts, Role};
use crate::classify::signal::{Kind, Signal};
use crate::classify::text::{WordList, Words, head, lines};
use crate::{Response, Status, Verdict};

impl Facts<'_> {
    /// Whether a message from the tool itself says that the call failed.
    pub fn says_failure(&self, message: &str) -> bool {
        let line = lines(head(message, 300)).next().unwrap_or_default();
        is_error_line(self, line, &self.arguments.mask(line)) || is_refusal(self, line)
    }

    /// Whether it opens with a label that no one but the tool would use.
    pub fn is_labelled_error(&self, message: &str) -> bool {
        is_labelled_error(&self.arguments.mask(message))
    }

    /// Whether the data is what a database's own client printed, which sends its errors elsewhere.
    pub fn is_printed_rows(&self) -> bool {
        self.role == Role::Query && self.command().is_some() && self.script().programs.len() == 1
    }

    /// Whether a fault in what the tool was given is its answer. An analyser lists its findings, but does not open with one.
    pub fn finds_faults(&self) -> bool {
        let tool = &self.evidence.call.tool;
        let purpose = || Words::of(&format!("{} {}", tool.name, head(&tool.description, 8)));
        self.role == Role::Check && !purpose().any_of("analyze analyse analyzer audit")
    }

    fn holds_errors(&self) -> bool {
        self.tool_words().any_of("log logs console output stdout stderr note message comment clipboard value")
            || self.arguments.get("key").is_some()
            || self
                .path()
                .is_some_and(|path| Words::of(&path.replace('/', " ")).has("log|err|out|json|txt $"))
    }

    /// Whether the content is a file or a page that a service hands out by its id or URL.
    pub fn is_hosted(&self) -> bool {
        let is_address = |key: &str| key.ends_with("id") || key.starts_with("url");
        self.path().is_none()
            && self.arguments.iter().any(|it| is_address(it.key.as_str()))
            && !self.holds_errors()
    }

    pub fn composes(&self) -> bool {
        let name = self.tool_words();
        (name.any_of(COMPOSING) && self.role != Role::Write) || name.has(DRAFTING)
    }
}

/// Whether a line opens with an error label, or says that something failed which can only be the call.
pub fn is_error_line(facts: &Facts<'_>, line: &str, words: &Words) -> bool {
    let has_mark = |marks: &str| marks.split('|').any(|mark| head(line, 60).contains(mark));
    let has_failed = || {
        // A heading parts its reason off with a dash.
        let label = line
            .split_once(" - ")
            .filter(|_| line.starts_with('#'))
            .map(|(label, _)| facts.arguments.mask(label));
        (label.as_ref().unwrap_or(words).has(SOMETHING_FAILED) || has_mark(FAILED_MARKS))
            && !words.has(NOT_LABELS)
            && facts.role != Role::Lookup
            && !facts.finds_faults()
            && (facts.role != Role::Search || words.any_of(":"))
    };
    // What a read returns may be ticked and crossed like any checklist.
    let is_crossed = || {
        line.starts_with(PICTURES)
            && (!facts.only_reads
                || (words.has(NEGATIONS) && !words.has("^ #") && !facts.text.contains('✅')))
    };
    let relays_failure =
        || words.numbers(RELAYED_CODES).is_some_and(|[code, ..]| (400.0..600.0).contains(&code));
    !is_item(line)
        && (MARKS.split('|').any(|mark| line.starts_with(mark))
            || is_crossed()
            || relays_failure()
            || is_labelled_error(words)
            || has_failed()
            || ends_in_exception(line, words)
            || (has_mark(FETCHING_MARKS) && has_mark(FAILED_MARKS)))
}

/// "Pricing is unavailable: " and then a runtime's own words, which no record has for its title.
fn ends_in_exception(line: &str, words: &Words) -> bool {
    words.has("^ * failed|unavailable|error :")
        && line.split_once(": ").is_some_and(|(_, cause)| Words::of(cause).has(RAW_EXCEPTIONS))
}

pub fn is_item(line: &str) -> bool {
    ["- ", "* ", "• ", "|"].iter().any(|bullet| line.starts_with(bullet))
        || line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
}

/// Whether the first line is the title of a record, such as an issue, whose fields follow.
pub fn is_titled_record(facts: &Facts<'_>, text: &str) -> bool {
    let is_field = |line: &str| {
        Words::of(head(line, 40)).has("^ author|assignee|reporter|created|updated|priority|from|labels|state _? :, ^ status : open|closed|new|resolved")
    };
    facts.only_reads && lines(head(text, 1500)).skip(1).take(6).any(is_field)
}

/// A longer first clause is telling a story.
const MOST_WORDS: usize = 20;
/// Verbs whose success is a state that may be put negatively: "It will not ship", "is blocked".
const SETTLING: &str = "cancel reject deny revoke stop kill disable close dismiss archive lock delete del remove \
    drop clear purge expire unsubscribe unfollow unstar unlock set mark update edit modify transition approve review";

/// The first line of a message.
struct Sentence<'a, 'b> {
    facts: &'a Facts<'b>,
    line: &'a str,
    words: Words,
    clause: Words,
}

pub fn is_refusal(facts: &Facts<'_>, line: &str) -> bool {
    let first = line.split_inclusive(". ").next().unwrap_or(line);
    let (words, clause) = (facts.arguments.mask(line), facts.arguments.mask(first).first_clause());
    let sentence = Sentence { facts, line, words, clause };
    !is_item(line) && (sentence.words.has(RAW_EXCEPTIONS) || sentence.refuses())
}

/// Whether the words find fault with one of the tool's parameters. To be called missing, it must be missing.
pub fn objects_to_parameter(facts: &Facts<'_>, words: &Words) -> bool {
    let is_objected = |name: &String| {
        let spoken = Words::of(name).iter().collect::<Vec<_>>().join(" ");
        let says = |phrases: &str| words.numbers(&*phrases.replace("NAME", &spoken)).is_some();
        let is_given = || facts.arguments.iter().any(|it| it.name == **name);
        !spoken.is_empty()
            && words.numbers(&*spoken).is_some()
            && (says(BAD_PARAMETER) || (says(LACKING_PARAMETER) && !is_given()))
    };
    words.any_of(FAULTS)
        && (words.has(ANY_PARAMETER) || facts.argument_names().iter().take(64).any(is_objected))
}

/// Only a tool opens a sentence with a name such as `page_size`.
fn opens_with_identifier(line: &str, clause: &Words) -> bool {
    let first = line.split(' ').next().unwrap_or_default().trim_matches(['`', '\'', '"']);
    first.contains('_')
        && first.chars().all(|it| it.is_ascii_lowercase() || it == '_')
        && clause.has("^ _ _ _? _? is|are required, ^ _ _ _? _? must")
}

impl Sentence<'_, '_> {
    fn refuses(&self) -> bool {
        let Self { facts, line, words, clause } = self;
        if clause.iter().count() > MOST_WORDS || words.has(CARRIED_ON) {
            return false;
        }
        let is_statement = || !clause.any_of("that if when why");
        let is_known =
            || words.has(UNREADY) || (clause.has(REFUSALS) && (!line.starts_with('#') || words.any_of("@")));
        let is_refusal = (is_statement() && (is_known() || self.objects() || clause.has(MACHINERY)))
            || opens_with_identifier(line, clause)
            || objects_to_parameter(facts, clause)
            || self.has_remedy()
            || self.is_undone_write();
        is_refusal && !self.reports_done()
    }

    fn objects(&self) -> bool {
        let Self { facts, clause, .. } = self;
        let opens_with_name = || {
            let mut names = facts.arguments.iter().map(|argument| Words::of(&argument.name));
            !clause.any_of("required")
                && names.any(|name| clause.iter().take(3).any(|word| name.iter().any(|own| own == word)))
        };
        clause.has(OBJECTIONS)
            && !clause.has("no _ _? is|are required")
            && (facts.role == Role::Write
                || (facts.role == Role::Unknown && self.is_terse())
                || (clause.any_of("@") && facts.role != Role::Search)
                || opens_with_name())
    }

    /// Whether the line is all there is, and is too short to be an answer that explains a rule.
    fn is_terse(&self) -> bool {
        self.facts.text.len() == self.line.len()
            && self.words.has("^ _ _? _? _? is|are required $")
            && !self.words.has("^ a|an")
    }

    /// Something is not so, and the next sentence tells the caller what to do about it.
    fn has_remedy(&self) -> bool {
        let Some((first, rest)) = self.line.split_once(". ").or_else(|| self.line.split_once("; ")) else {
            return false;
        };
        let mask = |text| self.facts.arguments.mask(text);
        lines(self.facts.text).count() <= 3
            && mask(first).has(NEGATIONS)
            && mask(rest).has(REMEDIES)
            && !self.facts.says_nothing_found(self.line)
    }

    fn is_undone_write(&self) -> bool {
        let name = self.facts.tool_words();
        let is_impossible = "can no longer be, ^ insufficient, not enough, is not ~able|possible $";
        let may_write = !self.facts.only_reads && matches!(self.facts.role, Role::Write | Role::Unknown);
        if may_write && self.clause.has(WITHHELD) {
            return true;
        }
        self.facts.role == Role::Write
            && lines(self.facts.text).count() <= 3
            && (self.clause.has(is_impossible)
                || (self.clause.has(NOT_DONE) && !name.any_of(SETTLING) && !self.was_ordered())
                || self.verb_in_past().is_some_and(|before| before == "not"))
    }

    /// Whether the outcome is one that the call names: "aborted" from `merge` with `abort`.
    fn was_ordered(&self) -> bool {
        let given = self.facts.arguments.iter().flat_map(|it| [&*it.name, head(&it.value, 20)]);
        let order = Words::of(&given.chain(self.facts.tool_words().iter()).collect::<Vec<_>>().join(" "));
        let mut outcomes = self.clause.iter().filter(|word| word.ends_with("ed"));
        !self.clause.any_of("already nothing")
            && outcomes.any(|outcome| order.iter().any(|word| word.len() > 4 && outcome.starts_with(word)))
    }

    /// Whether the tool's own verb is said to have happened: "User created, a signature is required".
    fn reports_done(&self) -> bool {
        let is_denied = |before: &str| "not no be already the a an never nothing".holds(before);
        self.verb_in_past().is_some_and(|before| !is_denied(before)) && !self.clause.has("^ no|nothing")
    }

    /// The word before the past form of a write's verb, if the clause has that.
    fn verb_in_past(&self) -> Option<&str> {
        let name = self.facts.tool_words();
        let verb =
            name.iter().find(|word| is_writing_verb(word)).filter(|_| self.facts.role == Role::Write)?;
        let before = std::iter::once("").chain(self.clause.iter());
        before.zip(self.clause.iter()).find(|(_, word)| is_past_of(verb, word)).map(|(before, _)| before)
    }
}

/// Tools that compose or convert text. What they produce may say anything.
const COMPOSING: &str = "translate translation transcribe ocr decode decrypt unescape summarize summarise summary paraphrase \
    rewrite rephrase proofread grammar ask chat answer prompt explain define definition caption think uppercase \
    lowercase joke classify";
/// The same among tools that are named like writes.
const DRAFTING: &str = "grammar|completion, generate|convert|format text|title|message|reply|name";
/// Look-ups that return one field of a record, which people wrote.
const FIELD_NAMES: &str = "_ title|facts|message|messages|description|comment|headline|label|reason $";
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
pub fn weigh(facts: &Facts<'_>, verdict: Verdict) -> Option<Signal> {
    if repeats_argument(facts) || is_what_was_ordered(facts) {
        None
    } else if may_be_answer(facts) {
        Some(doubt(facts))
    } else {
        Some(Signal::failure(verdict))
    }
}

pub fn doubt(facts: &Facts<'_>) -> Signal {
    Signal::weak(
        Kind::Failure,
        facts.text,
        "The result reads like an error message, but may be the answer itself.",
    )
}

/// The same for a labelled error from a tool that returns content. One that names the argument and no cause
/// is as likely to be a line of the file.
pub fn weigh_content(facts: &Facts<'_>, text: &str) -> Option<Signal> {
    if is_own_text(facts, text) {
        return Some(Signal::failure(facts.failure(text)));
    }
    (facts.role == Role::Content && is_message_like(facts, text) && facts.opening().any_of("@"))
        .then(|| doubt(facts))
}

/// A stored text ends with a line break far more often than a message does.
fn is_message_like(facts: &Facts<'_>, text: &str) -> bool {
    let is_from_tool =
        matches!(facts.evidence.response, Response::Mcp(_) | Response::Text(_) | Response::Bytes(_));
    is_from_tool && text.len() < 600 && lines(text).count() <= 3 && !facts.evidence.body.main.ends_with('\n')
}

/// Whether a content tool's text is its own word rather than the content.
pub fn is_own_text(facts: &Facts<'_>, text: &str) -> bool {
    let opening = facts.opening();
    if facts.role == Role::Shell {
        return is_message_like(facts, text) && opening.has(BARRED_COMMANDS);
    }
    // A label may have a line of its own.
    let said = || if opening.has("^ error :? $") { facts.arguments.mask(text) } else { opening.clone() };
    let is_direct = facts.command().is_none() && facts.http().is_none();
    (is_direct && opening.has(ABSENT)) || (is_message_like(facts, text) && is_own_word(facts, &said()))
}

/// Whether a content tool's failure is about getting at the content. The less a store is given to holding
/// errors, the less it takes: a log or a key's value may hold any, and a hosted page or file hardly ever does.
fn is_own_word(facts: &Facts<'_>, words: &Words) -> bool {
    if words.has(OWN_FAILURES) || objects_to_parameter(facts, words) {
        return true;
    }
    let cause = Cause::of(words, None).status;
    let has_cause = cause != Status::Error || words.has("^ error ~ing") || words.has(RAW_EXCEPTIONS);
    (has_cause && (words.any_of("@") || facts.is_hosted()))
        || words.has("@ is not? a|an")
        || (!facts.holds_errors() && words.has("^ error :? the? file|path|directory"))
}

/// Whether the text is an argument again, apart from case and punctuation.
fn repeats_argument(facts: &Facts<'_>) -> bool {
    let letters = |text: &str| {
        text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
    };
    let text = letters(facts.text);
    !text.is_empty() && facts.arguments.iter().any(|argument| letters(&argument.value) == text)
}

/// "Request denied" is a success from a tool that denies requests, as "not logged in" is from `logout`.
fn is_what_was_ordered(facts: &Facts<'_>) -> bool {
    let (name, opening) = (facts.tool_words(), facts.opening());
    (name.any_of("deny reject decline") && opening.has("^ _? @? denied @? $"))
        || (name.any_of("stop kill") && opening.has("not running"))
        || (name.any_of("disconnect") && opening.has("^ connection closed $"))
        || (name.has("logout|signout|disconnect, log|sign out") && opening.has("not logged|signed|connected"))
}

fn may_be_answer(facts: &Facts<'_>) -> bool {
    let (name, opening) = (facts.tool_words(), facts.opening());
    if facts.command().is_some() {
        // A program that exits with 0 and means to complain puts a label on it. A fetcher only relays.
        return facts.role != Role::Page
            && !is_error_line(facts, facts.text, opening)
            && !opening.any_of("error err");
    }
    if facts.http().is_some() {
        return false;
    }
    if only_quotes_failure(facts) || reports_state(facts) {
        return true;
    }
    let is_field = facts.role == Role::Lookup && name.has(FIELD_NAMES) && !name.has("get message $");

    let is_own = || {
        // A status code that was asked about opens its own explanation.
        let is_topic = name.any_of("explain define") && opening.has("^ @|#");
        let is_labelled_field = is_field && opening.has("^ error :") && !opening.has("@, not found");
        names_own_work(name, opening)
            || opening.has(MACHINERY)
            || (opening.has(OWN_TROUBLE) && !is_topic && !is_labelled_field)
            || (is_field && opening.has("not found|exist, ^ failed|unable to"))
    };
    (facts.role != Role::Write && opening.has(EXPLAINING)) || ((facts.composes() || is_field) && !is_own())
}

/// Whether a tool that was asked how something is says, with no label, that it is not well.
fn reports_state(facts: &Facts<'_>) -> bool {
    let (name, opening) = (facts.tool_words(), facts.opening());
    let is_topic = || {
        name.any_of("auth login connection health")
            || names_own_work(name, opening)
            || opening.has("^ _? @ is not running")
    };
    facts.watches()
        && is_topic()
        && !is_error_line(facts, facts.text, opening)
        && !opening.has("not found|exist|provided, no such, ^ no, invalid|required|unknown, timed out")
}

/// Whether the failure stands in quotation marks within a sentence that is otherwise calm.
fn only_quotes_failure(facts: &Facts<'_>) -> bool {
    let mut parts = head(facts.text, 300).splitn(3, '"');
    let (Some(before), Some(quoted), Some(after)) = (parts.next(), parts.next(), parts.next()) else {
        return false;
    };
    after.starts_with(' ') && facts.says_failure(quoted) && !facts.says_failure(&format!("{before}it{after}"))
}

/// Whether the text has a word of the tool's name, in any form: "Translation failed" from `translate`.
pub fn names_own_work(name: &Words, opening: &Words) -> bool {
    let mut stems = name.iter().filter(|word| word.len() > 3).map(|word| head(word, 6));
    stems.any(|stem| opening.iter().any(|word| word.starts_with(stem)))
}
