//! What the history costs a call, and how fast it answers when it is large.
//!
//! `cargo bench --bench history [-- CALLS [STORE]]` fills an empty store, a temporary file by default, with a
//! week of calls, a million by default. It fails if `log` or a query of the page takes 200 ms.

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use toolsight::store::{
    Entry, Filter, History, Intent, Item, Location, Measures, Outcome, Record, Retention, Span, Store, new_id,
};
use toolsight::{Call, Response, Run, RunOptions, Tool};
use toolsight_core::{Stamp, Verdict, decode};

const LIMIT_MS: f64 = 200.0;
const TOOLS: u64 = 40;

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let calls = arguments.first().map_or(Ok(1_000_000), |calls| calls.parse())?;
    let folder = tempfile::tempdir()?;
    let store =
        arguments.get(1).cloned().unwrap_or_else(|| folder.path().join("week.db").display().to_string());
    let history = History::new(store.parse()?, Retention::NONE);
    ensure!(history.list(&Filter::default(), None, 1)?.calls.is_empty(), "the store must be empty");

    let started = Instant::now();
    history.import(week(calls).map(anyhow::Ok), Retention::NONE)?;
    println!("{calls} calls imported in {:.0} s\n", started.elapsed().as_secs_f64());
    let slowest = queries(&history, &store)?;
    writes(history.location(), &folder.path().join("floor"))?;
    Ok(if slowest < LIMIT_MS { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn record(tool: &str, text: &str) -> Record {
    let call = Call::new(Tool::named(tool), json!({"id": 7}));
    let response = Response::Mcp(json!({"content": [{"type": "text", "text": text}]}).to_string());
    let observation = Run::new(RunOptions::default()).observe(call.clone(), response.clone()).observation;
    let stamp =
        Stamp { id: observation.id.clone(), timestamp: observation.timestamp.clone(), elapsed_ms: None };
    let hidden_failure = !observation.ok;
    let outcome = Outcome {
        body: decode(&response),
        body_is_decoded: true,
        response,
        server_log: String::new(),
        verdict: Verdict::new(observation.status, observation.basis, "bench"),
        observation,
        measures: Measures { hidden_failure, tokens_before: 60, tokens_after: 85, ..Measures::default() },
        aiecs: None,
    };
    Record { run: "run-0".into(), server: Some("shop".into()), stamp, call, outcome: Some(outcome) }
}

fn order(number: u64) -> String {
    let note = "Leave the parcel with the neighbour on the second floor if nobody is in.";
    json!({"id": number * 7919, "customer": format!("user{number}@example.com"), "status": "paid", "note": note})
        .to_string()
}

/// Half of the calls are one run, and the rest are runs of 50. One tool takes half, and one in ten fails.
fn week(calls: u64) -> impl Iterator<Item = Item> {
    let text = |number| if number % 10 == 9 { "Error: connection refused".to_owned() } else { order(number) };
    let samples: Vec<_> = (0..1000).map(|number| record("", &text(number))).collect();
    let (week, now) = (SignedDuration::from_hours(7 * 24), Timestamp::now());
    (0..calls).map(move |number| {
        let random = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
        let mut record = samples[(random % 1000) as usize].clone();
        let tool = format!("tool_{}", (random / 1000 % (2 * TOOLS)).saturating_sub(TOOLS));
        record.call = Call::new(Tool::named(tool), json!({"order": format!("ord_{random:010x}")}));
        record.run = format!("run-{}", if number % 2 == 0 { 0 } else { 1 + number / 100 });
        record.stamp.id = new_id();
        record.stamp.timestamp = format!("{:.3}", now - week.mul_f64(1.0 - number as f64 / calls as f64));
        if let Some(outcome) = &mut record.outcome {
            outcome.observation.elapsed_ms = Some(1.01_f64.powi((random / 7 % 800) as i32));
        }
        Item::Call(Box::new(record))
    })
}

/// The times of some runs of `work`, in milliseconds, the shortest first.
fn times(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
    let time = |_| {
        let started = Instant::now();
        work().map(|()| started.elapsed().as_secs_f64() * 1e3)
    };
    let mut times = (0..runs).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times)
}

/// Prints the time of each query, and returns the longest.
fn queries(history: &History, store: &str) -> Result<f64> {
    println!("| Query | Median of 7, ms | Best, ms |\n|---|---|---|");
    let mut slowest: f64 = 0.0;
    let mut report = |name: &str, work: &dyn Fn() -> Result<()>| {
        let times = times(7, work)?;
        println!("| {name} | {:.1} | {:.1} |", times[3], times[0]);
        slowest = slowest.max(times[3]);
        anyhow::Ok(())
    };
    for command in [
        "log",
        "log --failed",
        "log --run run-0",
        "log --tool tool_7 --until 6d",
        "log --status denied",
        "log --tool tool_0 --slower-than 1h",
        "log --run run-0 --cut",
        "log --search user512@example.com",
        "log --search no-such-words",
        "stats",
    ] {
        report(&format!("`{command}`"), &|| {
            let mut program = Command::new(env!("CARGO_BIN_EXE_toolsight"));
            program
                .args(command.split(' '))
                .env("TOOLSIGHT_STORE", store)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            ensure!(program.status()?.success(), "{command} failed");
            Ok(())
        })?;
    }
    let all = Filter::default();
    let since =
        |hours| Filter { since: Some(Timestamp::now() - SignedDuration::from_hours(hours)), ..all.clone() };
    let deep = history.list(&Filter { until: since(100).since, ..all.clone() }, None, 1)?;
    let id = deep.calls[0].id.clone();
    let search = Filter { text: Some(id.clone()), ..all.clone() };
    report("a page of 100, far down", &|| Ok(history.list(&all, deep.next, 100).map(drop)?))?;
    report("a page of a search for one id", &|| Ok(history.list(&search, None, 100).map(drop)?))?;
    report("one record", &|| Ok(history.record(&id).map(drop)?))?;
    report("following", &|| Ok(history.follow(&all, deep.latest - 10).map(drop)?))?;
    report("tools over 6.5 days", &|| Ok(history.tool_stats(&since(156)).map(drop)?))?;
    report("statuses by hour over a week", &|| Ok(history.periods(&all, Span::Hour).map(drop)?))?;
    report("statuses by minute over 3 hours", &|| Ok(history.periods(&since(3), Span::Minute).map(drop)?))?;
    report("50 runs", &|| Ok(history.runs(None, 50).map(drop)?))?;
    report("200 steps of the long run", &|| {
        Ok(history.timeline("run-0", deep.latest / 2, 200).map(drop)?)
    })?;
    report("a rule's look at the long run", &|| {
        Ok(history.run_history("run-0", deep.latest - 4, 9).map(drop)?)
    })?;
    Ok(slowest)
}

/// The cost of an intent and a result, beside that of appending the result to a plain file.
fn writes(location: &Location, floor: &std::path::Path) -> Result<()> {
    println!("\n| Work | Median, ms | 95th percentile, ms | Plain append, ms |\n|---|---|---|---|");
    let opening = times(21, || Ok(History::new(location.clone(), Retention::NONE).check()?))?;
    println!("| opening and closing | {:.3} | {:.3} | |", opening[10], opening[19]);
    let (history, mut floor) =
        (History::new(location.clone(), Retention::NONE), std::fs::File::create(floor)?);
    let large = format!("[{}]", (0..6500).map(order).collect::<Vec<_>>().join(","));
    for (name, text, runs) in [("200 B", order(1), 5000), ("1 MB", large, 100)] {
        let Record { call, mut stamp, outcome: Some(outcome), .. } = record("write", &text) else { continue };
        let ours = times(runs, || {
            stamp.id = new_id();
            let intent = Intent { run: "writes", server: None, stamp: &stamp, call: &call };
            let Outcome { response, body, verdict, observation, .. } = &outcome;
            let entry = Entry {
                intent,
                response,
                server_log: "",
                body,
                body_is_decoded: true,
                verdict,
                observation,
                dry_run: false,
            };
            // A write that waits too long for its turn counts with its time, as it does for a call.
            let _ = (history.record_intent(&intent), history.save(&entry));
            Ok(())
        })?;
        let plain = times(runs, || Ok(floor.write_all(text.as_bytes())?))?;
        let [median, tail] = [ours[runs / 2], ours[runs * 95 / 100]];
        println!("| intent and result of {name} | {median:.3} | {tail:.3} | {:.4} |", plain[runs / 2]);
    }
    Ok(())
}
