//! Whether words that read like a failure are the tool's own, or text that it was asked to produce.

use super::message::first_line;
use super::role::is_writing_verb;
use super::work_done::is_past_of;
use super::{Cause, Facts, Role};
use crate::classify::data::messages::*;
use crate::classify::parse::Trace;
use crate::classify::text::{WordList, Words, head, lines};
use crate::{Response, Status};

/// Whose words a text's opening is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The tool's, about this call.
    Tool,
    Unclear,
    /// They are part of the answer: a file, a record, a search hit, a checker's finding.
    Data,
}

impl Facts<'_> {
    /// `is_labelled` says whether the text opens with an error label, which data does less often.
    pub fn speaker(&self, is_labelled: bool) -> Speaker {
        if self.is_printed_rows() {
            Speaker::Data
        } else if self.is_content() {
            self.speaker_of_content(is_labelled)
        } else if self.is_titled_record()
            || self.was_asked_for()
            || if is_labelled { self.is_labelled_data() } else { self.is_unlabelled_data() }
        {
            Speaker::Data
        } else if self.may_be_answer(is_labelled) {
            Speaker::Unclear
        } else {
            Speaker::Tool
        }
    }

    /// Whether the data is what a database's own client printed, which sends its errors elsewhere.
    pub fn is_printed_rows(&self) -> bool {
        self.role == Role::Query && self.command().is_some() && self.script().programs.len() == 1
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
        (name.any_of(COMPOSING_TOOLS) && self.role != Role::Write) || name.has(DRAFTING_TOOLS)
    }

    pub fn returns_traces(&self) -> bool {
        self.tool_words().any_of("trace stacktrace traceback stack exception crash issue event")
    }

    /// Whether a fault in what the tool was given is its answer. An analyser lists its findings, but does not open with one.
    fn finds_faults(&self) -> bool {
        let tool = &self.evidence.call.tool;
        let purpose = || Words::of(&format!("{} {}", tool.name, head(&tool.description, 8)));
        self.role == Role::Check && !purpose().any_of("analyze analyse analyzer audit")
    }

    /// Whether the content comes from a store that is given to holding errors, such as a log.
    fn holds_errors(&self) -> bool {
        let is_log = |path: &str| Words::of(&path.replace('/', " ")).has("log|err|out|json|txt $");
        self.tool_words().any_of("log logs console output stdout stderr note message comment clipboard value")
            || self.arguments.get("key").is_some()
            || self.path().is_some_and(is_log)
    }

    /// Content may say anything, so the words must be about getting at it.
    fn speaker_of_content(&self, is_labelled: bool) -> Speaker {
        // A stored text ends with a line break far more often than a message does.
        let is_message =
            matches!(self.evidence.response, Response::Mcp(_) | Response::Text(_) | Response::Bytes(_))
                && self.text.len() < 600
                && lines(self.text).count() <= 3
                && !self.evidence.body.main.ends_with('\n');
        // A label may have a line of its own.
        let is_bare_label = self.opening().has("^ error :? $");
        let words = if is_bare_label { &self.arguments.mask(self.text) } else { self.opening() };
        let echoes = words.any_of("@");
        let has_cause = || {
            Cause::of(words, None).status != Status::Error
                || words.has("^ error ~ing")
                || words.has(EXCEPTIONS)
        };
        let is_about_access = || {
            words.has(UNREADABLE)
                || words.has("@ is not? a|an")
                || ((echoes || (is_labelled && self.is_hosted())) && has_cause())
                || words.has(ANY_PARAMETER)
                || (is_labelled && self.objects_to_parameter(words))
                || (!self.holds_errors()
                    && is_labelled
                    && (words.has("^ error :? the? file|path|directory") || words.has(EXCEPTIONS)))
        };
        let is_direct = self.command().is_none() && self.http().is_none();
        match self.role {
            Role::Shell if is_message && words.has(BARRED_COMMAND) => Speaker::Tool,
            Role::Shell => Speaker::Data,
            _ if (is_direct && words.has(ABSENT)) || (is_message && is_about_access()) => Speaker::Tool,
            _ if is_message && (echoes || (!self.holds_errors() && !self.text.contains('\n'))) => {
                Speaker::Unclear
            }
            _ => Speaker::Data,
        }
    }

    /// Whether the first line is the title of a record, such as an issue, whose fields follow.
    fn is_titled_record(&self) -> bool {
        let fields = "^ author|assignee|reporter|created|updated|priority|from|labels|state _? :, ^ status : open|closed|new|resolved";
        let mut next_lines = lines(head(self.text, 1500)).skip(1).take(6);
        self.only_reads && next_lines.any(|line| Words::of(head(line, 40)).has(fields))
    }

    /// Whether the opening is in an argument, apart from case and punctuation, or the call is a read that asks for errors.
    fn was_asked_for(&self) -> bool {
        let letters = |text: &str| {
            text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>()
        };
        let line = first_line(self.text);
        let wants_errors = self.only_reads && Cause::of(self.opening(), None).status == Status::Error;
        self.command().is_some_and(|it| it.argv.iter().any(|word| word.contains(line)))
            || self.arguments.iter().any(|argument| {
                argument.value.contains(line)
                    || letters(&argument.value) == letters(line)
                    || (wants_errors && argument.value.eq_ignore_ascii_case("error"))
            })
    }

    /// A lone word heads a column, a check's findings are its answer, and a page may be about errors.
    fn is_labelled_data(&self) -> bool {
        let (text, opening) = (self.text, self.opening());
        match self.role {
            _ if self.only_reads && self.returns_traces() && Trace::find(text).is_some() => true,
            Role::Query | Role::Search if opening.has("^ _ $") => !text.starts_with('#'),
            Role::Search if self.tool_words().any_of("log logs") => {
                !opening.has("^ error :? ~ing, failed|unable to, # client|server error")
            }
            Role::Check if self.finds_faults() => {
                let is_own = opening.has("@, ^ error :? ~ing, ^ failed|unable to, ^ could not")
                    || (opening.has("^ error in") && self.names_own_work())
                    || self.is_kept_out()
                    || self.objects_to_parameter(opening);
                !is_own || lines(text).count() > 3
            }
            Role::Page => text.len() > 600 && !self.preamble.is_empty(),
            Role::Search => {
                lines(text).skip(1).take(3).any(|line| self.is_labelled_error(line))
                    && !opening.has("^ error $")
                    && !text.starts_with('#')
            }
            _ => false,
        }
    }

    fn is_unlabelled_data(&self) -> bool {
        let (name, opening) = (self.tool_words(), self.opening());
        let is_undone = || opening.has("no longer, will not") && !self.names_own_verb(opening);
        match self.role {
            _ if name.any_of("exists exist echo") || opening.has("is empty or") => true,
            _ if opening.has(CARRIED_ON) || opening.has(NOT_LABELS) || self.is_what_was_ordered() => true,
            _ if name.any_of(UNDOING_TOOLS) && is_undone() => true,
            Role::Lookup if opening.has("^ _ _? failed $") => true,
            Role::Lookup | Role::Search if name.any_of(RULE_TOOLS) => {
                matches!(Cause::of(opening, None).status, Status::Error | Status::InvalidInput)
            }
            _ if self.finds_faults() => {
                !(opening.has("@ * not found|exist, not found : @") || self.is_kept_out())
            }
            Role::Search if name.any_of("log logs") => !self.is_kept_out(),
            Role::Write | Role::Unknown => false,
            _ => {
                let is_own = opening.any_of("@ authentication") || opening.has(OWN_WORKINGS);
                lines(self.text).nth(1).is_some() && !is_own
            }
        }
    }

    /// Whether the words name a cause that is about the caller, and so about no data.
    fn is_kept_out(&self) -> bool {
        matches!(Cause::of(self.opening(), None).status, Status::RateLimited | Status::Unauthorized)
    }

    /// Whether the first sentence says that the call did what it names: "Request denied" from `deny_request`,
    /// "Merge aborted" with `abort`, and "not logged in" from `logout`.
    fn is_what_was_ordered(&self) -> bool {
        let name = self.tool_words();
        let line = first_line(self.text);
        let sentence = self.arguments.mask(line.split(". ").next().unwrap_or(line)).first_clause();
        let switches = self.arguments.iter().filter(|it| it.value == "true").map(|it| it.key.as_str());
        let mut verbs = name
            .iter()
            .filter(|word| is_writing_verb(word) || "abort decline block".holds(word))
            .chain(switches);
        let is_reported = |verb: &str| {
            let mut pairs = std::iter::once("").chain(sentence.iter()).zip(sentence.iter());
            pairs.any(|(before, word)| {
                // What is already closed or stopped is as it was wanted. What is already booked is someone else's.
                let is_settled = before != "already" || "close cancel delete remove stop archive".holds(verb);
                is_past_of(verb, word) && is_settled && !"not no be the a an never".holds(before)
            })
        };
        (!self.only_reads && !sentence.has("^ no|nothing, not be|been|get") && verbs.any(is_reported))
            || (name.any_of("stop kill") && sentence.has("not running"))
            || (name.any_of("rsvp respond") && sentence.any_of("declined"))
            || (name.any_of("start") && sentence.has("already running"))
            || (name.has("logout|signout|disconnect, log|sign out")
                && sentence.has("not logged|signed|connected, ^ connection closed $"))
    }

    fn may_be_answer(&self, is_labelled: bool) -> bool {
        let (name, opening) = (self.tool_words(), self.opening());
        if self.command().is_some() || (self.role == Role::Shell && !is_labelled) {
            // A program that exits with 0 and means to complain puts a label on it. A fetcher only relays, a shell
            // tool speaks of the command, and only the system writes in the user's language.
            let is_system = !self.only_reads
                && !self.text.is_ascii()
                && !self.text.contains(|it: char| it.is_ascii_alphanumeric());
            return self.role != Role::Page
                && !is_labelled
                && !is_system
                && !opening.has("error|err, ^ command");
        }
        let is_field = self.role == Role::Lookup && name.has(FIELD_TOOLS) && !name.has("get message $");
        let is_own_trouble = || {
            // A status code that was asked about opens its own explanation.
            let is_topic = name.any_of("explain define") && opening.has("^ @|#");
            let is_labelled_field = is_field && opening.has("^ error :") && !opening.has("@, not found");
            self.names_own_work()
                || (opening.has(OWN_TROUBLE) && !is_topic && !is_labelled_field)
                || (is_field && opening.has("not found|exist, ^ failed|unable to"))
        };
        // A tool that was asked how something is may say that it is not well.
        let reports_state = || {
            (self.watches() || name.any_of("check ping"))
                && (name.any_of("auth login connection health")
                    || self.names_own_work()
                    || opening.any_of("@"))
                && !opening
                    .has("not found|exist|provided, no such, ^ no, invalid|required|unknown, timed out")
        };
        self.http().is_none()
            && ((!is_labelled && reports_state())
                || (self.role != Role::Write && opening.has(EXPLANATION))
                || ((self.composes() || is_field) && !is_own_trouble()))
    }

    /// Whether the opening has a word of the tool's name, in any form: "Translation failed" from `translate`.
    fn names_own_work(&self) -> bool {
        let mut stems = self.tool_words().iter().filter(|word| word.len() > 3).map(|word| head(word, 6));
        stems.any(|stem| self.opening().iter().any(|word| word.starts_with(stem)))
    }
}
