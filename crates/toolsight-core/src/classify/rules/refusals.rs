//! Refusals that carry no label, told by the kind of sentence.

use super::{Finding, Rule, next_call, nothing, prose, voice};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::{command, tool};
use crate::classify::lists::is_listed;
use crate::classify::phrases::{
    ANY_PARAMETER, BAD_PARAMETER, CARRIED_ON, FAULTS, LACKING_PARAMETER, MACHINERY, NEGATIONS, NOT_DONE,
    OBJECTIONS, OWN_FAILURES, RAW_EXCEPTIONS, REFUSALS, REMEDIES, UNREADY, WITHHELD,
};
use crate::classify::role::{Role, is_writing_verb};
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head, lines};
use crate::classify::work_done::is_past_of;

const LONGEST: usize = 1200;
/// A longer first clause is telling a story.
const MOST_WORDS: usize = 20;
/// Verbs whose success is a state that may be put negatively: "It will not ship", "is blocked".
const SETTLING: &str = "cancel reject deny revoke stop kill disable close dismiss archive lock delete del remove \
    drop clear purge expire unsubscribe unfollow unstar unlock set mark update edit modify transition approve review";

pub(super) const REFUSAL_TEXT: Rule = Rule {
    name: "refusal-text",
    explanation: "The first clause of a short text is a refusal with no label: something does not exist, a limit was \
        reached, an argument is objected to by name, the tool is not set up, a write says that it did not happen, or a \
        negative statement is followed by what to do about it. From a tool that returns content, it must name an \
        argument. From a command that exits with 0, or a tool that composes text, it is only a warning.",
    matches: &[
        tool(r#"get_document_text {"filename":"plan.docx"}"#, "Document plan.docx does not exist", NotFound),
        tool("send_sms", "Rate limit exceeded. Try again in 2 minutes.", RateLimited),
        tool("list_pots", "'NoneType' object has no attribute 'rows'", Error),
        tool("add_row", "Invalid row index. The table has 3 rows.", InvalidInput),
        tool(r#"get_pot {"id":4}"#, "No pot with id 4", NotFound),
        tool("list_pots", "Please set the KILN_TOKEN environment variable.", Unauthorized),
        tool("fire", "No kiln is lit. Light one first.", InvalidInput),
        tool("glaze", "glaze_id is required for stoneware", InvalidInput),
        tool("list_pots", "The shelf is too large to list. Please narrow the request.", InvalidInput),
        tool("list_pots", "Unexpected response from the API", BadOutput),
        tool(r#"book_kiln {"kiln":"4"}"#, "Kiln 4 is already booked", InvalidInput),
        tool("send_note", "Note not sent: the inbox is full", Error),
        command("git tag", 0, "not-found\n", Ok),
        tool("decrypt", "Access denied", Ok),
    ],
    spares: &[
        tool(r#"get {"key":"motd"}"#, "Service unavailable", Ok),
        tool(r#"deny_request {"id":4}"#, "Request denied.", Ok),
        tool("get_policy", "Gift cards cannot be refunded.", Ok),
        tool("create_issue", "Created issue 12: Page not found", Ok),
        tool("create_user", "User created, a signature is required", Ok),
        tool("cancel_order", "The order will not ship.", Ok),
        tool("close_issue", "The issue is already closed.", Ok),
        tool("search_pots", "No pots found. Please try another word.", Empty),
        tool(r#"file_exists {"path":"a.txt"}"#, "a.txt does not exist", Ok),
    ],
    check: refusal_text,
};

/// The first line of a message.
struct Sentence<'a, 'b> {
    subject: &'a Subject<'b>,
    line: &'a str,
    words: Words,
    clause: Words,
}

pub(super) fn is_refusal(subject: &Subject<'_>, line: &str) -> bool {
    let first = line.split_inclusive(". ").next().unwrap_or(line);
    let (words, clause) = (subject.arguments.mask(line), subject.arguments.mask(first).first_clause());
    let sentence = Sentence { subject, line, words, clause };
    !prose::is_item(line) && (sentence.words.has(RAW_EXCEPTIONS) || sentence.refuses())
}

/// Whether the words find fault with one of the tool's parameters. To be called missing, it must be missing.
pub(super) fn objects_to_parameter(subject: &Subject<'_>, words: &Words) -> bool {
    let is_objected = |name: &String| {
        let spoken = Words::of(name).iter().collect::<Vec<_>>().join(" ");
        let says = |phrases: &str| words.find(&phrases.replace("NAME", &spoken)).is_some();
        let is_given = || subject.arguments.iter().any(|it| it.name == **name);
        !spoken.is_empty()
            && words.find(&spoken).is_some()
            && (says(BAD_PARAMETER) || (says(LACKING_PARAMETER) && !is_given()))
    };
    words.any_of(FAULTS)
        && (words.has(ANY_PARAMETER) || next_call::argument_names(subject).iter().take(64).any(is_objected))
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
        let Self { subject, line, words, clause } = self;
        if clause.iter().count() > MOST_WORDS || words.has(CARRIED_ON) {
            return false;
        }
        let is_statement = || !clause.any_of("that if when why");
        let is_known =
            || words.has(UNREADY) || (clause.has(REFUSALS) && (!line.starts_with('#') || words.any_of("@")));
        let is_refusal = (is_statement() && (is_known() || self.objects() || clause.has(MACHINERY)))
            || opens_with_identifier(line, clause)
            || objects_to_parameter(subject, clause)
            || self.has_remedy()
            || self.is_undone_write();
        is_refusal && !self.reports_done()
    }

    fn objects(&self) -> bool {
        let Self { subject, clause, .. } = self;
        let opens_with_name = || {
            let mut names = subject.arguments.iter().map(|argument| Words::of(&argument.name));
            !clause.any_of("required")
                && names.any(|name| clause.iter().take(3).any(|word| name.iter().any(|own| own == word)))
        };
        clause.has(OBJECTIONS)
            && !clause.has("no _ _? is|are required")
            && (subject.role == Role::Write
                || (subject.role == Role::Unknown && self.is_terse())
                || (clause.any_of("@") && subject.role != Role::Search)
                || opens_with_name())
    }

    /// Whether the line is all there is, and is too short to be an answer that explains a rule.
    fn is_terse(&self) -> bool {
        self.subject.text.len() == self.line.len()
            && self.words.has("^ _ _? _? _? is|are required $")
            && !self.words.has("^ a|an")
    }

    /// Something is not so, and the next sentence tells the caller what to do about it.
    fn has_remedy(&self) -> bool {
        let Some((first, rest)) = self.line.split_once(". ").or_else(|| self.line.split_once("; ")) else {
            return false;
        };
        let mask = |text| self.subject.arguments.mask(text);
        lines(self.subject.text).count() <= 3
            && mask(first).has(NEGATIONS)
            && mask(rest).has(REMEDIES)
            && !nothing::says_nothing_found(self.line, self.subject)
    }

    fn is_undone_write(&self) -> bool {
        let name = self.subject.tool_words();
        let is_impossible = "can no longer be, ^ insufficient, not enough, is not ~able|possible $";
        let may_write = !self.subject.only_reads && matches!(self.subject.role, Role::Write | Role::Unknown);
        if may_write && self.clause.has(WITHHELD) {
            return true;
        }
        self.subject.role == Role::Write
            && lines(self.subject.text).count() <= 3
            && (self.clause.has(is_impossible)
                || (self.clause.has(NOT_DONE) && !name.any_of(SETTLING) && !self.was_ordered())
                || self.verb_in_past().is_some_and(|before| before == "not"))
    }

    /// Whether the outcome is one that the call names: "aborted" from `merge` with `abort`.
    fn was_ordered(&self) -> bool {
        let given = self.subject.arguments.iter().flat_map(|it| [&*it.name, head(&it.value, 20)]);
        let order = Words::of(&given.chain(self.subject.tool_words().iter()).collect::<Vec<_>>().join(" "));
        let mut outcomes = self.clause.iter().filter(|word| word.ends_with("ed"));
        !self.clause.any_of("already nothing")
            && outcomes.any(|outcome| order.iter().any(|word| word.len() > 4 && outcome.starts_with(word)))
    }

    /// Whether the tool's own verb is said to have happened: "User created, a signature is required".
    fn reports_done(&self) -> bool {
        let is_denied = |before: &str| is_listed("not no be already the a an never nothing", before);
        self.verb_in_past().is_some_and(|before| !is_denied(before)) && !self.clause.has("^ no|nothing")
    }

    /// The word before the past form of a write's verb, if the clause has that.
    fn verb_in_past(&self) -> Option<&str> {
        let name = self.subject.tool_words();
        let verb =
            name.iter().find(|word| is_writing_verb(word)).filter(|_| self.subject.role == Role::Write)?;
        let before = std::iter::once("").chain(self.clause.iter());
        before.zip(self.clause.iter()).find(|(_, word)| is_past_of(verb, word)).map(|(before, _)| before)
    }
}

fn refusal_text(subject: &Subject<'_>) -> Option<Finding> {
    let text = subject.prose().filter(|_| !subject.is_printed_rows()).filter(|text| text.len() <= LONGEST)?;
    let (line, opening) = (lines(head(text, 300)).next()?, subject.opening());
    let is_own = match subject.role {
        _ if subject.is_content() => {
            let is_marked = opening.any_of("@") || opening.has(OWN_FAILURES) || subject.role == Role::Shell;
            is_marked && voice::is_own_text(subject, text)
        }
        _ if subject.finds_faults() => opening.has("@ * not found|exist, not found : @"),
        Role::Query => opening.any_of(
            "table column database relation query queries statement sql syntax connection mode operations",
        ),
        Role::Write | Role::Unknown => true,
        _ => lines(text).count() == 1 || opening.any_of("@ authentication") || opening.has(MACHINERY),
    };
    let is_tagged = text.starts_with('[') && opening.has("^ not found, ^ denied");
    // "File: a.txt not found" has its verb after the label.
    let is_absent = opening.has("^ _ : @ not found");
    if !(is_own && (is_tagged || is_absent || is_refusal(subject, line))) {
        return None;
    }
    let is_answer = subject.tool_words().any_of("exists exist echo")
        || opening.has("is empty or")
        || prose::is_titled_record(subject, text);
    let verdict = subject.failure(line);
    // A refusal that names no other cause is about what was asked.
    let is_accident = opening.any_of("error") || opening.has(RAW_EXCEPTIONS);
    let is_unexplained = opening.has("aborted, not ~ed|sent|written|paid") && !opening.has(REFUSALS);
    let is_objection = verdict.status == Error && !is_accident && !is_unexplained;
    let verdict = if is_objection { Verdict { status: InvalidInput, ..verdict } } else { verdict };
    if is_answer { None } else { voice::weigh(subject, verdict) }
}
