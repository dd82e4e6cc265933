//! The audit of recorded traffic, and arguments that once worked.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use toolsight_core::classify::ServerLog;
use toolsight_core::config::Config;
use toolsight_core::redact::{MASKED, REDACTED};
use toolsight_core::{Fault, Response, Status};

use super::Report;
use super::made_up::MARKS;
use super::parameter::Arguments;
use super::report::Inspection;
use super::sample::{Purpose, Sample};
use crate::Reply;
use crate::store::{Filter, History, Item, Lookup, Record, StoreError};

const MOST_REPLAYED: usize = 2;

/// Reports on the recorded calls of these tools, or of all, the most used first. It calls nothing.
pub fn of_history(
    history: &History,
    filter: &Filter,
    tools: &[String],
    config: &Arc<Config>,
) -> Result<Report, StoreError> {
    let probing_runs = probing_runs(history, filter)?;
    let mut inspections = BTreeMap::new();
    history.each(filter, |item| {
        let Item::Call(record) = item else { return Ok::<_, StoreError>(()) };
        let (server, name) = (record.server.clone(), record.call.tool.name.clone());
        let is_wanted = (tools.is_empty() || tools.contains(&name)) && !probing_runs.contains(&record.run);
        if let Some(sample) = is_wanted.then(|| sample(*record, config)).flatten() {
            let new = Inspection::new(&name, server.as_deref());
            inspections.entry((server, name)).or_insert(new).see(&sample, config);
        }
        Ok(())
    })?;
    let mut inspections: Vec<_> = inspections.into_values().collect();
    inspections.sort_by_key(|inspection| std::cmp::Reverse(inspection.tool.calls));
    let mut report = Report { server: filter.server.clone(), from_history: true, ..Report::default() };
    inspections.into_iter().for_each(|inspection| report.add(inspection));
    Ok(report)
}

/// The runs of a `toolsight wrap` that was itself being audited.
fn probing_runs(history: &History, filter: &Filter) -> Result<HashSet<String>, StoreError> {
    let mut runs = HashSet::new();
    for mark in MARKS {
        history.each(&Filter { text: Some(mark.to_owned()), ..filter.clone() }, |item| {
            if let Item::Call(record) = item
                && record.call.arguments.as_str().contains(mark)
            {
                runs.insert(record.run);
            }
            Ok::<_, StoreError>(())
        })?;
    }
    Ok(runs)
}

/// The call under today's config; `None` if the tool never got it, or its result is not known.
fn sample(record: Record, config: &Arc<Config>) -> Option<Sample> {
    let outcome = record.outcome?;
    if matches!(outcome.response, Response::Stated(..) | Response::Fault(Fault::Unreachable { .. })) {
        return None;
    }
    // Only the verdict of the time knows whether the log was this call's alone.
    let server_log = ServerLog { text: outcome.server_log, shared: outcome.verdict.rule != "server-log" };
    Some(Sample::new(config, Purpose::Recorded, record.call, Reply { server_log, ..outcome.response.into() }))
}

/// The arguments of the latest calls that worked. A history that cannot be read has none.
pub(super) fn good_arguments(history: &History, server: Option<&str>, tool: &str) -> Vec<Arguments> {
    let filter = Filter {
        tool: Some(tool.to_owned()),
        server: server.map(str::to_owned),
        statuses: vec![Some(Status::Ok), Some(Status::Partial)],
        ..Filter::default()
    };
    let calls = history.list(&filter, None, MOST_REPLAYED).map(|page| page.calls).unwrap_or_default();
    let arguments = |id: &str| {
        let Ok(Lookup::Found(record)) = history.record(id) else { return None };
        let text = record.call.arguments.as_str();
        let is_unfit = MARKS.iter().chain(&["://", REDACTED, MASKED]).any(|it| text.contains(it));
        record.call.arguments.read().ok().filter(|_| !is_unfit)
    };
    calls.iter().filter_map(|call| arguments(&call.id)).collect()
}
