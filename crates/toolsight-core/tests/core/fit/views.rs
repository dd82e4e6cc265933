use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsight_core::fit::{Budget, Keep, Presentation};
use toolsight_core::{Body, Status};

use super::samples::{access_log, orders, word};
use super::{assert_shows, counts, data_text, many, show, verdict, view, within};

fn orders_with(field: &str, value: Value) -> Vec<Value> {
    let mut records = orders(2_000);
    records[1_234][field] = value;
    records
}

#[test]
fn records_keep_their_envelope_and_are_tallied() {
    let page = json!({"total": 2000, "items": orders_with("status", json!("declined")), "next": null});
    assert_snapshot!(view(page, 900).text);
}

#[test]
fn a_summary_ends_with_the_one_odd_record() {
    let text = |odd: &[u32]| {
        let state = |id| if odd.contains(&id) { "failed" } else { "paid" };
        view((0..500).map(|id| json!({"id": id, "state": state(id)})).collect::<Value>(), 900).text
    };
    assert!(text(&[77]).contains("stands out from the others: {\"id\":77,\"state\":\"failed\"}\n</data>"));
    assert!(!text(&[77, 300]).contains("stands out"));
}

#[test]
fn a_log_shows_its_odd_line_among_routine_errors() {
    let mut lines = access_log(5_000);
    lines
        .iter_mut()
        .step_by(5)
        .for_each(|line| *line = line.replace("INFO", "ERROR").replace(" 200", " 502"));
    lines[3_001] = "10:50:01 ERROR disk quota exceeded\n\tat Ledger.write(Ledger.java:7)".into();
    assert_snapshot!(view(lines.join("\n"), 900).text);
}

#[test]
fn a_time_or_a_tests_name_does_not_make_a_log_look_like_search_output() {
    let lines: [fn(usize) -> String; 2] = [
        |i| format!("10.1.2.{} - - [02/Mar/2025:11:20:33] GET /pots/{i} 200\n", i % 200),
        |i| format!("tests/test_{}.py::test_it PASSED\n", word(i)),
    ];
    for line in lines {
        let log =
            [many(500, line), line(7).replace(" 200", " 500").replace("PASSED", "FAILED"), many(500, line)];
        assert_shows(&view(log.concat(), 900).text, &["\n501: "]);
    }
}

#[test]
fn a_table_keeps_its_header_and_whole_rows() {
    let row = |i| format!("{i},\"a,\r\n\"\"b\"\"\",{}\r\n", if i == 700 { "lost" } else { "sent" });
    assert_snapshot!(
        view(format!("id,note,state\r\n{}", (0..1_000).map(row).collect::<String>()), 650)
            .text
            .replace('\r', "␍")
    );
}

#[test]
fn every_kind_of_odd_record_is_shown_in_every_container() {
    let mut lacking = orders(2_000);
    lacking[1_234].as_object_mut().unwrap().remove("cents");
    let odd =
        [json!(9_000_000), json!(-1), json!(null), json!("n/a")].map(|cents| orders_with("cents", cents));
    for records in odd.into_iter().chain([lacking, orders_with("refund", json!({"by": "ops"}))]) {
        let keyed: Value =
            records.iter().map(|record| (record["id"].as_str().unwrap(), record.clone())).collect();
        let texts = [
            json!({"data": {"shop": {"orders": records}}}).to_string(),
            json!({"users": orders(3_000), "orders": records}).to_string(),
            json!(records.chunks(200).map(|chunk| json!({"orders": chunk})).collect::<Vec<_>>()).to_string(),
            keyed.to_string(),
            format!("Rows:\n```json\n{}\n```", json!(records)),
            records.iter().map(|record| format!("{record}\n")).collect(),
        ];
        for text in texts {
            let shown = view(text, 2_000).text;
            assert!(shown.contains(&records[1_234].to_string()), "{shown}");
        }
    }
}

fn tickets(count: usize) -> Vec<Value> {
    let ticket = |i: usize| {
        json!({
            "owner": {"id": 7, "name": "ops"}, "id": 5_000 + i, "title": word(i), "open": i.is_multiple_of(3),
            "tags": [{"name": word(i % 4)}, {"name": "new"}], "body": "Please have a look. ".repeat(12) + &word(i),
        })
    };
    (0..count).map(ticket).collect()
}

#[test]
fn records_that_do_not_fit_are_listed_by_id_and_name() {
    assert_snapshot!(view(json!({"tickets": tickets(14)}), 2_000).text);
    let keyed: Value =
        tickets(200).into_iter().zip(0..).map(|(ticket, i)| (format!("T-{i}"), ticket)).collect();
    let rows: String =
        (0..200).map(|i| format!("{},{},{}\n", 5_000 + i, word(i), "long ".repeat(30))).collect();
    for text in [json!(tickets(200)).to_string(), keyed.to_string(), format!("pot_id,name,note\n{rows}")] {
        let shown = view(text, 6_000).text;
        assert!((0..200).all(|i| shown.contains(&word(i))), "{shown}");
    }
}

#[test]
fn a_list_is_not_indexed_if_hardly_any_of_it_would_be() {
    assert!(view(json!(orders(20_000)), 9_000).text.len() < 2_500);
}

#[test]
fn each_of_a_few_large_records_is_shown() {
    let report = |i| json!({"id": i, "verdict": word(i), "body": "All is well. ".repeat(500)});
    assert_shows(
        &view(json!([report(0), report(1), report(2)]), 1_500).text,
        &[&word(0), &word(1), &word(2)],
    );
}

#[test]
fn a_python_repr_stays_one() {
    let item = |i| format!("{{'n': Decimal('{i}.50'), 'ok': {}}}", if i == 600 { "False" } else { "True" });
    let shown = view(format!("[{}]", (0..900).map(item).collect::<Vec<_>>().join(", ")), 900).text;
    assert!(shown.contains(&item(600)) && shown.contains("ok: True 899, False 1 (item 601)"), "{shown}");
}

#[test]
fn a_log_in_a_field_is_viewed_as_a_log() {
    let mut lines = access_log(5_000);
    lines[77] = "10:01:17 FATAL out of memory".into();
    let observation = view(json!({"log": lines.join("\n"), "exit": 3}), 900);
    let data: Value = observation.data.as_ref().unwrap().read().unwrap();
    assert!(data["log"].as_str().unwrap().contains("\n78: 10:01:17 FATAL out of memory\n"));
    assert_eq!((&data["exit"], counts(&observation).1[0]), (&json!(3), Some(5_000)));
    assert!(observation.text.contains("\"k7.text\""));
}

#[test]
fn source_prose_and_diffs_are_one_first_page() {
    let many = |line: fn(usize) -> String| (0..2_000).map(line).collect::<String>();
    let texts = [
        many(|i| format!("def step_{i}(value):\n    return value + {i}\n\n")),
        many(|i| format!("    log(INFO, \"step {i}\");\n")),
        many(|i| format!("- name: job{i}\n  retries: {i}\n")),
        many(|i| format!("Chapter {i} begins at sea, and ends on land.\n")),
        many(|i| format!("第{i}段。春天来了\n")),
        many(|i| format!("## 1.{i}\n- Fix bug {i}\n[1.{i}]: https://example.com/{i}\n")),
        many(|i| format!("#define FLAG_{i} {i}\n")),
        format!("--- a\n+++ b\n@@ -0,0 +1,2000 @@\n+{}", access_log(2_000).join("\n+")),
        include_str!("../../../src/fit/survey/field.rs").to_owned(),
    ];
    for text in texts {
        let observation = view(&text, 1_500);
        let page = data_text(&observation);
        assert!(page.len() > 600 && text.starts_with(&page), "{}", observation.text);
        assert!(observation.text.contains(&format!("from {} ", page.lines().count() + 1)));
    }
}

#[test]
fn html_is_shown_as_its_text() {
    let page = format!(
        "<!DOCTYPE html><html><script>{}</script><h2>A &amp; B</h2><!-- <p>no</p> -->\
         <ul><li><a title='x>y' href=\"/b\">Zo&#235;</a></ul><table><tr><td>1 < 2<td>3</table></html>",
        "let a = '<p>';".repeat(200)
    );
    assert_snapshot!(view(page, 900).text);
}

#[test]
fn the_config_can_keep_either_end() {
    let ends = |text: String| {
        [Keep::Head, Keep::Tail].map(|keep| {
            let how = Presentation { keep, ..within(Budget::Bytes(900)) };
            data_text(&show(&verdict(Status::Ok), &Body::of(&text), &how))
        })
    };
    let log = access_log(999).join("\n");
    let [head, tail] = ends(log.clone());
    assert!(
        head.len() > 500 && log.starts_with(&head) && tail.len() > 500 && log.ends_with(&format!("\n{tail}"))
    );
    let [head, tail] = ends(json!((1..=999).collect::<Vec<_>>()).to_string());
    assert!(head.starts_with("[1,2,3,") && head.ends_with("-999 left out …\"]"), "{head}");
    assert!(tail.starts_with("[\"… items 1-") && tail.ends_with(",997,998,999]"), "{tail}");
}

#[test]
fn deep_nesting_is_survived() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}"), ("<div>", "</div>"), ("[1,2,3,4,", "]")] {
        assert_eq!(
            view(format!("{}0{}", open.repeat(20_000), close.repeat(20_000)), 900).status,
            Status::Partial
        );
    }
}

#[test]
fn json_too_deep_for_common_parsers_is_a_string_in_the_json_form() {
    let nested = |depth| format!(r#"{}"\"[[["{}"#, "[".repeat(depth), "]".repeat(depth));
    let data = |depth| {
        let form = serde_json::to_string(&view(nested(depth), 9_000)).unwrap();
        serde_json::from_str::<Value>(&form).unwrap()["data"].take()
    };
    assert!(data(100).is_array());
    assert_eq!([data(101), data(2_000)], [nested(101), nested(2_000)]);
}

#[test]
fn json_in_a_string_stays_json_and_marks_each_gap_once() {
    let observation = view(json!({"result": json!(orders(600)).to_string()}), 1_200);
    let data: Value = observation.data.unwrap().read().unwrap();
    let items: Vec<Value> = serde_json::from_str(data["result"].as_str().unwrap()).unwrap();
    assert!(items.iter().any(|item| item.as_str().is_some_and(|gap| gap.ends_with(" left out …"))));
}

#[test]
fn a_count_stands_apart_from_a_numeric_value() {
    let rows: Value = (0..600).map(|index| json!({"n": if index == 7 { 9 } else { index % 2 }})).collect();
    let shown = view(rows, 1_200).text;
    assert!(shown.contains("n: 0 ×300, 1 ×299, 9 ×1 (item 8)"), "{shown}");
}

#[test]
fn what_follows_a_table_is_no_row() {
    let rows: String = (0..500).map(|n| format!("pot{n},{n}\r\n")).collect();
    for footer in ["(500 rows)", "```\n", "\nTotal rows: 500\n\n"] {
        let observation = view(format!("name,size\r\n{rows}{footer}"), 900);
        assert_eq!((counts(&observation).0, counts(&observation).1[0]), ("rows", Some(500)), "{footer}");
        assert!(data_text(&observation).ends_with(footer));
    }
    let with_long_cell = view(format!("name,size\n{rows}jug,\"very\nlarge\"\n"), 900);
    assert_eq!(counts(&with_long_cell).1[0], Some(501));
    let ruled: String = (0..500).map(|n| format!("| pot | {n} |\n|---|---|\n")).collect();
    assert_eq!(counts(&view(ruled, 900)).0, "lines");
}

#[test]
fn a_strings_marker_stands_where_text_is_missing() {
    let escaped = view(format!(r#"{{"text": "{}"}}"#, r"\u00e9\u00e8.\n".repeat(100)), 1400);
    assert_eq!(data_text(&escaped), json!({"text": "éè.\n".repeat(100)}).to_string());
    let how = Presentation { keep: Keep::Tail, ..within(Budget::Bytes(900)) };
    let end = show(&verdict(Status::Ok), &Body::of(json!({"log": "fired\n".repeat(900)}).to_string()), &how);
    assert!(data_text(&end).starts_with(r#"{"log":"… "#) && data_text(&end).ends_with(r#"fired\n"}"#));
}

#[test]
fn a_pages_figures_keep_their_meaning() {
    let table =
        "<table><tr><th></th><th>Jug</th></tr><tr><td>10<sup>2</sup></td><td><s>$20</s>$10</td></table>";
    let page = format!("<html><style>{}</style>{table}</html>", "p {}".repeat(500));
    assert_eq!(data_text(&view(page, 900)), "| Jug\n10^2 | ~~$20~~$10");
}

#[test]
fn every_entity_of_a_page_is_decoded() {
    let body = "<p>Cr&egrave;me &ne; br&ucirc;l&eacute;e&nbsp;&frac12; &#x1F36E; &copy 2020 &unknown;</p>\
        <script src='a.js'/><svg><title>Logo</title></svg><a href='?a=1&amp;b=2&copy=3'><img alt='&Aring;'></a>";
    let page = format!("<html><style>{}</style>{body}</html>", "p {}".repeat(500));
    assert_eq!(data_text(&view(page, 900)), "Crème ≠ brûlée ½ 🍮 © 2020 &unknown;\n[Å](?a=1&b=2&copy=3)");
}
