//! What a scan found.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use toolsight_core::loose_ends::LooseEndKind;
use toolsight_core::{Status, Verdict, plain_name};

use super::tally::{Counted, Found, LARGE_TOKENS, Outcome};
use crate::clock::timestamp;
use crate::ingest::transcripts::Context;

/// How many words of an error tell it from another.
const TELLING_WORDS: usize = 5;

/// What a scan found. Text from the transcripts is masked.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The calls that have a result.
    pub calls: u64,
    /// The calls that the user or the host refused, or that were interrupted or left running.
    pub calls_without_result: u64,
    pub runs: usize,
    /// How many files of each format had calls.
    pub files: BTreeMap<&'static str, usize>,
    /// The first and the last call's time, in RFC 3339.
    pub period: Option<[String; 2]>,
    /// The tools that failed, with the most failures first.
    pub tools: Vec<ToolFailures>,
    /// The gravest kind first, and within a kind the latest.
    pub findings: Vec<Finding>,
    /// The large results, with the dearest first.
    pub costly: Vec<CostlyResult>,
    /// The estimated tokens of all results, of all the times that they were sent, and of those that cuts would have saved.
    pub tokens: u64,
    pub tokens_sent: u64,
    pub tokens_saved: u64,
    pub unread: Vec<Unread>,
}

/// A tool, or for a shell one of the programs that it ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ToolName {
    pub tool: String,
    pub server: Option<String>,
    pub program: Option<String>,
}

impl fmt::Display for ToolName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.program, &self.server) {
            (Some(program), _) => write!(formatter, "$ {program}"),
            (_, Some(server)) => write!(formatter, "{}: {}", plain_name(server), plain_name(&self.tool)),
            _ => formatter.write_str(&plain_name(&self.tool)),
        }
    }
}

/// Where a call's result stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    #[serde(serialize_with = "path_as_text")]
    pub file: Arc<Path>,
    pub line: usize,
    #[serde(serialize_with = "as_text")]
    pub run: Arc<str>,
    #[serde(rename = "timestamp", serialize_with = "as_timestamp")]
    time: Option<i64>,
}

impl Place {
    pub(super) fn of(context: &Context) -> Self {
        Self { file: context.file.clone(), line: context.line, run: context.run.clone(), time: context.time }
    }
}

fn as_text<S: Serializer>(text: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}

fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

fn as_timestamp<S: Serializer>(time: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(timestamp).serialize(serializer)
}

#[derive(Clone, Debug)]
pub struct ToolFailures {
    pub name: ToolName,
    pub calls: u64,
    pub failures: u64,
    /// The failures that nothing marked as such.
    pub hidden: u64,
    /// The latest example of its commonest error, and how often that came.
    pub error: String,
    pub error_count: u64,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    LooseEnd(LooseEndKind),
    HiddenFailure,
}

impl FindingKind {
    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::HiddenFailure].into_iter().chain(LooseEndKind::ALL.map(Self::LooseEnd))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::LooseEnd(kind) => kind.as_str(),
            Self::HiddenFailure => "hidden_failure",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// Serialised, this is a line of the JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "as_text")]
    pub kind: FindingKind,
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub name: ToolName,
    pub status: Status,
    pub message: String,
    /// The start of the command, the file's name or the arguments.
    pub call: String,
    /// The tool's own words for a failure.
    pub error: Option<String>,
    /// For a loose end, the start of what the agent said at the end of that turn.
    pub closing_words: Option<String>,
}

/// In estimated tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub tokens: u32,
    /// What a cut would have saved each time that the result was sent.
    pub saved: u32,
    /// How many requests to the model held the result.
    pub sendings: u32,
}

impl Cost {
    pub fn sent(self) -> u64 {
        u64::from(self.tokens) * u64::from(self.sendings)
    }

    pub fn saved_in_all(self) -> u64 {
        u64::from(self.saved) * u64::from(self.sendings)
    }
}

#[derive(Clone, Debug)]
pub struct CostlyResult {
    pub name: ToolName,
    pub call: String,
    pub cost: Cost,
    pub place: Place,
}

/// A file that could not be read, or not all of it.
#[derive(Clone, Debug)]
pub struct Unread {
    pub file: Arc<Path>,
    /// What was wrong first, and at which line; 0 stands for the whole file.
    pub reason: String,
    pub line: usize,
    /// Each line at which something was wrong.
    pub lines: BTreeSet<usize>,
}

impl Unread {
    pub(super) fn new(context: &Context, reason: &str) -> Self {
        Self {
            file: context.file.clone(),
            reason: reason.to_owned(),
            line: context.line,
            lines: BTreeSet::new(),
        }
    }
}

impl Report {
    pub(super) fn of(found: Found) -> Self {
        let mut report = Self { unread: found.unread.into_values().collect(), ..Self::default() };
        found.formats.into_values().for_each(|format| *report.files.entry(format).or_default() += 1);
        for ((key, kind), open) in found.ends {
            let (call, end) = (&found.calls[&key], open.end);
            let Some(finding) =
                call.finding(FindingKind::LooseEnd(kind)).filter(|_| open.copies == call.copies)
            else {
                continue;
            };
            let (place, closing_words) = (open.place, open.closing_words);
            report.findings.push(Finding { place, message: end.message, closing_words, ..finding });
        }
        let mut by_tool = BTreeMap::<String, Vec<&Counted>>::new();
        for call in found.calls.values() {
            if matches!(call.outcome, Outcome::Refused | Outcome::Unfinished) {
                report.calls_without_result += 1;
                continue;
            }
            by_tool.entry(call.tool.to_string()).or_default().push(call);
            report.add(call);
        }
        report.tools = by_tool.into_values().filter_map(|calls| ToolFailures::of(&calls)).collect();
        report.runs = HashSet::<_>::from_iter(found.calls.values().map(|call| &call.place.run)).len();
        let times = found.calls.values().filter_map(|call| call.place.time);
        report.period =
            times.clone().min().zip(times.max()).map(|(first, last)| [first, last].map(timestamp));
        report.tools.sort_by_key(|tool| Reverse((tool.failures, tool.hidden)));
        report
            .findings
            .sort_by_cached_key(|it| (it.kind, Reverse(it.place.time), it.place.clone(), it.call.clone()));
        report.costly.sort_by_cached_key(|result| (Reverse(result.cost.sent()), result.place.clone()));
        report
    }

    fn add(&mut self, call: &Counted) {
        let cost = call.cost;
        self.calls += 1;
        self.tokens += u64::from(cost.tokens);
        self.tokens_sent += cost.sent();
        self.tokens_saved += cost.saved_in_all();
        if let Outcome::Notable { is_hidden: true, .. } = call.outcome {
            self.findings.extend(call.finding(FindingKind::HiddenFailure));
        }
        if let Some(arguments) = call.arguments.as_deref().filter(|_| cost.tokens as usize >= LARGE_TOKENS) {
            let (name, place) = ((*call.tool).clone(), call.place.clone());
            self.costly.push(CostlyResult { name, call: arguments.to_owned(), cost, place });
        }
    }

    pub fn count(&self, kind: FindingKind) -> usize {
        self.findings.iter().filter(|finding| finding.kind == kind).count()
    }
}

impl Counted {
    fn finding(&self, kind: FindingKind) -> Option<Finding> {
        let Outcome::Notable { verdict, .. } = &self.outcome else { return None };
        let (name, status) = ((*self.tool).clone(), verdict.status);
        let message = match name.program {
            Some(_) => {
                format!("A step of the command failed ({status}), and the call was not marked as an error.")
            }
            None => format!(
                "{} failed ({status}), and its result was not marked as an error.",
                plain_name(&name.tool)
            ),
        };
        Some(Finding {
            kind,
            place: self.place.clone(),
            status,
            message,
            call: self.arguments.as_deref().unwrap_or_default().to_owned(),
            error: verdict.evidence.clone().filter(|_| !status.is_ok()),
            closing_words: None,
            name,
        })
    }
}

impl ToolFailures {
    /// `None` if none of a tool's calls failed.
    fn of(calls: &[&Counted]) -> Option<Self> {
        let (mut errors, mut failures, mut hidden) = (BTreeMap::<String, Vec<_>>::new(), 0, 0);
        for call in calls {
            let Outcome::Notable { verdict, is_hidden } = &call.outcome else { continue };
            if !verdict.status.is_ok() {
                (failures, hidden) = (failures + 1, hidden + u64::from(*is_hidden));
                errors.entry(error_pattern(verdict)).or_default().push((call, error_words(verdict)));
            }
        }
        let commonest = errors.into_values().max_by_key(Vec::len)?;
        let (example, error) =
            commonest.iter().max_by_key(|(call, error)| (call.place.time, &call.place, *error))?;
        Some(Self {
            name: (*example.tool).clone(),
            calls: calls.len() as u64,
            failures,
            hidden,
            error: (*error).to_owned(),
            error_count: commonest.len() as u64,
            place: example.place.clone(),
        })
    }
}

/// The tool's own words for a failure, or else ours.
fn error_words(verdict: &Verdict) -> &str {
    verdict.evidence.as_deref().or(verdict.message.as_deref()).unwrap_or_default()
}

/// What errors of one kind share: their first plain words, without names, paths and numbers.
pub(super) fn error_pattern(verdict: &Verdict) -> String {
    let words = error_words(verdict).split_whitespace().map(|word| word.trim_end_matches([':', ',', '.']));
    let is_plain = |word: &&str| {
        word.chars().all(char::is_alphabetic)
            && !(word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase))
    };
    Vec::from_iter(words.filter(is_plain).take(TELLING_WORDS)).join(" ")
}
