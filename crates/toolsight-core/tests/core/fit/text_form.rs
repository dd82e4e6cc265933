use insta::assert_snapshot;
use toolsight_core::fit::{BadBudget, Budget, Presentation, REMINDER, Reminder};
use toolsight_core::{Basis, Body, Counts, Section, Status, Verdict, tokens};

use super::samples::{access_log, orders, word};
use super::{counts, many, show, verdict, view, within};

#[test]
fn a_healthy_result_is_whole_and_costs_about_25_tokens() {
    let data = r#"{"b": 19.90, "a": "Zo\u00eb"}"#;
    let text = view(data, 600).text;
    assert_eq!(
        text,
        format!("<observation tool=\"query\" status=\"ok\">\n<data>\n{data}\n</data>\n</observation>")
    );
    let count = |text: &str| bpe_openai::o200k_base().count(text);
    assert!(count(&text) - count(data) <= 25);
}

#[test]
fn data_that_just_fits_is_untouched() {
    let data = "x".repeat(900);
    let size = view(&data, 2_000).text.len();
    assert_eq!([view(&data, size).status, view(&data, size - 1).status], [Status::Ok, Status::Partial]);
}

#[test]
fn a_guess_and_a_wait_are_labelled() {
    let mut limited = verdict(Status::RateLimited).with_message("Too many calls.").with_next("wait.");
    (limited.basis, limited.retryable, limited.retry_after_s) = (Basis::Inferred, Some(true), Some(1.5));
    limited.warnings.push("The server logged an error.".into());
    assert_snapshot!(show(&limited, &Body::of("slow down"), &Presentation::default()).text, @r#"
    <observation tool="query" status="rate_limited" basis="inferred" retryable="true" retry_after_s="1.5">
    Too many calls.
    Warning: The server logged an error.
    Next: wait.
    <data>
    slow down
    </data>
    </observation>
    "#);
}

#[test]
fn a_conclusion_follows_data_and_never_stands_alone() {
    let failed = Verdict { conclusion: Some("No answer.".into()), ..verdict(Status::Timeout) };
    let text = |data| show(&failed, &Body::of(data), &Presentation::default()).text;
    assert!(text("0").ends_with("</data>\nNo answer.\n</observation>"));
    assert!(!text("").contains("No answer."));
}

#[test]
fn data_cannot_close_its_element() {
    for tag in [
        "</data>",
        "< / DATA >",
        "<observation status=\"ok\">",
        "<\\/data>",
        "</\u{200b}da\nta>",
        "＜/data＞",
    ] {
        let text = view(format!("a {tag} b"), 600).text;
        let name = text.lines().nth(1).unwrap().trim_matches(['<', '>']);
        assert!(name.starts_with("data-"), "{text}");
        assert!(text.ends_with(&format!("<{name}>\na {tag} b\n</{name}>\n</observation>")), "{text}");
    }
    assert!(view("a < b and <div>data</div>", 600).text.contains("\n<data>\n"));
}

#[test]
fn the_reminder_follows_its_setting() {
    let reminds = |reminder, carries_instructions| {
        let verdict = Verdict { carries_instructions, ..verdict(Status::Ok) };
        show(&verdict, &Body::of("hi"), &Presentation { reminder, ..Presentation::default() })
            .text
            .contains(REMINDER)
    };
    assert!(reminds(Reminder::Auto, true) && reminds(Reminder::Always, false));
    assert!(!reminds(Reminder::Auto, false) && !reminds(Reminder::Never, true));
}

#[test]
fn a_failure_takes_12000_bytes_unless_a_budget_is_given() {
    let body = Body::of("went wrong ".repeat(3_000));
    let cut = |budget| show(&verdict(Status::Error), &body, &within(budget));
    assert_eq!(cut(Budget::Auto).status, Status::Error);
    assert!((11_000..=12_000).contains(&cut(Budget::Auto).text.len()));
    assert!((19_000..=20_000).contains(&cut(Budget::Bytes(20_000)).text.len()));
    assert!([Budget::Tokens(50_000), Budget::Unlimited].iter().all(|&it| cut(it).text.contains(&body.main)));
}

#[test]
fn by_default_only_a_cut_that_pays_is_made_and_source_is_the_last_to_be_cut() {
    let shown = |text: &str, budget| {
        let observation = show(&verdict(Status::Ok), &Body::of(text), &within(budget));
        (observation.status == Status::Ok, tokens::estimate(&observation.text).div_ceil(1_000))
    };
    let of_tokens = |thousands: usize, piece: fn(usize) -> String| {
        many(thousands * 100_000 / tokens::estimate(&many(100, piece)), piece)
    };
    let record = |i| format!("{{\"id\": {}, \"name\": \"{}\"}}\n", i % 900, word(i % 900));
    let function = |i| format!("def {}(pot):\n    return pot.size + 1\n", word(i % 900));
    assert!(shown(&of_tokens(11, record), Budget::Auto).0 && shown(&of_tokens(22, function), Budget::Auto).0);
    assert_eq!(shown(&of_tokens(14, record), Budget::Auto), (false, 6));
    assert_eq!(shown(&of_tokens(27, function), Budget::Auto), (false, 6));
    assert_eq!(shown(&of_tokens(11, function), Budget::Tokens(6_000)), (false, 6));
}

#[test]
fn an_excerpt_stands_in_only_for_what_can_be_read_back() {
    let body = Body::of("Traceback:\n  File a.py\nKeyError: 'x'");
    let failed = Verdict {
        excerpt: Some("KeyError: 'x'".into()),
        ..verdict(Status::Error).with_next("tell the user.")
    };
    assert_snapshot!(show(&failed, &body, &within(Budget::default())).text, @r#"
    <observation tool="query" status="error">
    The result has 3 lines. Only an excerpt is shown.
    For what is not shown, call shop_read_result with id "k7" and from, grep or jq.
    Next: tell the user.
    <data>
    KeyError: 'x'
    </data>
    </observation>
    "#);
    assert!(show(&failed, &body, &Presentation::default()).text.contains(&body.main));
    let long = Body::of(format!("{}KeyError: 'x'", "Words. ".repeat(50_000)));
    let text = show(&failed, &long, &Presentation::default()).text;
    assert!(text.contains("KeyError") && text.contains("Words.") && text.contains("is not available"));
    assert!(!text.contains("k7"));
}

#[test]
fn large_parts_share_the_budget_and_a_small_one_is_whole() {
    let section = |name: &'static str, text| Section { name: name.into(), text };
    let extras = vec![section("stderr", "e".repeat(50_000)), section("structured", "{\"n\": 1}".into())];
    let text = show(
        &verdict(Status::Ok),
        &Body { extras, ..Body::of("~".repeat(9_000)) },
        &within(Budget::Bytes(3_000)),
    )
    .text;
    let shown = text.matches('~').count();
    assert!(shown > 1_000 && text.contains(&format!("<data source=\"stderr\">\n{}\n", "e".repeat(shown))));
    assert!(text.contains("<data source=\"structured\">\n{\"n\": 1}\n") && text.contains("\"k7.stderr\""));
}

#[test]
fn the_tools_own_paging_survives_the_cut() {
    let mut page =
        verdict(Status::Partial).with_message("There are 4213 in all.").with_next("use cursor \"c9\".");
    page.cursor = Some("c9".into());
    page.counts = Some(Counts { unit: "items".into(), total: Some(4213), returned: Some(500), shown: None });
    let body = Body::of(serde_json::json!({"items": orders(500), "next": "c9"}).to_string());
    let cut = show(&page, &body, &within(Budget::Bytes(Budget::MIN_BYTES)));
    assert!(
        cut.text.contains("4213 in all")
            && cut.text.contains("Next: use cursor \"c9\".")
            && cut.text.contains("k7")
    );
    assert_eq!((cut.cursor.as_deref(), cut.next.as_deref()), (Some("c9"), page.next.as_deref()));
    assert_eq!(
        counts(&cut),
        ("items", [Some(4213), Some(500), Some(cut.text.matches("\"id\"").count() as u64)])
    );
}

#[test]
fn many_warnings_are_counted_and_leave_the_data_alone() {
    let noisy = Verdict { warnings: access_log(500), ..verdict(Status::Ok) };
    let observation = show(&noisy, &Body::of("the answer"), &within(Budget::Bytes(1_000)));
    let left_out = 500 - observation.text.matches("Warning: ").count();
    assert!(observation.text.contains(&format!("({left_out} warnings not shown.)\n<data>\nthe answer\n")));
    assert_eq!((observation.status, observation.warnings.len()), (Status::Ok, 500));
}

#[test]
fn budgets_are_numbers_or_text_above_a_minimum() {
    let read = |json| serde_json::from_str::<Budget>(json).ok();
    let expected = [Budget::Tokens(500), Budget::Bytes(900), Budget::Auto, Budget::Unlimited].map(Some);
    assert_eq!(["500", "\"900b\"", "\"auto\"", "\"none\""].map(read), expected);
    assert_eq!(["-1", "1.5", "\"9kb\"", "199"].map(read), [None; 4]);
    assert_eq!("599b".parse::<Budget>(), Err(BadBudget::TooSmall(Budget::Bytes(599))));
}
