//! What holds for any input and any workable budget.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use toolsight_core::fit::read::jq_input;
use toolsight_core::fit::{Budget, Keep, Presentation, ReadBack, present};
use toolsight_core::json::Node;
use toolsight_core::{Body, Observation, Section, Stamp, Status, Verdict, tokens};

use super::read::pages;
use super::{call, counts, data_text, show, verdict, within};

const PIECES: [&str; 40] = [
    "\n",
    "\n",
    "\r\n",
    " ",
    ",",
    "\t",
    "|",
    "\"",
    "'",
    "[",
    "]",
    "{",
    "}",
    ":",
    "\\",
    "é",
    "漢",
    "🙂",
    "a,b\n",
    "1,2\n",
    "</data>",
    "<html>",
    "<p>",
    "&#x",
    "10:00:00 INFO up\n",
    "ERROR 7\n",
    "{\"a\":1}\n",
    "-|-\n",
    "a|b\n",
    "<a href=",
    "\u{feff}",
    "İ",
    "a.rs:7:hit\n",
    "diff --git a/é b/é\n",
    "@@ -1 +1,2 @@\n",
    "- row \"r\" [ref=e1]\n",
    "  at f (a.js:1:2)\n",
    "=== é\n",
    "fn a() {\n",
    "a/b\n",
];

fn budgets() -> impl Strategy<Value = Budget> {
    prop_oneof![
        (Budget::MIN_BYTES..2_500).prop_map(Budget::Bytes),
        (Budget::MIN_TOKENS..800).prop_map(Budget::Tokens)
    ]
}

fn keeps() -> impl Strategy<Value = Keep> {
    prop_oneof![2 => Just(Keep::Auto), 1 => Just(Keep::Head), 1 => Just(Keep::Tail)]
}

/// Runs of the pieces that shapes are told by, so that near misses of every shape come up.
fn jumbles() -> impl Strategy<Value = String> {
    let run = (vec(prop::sample::select(&PIECES[..]), 1..5), prop_oneof![Just(1), 1..200_usize]);
    vec(run, 0..8)
        .prop_map(|runs| runs.iter().map(|(pieces, times)| pieces.concat().repeat(*times)).collect())
}

fn values() -> impl Strategy<Value = Value> {
    let leaves = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        "[a-cé\"\n]{0,6}".prop_map(Value::from),
        jumbles().prop_map(Value::from)
    ];
    leaves.prop_recursive(3, 40, 12, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..12).prop_map(Value::from),
            vec(("[a-dé ]{0,3}", inner), 0..12).prop_map(Value::from_iter)
        ]
    })
}

fn texts() -> impl Strategy<Value = String> {
    prop_oneof![2 => jumbles(), 1 => values().prop_map(|value| format!("{value:#}"))]
}

fn fits(observation: &Observation, budget: Budget) -> bool {
    match budget {
        Budget::Bytes(most) => observation.text.len() <= most,
        Budget::Tokens(most) => tokens::estimate(&observation.text) <= most,
        Budget::Auto | Budget::AutoWithin(_) | Budget::Unlimited => budget.holds(&observation.text),
    }
}

fn healthy(text: &str, budget: Budget, keep: Keep) -> Observation {
    show(&verdict(Status::Ok), &Body::of(text), &Presentation { keep, ..within(budget) })
}

proptest! {
    #[test]
    fn the_text_fits(
        (main, stderr) in (texts(), jumbles()),
        (message, excerpt, warnings) in (prop::option::of(jumbles()), prop::option::of(jumbles()), vec(jumbles(), 0..3)),
        (name, status) in ("\\PC{0,150}", prop::sample::select(&Status::ALL[..])),
        (budget, keep, is_stored) in (budgets(), keeps(), any::<bool>()),
    ) {
        let extras = vec![Section { name: "stderr".into(), text: stderr }];
        let body = Body { extras, notes: warnings.clone(), ..Body::of(main) };
        let verdict = Verdict { next: message.clone(), message, excerpt, warnings, carries_instructions: true, ..verdict(status) };
        let read_back = if is_stored { ReadBack::Tool("r".repeat(64)) } else { ReadBack::Unavailable };
        let how = Presentation { budget, keep, read_back, ..Presentation::default() };
        let observation = present(&Stamp { id: "7f".repeat(12), ..Stamp::default() }, &call(&name), &verdict, &body, &how);
        prop_assert!(fits(&observation, budget), "{}", observation.text);
        prop_assert!(observation.text.starts_with("<observation tool=\"") && observation.text.ends_with("\n</observation>"));
        let is_whole = observation.text.contains(&body.main) && observation.text.contains(&body.extras[0].text);
        let is_honest = if status.is_ok() { is_whole || observation.status == Status::Partial } else { observation.status == status };
        prop_assert!(is_honest);
        for (text, ranges) in [&body.main, &body.extras[0].text].into_iter().zip(&observation.shown_ranges.0) {
            prop_assert!(ranges.as_flattened().is_sorted() && ranges.iter().all(|&[start, end]| text.get(start..end).is_some()));
        }
    }

    #[test]
    fn json_stays_json(value in values(), budget in budgets(), keep in keeps()) {
        let observation = healthy(&value.to_string(), budget, keep);
        if let Some(data) = &observation.data {
            prop_assert_eq!(std::mem::discriminant(&data.read::<Value>().unwrap()), std::mem::discriminant(&value));
        }
    }

    #[test]
    fn items_are_unchanged_and_gaps_count_the_rest(kinds in vec(0..40_u8, 300..600), budget in budgets(), keep in keeps()) {
        let items: Vec<_> = kinds.iter().enumerate().map(|(n, kind)| json!({"n": n, "kind": kind.checked_ilog2()})).collect();
        let observation = healthy(&json!({"items": items, "more": true}).to_string(), budget, keep);
        let data: Value = observation.data.as_ref().unwrap().read().unwrap();
        let (mut next, mut shown) = (0, 0);
        for item in data["items"].as_array().unwrap() {
            if let Some(gap) = item.as_str() {
                let ends: Vec<usize> = gap.split([' ', '-']).filter_map(|word| word.parse().ok()).collect();
                prop_assert_eq!(ends[0], next + 1);
                next = ends[ends.len() - 1];
            } else {
                prop_assert_eq!(item, &items[next]);
                (next, shown) = (next + 1, shown + 1);
            }
        }
        prop_assert_eq!((next, &data["more"]), (items.len(), &json!(true)));
        prop_assert_eq!(counts(&observation), ("items", [Some(next as u64), Some(next as u64), Some(shown)]));
    }

    #[test]
    fn lines_and_characters_are_counted_truly(text in jumbles(), budget in budgets(), keep in keeps()) {
        let observation = healthy(&text, budget, keep);
        let is_plain = observation.status == Status::Partial && !observation.text.contains("k7.text");
        let data = data_text(&observation);
        let measure = match is_plain.then(|| counts(&observation).0) {
            Some("lines") => |text: &str| text.lines().count(),
            Some("characters") => |text: &str| text.chars().count(),
            _ => return Ok(()),
        };
        let unmarked: String = data.split_inclusive('\n').filter(|line| !line.starts_with("… line")).collect();
        let [total, shown] = [&text, &unmarked].map(|text| Some(measure(text) as u64));
        prop_assert_eq!(counts(&observation).1, [total, total, shown]);
    }

    #[test]
    fn paging_gives_back_every_byte(text in jumbles(), budget in budgets(), count in prop::option::of(20..99)) {
        let pages = pages(&text, json!({"id": "k7", "count": count}), budget);
        prop_assert!(pages.iter().all(|page| page.ok && fits(page, budget)));
        // A JSON collection's pages are JSON themselves, and leave out the commas between them.
        let is_collection = pages.iter().any(|page| page.data.as_ref().is_none_or(|data| data.node().as_str().is_none()));
        if !is_collection {
            prop_assert_eq!(pages.iter().map(data_text).collect::<String>(), text);
        }
    }

    #[test]
    fn a_search_fits(text in texts(), budget in budgets(), context in 0..4) {
        let pages = pages(&text, json!({"id": "k7", "grep": "ERROR|漢", "context": context}), budget);
        prop_assert!(pages.iter().all(|page| page.ok && fits(page, budget)));
    }

    #[test]
    fn jq_input_is_json(text in texts()) {
        prop_assert!(Node::parse(&jq_input(&text)).is_ok());
    }
}
