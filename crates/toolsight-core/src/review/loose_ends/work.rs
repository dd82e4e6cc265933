//! What a write was to do, and whether a later call, by any tool, did that.
//!
//! In doubt, a later call counts as the repair: a false loose end costs more than a missed one.

use std::cell::OnceCell;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::classify::{CallKind, Role, Script, is_browser};
use crate::json::{Kind, Node};
use crate::review::prose::{holds_whole, pattern, stem};
use crate::text::{head, words};
use crate::{Call, Status, Verdict, plain_name, quoted};

/// The commands whose work outlasts a run. Most others fail as a part of the work, as tests do.
const PUBLISHING_COMMANDS: &str = "git-commit git-push gh-pr-create gh-pr-merge gh-pr-comment gh-pr-edit \
    gh-pr-close gh-issue-create gh-issue-comment gh-issue-edit gh-issue-close gh-release-create npm-publish \
    cargo-publish docker-push kubectl-apply kubectl-delete terraform-apply helm-install helm-upgrade";
/// Verbs that are taken for writes elsewhere, to be safe, and often change nothing that lasts.
const PASSING_VERBS: &str = "convert format generate select click type press fill todo todowrite plan stdin";
/// Arguments that name the thing to be written, with the most exact first. A name may end in one of these.
const NAMING_WORDS: [&str; 4] =
    ["path file filename", "id ids number key sku", "email url uri", "name title branch"];
/// An argument whose name opens with one of these says where the thing is, or who asks.
const SCOPE_WORDS: &str = "owner repo repository org project workspace user account session parent";
/// A text of this length is hardly sent twice but for the same work.
const TELLING_BYTES: usize = 16;
const LONGEST_SUBJECT: usize = 200;

static NEEDLESS: LazyLock<Regex> =
    pattern!(r"(?i)\balready (?:exists?|up.to.date)|\bno changes\b|\bnothing to commit\b");
static PROVOKED: LazyLock<Regex> = pattern!(r"(?i)--[^\\]*\b(?:should|test)");
static PATCHED_FILE: LazyLock<Regex> = pattern!(r#"\*\*\* (?:Add|Update|Delete) File: ((?:[^\\"]|\\\\)+)"#);
static WRITTEN_TABLE: LazyLock<Regex> = pattern!(
    r#"(?im)(?:^|;)\s*(?:insert into|update|delete from|(?:create|alter|drop) (?:\w+ ){0,2}?(?:table|view|function)"#,
    r#"(?: if(?: not)? exists)?)\s+(?:"?\w+"?\.)?"?(\w+)"#,
);
static CHANGES_FILES: LazyLock<Regex> = pattern!(
    r"[^2&]>|<<|\b(?:sed|perl) +-\w*i|\b(?:tee|patch|mv|cp|rm|ed|apply|checkout|restore|touch) | -[cew] |--(?:fix|write)\b"
);

/// A call with its verdict. What is dear to work out waits until a loose end needs it.
pub(super) struct Attempt<'a> {
    pub call: &'a Call,
    pub verdict: &'a Verdict,
    undone: OnceCell<Option<Work>>,
}

/// What a write was to do.
#[derive(Clone, Debug)]
pub(super) struct Work {
    tool: String,
    /// The words of the tool's name, or of a command such as `git push`.
    action: Vec<String>,
    is_command: bool,
    /// Whether it is the last step of a command, which may have failed before it.
    follows_steps: bool,
    /// The file, record or table that it was to change.
    subject: Option<String>,
    /// Whether the failure may lie in the subject, so that the repair would name another.
    may_be_misnamed: bool,
    /// Whether its arguments were refused and tell nothing of the work, so that any write may be the repair.
    is_vague: bool,
    /// The start of its longest text, as JSON spells it.
    payload: Option<String>,
}

impl<'a> Attempt<'a> {
    pub fn new(call: &'a Call, verdict: &'a Verdict) -> Self {
        Self { call, verdict, undone: OnceCell::new() }
    }

    /// The work of a write that failed, as a whole or for some of its items.
    pub fn undone_work(&self) -> Option<Work> {
        let Verdict { status, rule, evidence, .. } = self.verdict;
        let has_failed = !status.is_ok() || (*status == Status::Partial && rule.starts_with("failed-"));
        let is_needed = || !evidence.as_ref().is_some_and(|words| NEEDLESS.is_match(words));
        self.undone.get_or_init(|| if has_failed && is_needed() { self.work() } else { None }).clone()
    }

    fn work(&self) -> Option<Work> {
        if self.command().is_some() {
            let script = Script::of_call(self.call);
            let last = script.workers().last()?;
            let action = words(PUBLISHING_COMMANDS.split(' ').find(|&name| last.is(name))?);
            // In `go test | tail; git push`, the failure may be that of the tests alone.
            if script.masks_exit_code() && script.workers().any(|other| other.name != last.name) {
                return None;
            }
            return Some(Work {
                action,
                follows_steps: script.workers().nth(1).is_some(),
                is_command: true,
                subject: None,
                payload: None,
                ..Work::of_tool(self)
            });
        }
        let CallKind { role, only_reads } = CallKind::of(self.call);
        let work = Work::of_tool(self);
        let is_passing = is_browser(self.call) || work.action.iter().any(|word| lists(PASSING_VERBS, word));
        let writes = match role {
            Role::Write => true,
            // Agents try a new constraint or policy by breaking it.
            Role::Query => {
                let statement = self.call.arguments.as_str();
                (work.subject.is_some() || statement.contains("mutation")) && !PROVOKED.is_match(statement)
            }
            Role::Unknown => self.verdict.status == Status::Timeout && self.may_write(),
            _ => false,
        };
        (writes && !only_reads && !is_passing).then_some(work)
    }

    /// The command line, as JSON spells it.
    fn command(&self) -> Option<&str> {
        let [command, cmd, argv] = self.call.arguments.node().fields(["command", "cmd", "argv"]);
        // Editors and patch tools have a `command` too.
        let is_line = |line: &&str| (argv.is_some() || line.contains(' ')) && !line.starts_with("\"*** ");
        command.or(cmd).or(argv).map(Node::raw).filter(is_line)
    }

    pub fn mentions(&self, value: &str) -> bool {
        let spelled = crate::json::quote(value);
        let (arguments, spelled) = (self.call.arguments.as_str(), &spelled[1..spelled.len() - 1]);
        arguments.contains(spelled) && holds_whole(&arguments.replace("\\n", " "), spelled)
    }
}

impl Work {
    pub fn of_tool(attempt: &Attempt<'_>) -> Self {
        let Attempt { call, verdict, .. } = attempt;
        let subject = subject_of(call).filter(|it| (1..=LONGEST_SUBJECT).contains(&it.len()));
        let is_blamed = |subject: &String| {
            let words = verdict.evidence.as_deref().unwrap_or_default();
            verdict.status == Status::InvalidInput && words.contains(subject.as_str())
        };
        let texts = call.arguments.node().entries().map(|(_, it)| it).filter(|it| it.kind() == Kind::String);
        let payload = texts.map(Node::raw).filter(|it| it.len() > TELLING_BYTES && it.contains(' '));
        let payload = payload.max_by_key(|it| it.len()).map(|it| head(&it[1..it.len() - 1], 200).to_owned());
        let is_label =
            |subject: &String| call.arguments.node().get("name").is_some_and(|it| it.spells(subject));
        Self {
            is_vague: verdict.status == Status::InvalidInput
                && payload.is_none()
                && subject.as_ref().is_none_or(is_label),
            tool: call.tool.name.clone(),
            action: words(call.tool.name.rsplit("__").next().unwrap_or_default()),
            is_command: false,
            follows_steps: false,
            may_be_misnamed: verdict.status == Status::NotFound || subject.as_ref().is_some_and(is_blamed),
            payload,
            subject,
        }
    }

    /// Whether a later call is a try at the same work, however it ended.
    pub fn is_done_by(&self, later: &Attempt<'_>) -> bool {
        let is_same_tool = later.call.tool.name == self.tool;
        if self.is_command {
            let is_named =
                || words(&later.call.tool.name).iter().any(|word| Some(word) == self.action.last());
            return match later.command() {
                Some(line) => self.action.iter().all(|word| holds_whole(&line.replace("\\n", " "), word)),
                None => later.may_write() && is_named(),
            };
        }
        // A refused write has no effect either.
        if later.verdict.status.is_ok() && !later.may_write() && !self.is_plain_repeat(later) {
            return false;
        }
        if self.is_vague && later.verdict.status.is_ok() {
            return true;
        }
        let has_payload = self.payload.as_ref().is_some_and(|it| later.call.arguments.as_str().contains(it));
        let Some(subject) = &self.subject else {
            return is_same_tool || has_payload || self.shares_noun(later);
        };
        let name = subject.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(subject);
        // To run a file is not to change it.
        let is_only_run =
            || name.contains('.') && later.command().is_some_and(|it| !CHANGES_FILES.is_match(it));
        let is_renamed = is_same_tool && self.may_be_misnamed && later.verdict.status.is_ok();
        is_renamed || (later.mentions(name) && !is_only_run()) || (has_payload && !is_same_tool)
    }

    /// A list is asked for again with the tool that ignored its filter. A query tool's reads repair nothing.
    fn is_plain_repeat(&self, later: &Attempt<'_>) -> bool {
        later.call.tool.name == self.tool && CallKind::of(later.call).role != Role::Query
    }

    /// Whether a later call looks at what was to be written.
    pub fn is_checked_by(&self, later: &Attempt<'_>) -> bool {
        match &self.subject {
            _ if self.is_command => later.command().is_some_and(|line| holds_whole(line, &self.action[0])),
            Some(subject) if later.mentions(subject) => true,
            _ => !later.may_write() && (self.shares_noun(later) || later.call.tool.name == self.tool),
        }
    }

    /// Whether a later tool is named for the same kind of thing, as `list_refunds` is for `issue_refund`.
    fn shares_noun(&self, later: &Attempt<'_>) -> bool {
        let noun = self.action.last().map(|word| stem(word));
        words(&later.call.tool.name).iter().any(|word| Some(stem(word)) == noun)
    }
}

impl fmt::Display for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            _ if self.follows_steps => write!(formatter, "A command that ends in {}", self.action.join(" ")),
            _ if self.is_command => formatter.write_str(&self.action.join(" ")),
            Some(subject) => write!(formatter, "{} on {}", plain_name(&self.tool), quoted(subject)),
            None => formatter.write_str(&plain_name(&self.tool)),
        }
    }
}

fn subject_of(call: &Call) -> Option<String> {
    let arguments = call.arguments.node();
    let named = |endings: &&str| {
        arguments.entries().find_map(|(name, value)| {
            let name = words(&name);
            let is_naming = lists(endings, name.last()?) && !lists(SCOPE_WORDS, &name[0]);
            let value = value.items().next().unwrap_or(value);
            (is_naming && matches!(value.kind(), Kind::String | Kind::Number))
                .then(|| value.to_text().into_owned())
        })
    };
    let found = |pattern: &Regex, text: &str| Some(pattern.captures(text)?[1].to_owned());
    match arguments.fields(["sql", "query", "statement"]).into_iter().flatten().next() {
        Some(sql) => found(&WRITTEN_TABLE, &sql.to_text()),
        None => NAMING_WORDS.iter().find_map(named).or_else(|| found(&PATCHED_FILE, arguments.raw())),
    }
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}
