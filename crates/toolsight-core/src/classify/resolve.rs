//! The one table that turns signals into a status, a warning or nothing.

use super::signal::Kind::{self, *};
use super::signal::Signal;
use crate::{Basis, SignalRecord, Status, Verdict};

/// The first row with a strong signal decides. A row has the kind, its name, its status (`None` for the one that the signal
/// names, such as a failure's cause), and the kinds whose warnings would only repeat or contradict it.
const TABLE: [(Kind, &str, Option<Status>, &[Kind]); 11] = [
    (Answer, "answer", None, &[Failure]),
    (ItemsFailed, "items failed", Some(Status::Partial), &[Failure, ItemsFailed, Incomplete, Mismatch]),
    (Failure, "failure", None, &[]),
    (Unusable, "unusable", Some(Status::BadOutput), &[]),
    (Incomplete, "incomplete", Some(Status::Partial), &[Incomplete]),
    (Unchanged, "unchanged", Some(Status::Empty), &[]),
    (Silent, "silent", Some(Status::Ok), &[]),
    (Absent, "absent", Some(Status::NotFound), &[]),
    (Empty, "empty", Some(Status::Empty), &[]),
    (Mismatch, "mismatch", Some(Status::Ok), &[]),
    (Unconfirmed, "unconfirmed", Some(Status::Ok), &[]),
];

/// Of several signals of one kind, the first counts. Beside a failure, no weak signal is worth a word.
pub fn resolve(signals: &[Signal], is_flagged: bool) -> Verdict {
    let first = |kind, is_strong| signals.iter().find(|it| it.kind == kind && it.is_strong == is_strong);
    let decided = TABLE.iter().find_map(|&(kind, _, status, silenced)| {
        let verdict = first(kind, true)?.verdict.clone();
        Some((Verdict { status: status.unwrap_or(verdict.status), ..verdict }, silenced))
    });
    let flagged = || Verdict::new(Status::Error, Basis::Protocol, "flagged");
    let (mut verdict, silenced) =
        decided.unwrap_or_else(|| (if is_flagged { flagged() } else { Verdict::success() }, &[]));
    if verdict.status.is_ok() {
        let weak =
            TABLE.iter().filter(|row| !silenced.contains(&row.0)).filter_map(|row| first(row.0, false));
        verdict.warnings.extend(weak.flat_map(|signal| signal.verdict.warnings.iter().cloned()));
    }
    let record = |it: &Signal| SignalRecord {
        rule: it.verdict.rule.clone(),
        kind: TABLE.iter().find(|row| row.0 == it.kind).map_or("", |row| row.1).into(),
        strong: it.is_strong,
        quote: it.quote.clone(),
    };
    Verdict { signals: signals.iter().map(record).collect(), ..verdict }
}
