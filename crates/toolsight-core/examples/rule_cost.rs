//! Measures what a rule costs per call as a run grows.

use std::error::Error;
use std::time::Instant;

use serde_json::json;
use toolsight_core::config::Config;
use toolsight_core::policy::{CallResult, Decision, Ledger, Situation};
use toolsight_core::{Body, Call, Effect, Status, Tool};

const REQUIRE: &str = r#"history.exists(o, o.tool == "get_enrollment" && o.status == "ok"
  && o.arguments.email == arguments.email && o.data.progress_percent < 20)"#;

fn main() -> Result<(), Box<dyn Error>> {
    let config = Config::parse(&format!("[[rules]]\ntool = 'issue_refund'\nrequire = '''{REQUIRE}'''"))?;
    let (mut ledger, mut entries) = (Ledger::new(&config.rules), 0);
    let data = json!({"progress_percent": 12});
    let body = &Body::of(data.to_string());
    // Nobody has this address, which is the worst case for a scan.
    let stranger = json!({"email": "nobody@example.com"});
    let refund = Call::new(Tool::named("issue_refund"), &stranger);

    println!("observations  record µs  check µs");
    for length in [100, 1_000, 10_000] {
        let record = median_micros(length - entries, || {
            let arguments = json!({"email": format!("student{entries}@example.com")});
            let call = Call::new(Tool::named("get_enrollment"), &arguments);
            ledger.record(
                &call,
                0,
                CallResult { status: Status::Ok, effect: Effect::None, flagged: false, body },
            );
            entries += 1;
        });
        let check = median_micros(9, || {
            assert_ne!(ledger.decide(&refund, &refund, Situation::default()), Decision::Allow)
        });
        println!("{length:>12}  {record:>9.0}  {check:>8.0}");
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
