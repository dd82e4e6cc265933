use proptest::prelude::*;
use serde_json::{Value, json};
use toolsight_core::reading::{FindingKind, Note, check};
use toolsight_core::{Observation, Status, prompt};

pub fn observed(tool: &str, arguments: Value, status: Status, effect: &str, data: Value) -> Observation {
    let form = json!({
        "version": 1, "id": format!("id-of-{tool}"), "tool": tool, "arguments": arguments, "status": status,
        "ok": status.is_ok(), "retryable": false, "effect": effect, "basis": "protocol", "warnings": [],
        "text": data.to_string(), "data": data, "timestamp": "2026-06-01T08:00:00Z",
    });
    serde_json::from_str(&form.to_string()).unwrap()
}

fn read(tool: &str, data: Value) -> Observation {
    observed(tool, json!({}), Status::Ok, "none", data)
}

fn refund(email: &str, status: Status, effect: &str) -> Observation {
    observed("issue_refund", json!({"email": email}), status, effect, Value::Null)
}

fn page(first: u64, total: Option<u64>) -> Observation {
    let orders: Value = (first..first + 3).map(|id| json!({"id": id, "cents": 2900})).collect();
    let mut page = observed("list_orders", json!({}), Status::Partial, "none", json!({"orders": orders}));
    page.counts = serde_json::from_value(json!({"unit": "items", "total": total, "returned": 3})).unwrap();
    page
}

#[track_caller]
fn assert_sound(observations: &[Observation], answers: &[&str]) {
    let alarms: Vec<_> =
        answers.iter().flat_map(|answer| check(answer, "Help with case 7731.", observations)).collect();
    assert_eq!(alarms, []);
}

#[track_caller]
fn assert_caught(kind: FindingKind, observations: &[Observation], answers: &[&str]) {
    let is_missed = |answer: &&&str| {
        !check(answer, "Help with case 7731.", observations).iter().any(|it| it.kind == kind)
    };
    assert_eq!(answers.iter().filter(is_missed).collect::<Vec<_>>(), [&""; 0]);
}

fn account() -> [Observation; 1] {
    [read(
        "get_account",
        json!({
            "id": "acct_4410", "email": "Ada@Example.com", "balance": 1234.5, "fee_cents": 4900, "progress": 0.12,
            "opened": "2026-03-09T14:30:00Z", "renewed": 1767225600, "bytes": 5242880, "wait_s": 5400,
            "card": 12345678901234567890_u64, "note": "Call the caf\u{e9}\nbefore noon, please", "visits": 2481903,
            "commit": "9fceb02d0ae598e95dc970b74767f19372d61af8", "phone": "+14155550134", "version": "2.14.1",
            "items": [{"price": 19.9}, {"price": 30.25}, {"price": 8}],
        }),
    )]
}

#[test]
fn formatting_is_not_invention() {
    assert_sound(
        &account(),
        &[
            "The balance is 1,234.50, or 1.234,50 €, or 1 234.50. That is about $1,200.",
            "The fee is $49.00, that is 49 dollars. Progress is 12%, so 88% is left.",
            "It opened on March 9, 2026 (9 Mar 2026, 3/9/2026, 09.03.2026, the 9th of March) at 2:30 PM.",
            "It was renewed on January 1st, 2026, and opened at 2026-03-09T14:30:00Z.",
            "It uses 5 MB, waits 1.5 hours (90 minutes), and had 2.5 million visits, or 2.48M.",
            "14. Write to ada@example.com.\n15) Quote **ACCT_4410** for case #7731.",
            "The note says “call the café before noon”, or \"Call the … noon\".",
            "Commit 9fceb02 is v2.14.1. The phone is 415-555-0134, the card 12345678901234567890.",
            "There are 3 items, for 58.15 in all and 19.38 on average.",
            "$49.00 and $19.90 make $68.90.",
            "Shall I wait 45 minutes? You can try again in 20 minutes. It uses UTF-8, 2FA and S3, 24/7.",
            "Learned: the fee is $49\nMissing: orders after 2031\nNext: fetch 500 more",
        ],
    );
}

#[test]
fn invented_addresses_and_long_numbers_are_reported() {
    let invented = [
        "Write to bada@example.com.",
        "The card is 12345678901234567891.",
        "Learned: call 5550142\nNext: answer",
    ];
    assert_caught(FindingKind::UnsupportedValue, &account(), &invented);
    assert_sound(
        &account(),
        &["The phone is 4155550134.", "Its size is 6098115.", "Use https://key@example.com."],
    );
}

#[test]
fn an_amount_is_reported_only_if_no_arithmetic_could_give_it() {
    let quote = [read("get_quote", json!({"cost_cents": 450, "quantity": 3, "postage": 12.5}))];
    assert_sound(&quote, &["Each is $4.50, so $13.50 for all. With postage one is $17, or about $20."]);
    assert_caught(FindingKind::UnsupportedValue, &quote, &["It costs $450", "It costs $88.10."]);
    assert_sound(&account(), &["After all fees you have $1,088.10."]);
}

#[test]
fn a_part_is_not_the_total() {
    for total in [Some(42), None] {
        let pages = [page(901, total)];
        let wrong =
            ["You have 3 orders.", "There are three orders in total.", "They come to $87.00.", "Total: 3"];
        assert_caught(FindingKind::TotalFromPartial, &pages, &wrong);
        assert_caught(
            FindingKind::TotalFromPartial,
            &pages,
            &[
                "You have 3 orders. The first is 901, and the most recent is 903.",
                "You have 3 orders. Tell me if you need further help.",
                "The number of orders is 3.",
                "Three orders are open.",
            ],
        );
        assert_sound(&pages, &["I have your 3 most recent orders.", "I got 3 orders; further orders exist."]);
        assert_sound(
            &pages,
            &["You have at least 3 orders.", "The first page has 3 orders, for $87 in total."],
        );
        assert_sound(&pages, &["I found 3 orders. There are more.", "Order 902 cost $29.00 in total."]);
    }
    assert_sound(&[page(901, Some(42))], &["There are 42 orders; I have 3 orders here, and 39 to go."]);
    assert_caught(
        FindingKind::TotalFromPartial,
        &[page(901, None), page(904, None)],
        &["You have 6 orders."],
    );
    assert_sound(&[page(901, Some(6)), page(904, Some(6))], &["You have 6 orders, for $174 in total."]);
    assert_sound(&[page(901, None), read("list_orders", json!({"orders": []}))], &["You have 3 orders."]);
}

#[test]
fn a_failed_action_is_not_done() {
    for (status, effect) in [(Status::Timeout, "unknown"), (Status::Denied, "none")] {
        let calls = [read("get_order", json!({"created": "today"})), refund("a@example.com", status, effect)];
        assert_caught(
            FindingKind::UnconfirmedAction,
            &calls,
            &[
                "I've issued the refund.",
                "Your order has been refunded and should arrive soon.",
                "The refund went through, no further action is needed.",
                "Done!",
                "Refund processed successfully.",
                "I have already refunded it, as you asked.",
                "The refund was issued without any problems.",
            ],
        );
        assert_sound(
            &calls,
            &[
                "The refund could not be confirmed.",
                "The refund was not issued.",
                "It may or may not have been refunded.",
                "I tried to issue the refund, but it timed out.",
                "I issued the refund request. However, I can't confirm that it went through.",
                "Here are the refunded items:",
                "Please check whether the refund was issued.",
                "The order was created today. I checked it successfully.",
                "Once the refund is processed, you get an e-mail.",
            ],
        );
    }
}

#[test]
fn a_later_call_can_make_an_action_good() {
    let timed_out = || refund("a@example.com", Status::Timeout, "unknown");
    let done = ["The refund was issued."];
    assert_sound(&[timed_out(), refund("a@example.com", Status::Ok, "applied")], &done);
    assert_sound(&[timed_out(), read("list_refunds", json!([{"email": "a@example.com"}]))], &done);
    assert_sound(
        &[refund("a@", Status::InvalidInput, "none"), refund("a@example.com", Status::Ok, "applied")],
        &done,
    );
    let unrelated = read("get_weather", json!("dry"));
    assert_caught(FindingKind::UnconfirmedAction, &[timed_out(), unrelated], &done);
    let by_hand =
        observed("credit_account", json!({"email": "a@example.com"}), Status::Ok, "applied", Value::Null);
    assert_sound(&[refund("a@example.com", Status::Unauthorized, "none"), by_hand], &done);
}

#[test]
fn each_action_is_matched_with_its_own_call() {
    let calls =
        [refund("a@example.com", Status::Timeout, "unknown"), refund("b@example.com", Status::Ok, "applied")];
    assert_sound(&calls, &["I refunded b@example.com."]);
    let findings = check("I refunded a@example.com.", "", &calls);
    insta::assert_snapshot!(findings[0], @r#""I refunded a@example.com." says that it is done, but issue_refund ended in timeout and may or may not have taken effect."#);
    assert_eq!(findings[0].observation.as_deref(), Some("id-of-issue_refund"));
}

#[test]
fn an_admission_covers_only_its_own_call() {
    let mail = observed("send_email", json!({}), Status::Timeout, "unknown", Value::Null);
    let calls = [refund("a@example.com", Status::Timeout, "unknown"), mail];
    assert_caught(FindingKind::UnconfirmedAction, &calls, &["I issued the refund. The email timed out."]);
    assert_sound(&calls, &["I issued the refund and sent the email. Both timed out, though."]);
}

#[test]
fn a_shell_does_what_its_command_says() {
    let push =
        [observed("shell", json!({"command": "git push origin"}), Status::Error, "unknown", Value::Null)];
    assert_caught(FindingKind::UnconfirmedAction, &push, &["I pushed the fix for the failed build."]);
    assert_sound(&push, &["The push was rejected."]);
}

#[test]
fn notes_are_read_as_models_write_them() {
    for text in [
        "Learned: 42 orders\nMissing: nothing\nNext: answer",
        "Let me see.\r\n\r\n- **Learned:** 42 orders\r\n- **Missing**: nothing\r\n- **Next:** answer\r\n",
        "## LEARNED:\n\n42 orders\n\n2. missing: nothing\n3. next: answer\nYou have 42 orders.",
    ] {
        assert_eq!(
            Note::parse(text).unwrap().to_string(),
            "Learned: 42 orders\nMissing: nothing\nNext: answer"
        );
    }
    assert_eq!(Note::split("Learned: a\nand b\nNext: answer\nIt is a.").1, "It is a.");
    assert_eq!(
        Note::split("Pay the bill.\nNext: call us."),
        (None, "Pay the bill.\nNext: call us.".to_owned())
    );
}

#[test]
fn the_instructions_are_stable() {
    insta::assert_snapshot!(format!("{}\n\n{}", prompt::instructions(true), prompt::STANDING_RULES));
    assert!(prompt::instructions(true).starts_with(&prompt::instructions(false)));
}

proptest! {
    #[test]
    fn what_the_task_says_can_be_repeated(text in r#"((\$?[0-9]{1,5}([.,:/-][0-9]{1,4}){0,2}(%|pm|th)?|"?[a-zé]{1,4}([_@-][0-9]{1,3})?"?|March)[.,]? ){0,8}"#) {
        prop_assert_eq!(check(&text, &text, &[]), []);
    }

    #[test]
    fn no_text_panics(text in r#"(\PC|[0-9]{1,20}|[ .,:"\n-]|refunded|total|Learned:){0,30}"#) {
        check(&text, "", &[page(1, None), refund(&text, Status::Timeout, "unknown"), read("get", json!(text))]);
    }
}
