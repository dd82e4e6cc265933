//! Lists of calls and of runs, and the steps of one run.

use serde_json::{Value, json};
use toolsight::store::{Filter, Position, Step, Summary};

use super::{Answer, Json, Question, Sources, absent};

const PAGE: usize = 100;
const STEPS: usize = 400;

/// What a list can be narrowed to, and what a search leaves out.
pub fn names(Sources { history, .. }: &Sources, _: &Question) -> Answer {
    let tools = history.tool_stats(&Filter::default())?;
    Ok(Json(json!({
        "tools": tools.iter().map(|it| json!({"tool": it.tool, "server": it.server})).collect::<Value>(),
        "hosts": history.hosts()?,
        "long_records": history.long_records()?,
    })))
}

pub fn calls(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let page = history.list(&question.filter()?, question.cursor()?, PAGE)?;
    Ok(Json(json!({
        "calls": page.calls.iter().map(row).collect::<Value>(),
        "next": page.next.map(|next| next.to_string()),
        "position": page.latest,
    })))
}

/// The calls that have come, and the rows that they outdate even if they no longer match.
pub fn news(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let outdated = history.outdated(&question.unsettled()?)?;
    let (calls, position) = history.follow(&question.filter()?, question.position)?;
    Ok(Json(
        json!({"calls": calls.iter().map(row).collect::<Value>(), "outdated": outdated, "position": position}),
    ))
}

pub fn runs(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let runs = history.runs_of(question.host.as_deref(), question.after.as_deref(), PAGE)?;
    Ok(Json(json!({"next": runs.get(PAGE - 1).map(|last| &last.run), "runs": runs})))
}

pub fn run(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let summary = history.run(&question.id)?.ok_or_else(|| absent("No run has this id."))?;
    let outdated = history.outdated(&question.unsettled()?)?;
    let steps = history.timeline(&question.id, question.position, STEPS)?;
    let step = |(_, step): &(Position, Step)| match step {
        Step::Call(call) => row(call),
        Step::Event(event) => json!(event),
    };
    Ok(Json(json!({
        "run": summary,
        "steps": steps.iter().map(step).collect::<Value>(),
        "outdated": outdated,
        "position": steps.last().map_or(question.position, |&(position, _)| position),
        "has_more": steps.len() >= STEPS,
    })))
}

fn row(call: &Summary) -> Value {
    let mut row = json!(call);
    row["position"] = call.cursor.position.into();
    row
}
