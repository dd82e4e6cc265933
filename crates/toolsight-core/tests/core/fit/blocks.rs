//! The content blocks of an MCP result stay what they were.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsight_core::fit::Budget;
use toolsight_core::model::mcp::Parts;
use toolsight_core::{Body, Response, Status, decode};

use super::read::read;
use super::samples::orders;
use super::{assert_shows, data_text, show, verdict, within};

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";

fn text(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

fn image(data: &str, media_type: &str) -> Value {
    json!({"type": "image", "data": data, "mimeType": media_type})
}

fn file(uri: &str, text: &str) -> Value {
    json!({"type": "resource", "resource": {"uri": uri, "text": text}})
}

fn response(blocks: &[Value]) -> Response {
    Response::Mcp(json!({"content": blocks}).to_string())
}

fn body(blocks: &[Value]) -> Body {
    decode(&response(blocks))
}

#[test]
fn an_attachments_place_is_marked_only_where_the_order_would_be_lost() {
    let picture = || image(PNG, "image/png");
    let mixed = body(&[picture(), text("The front."), picture(), text("The back."), picture()]);
    assert_eq!(mixed.main, "[image 1]\nThe front.\n[image 2]\nThe back.\n[image 3]");
    let trailing = body(&[text("[1]"), text("[2]"), picture()]);
    assert_eq!((&*trailing.main, trailing.notes.len()), ("[1]\n[2]", 0));
    let leading = body(&[picture(), text("{}")]);
    assert_eq!((&*leading.main, &*leading.notes[0]), ("{}", "The first attachment stood before the data."));
}

#[test]
fn embedded_files_stay_apart_with_their_addresses() {
    let files = body(&[
        text("Found:"),
        file("file:///a", "one\n"),
        file("file:///b", ""),
        file("file:///c", "two"),
        text("Done."),
    ]);
    assert_snapshot!(show(&verdict(Status::Ok), &files, &within(Budget::Auto)).text, @r#"
    <observation tool="query" status="ok">
    Lines in square brackets mark where the result's blocks stood.
    <data>
    Found:
    [resource "file:///a"]
    one

    [resource "file:///b", which is empty]
    [resource "file:///c"]
    two
    [text]
    Done.
    </data>
    </observation>
    "#);
    assert_eq!(files.block_lines, [0, 1, 4, 5, 7]);
}

#[test]
fn a_small_block_between_large_ones_is_shown_and_each_can_be_read_back() {
    let (prose, list) = ("It was a long day.\n".repeat(900), json!(orders(900)));
    let mixed = body(&[text(&prose), text("The key is under the mat."), text(&list)]);
    let observation = show(&verdict(Status::Ok), &mixed, &within(Budget::Bytes(2_500)));
    assert_shows(
        &observation.text,
        &["<data source=\"block2\">\nThe key is", "has 900 items", "\"k7.block3\""],
    );
    assert_shows(&data_text(&observation), &["a long day", "under the mat"]);
    let last = read(&mixed, &json!({"id": "k7.block3", "from": 900}), Budget::Auto);
    assert_eq!(data_text(&last), json!([list[899]]).to_string());

    let values = body(&[text(&list), text(json!({"key": "under the mat"})), text(&list)]);
    assert_shows(
        &show(&verdict(Status::Ok), &values, &within(Budget::Bytes(2_500))).text,
        &["under the mat"],
    );
}

#[test]
fn structured_data_that_the_text_already_says_is_not_shown_again() {
    let extras = |said: &str, structured: Value| {
        decode(&Response::Mcp(json!({"content": [text(said)], "structuredContent": structured}).to_string()))
            .extras
            .len()
    };
    assert_eq!(extras("9 pots", json!({"result": [{"type": "text", "text": "9 pots", "_meta": null}]})), 0);
    assert_eq!(extras("Stock:\n```json\n{\"pots\": 9}\n```", json!({"pots": 9, "note": null})), 0);
    assert_eq!(extras("Stock: {\"pots\": 9}", json!({"pots": 9, "jugs": 2})), 1);
}

#[test]
fn an_image_that_a_model_api_would_refuse_is_mended_or_withheld() {
    let passed_on = |block: Value| {
        let result = json!({"content": [block]}).to_string();
        let block = Parts::parse(&result).unwrap().1.blocks().next().unwrap();
        block.to_pass_on().map(|block| serde_json::from_str::<Value>(&block).unwrap())
    };
    let wrapped = format!("{}\r\n{}", &PNG[..8], &PNG[8..]);
    let url = format!("data:image/png;base64,{PNG}");
    for (data, label) in
        [(PNG, "image/png"), (PNG, "image/jpeg"), (&url, ""), (&wrapped, "png"), (&PNG[..22], "image/png")]
    {
        assert_eq!(passed_on(image(data, label)), Some(image(PNG, "image/png")), "{data} as {label}");
    }
    for data in ["", "data:,", "/tmp/shot.png", "PGh0bWw+"] {
        assert_eq!(passed_on(image(data, "image/png")), None, "{data}");
    }
    assert_eq!(passed_on(image("PHN2Zz4=", "image/svg+xml")), Some(image("PHN2Zz4=", "image/svg+xml")));
}

#[test]
fn a_withheld_or_huge_image_is_warned_of() {
    let checked = |blocks: &[Value]| {
        let mut verdict = verdict(Status::Ok);
        verdict.check_images(&response(blocks), &body(blocks));
        format!("{}: {}", verdict.status, verdict.warnings.join(" "))
    };
    let (good, empty) = (image(PNG, "image/png"), image("", "image/png"));
    let huge = image(&(PNG[..12].to_owned() + &"A".repeat(5_400_000)), "image/png");
    assert_snapshot!([checked(&[good, empty.clone()]), checked(&[empty]), checked(&[huge])].join("\n"), @r"
    ok: Image 2 is empty, so it is withheld.
    bad_output: Image 1 is empty, so it is withheld.
    ok: Image 1 takes 5.4 MB, which a model API may refuse. Ask for a smaller one.
    ");
}
