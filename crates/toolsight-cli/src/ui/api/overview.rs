//! What the overview shows: totals, their trend, failures by their message, and loose ends.

use std::time::Instant;

use serde_json::json;
use toolsight::store::{Filter, parse_time};

use super::{Answer, GATHERING_TIME, Json, Question, Sources};
use crate::ui::failures::by_message;

/// How many of a tool's latest failures are grouped.
const FAILURES: usize = 500;
/// How many runs one answer may cover, and how many of the latest calls of each.
const RUNS: usize = 100;
const CALLS_OF_RUN: usize = 1_000;

pub fn tools(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let filter = question.filter()?;
    Ok(Json(json!({
        "store": history.location().to_string(),
        "is_empty": history.list(&Filter::default(), None, 1)?.calls.is_empty(),
        "busy_time": history.busy_time(&filter)?,
        "tools": history.tool_stats(&filter)?,
    })))
}

pub fn periods(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let filter = question.filter()?;
    // The first bar may start before the range does.
    let edges = question.edges()?.into_iter().map(|edge| filter.since.map_or(edge, |since| since.max(edge)));
    Ok(Json(json!(history.periods(&filter, &Vec::from_iter(edges))?)))
}

pub fn failures(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let page = history.list(&Filter { failed: true, ..question.filter()? }, None, FAILURES)?;
    Ok(Json(
        json!({"covered": page.calls.len(), "is_all": page.next.is_none(), "groups": by_message(&page.calls)}),
    ))
}

/// The loose ends of one run, or of the latest runs that reach into the range.
pub fn loose_ends(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let (started, filter) = (Instant::now(), question.filter()?);
    let mut runs = match &question.run {
        Some(run) => Vec::from_iter(history.run(run)?),
        None => history.runs(question.after.as_deref(), RUNS)?,
    };
    runs.retain(|run| parse_time(&run.ended) >= filter.since);
    let mut covered = Vec::new();
    for run in &runs {
        let mut ends = history.loose_ends_of_latest(&run.run, CALLS_OF_RUN)?;
        ends.retain(|end| filter.tool.as_ref().is_none_or(|tool| *tool == end.tool));
        covered.push(json!({"run": run.run, "task": run.task, "calls": run.totals.calls, "ends": ends}));
        if started.elapsed() > GATHERING_TIME {
            break;
        }
    }
    let has_more = covered.len() < runs.len() || runs.len() == RUNS;
    let next = has_more.then(|| &runs[covered.len() - 1].run);
    Ok(Json(json!({"runs": covered, "next": next, "most_calls": CALLS_OF_RUN})))
}
