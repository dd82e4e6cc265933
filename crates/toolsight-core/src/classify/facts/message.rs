//! What a short message says: whether it reports a failure, by its label or by the prose model.

use super::prelude::*;
use crate::classify::data::messages::*;

/// From these log odds up, a tool's short result is a failure more often than not. That is below even odds, since
/// the model learns from good news that is worded to mislead it, and tools seldom word theirs so.
pub const LIKELY: f32 = -0.5;
/// From these up, it is one 19 times in 20.
pub const SURE: f32 = 4.0;
/// The same where other evidence agrees with the model.
pub const SURE_IF_SUPPORTED: f32 = 2.0;
const LONGEST_LABEL: usize = 80;

impl Facts<'_> {
    /// What the model makes of a line, or of its first sentence if that is the plainer failure.
    pub fn log_odds(&self, line: &str) -> LogOdds {
        let line = self.arguments.without_echoes(line);
        let whole = LogOdds::of(&line);
        let sentence = line.split_once(". ").map(|(sentence, _)| LogOdds::of(sentence));
        sentence.filter(|it| it.failure > whole.failure.max(SURE_IF_SUPPORTED)).unwrap_or(whole)
    }

    /// Whether a message from the tool itself says that the call failed.
    pub fn says_failure(&self, message: &str) -> bool {
        let line = first_line(message);
        // An idempotent write says whether it changed anything, and its message explains that.
        let may_refuse = !is_item(line) && self.object.flag("changed").is_none();
        self.is_labelled_error(line) || (may_refuse && self.is_refusal(line, self.log_odds(line)))
    }

    /// Whether a message opens with a label that only the tool would use: "Error:", "Failed to", "查询失败：".
    pub fn is_labelled_error(&self, message: &str) -> bool {
        let line = first_line(message);
        let words = self.arguments.mask(line);
        let label = line.split([':', '：']).next().filter(|it| it.len() < line.len().min(LONGEST_LABEL));
        let is_label = |label: &str| match label.is_ascii() {
            true => !label.contains(' ') && (label.ends_with("Exception") || label.ends_with("Error")),
            false if LABEL_ENDS.iter().any(|end| label.ends_with(end)) => {
                self.log_odds(line).failure >= LIKELY
            }
            false => self.log_odds(label).failure >= SURE_IF_SUPPORTED && self.log_odds(line).failure >= SURE,
        };
        // What a read returns may be ticked and crossed like any checklist.
        let is_checklist = || self.only_reads && (words.has("^ #") || self.text.contains('✅'));
        // "Export pages failed:", from `export_pages`.
        let verb = self.tool_words().iter().next().filter(|_| !self.watches());
        let may_be_label = words.has(FAILED_WORK)
            || (words.has("^ * failed :") && verb.is_some() && words.iter().next() == verb)
            || (CROSSES.iter().any(|it| line.starts_with(it)) && !is_checklist());
        let has_mark = |mark: &&str| {
            line.strip_prefix(mark)
                .is_some_and(|it| mark.ends_with('>') || !it.starts_with(|it: char| it.is_ascii_alphabetic()))
        };
        !is_item(line)
            && (words.has(LABELS)
                || LABEL_MARKS.iter().any(has_mark)
                || label.is_some_and(is_label)
                || (!self.only_reads && words.has(FAILED_COMMAND))
                || (may_be_label && self.log_odds(line).failure >= LIKELY))
            && !words.has(NOT_LABELS)
    }

    /// Whether a line with no label, and with these odds, surely says that this call failed. A write's refusal is
    /// about the write, but a read may return a rule or a state that is worded just like one.
    pub fn is_refusal(&self, line: &str, odds: LogOdds) -> bool {
        let words = self.arguments.mask(line);
        let cause = Cause::of(&words, None).status;
        // "Not mergeable", from `merge_branch`.
        let mut verbs = self.tool_words().iter().filter(|word| verbs::WRITING.holds(word));
        let is_said =
            |verb: &str| words.iter().any(|word| word.starts_with(head(verb, 3.max(verb.len() - 1))));
        match self.role {
            _ if words.numbers(RELAYED_STATUS).is_some_and(|[code, ..]| code >= 400.0) => true,
            _ if odds.failure < SURE_IF_SUPPORTED => false,
            _ if words.has(EXCEPTIONS) || words.has(OWN_WORKINGS) || self.objects_to_parameter(&words) => {
                true
            }
            Write | Unknown | Shell => {
                cause != Error || odds.failure >= SURE || words.has(HELD_BACK) || verbs.any(is_said)
            }
            Query if matches!(cause, Error | InvalidInput | NotFound) => words.any_of(QUERY_WORDS),
            _ => !matches!(cause, Error | InvalidInput) || words.has(BAD_VALUE) || self.is_absent(line, odds),
        }
    }

    /// Whether a look-up's line says, in a language whose words for a cause are not listed, that the thing which
    /// was asked for is not there.
    pub fn is_absent(&self, line: &str, odds: LogOdds) -> bool {
        self.is(&[Lookup, Content])
            && odds.absence >= SURE_IF_SUPPORTED
            && self.arguments.mask(line).any_of("@")
    }

    /// Whether the words have one of the tool's name, in any form: "Translation failed" from `translate`.
    pub fn names_own_work(&self, words: &Words) -> bool {
        let mut name = self.tool_words().iter().filter(|it| it.len() > 3 && !verbs::PROBLEMS.holds(it));
        name.any(|own| words.iter().any(|word| word.starts_with(head(own, 6))))
    }

    /// Whether the words find fault with one of the tool's parameters. To be called missing, it must be missing.
    pub fn objects_to_parameter(&self, words: &Words) -> bool {
        let is_objected = |name: &String| {
            let spoken = Words::of(name).iter().collect::<Vec<_>>().join(" ");
            let is_given = self.arguments.iter().any(|it| it.name == **name);
            let faulted = format!("^ error? :? {spoken} must|should|can|is, invalid|unknown _? {spoken}");
            let is_lacking =
                || words.any_of("required missing provide provided specify") && words.has(&*spoken);
            !spoken.is_empty() && (words.has(&*faulted) || (!is_given && is_lacking()))
        };
        words.has(ANY_PARAMETER) || self.argument_names().iter().take(64).any(is_objected)
    }
}

/// Whether a line is an entry of a list or a table, or a search hit such as `src/kiln.rs:12:…` and its context.
pub fn is_item(line: &str) -> bool {
    let digits_then = |text: &str, end: &str| {
        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
        // `404: Not Found` is a message.
        let is_status = text == line && rest.starts_with(": ") && !rest.starts_with(":  ");
        rest.len() < text.len() && rest.starts_with(end) && !is_status
    };
    let after_file = line.split_once(':').filter(|(file, _)| !file.contains(' ')).map_or("", |it| it.1);
    let is_context = |end: &str| end.split_once('-').is_some_and(|it| digits_then(it.1, "-"));
    ["- ", "* ", "• ", "|"].iter().any(|bullet| line.starts_with(bullet))
        || line.split(' ').next().is_some_and(|file| file.split('.').skip(1).any(is_context))
        || line.strip_prefix('#').is_some_and(|rest| digits_then(rest, ""))
        || [(line, ". "), (line, ":"), (after_file, ":")].iter().any(|it| digits_then(it.0, it.1))
}
