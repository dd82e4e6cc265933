//! For each file: the time to fit it to the default budget, the time that serde_json takes to decode it
//! as a JSON string (a yardstick for the machine), and the token estimate against o200k.
//!
//! `cargo run --release -p toolsight-core --example measure_fit -- FILE…`

use std::hint::black_box;
use std::time::Instant;

use toolsight_core::fit::{Presentation, present};
use toolsight_core::json::{RawJson, quote};
use toolsight_core::{Basis, Body, Call, Stamp, Status, Tool, Verdict, tokens};

fn main() -> std::io::Result<()> {
    let call = Call::new(Tool::named("result"), RawJson::empty_object());
    let verdict = Verdict::new(Status::Ok, Basis::Protocol, "success");
    println!("{:>8} {:>10} {:>13} {:>15}  file", "MB", "fit ms/MB", "decode ms/MB", "estimate/o200k");
    for path in std::env::args().skip(1) {
        let body = Body::of(std::fs::read_to_string(&path)?);
        let (megabytes, quoted) = (body.main.len() as f64 / 1e6, quote(&body.main));
        let fit = fastest(|| present(&Stamp::default(), &call, &verdict, &body, &Presentation::default()));
        let decode = fastest(|| serde_json::from_str::<String>(&quoted));
        let ratio = tokens::estimate(&body.main) as f64 / bpe_openai::o200k_base().count(&*body.main) as f64;
        println!("{megabytes:8.2} {:10.2} {:13.2} {ratio:15.2}  {path}", fit / megabytes, decode / megabytes);
    }
    Ok(())
}

/// The least milliseconds of several runs.
fn fastest<T>(work: impl Fn() -> T) -> f64 {
    let time = |_| {
        let started = Instant::now();
        black_box(work());
        started.elapsed().as_secs_f64() * 1e3
    };
    (0..15).map(time).fold(f64::INFINITY, f64::min)
}
