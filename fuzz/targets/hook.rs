//! Each host's hook events, and its wrappers around a result. The first byte chooses the host, and what follows a
//! `\0` is the transcript that the event may name as `rollout`.
//!
//! Every result can be judged, and every answer can be worded.

#![no_main]

use std::{env, fs};

use commands::hook::adapters::Adapter;
use commands::hook::event::{Answer, Event};
use toolsight::ingest::hosts::{CodingHost, Ending};
use toolsight::{Budget, Run, RunOptions};
use toolsight_core::json::Node;
use toolsight_fuzz::check_observation;

// The adapters are private to their crate, and are linted there.
#[allow(clippy::all)]
#[expect(dead_code)]
#[path = "../../crates/toolsight-cli/src/commands"]
mod commands {
    pub mod hook {
        pub mod adapters;
        pub mod event;
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [host, bytes @ ..] = input else { return };
    // The files that an event names are read, so no name may lead out of our folder.
    let text = String::from_utf8_lossy(bytes).replace('/', "|").replace(r"\u002", r"\u003");
    let (event, transcript) = text.split_once('\0').unwrap_or((&text, ""));
    let Ok(event) = Node::parse(event) else { return };
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();
    fs::write("rollout", transcript).unwrap();
    let adapter = Adapter::of(CodingHost::ALL[usize::from(*host) % CodingHost::ALL.len()]);
    let endings = match (adapter.read)(event) {
        Some(Event::After(call, outcome)) => vec![(call, outcome.ending)],
        Some(Event::Settled(endings)) => endings,
        Some(Event::Before(call)) => {
            let id = call.id.as_deref().unwrap_or_default();
            let ending = adapter.look_up.and_then(|look_up| look_up(event, id, &call.name, &call.to_call()));
            Vec::from_iter(ending.map(|ending| (call, ending)))
        }
        _ => return,
    };
    for (call, ending) in endings {
        let Ending::Finished(output) = ending else { continue };
        let observed = Run::new(RunOptions::default()).observe(call.to_call(), output.response);
        check_observation(&observed.observation, Budget::Auto);
    }
    for answer in [Answer::Deny, Answer::Ask, Answer::Note, Answer::View, Answer::WarnUser] {
        assert!((adapter.write)(event, answer("Words.".to_owned())).is_none_or(|it| it.is_object()));
    }
});
