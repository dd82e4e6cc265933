//! Whether words that read like a failure are the tool's own, or text that it was asked to produce.

use Speaker::*;

use super::prelude::*;
use crate::classify::data::messages::*;

/// Whose words a text's opening is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The tool's, about this call.
    Own,
    Unclear,
    /// They are part of the answer: a file, a record, a search hit, a checker's finding.
    Data,
}

impl Facts<'_> {
    /// `is_labelled` says whether the text opens with an error label, which data does less often.
    pub fn speaker(&self, is_labelled: bool) -> Speaker {
        let (opening, line_count) = (self.opening(), lines(self.text).take(4).count());
        let own_or = |other| if self.is_own_trouble(is_labelled) { Own } else { other };
        let is_refused_access = || line_count == 1 && opening.any_of("unauthorized forbidden");
        let is_fetched = !self.preamble.is_empty();
        match self.role {
            // A database's own client sends its errors elsewhere.
            Query if self.command().is_some() && self.script().programs.len() == 1 => Data,
            _ if self.is_content() => self.speaker_of_content(is_labelled),
            _ if self.is_titled_record() || self.was_asked_for() => Data,
            _ if !is_labelled && self.is_good_news() => Data,
            _ if self.reports_faults(is_labelled) && line_count > 3 => Data,
            // Only some of the tools that are named `check` look for faults.
            Check if is_labelled && line_count == 1 && self.is_named("check") => own_or(Unclear),
            _ if self.reports_faults(is_labelled) => own_or(Data),
            // A lone word heads a column, and a page may be about errors.
            Query | Search if opening.has("^ _ $") && !self.text.starts_with('#') && !is_refused_access() => {
                Data
            }
            Page if is_fetched && (self.text.len() > 600 || (!is_labelled && line_count > 1)) => Data,
            Page if self.command().is_some() => Own,
            // A program that exits with 0 and means to complain puts a label on it.
            _ if !is_labelled && (self.command().is_some() || self.role == Shell) => {
                if opening.has("error|err, ^ command") { Own } else { Unclear }
            }
            _ if self.composes() => own_or(Unclear),
            Write | Unknown => Own,
            _ if !is_labelled && line_count > 1 && !opening.any_of("@ authentication") => own_or(Data),
            _ => Own,
        }
    }

    /// Whether the tool writes, converts or passes on people's words, which may say anything.
    pub fn composes(&self) -> bool {
        let name = self.tool_words();
        self.http().is_none()
            && (name.has(DRAFTING_TOOLS) || (self.role != Write && name.has(COMPOSING_TOOLS)))
    }

    /// Whether another's faults are the tool's answer, as they are a checker's or a log's. An analyser lists its
    /// findings, but does not open with one. A rule or a state may be worded like a refusal, but has no label.
    pub fn reports_faults(&self, is_labelled: bool) -> bool {
        let (tool, name) = (&self.evidence.call.tool, self.tool_words());
        let purpose = || Words::of(&format!("{} {}", tool.name, head(&tool.description, 8)));
        (self.role == Check && !purpose().any_of("analyze analyse analyzer audit"))
            || (self.only_reads && name.any_of(FAULT_TOOLS))
            || (!is_labelled && self.role != Write && (self.watches() || name.any_of(RULE_TOOLS)))
    }

    /// Whether the opening is about the tool's own work, its arguments or its caller, as data hardly is.
    fn is_own_trouble(&self, is_labelled: bool) -> bool {
        let opening = self.opening();
        let is_kept_out = matches!(Cause::of(opening, None).status, RateLimited | Unauthorized);
        // What a search finds has its query in it, and a diagnostic its file.
        let echoes = opening.any_of("@") && self.role != Search && !self.is_named(verbs::PROBLEMS);
        opening.has(OWN_TROUBLE)
            || (opening.has(OWN_WORKINGS) && !self.watches())
            || (is_kept_out && !self.composes() && !self.is_named("auth login permission access"))
            || (is_labelled && (echoes || self.names_own_work(opening) || self.objects_to_parameter(opening)))
            || (self.composes() && self.role != Lookup && opening.has("^ _? _? _? error|exception|failed :"))
    }

    /// Content may say anything, so the words must be about getting at it.
    fn speaker_of_content(&self, is_labelled: bool) -> Speaker {
        // A stored text ends with a line break far more often than a message does.
        let is_direct = !matches!(self.evidence.response, Response::Http(_) | Response::Command(_));
        let is_message = is_direct
            && self.text.len() < 600
            && lines(self.text).count() <= if self.opening().has("^ error ~ing") { 8 } else { 3 }
            && !self.evidence.body.main.ends_with('\n');
        // A label may have a line of its own.
        let words =
            if self.opening().has("^ error :? $") { &self.arguments.mask(self.text) } else { self.opening() };
        let is_log = |path: &str| Words::of(&path.replace('/', " ")).has("log|err|out|txt $");
        let holds_errors =
            self.is_named(ERROR_STORES) || self.arguments.has("key") || self.path().is_some_and(is_log);
        // Causes are listed only in English.
        let is_foreign = || !words.iter().all(str::is_ascii) && self.log_odds(self.text).failure >= SURE;
        let has_cause = || {
            let cause = Cause::of(words, None);
            cause.status != Error || cause.http_status.is_some() || words.has(EXCEPTIONS) || is_foreign()
        };
        let is_own_work = words.has("^ error ~ing") && self.names_own_work(words);
        let is_about_access = || {
            words.has(UNREADABLE)
                || words.has(ANY_PARAMETER)
                || (is_labelled && words.has("call|run|use * first"))
                || is_own_work
                || ((words.any_of("@") || (is_labelled && !holds_errors)) && has_cause())
                || (is_labelled && self.objects_to_parameter(words))
        };
        match self.role {
            Shell if is_message && words.has(BARRED_COMMAND) => Own,
            Shell => Data,
            _ if (is_direct && words.has(ABSENT)) || (is_message && is_about_access()) => Own,
            _ if is_direct && !holds_errors && is_own_work && Trace::find(self.text).is_some() => Own,
            _ if is_message && (words.any_of("@") || !(holds_errors || self.text.contains('\n'))) => Unclear,
            _ => Data,
        }
    }

    /// Whether the first line is the title of a record, such as an issue, whose fields follow.
    fn is_titled_record(&self) -> bool {
        let mut next_lines = lines(head(self.text, 1500)).skip(1).take(6);
        self.only_reads && next_lines.any(|line| opens(line, RECORD_FIELDS))
    }

    /// Whether the opening is in an argument, apart from case and punctuation, or the call is a read that asks for errors.
    fn was_asked_for(&self) -> bool {
        let line = first_line(self.text);
        let wants_errors = self.only_reads && Cause::of(self.opening(), None).status == Error;
        let is_asked = |value: &str| value == letters(line) || (wants_errors && value == "error");
        self.arguments.iter().any(|it| it.value.contains(line) || is_asked(&letters(&it.value)))
    }

    /// Whether negative words are a remark within a success, or what the call was for: "Request denied" from
    /// `deny_request`, and "not logged in" from `logout`.
    fn is_good_news(&self) -> bool {
        let (name, opening) = (self.tool_words(), self.opening());
        let first = first_line(self.text).split(". ").next().unwrap_or_default();
        let sentence = self.arguments.mask(first.split(": ").next().unwrap_or(first));
        let switches = self.arguments.iter().filter(|it| it.value == "true").map(|it| it.key.as_str());
        let mut verbs = name.iter().filter(|word| verbs::WRITING.holds(word)).chain(switches);
        let is_past = |verb: &str, word: &str| {
            word.ends_with("ed") && word.starts_with(verb.trim_end_matches(['e', 'y']))
        };
        let is_reported =
            !self.only_reads && verbs.any(|verb| sentence.iter().any(|word| is_past(verb, word)));
        let is_as_wanted = |row: &&[&str]| name.has(row[0]) && opening.has(row[1]);
        opening.has(CARRIED_ON)
            || opening.has(NOT_LABELS)
            || (self.role == Lookup && opening.has("^ _ _? failed $"))
            || WANTED_OUTCOMES.iter().any(is_as_wanted)
            || (is_reported && !sentence.has("not|no|nothing|never|already|be, the|a|an ~ed"))
    }
}
