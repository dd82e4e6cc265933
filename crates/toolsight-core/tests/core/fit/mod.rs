//! The text form, views and reading back.

mod blocks;
mod failures;
mod kinds;
mod laws;
mod positions;
mod read;
pub mod samples;
mod text_form;
mod views;

use toolsight_core::fit::{Budget, Presentation, ReadBack, present};
use toolsight_core::json::RawJson;
use toolsight_core::{Basis, Body, Call, Effect, Observation, Stamp, Status, Tool, Verdict};

fn call(name: &str) -> Call {
    Call::new(Tool::named(name), RawJson::empty_object())
}

fn stamp() -> Stamp {
    Stamp { id: "k7".into(), ..Stamp::default() }
}

fn verdict(status: Status) -> Verdict {
    Verdict::new(status, Basis::Protocol, "test").with_effect(Effect::None)
}

fn within(budget: Budget) -> Presentation {
    Presentation { budget, read_back: ReadBack::Tool("shop_read_result".into()), ..Presentation::default() }
}

fn show(verdict: &Verdict, body: &Body, how: &Presentation) -> Observation {
    present(&stamp(), &call("query"), verdict, body, how)
}

/// A healthy result within this many bytes.
fn view(text: impl ToString, bytes: usize) -> Observation {
    let observation = show(&verdict(Status::Ok), &Body::of(text.to_string()), &within(Budget::Bytes(bytes)));
    assert!(observation.text.len() <= bytes);
    observation
}

/// What a command that failed has printed.
fn failure(text: impl ToString, budget: Budget) -> String {
    show(&verdict(Status::Error), &Body::of(text.to_string()), &within(budget)).text
}

fn many(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[track_caller]
fn assert_shows(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "{piece:?} is not in {text}");
    }
}

fn data_text(observation: &Observation) -> String {
    observation.data.as_ref().map(|data| data.node().to_text().into_owned()).unwrap_or_default()
}

/// The unit, and the total, returned and shown counts.
fn counts(observation: &Observation) -> (&str, [Option<u64>; 3]) {
    let counts = observation.counts.as_ref().unwrap();
    (&counts.unit, [counts.total, counts.returned, counts.shown])
}
