//! The lines of `toolsight.toml` with which an owner who disagrees with a verdict can change it.
//!
//! `candidates` lists what might work. Each is pasted into a copy of the `project`'s config, and recorded calls are
//! `replay`ed under it. Of those that do what they should, the one that changes the fewest other calls is offered.

mod candidates;
mod conditions;
mod project;
mod replay;

use candidates::Wish;
pub use project::ProjectConfig;
pub use replay::Comparison;
use replay::{Outcome, Replayer};
use serde::Serialize;
use toolsight::store::Record;

/// What can be done about one call.
#[derive(Debug, Default, Serialize)]
pub struct Fixes {
    /// They can all be pasted into one file.
    offers: Vec<Offer>,
    /// What the call comes to today, if its status is not the recorded one.
    today: Option<Outcome>,
    /// Why there is no offer for its status.
    obstacle: Option<&'static str>,
}

#[derive(Debug, Serialize)]
struct Offer {
    /// When an owner would want it, such as "If this was no failure".
    when: &'static str,
    /// TOML, ready to paste.
    lines: String,
}

/// The fixes for a call. `others` are some more calls of its tool.
pub fn offers(record: &Record, others: &[Record], project: &ProjectConfig) -> anyhow::Result<Fixes> {
    let Some(result) = &record.outcome else { return Ok(Fixes::default()) };
    let (tool, config) = (&record.call.tool.name, project.config()?);
    let today = Replayer::without_budget(config.clone(), tool).outcome(record);
    if today.status != Some(result.verdict.status) {
        return Ok(Fixes { today: Some(today), ..Fixes::default() });
    }
    let best = |Wish { when, goal, candidates }| {
        let working: Vec<_> = (candidates.into_iter())
            .filter_map(|lines| {
                Some((Comparison::new(config.clone(), project.with(&lines).ok()?.config, tool), lines))
            })
            .filter(|(comparison, _)| goal.is_met(today, comparison.after.outcome(record)))
            .collect();
        let compared = if working.len() > 1 { others } else { &[] };
        let changes =
            |comparison: &Comparison| compared.iter().filter_map(|it| comparison.change(it)).count();
        let (_, lines) = working.into_iter().min_by_key(|(comparison, _)| changes(comparison))?;
        Some(Offer { when, lines })
    };
    let by_size = candidates::for_size(record, result, &config).and_then(best);
    let by_status = candidates::for_status(record, result, others, &config).and_then(|mut wish| {
        // A file may open a table only once. Conditions need no heading of the tool's own.
        wish.candidates.retain(|lines| by_size.is_none() || lines.starts_with("[["));
        best(wish).ok_or("Several settings were replayed, and none of them changes this verdict.")
    });
    let obstacle = by_status.as_ref().err().copied();
    Ok(Fixes { offers: by_status.into_iter().chain(by_size).collect(), today: None, obstacle })
}
