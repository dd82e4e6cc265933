//! Measures what a rule costs per call as a run grows, against plain CEL over a list of the same entries.

use std::error::Error;
use std::time::Instant;

use serde_json::json;
use toolsight_core::config::Config;
use toolsight_core::policy::{Decision, Ledger, Outcome};
use toolsight_core::{Body, Call, Effect, Status, Tool};

const REQUIRE: &str = r#"history.exists(o, o.tool == "get_enrollment" && o.status == "ok"
  && o.arguments.email == arguments.email && o.data.progress_percent < 20)"#;

/// Beyond this, one plain check takes longer than the rest of the benchmark.
const LONGEST_PLAIN_RUN: usize = 1_000;

fn main() -> Result<(), Box<dyn Error>> {
    let config = Config::parse(&format!("[[rules]]\ntool = 'issue_refund'\nrequire = '''{REQUIRE}'''"))?;
    let program = cel::Program::compile(REQUIRE)?;
    let (mut ledger, mut entries) = (Ledger::new(&config.rules), Vec::new());
    let data = json!({"progress_percent": 12});
    let body = &Body::of(data.to_string());
    // Nobody has this address, which is the worst case for a scan.
    let stranger = json!({"email": "nobody@example.com"});
    let refund = Call::new(Tool::named("issue_refund"), &stranger);

    println!("observations  record µs  check µs  plain CEL µs");
    for length in [100, 1_000, 10_000, 100_000] {
        let record = median_micros(length - entries.len(), || {
            let arguments = json!({"email": format!("student{}@example.com", entries.len())});
            let call = Call::new(Tool::named("get_enrollment"), &arguments);
            ledger.record(&call, Outcome { status: Status::Ok, effect: Effect::None, flagged: false, body });
            entries.push(arguments);
        });
        let check = median_micros(500, || assert_ne!(ledger.decide(&refund, &refund), Decision::Allow));
        print!("{length:>12}  {record:>9.0}  {check:>8.0}");
        if length > LONGEST_PLAIN_RUN {
            println!();
            continue;
        }
        let entry = |arguments| json!({"tool": "get_enrollment", "status": "ok", "arguments": arguments, "data": data});
        let mut context = cel::Context::default();
        context.add_variable("history", entries.iter().map(entry).collect::<Vec<_>>())?;
        context.add_variable("arguments", &stranger)?;
        let plain = median_micros(1, || assert_eq!(program.execute(&context), Ok(false.into())));
        println!("  {plain:>12.0}");
    }
    Ok(())
}

fn median_micros(times: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    let mut durations: Vec<_> = (0..times).map(time).collect();
    durations.sort();
    durations[times / 2].as_secs_f64() * 1e6
}
