use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsight_core::fit::Budget;
use toolsight_core::fit::read::{Position, Reading, Request, jq_input, part};
use toolsight_core::{Body, Observation, Section, Status};

use super::samples::{access_log, orders};
use super::{call, counts, data_text, stamp, within};

fn read(body: &Body, arguments: &Value, budget: Budget) -> Observation {
    let request = Request::parse(&arguments.into()).unwrap();
    let reading = Reading {
        stamp: stamp(),
        call: call("shop_read_result"),
        how: within(budget),
        carries_instructions: false,
        notes: Vec::new(),
    };
    reading.answer(&request, &part(body, &request).unwrap())
}

fn ask(text: impl ToString, arguments: Value) -> Observation {
    read(&Body::of(text.to_string()), &arguments, Budget::Bytes(900))
}

/// Every page, by following the cursor.
pub fn pages(text: &str, mut arguments: Value, budget: Budget) -> Vec<Observation> {
    let (body, mut pages) = (Body::of(text), Vec::<Observation>::new());
    while pages.last().is_none_or(|page| page.cursor.is_some()) {
        assert!(pages.len() <= text.len(), "paging makes no progress");
        arguments["from"] = json!(pages.last().map_or("1", |page| page.cursor.as_deref().unwrap()));
        pages.push(read(&body, &arguments, budget));
    }
    pages
}

#[test]
fn a_page_of_items_is_json() {
    let page = ask(
        json!({"items": orders(99)}),
        json!({"id": "k7", "from": "5", "count": 2.0, "grep": "", "jq": null}),
    );
    assert_snapshot!(page.text);
    assert_eq!(
        (counts(&page), page.cursor.as_deref()),
        (("items", [Some(99), Some(99), Some(2)]), Some("7"))
    );
}

#[test]
fn a_huge_item_comes_in_pieces_and_the_envelope_has_an_id() {
    let mut items = orders(500);
    items[7]["note"] = json!("é".repeat(2_000));
    let text = json!({"items": items, "total": 500}).to_string();
    let pages = pages(&text, json!({"id": "k7"}), Budget::Bytes(900));
    let members = pages.iter().map(|page| data_text(page).trim_matches(['[', ']']).to_owned());
    let joined = members.collect::<String>().replace("}{", "},{");
    assert_eq!(format!("[{joined}]"), json!(items).to_string());
    assert!(pages.last().unwrap().text.contains("\"k7.outside\""));
    assert_eq!(data_text(&ask(text, json!({"id": "k7.outside"}))), r#"{"items":[],"total":500}"#);
}

#[test]
fn parts_have_ids() {
    let body =
        Body { extras: vec![Section { name: "stderr".into(), text: "oops".into() }], ..Body::of("out") };
    assert_eq!(data_text(&read(&body, &json!({"id": "k7.stderr"}), Budget::default())), "oops");
    let request = Request::parse(&json!({"id": "k7.stdin"}).into()).unwrap();
    assert_snapshot!(part(&body, &request).unwrap_err(), @r#"The result has no part "stdin". Give its id alone or with .stderr."#);
    let field = json!({"log": access_log(99).join("\n")});
    assert_eq!(data_text(&ask(field, json!({"id": "k7.text", "from": 99}))), access_log(99)[98]);
}

#[test]
fn past_the_end_there_is_nothing() {
    for from in [4_u64, 1_000_000_900, u64::MAX] {
        let page = ask("a\nb\nc", json!({"id": "k7", "from": from}));
        assert_eq!((page.status, page.data), (Status::Empty, None));
    }
}

#[test]
fn a_search_counts_all_matches_and_pages_through_them() {
    let lines = access_log(3_000);
    let numbered = lines.iter().zip(1..).filter(|(line, _)| line.contains(":07 INFO"));
    let expected: Vec<_> = numbered.map(|(line, number)| format!("{number}: {line}")).collect();
    let pages = pages(&lines.join("\r\n"), json!({"id": "k7", "grep": ":07 info.*200$"}), Budget::Bytes(900));
    assert_eq!(pages.iter().map(data_text).collect::<Vec<_>>().join("\n"), expected.join("\n"));
    assert!(pages.len() > 1 && pages.iter().all(|page| counts(page).1[0] == Some(50)));
}

#[test]
fn a_search_misses_nothing_that_is_there() {
    let status = |text: &str, grep: &str| ask(text, json!({"id": "k7", "grep": grep})).status;
    assert_eq!(status(r#"[{"a": "x"}, {"a": "Zo\u00eb"}, 1, 2]"#, "Zoë"), Status::Ok);
    assert_eq!(status(&json!({"items": orders(9), "next": "c9"}).to_string(), "c9"), Status::Ok);
    assert_eq!([status("abc", "ABC"), status("abc", "a(")], [Status::Empty, Status::InvalidInput]);
    let line = format!("{0}needle{0}", "é".repeat(9_000));
    assert!(data_text(&ask(line, json!({"id": "k7", "grep": "needle"}))).contains("éneedleé"));
}

#[test]
fn wrong_arguments_are_named() {
    let wrong =
        [json!({}), json!({"id": "k", "from": -1}), json!({"id": "k", "offset": 5}), json!({"id": ["k"]})];
    assert_snapshot!(wrong.map(|arguments| Request::parse(&arguments.into()).unwrap_err().0).join("\n"), @r#"
    id is missing. Give the id of a result.
    from must be a whole number of 1 or more, not "-1".
    There is no argument offset. Use id, from, count, grep and jq.
    id must be a string.
    "#);
    let lenient = Request::parse(&json!({"id": " k ", "from": "1,200", "count": 0}).into()).unwrap();
    assert_eq!((&*lenient.id, lenient.from, lenient.count), ("k", Some(Position::Unit(1_199)), None));
}

#[test]
fn jq_starts_from_json_whatever_the_text() {
    let cases = [
        ("{\"a\": 1.50}", "{\"a\": 1.50}"),
        ("{\"a\":1}\n{\"a\":2}\n", r#"[{"a":1},{"a":2}]"#),
        ("[{'a': Decimal('1.5'), 2: (True, None)}]", r#"[{"a":1.5,"2":[true,null]}]"#),
        (
            "\u{feff}n,zip,n\r\n1,007,\r\n2,\"a \"\"b\"\"\",x\r\n",
            r#"[{"n":1,"zip":"007","n_3":null},{"n":2,"zip":"a \"b\"","n_3":"x"}]"#,
        ),
        (" a | b\n---+---\n 1 | x\n 2 | y\n(2 rows)\n", r#"[{"a":1,"b":"x"},{"a":2,"b":"y"}]"#),
        ("one\r\n\"two\"\n", r#"["one","\"two\""]"#),
    ];
    for (text, json) in cases {
        assert_eq!(jq_input(text), json);
    }
}

#[test]
fn a_query_may_take_8192_bytes_however_they_are_escaped() {
    let is_taken = |length| Request::parse(&json!({"id": "k7", "jq": "\"".repeat(length)}).into()).is_ok();
    assert_eq!([8_192, 8_193].map(is_taken), [true, false]);
}
