//! The text form, views and reading back.

mod laws;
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

fn data_text(observation: &Observation) -> String {
    observation.data.as_ref().map(|data| data.node().to_text().into_owned()).unwrap_or_default()
}

/// The unit, and the total, returned and shown counts.
fn counts(observation: &Observation) -> (&str, [Option<u64>; 3]) {
    let counts = observation.counts.as_ref().unwrap();
    (&counts.unit, [counts.total, counts.returned, counts.shown])
}
