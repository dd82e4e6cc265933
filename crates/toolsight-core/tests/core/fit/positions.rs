//! Where in the whole data a view comes from.

use serde_json::json;
use toolsight_core::Section;
use toolsight_core::fit::Keep;

use super::samples::{orders, word};
use super::*;

/// The stretches of the body's text with this index that the observation says it shows.
fn marked<'a>(observation: &Observation, index: usize, text: &'a str) -> Vec<&'a str> {
    observation.shown_ranges.0[index].iter().map(|&[start, end]| &text[start..end]).collect()
}

#[test]
fn of_a_logs_equal_lines_only_those_shown_are_marked() {
    let log =
        many(3000, |n| format!("10:00:00 {}\n", if n == 1700 { "ERROR disk full" } else { "INFO served" }));
    let observation = view(&log, 2000);
    let lines = marked(&observation, 0, &log).concat();
    assert_eq!(Some(lines.lines().count() as u64), observation.counts.unwrap().shown);
    assert!(lines.contains("ERROR disk full"));
}

#[test]
fn what_is_marked_is_in_the_text_form_for_each_kind_of_data() {
    let prose = many(900, |n| format!("Zoë wrote \"{}\" 🙂 and then went on to the next thing.\n", word(n)));
    let texts = [
        json!({"total": 900, "orders": orders(900)}).to_string(),
        serde_json::to_string_pretty(&orders(900)).unwrap(),
        format!("id,name,city\n{}", many(900, |n| format!("{n},{},Osaka\n", word(n)))),
        many(900, |n| format!("src/{}.rs:{}:let {} = 1;\n", word(n / 90), n + 1, word(n))),
        json!({"path": "a.txt", "content": prose}).to_string(),
        prose,
    ];
    for (text, keep) in texts.iter().flat_map(|text| [Keep::Auto, Keep::Tail].map(|keep| (text, keep))) {
        let how = Presentation { keep, ..within(Budget::Bytes(3000)) };
        let observation = show(&verdict(Status::Ok), &Body::of(text), &how);
        let pieces = marked(&observation, 0, text);
        assert_shows(&observation.text, &pieces);
        assert!(
            pieces.concat().len() * 2 > data_text(&observation).len(),
            "{pieces:?} of {}",
            observation.text
        );
    }
}

#[test]
fn marks_inside_a_string_allow_for_its_escapes() {
    let line =
        |n| format!(r"Zo\u00eb wrote \ud83d\ude42 to {} and then went on to the next thing.\n", word(n));
    let text = format!(r#"{{"content": "{}"}}"#, many(900, line));
    let observation = view(&text, 2000);
    let shown = observation.counts.clone().unwrap().shown.unwrap() as usize;
    assert_eq!(marked(&observation, 0, &text), [r#""content": "#, &many(shown, line)]);
}

#[test]
fn each_text_has_its_own_marks_and_a_whole_result_has_none() {
    let stderr = format!("{}fatal: no such branch\n", "working\n".repeat(300));
    let body =
        Body { extras: vec![Section { name: "stderr".into(), text: stderr.clone() }], ..Body::of("done") };
    let verdict = Verdict { excerpt: Some("fatal: no such branch".into()), ..verdict(Status::Error) };
    let observation = show(&verdict, &body, &within(Budget::Auto));
    assert_eq!(
        [marked(&observation, 0, "done"), marked(&observation, 1, &stderr)],
        [["done"], ["fatal: no such branch"]]
    );
    assert!(view("short", 2000).shown_ranges.is_empty());
}
