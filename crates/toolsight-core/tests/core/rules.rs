//! Runs the examples beside each rule, and holds the reference page to the table.

use std::collections::HashSet;
use std::fmt::Write;

use toolsight_core::classify::{Example, Rule, rules};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/verdict-rules.md");
const INTRODUCTION: &str = "\
# Verdict rules

<!-- Generated from the rule table: UPDATE_DOCS=1 cargo test reference_page -->

Rules are tried in this order, and the first that decides gives the observation its `rule`. The rules up to
`flagged` see results that the wire calls failures; the others see results that it calls successes. A result
that no rule decides is `ok`, with the rule `success`. [Statuses](statuses.md) explains the terms and shows how
to turn a rule off.

Every example is a test. `⏎` is a line break.
";

/// Whether turning the rule off changes what the example gets.
fn is_moved_by(rule: &Rule, example: &Example) -> bool {
    example.verdict(&[]) != example.verdict(&[rule.name.to_owned()])
}

#[test]
fn each_rule_matches_its_examples_and_spares_their_look_alikes() {
    let mut wrong = String::new();
    for rule in rules() {
        assert!(!rule.matches.is_empty() && !rule.spares.is_empty(), "{} lacks examples", rule.name);
        let examples =
            rule.matches.iter().map(|it| (it, true)).chain(rule.spares.iter().map(|it| (it, false)));
        for (example, should_match) in examples {
            let verdict = example.verdict(&[]);
            let is_spared = !should_match && verdict.warnings.is_empty() && verdict.rule != rule.name;
            if verdict.status != example.status || !(is_spared || should_match && is_moved_by(rule, example))
            {
                let (call, status) = (example.call(), verdict.status);
                writeln!(wrong, "{}: {call} => {example}: {status} by {}", rule.name, verdict.rule).unwrap();
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn names_are_unique() {
    assert_eq!(rules().map(|rule| rule.name).collect::<HashSet<_>>().len(), rules().count());
}

#[test]
fn no_setting_clears_a_failure_on_the_wire() {
    let all: Vec<String> = rules().map(|rule| rule.name.to_owned()).collect();
    let last_flagged = rules().position(|rule| rule.name == "flagged").unwrap();
    for example in rules().take(last_flagged + 1).flat_map(|rule| rule.matches) {
        assert!(!example.verdict(&all).status.is_ok(), "{example}");
    }
}

#[test]
fn reference_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    let code = |text: &str| format!("`{}`", text.replace('|', "\\|"));
    for rule in rules() {
        writeln!(page, "\n## {}\n\n{}\n", rule.name, rule.explanation).unwrap();
        page.push_str("| | Call | Result | Status |\n|---|---|---|---|\n");
        for (side, examples) in [("matches", rule.matches), ("spares", rule.spares)] {
            for example in examples {
                let warning = if example.verdict(&[]).warnings.is_empty() { "" } else { " with a warning" };
                let (call, result) = (code(example.call()), code(&example.to_string()));
                writeln!(page, "| {side} | {call} | {result} | `{}`{warning} |", example.status).unwrap();
            }
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let written = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(written == page, "docs/verdict-rules.md is stale; run: UPDATE_DOCS=1 cargo test reference_page");
}
