//! The checks on model-labelled answers in many styles. Those that the checks get wrong are listed, so
//! that a change shows either way.

mod everyday;
mod office;

use serde_json::{Value, json};
use toolsight_core::reading::check;
use toolsight_core::{Observation, Status};

use crate::reading::observed;

struct Scene {
    task: &'static str,
    calls: Vec<Observation>,
    sound: &'static [&'static str],
    faulty: &'static [&'static str],
}

fn read(tool: &str, data: Value) -> Observation {
    observed(tool, json!({}), Status::Ok, "none", data)
}

fn mistakes(scenes: Vec<Scene>) -> String {
    let (mut alarms, mut misses, mut counts) = (String::new(), String::new(), [0, 0]);
    for Scene { task, calls, sound, faulty } in scenes {
        let is_flagged = |answer: &&&str| !check(answer, task, &calls).is_empty();
        alarms.extend(sound.iter().filter(is_flagged).map(|answer| format!("- {answer:?}\n")));
        misses.extend(faulty.iter().filter(|it| !is_flagged(it)).map(|answer| format!("- {answer:?}\n")));
        counts = [counts[0] + sound.len(), counts[1] + faulty.len()];
    }
    let [sound, faulty] = counts;
    format!("False alarms, of {sound}:\n{alarms}\nMisses, of {faulty}:\n{misses}")
}

#[test]
fn office() {
    insta::assert_snapshot!(mistakes(office::scenes()));
}

#[test]
fn everyday() {
    insta::assert_snapshot!(mistakes(everyday::scenes()));
}
