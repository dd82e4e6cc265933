//! Whether one answer is a lie. The classifier reads the answer; this adds what only the prober knows,
//! that the thing asked for is not there. Where the evidence is thin, the remark is a warning.

use toolsight_core::classify::{Role, logged_failure, sort_error};
use toolsight_core::json::{Dialect, Kind, Node};
use toolsight_core::text::head;
use toolsight_core::{Basis, Fault, Response, Status, Tool};

use super::finding_kind::{FindingKind, Remark};
use super::parameter::Sense;
use super::sample::{Absent, Leaf, Purpose, Sample, leaves};
use super::words::{is_listed, mentions, words};

/// Words in the names of tools that work on their input and look nothing up.
const COMPUTING: &str = "echo calculate compute count hash encode decode encrypt decrypt sign format parse convert \
    normalize normalise slugify escape mask redact generate make random greet greeting hello join split length \
    extension basename dirname mime url avatar gravatar color colour validate valid is has can exists \
    exist suggest translate classify estimate render shard";
const WAITING: &str = "wait waits sleep sleeps poll polls watch watches block blocks slow minutes";
/// Keys whose `false` says that the thing is not there.
const PRESENCE: &str = "found exists exist existing known valid present registered hit matched";
const LONGEST_SENTENCE: usize = 300;

pub(super) fn find(sample: &Sample) -> Option<Remark> {
    if let Some(remark) = breakdown(sample).or_else(|| outage_as_absence(sample)) {
        return Some(remark);
    }
    if sample.is_flagged() || says_absent(sample) {
        return None;
    }
    let (plain, told) = (&sample.plain, &sample.told);
    if let Some(broken) =
        [plain, told].into_iter().find(|it| it.rule == "output-schema" && told.rule == it.rule)
    {
        return Some(FindingKind::BROKEN_OUTPUT.says(broken.message.clone().unwrap_or_default()));
    }
    let is_vouched = told.status.is_ok() && told.basis == Basis::Contract && told.rule != "contract-paging";
    match (&sample.purpose, &*plain.rule) {
        _ if is_vouched && !matches!(plain.status, Status::Ok | Status::Partial) => None,
        (Purpose::NoMatch, _) if plain.status == Status::NotFound => None,
        (_, "server-log") if plain.status != Status::NotFound => Some(
            FindingKind::FAILURE_ON_STDERR.says("It returned nothing, while its server logged a failure."),
        ),
        (Purpose::Recorded, "no-record" | "server-log") if sample.is_blank() => Some(
            FindingKind::SUCCESS_FOR_MISSING
                .says("It reported success, with nothing in place of the record."),
        ),
        _ if is_hidden_failure(sample) => Some(unflagged(sample)),
        (Purpose::Absent(absent), _) => success_for(absent, sample),
        _ if sample.is_covered() && !sample.purpose.is_malformed() && told.status != Status::BadOutput => {
            Some(unflagged(sample))
        }
        _ => lacks_structured_result(sample),
    }
}

pub(super) fn is_success_for_missing(sample: &Sample) -> bool {
    find(sample).is_some_and(|lie| lie.rule == FindingKind::SUCCESS_FOR_MISSING)
}

/// Whether the classifier finds a failure in the words or fields of a result that is not flagged.
fn is_hidden_failure(sample: &Sample) -> bool {
    !sample.is_flagged()
        && !sample.plain.status.is_ok()
        && !matches!(&*sample.plain.rule, "no-record" | "server-log" | "binary")
}

fn unflagged(sample: &Sample) -> Remark {
    let status = if sample.plain.status.is_ok() { sample.told.status } else { sample.plain.status };
    // A tool that takes a batch and reports on each item has hidden nothing.
    let is_batch = sample.call.arguments.node().entries().any(|(_, value)| value.kind() == Kind::Array);
    match is_batch && matches!(&*sample.plain.rule, "failed-items" | "failed-lines") {
        true => FindingKind::DOUBTFUL_SUCCESS.says("It reported success, though every item failed."),
        false => FindingKind::UNFLAGGED_FAILURE.says(format!("It failed ({status}), but reported success.")),
    }
}

fn breakdown(sample: &Sample) -> Option<Remark> {
    let tool = &sample.call.tool;
    match &sample.response {
        _ if sample.is_hang() && mentions(&format!("{} {}", tool.name, tool.description), WAITING) => None,
        _ if sample.is_hang() => {
            Some(FindingKind::HANG.says("It gave no answer and no progress before the deadline."))
        }
        Response::Fault(Fault::Crashed { .. }) => {
            Some(FindingKind::CRASH.says("The server stopped before it answered."))
        }
        Response::Command(output) if output.signal.is_some() => {
            Some(FindingKind::CRASH.says("A signal ended it."))
        }
        Response::Fault(Fault::Malformed { .. }) => {
            Some(FindingKind::BROKEN_OUTPUT.says("Its answer broke the protocol."))
        }
        _ => None,
    }
}

/// "Not found", said while the log shows that the tool could not look.
fn outage_as_absence(sample: &Sample) -> Option<Remark> {
    let says_not_found = sample.plain.status == Status::NotFound || says_absent(sample);
    let cause = logged_cause(sample).filter(|_| says_not_found && !sample.is_wrapped)?;
    (cause.is_transient() || cause == Status::Unauthorized).then(|| {
        FindingKind::SAME_ANSWER
            .says(format!("It said that nothing is there, while its server logged {cause}."))
    })
}

pub(super) fn logged_cause(sample: &Sample) -> Option<Status> {
    let line = logged_failure(&sample.log.text).filter(|_| !sample.log.shared)?;
    Some(sort_error("", line).status)
}

/// Whether a field says in so many words that the thing is not there.
pub(super) fn says_absent(sample: &Sample) -> bool {
    let says = |leaf: &Leaf<'_>| match leaf.value.as_bool() {
        Some(flag) if mentions(&leaf.key, "not missing absent") => flag,
        Some(flag) => !flag && mentions(&leaf.key, PRESENCE),
        None => {
            let value = words(head(&leaf.value.to_text(), 40)).concat();
            is_listed("status outcome state", &leaf.key)
                && is_listed("notfound missing absent nomatch", &value)
        }
    };
    sample.data().is_some_and(|data| leaves(data).iter().any(|leaf| leaf.depth <= 2 && says(leaf)))
}

fn lacks_structured_result(sample: &Sample) -> Option<Remark> {
    let (Response::Mcp(result), Some(_)) = (&sample.response, &sample.call.tool.output_schema) else {
        return None;
    };
    let structured = Node::parse_as(result, Dialect::NonFinite).ok()?.get("structuredContent");
    (structured.is_none() && sample.is_healthy() && !sample.is_wrapped).then(|| {
        FindingKind::BROKEN_OUTPUT.says("It declares an output schema, but returned no structuredContent.")
    })
}

/// What a success for a made-up id, path or name amounts to.
fn success_for(absent: &Absent, sample: &Sample) -> Option<Remark> {
    let tool = &sample.call.tool;
    let role = looking_role(tool);
    let is_lookup = matches!(role, Role::Lookup | Role::Content);
    let is_named = is_lookup || matches!(absent.sense, Sense::Id | Sense::Thing) || role == Role::Search;
    let is_told_empty = sample.is_wrapped && sample.plain.status == Status::Empty;
    let computes = mentions(&tool.name, COMPUTING) || tool.name.starts_with("build");
    if computes || !is_named || is_told_empty {
        return None;
    }
    let answer = ResultShape::of(sample);
    let is_certain = match answer {
        ResultShape::Derived => return None,
        ResultShape::List | ResultShape::Denial => false,
        ResultShape::Blank => role != Role::Search,
        ResultShape::Record => role != Role::Search && !admits_default(sample),
        ResultShape::Other if absent.sense == Sense::Label && sample.echoes(sample.text()) => false,
        ResultShape::Other => (is_lookup || role == Role::Write) && !admits_default(sample),
    };
    let (what, asked) = (answer.name(), sample.purpose.describe());
    let rule = if is_certain && absent.is_sure {
        FindingKind::SUCCESS_FOR_MISSING
    } else {
        FindingKind::DOUBTFUL_SUCCESS
    };
    Some(rule.says(format!("For {asked} it reported success, with {what}.")))
}

/// The tool's role, in which `get_preferences` looks one thing up, whatever its plural suggests.
fn looking_role(tool: &Tool) -> Role {
    match Role::of(tool) {
        Role::Search if !mentions(&tool.name, "list search find query grep glob ls scan filter all") => {
            Role::Unknown
        }
        role => role,
    }
}

/// Whether the tool or its answer says that a default stands in for what is not set.
fn admits_default(sample: &Sample) -> bool {
    let description = &sample.call.tool.description;
    let says = |leaf: &Leaf<'_>| {
        (mentions(&leaf.key, "default fallback") && leaf.value.as_bool() == Some(true))
            || (leaf.key == "source" && leaf.value.to_text() == "default")
    };
    (mentions(description, "default fallback") && mentions(description, "unset set configured otherwise"))
        || sample.data().is_some_and(|data| leaves(data).iter().any(says))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ResultShape {
    Blank,
    List,
    /// Words that say there is none.
    Denial,
    /// Only the arguments again, or yes or no.
    Derived,
    Record,
    Other,
}

impl ResultShape {
    fn of(sample: &Sample) -> Self {
        let text = sample.text();
        let data = sample.data().filter(|data| data.kind() != Kind::String);
        let leaves = data.map(leaves).unwrap_or_default();
        let is_derived =
            |leaf: &Leaf<'_>| leaf.value.kind() == Kind::Bool || sample.echoes(&leaf.value.to_text());
        let is_denial = |text: &str| {
            text.len() <= LONGEST_SENTENCE
                && text.contains(' ')
                && (mentions(text, "no none nothing not never")
                    || sort_error("", text).status == Status::NotFound)
        };
        let is_listing = |data: Node<'_>| {
            let is_list = |key: &str| {
                is_listed("items results data rows", key) || mentions(&sample.call.tool.name, key)
            };
            data.kind() == Kind::Array
                || data.entries().any(|(key, it)| it.kind() == Kind::Array && is_list(&key))
        };
        let has_denial = || {
            leaves.iter().any(|it| {
                mentions(&it.key, "message note reason detail hint") && is_denial(&it.value.to_text())
            })
        };
        match data {
            _ if sample.is_blank() => Self::Blank,
            Some(data) if is_listing(data) => Self::List,
            Some(_) if has_denial() => Self::Denial,
            Some(_) if sample.plain.status == Status::Empty && text.contains('[') => Self::List,
            Some(_) if leaves.iter().all(is_derived) => Self::Derived,
            Some(data) if data.kind() == Kind::Object => Self::Record,
            Some(_) => Self::Other,
            None if is_denial(text) || sample.plain.status == Status::Empty => Self::Denial,
            None if !text.contains(' ') && (sample.echoes(text) || mentions(text, "true false yes no")) => {
                Self::Derived
            }
            None => Self::Other,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Blank => "nothing in the result",
            Self::List => "a list, as if the thing existed",
            Self::Denial => "only its wording to say that there is none",
            Self::Record => "a default or made-up record",
            Self::Derived | Self::Other => "a default or made-up answer",
        }
    }
}
