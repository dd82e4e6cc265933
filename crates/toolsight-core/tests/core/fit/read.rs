use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsight_core::fit::Budget;
use toolsight_core::fit::read::{Position, Reader, Request, jq_input, part, unknown_fields};
use toolsight_core::{Body, Observation, Section, Status};

use super::samples::{access_log, orders};
use super::{assert_shows, call, counts, data_text, stamp, within};

fn reader(budget: Budget) -> Reader {
    let (stamp, call, how) = (stamp(), call("shop_read_result"), within(budget));
    Reader {
        stamp,
        call,
        how,
        carries_instructions: false,
        notes: Vec::new(),
        age: None,
        warnings: Vec::new(),
    }
}

pub fn read(body: &Body, arguments: &Value, budget: Budget) -> Observation {
    let request = Request::parse(&arguments.into()).unwrap();
    reader(budget).answer(&request, &part(body, &request).unwrap())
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
fn a_match_comes_with_its_context_and_no_line_comes_twice() {
    let text = "a\nb\nhit\nc\nhit\nd\ne\nf\ng\nhit";
    let found = |context| data_text(&ask(text, json!({"id": "k7", "grep": "hit", "context": context})));
    assert_eq!(found(0), "3: hit\n5: hit\n10: hit");
    assert_eq!(found(1), "2- b\n3: hit\n4- c\n5: hit\n6- d\n9- g\n10: hit");
    assert_eq!(found(9).lines().count(), 10);
}

#[test]
fn context_that_does_not_fit_gives_way_to_the_match() {
    let mut lines = access_log(400);
    lines[200] = "the needle".into();
    let page = ask(lines.join("\n"), json!({"id": "k7", "grep": "needle", "context": 100}));
    assert_shows(&page.text, &["\n200- ", "\n201: the needle\n202- "]);
}

#[test]
fn a_table_reads_the_same_with_any_line_end_or_a_trailing_separator() {
    let expected = r#"[{"pot":"jug","size":1},{"pot":"cup","size":null},{"pot":"urn","size":3}]"#;
    for separator in [",", ";", "\t", "|"] {
        for ending in ["\n", "\r\n", "\r"] {
            for (after_header, after_row) in [("", ""), (",", ","), ("", ","), (",", "")] {
                let rows = ["jug,1", "cup,", "urn,3"].map(|row| format!("{row}{after_row}{ending}"));
                let text = format!("pot,size{after_header}{ending}{}", rows.concat()).replace(',', separator);
                assert_eq!(jq_input(&text), expected, "{text:?}");
                assert_eq!(
                    counts(&ask(&text, json!({"id": "k7", "from": 2}))),
                    ("rows", [Some(3), Some(3), Some(2)])
                );
            }
        }
    }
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
    There is no argument offset. Use id, from, count, grep, context and jq.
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
        ("sep=;\nStock;;\n;;\na;b;c\n1;2;3\n \n\n4;5;6\n", r#"[{"a":1,"b":2,"c":3},{"a":4,"b":5,"c":6}]"#),
        ("one\r\n\"two\"\n", r#"["one","\"two\""]"#),
    ];
    for (text, json) in cases {
        assert_eq!(jq_input(text), json);
    }
}

#[test]
fn a_filters_field_that_the_data_lacks_is_named() {
    let data = r#"[{"amount": 5, "paid by": {"name": "total"}}, {"amount": 7, "note": null}]"#;
    assert_snapshot!(unknown_fields(r#"map({amout: .amout, by: .["paid_by"], n: .amout}) | .total"#, data).join("\n"), @r#"
    Nothing in the data has a field "amout", so jq takes it for null. Did you mean "amount"?
    Nothing in the data has a field "paid_by", so jq takes it for null. Did you mean "paid by"?
    Nothing in the data has a field "total", so jq takes it for null.
    "#);
    let sound = [
        r#"map(select(.note == "a.b") | ."paid by".name)"#,
        "map({sum: .amount}) | sort_by(.sum)",
        "map(.vat = 1.2e0) | map(.vat)",
        ".[0] | to_entries | map(.key)",
        r#".[0].note | capture("(?<year>[0-9]+)") | .year"#,
    ];
    for filter in sound {
        assert_eq!(unknown_fields(filter, data), [""; 0], "{filter}");
    }
}

#[test]
fn an_answer_says_how_old_the_result_is() {
    let said = [59, 60, 7_199, 7_200, 200_000].map(|seconds| {
        let reader = Reader { age: Some(Duration::from_secs(seconds)), ..reader(Budget::Auto) };
        reader.answer(&Request::parse(&json!({"id": "k7"}).into()).unwrap(), "7 pots").message.unwrap()
    });
    let ages = ["under a minute", "1 minute", "119 minutes", "2 hours", "2 days"];
    assert_eq!(said, ages.map(|age| format!("The result is {age} old.")));
}

#[test]
fn a_query_may_take_8192_bytes_however_they_are_escaped() {
    let is_taken = |length| Request::parse(&json!({"id": "k7", "jq": "\"".repeat(length)}).into()).is_ok();
    assert_eq!([8_192, 8_193].map(is_taken), [true, false]);
}
