//! Views and reading back, with the readers of tables, logs and HTML under them. The first two bytes choose the
//! budget and the request.
//!
//! What is cut is called partial, JSON stays JSON, and pages of text join into the original.

#![no_main]

use serde_json::{Value, json};
use toolsight_core::fit::read::{Reader, Request, jq_input, part};
use toolsight_core::fit::{Keep, Presentation, ReadBack, present};
use toolsight_core::json::{Dialect, Node, RawJson};
use toolsight_core::{Basis, Body, Call, Observation, Stamp, Status, Tool, Verdict};
use toolsight_fuzz::{budget, check_observation, inflate};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, choice, bytes @ ..] = input else { return };
    let body = Body::of(inflate(bytes));
    let how = Presentation {
        budget: budget(*size),
        keep: [Keep::Auto, Keep::Auto, Keep::Head, Keep::Tail][usize::from(choice >> 3) % 4],
        read_back: ReadBack::Tool("shop_read_result".into()),
        ..Presentation::default()
    };
    let call = Call::new(Tool::named("query"), RawJson::empty_object());
    let stamp = Stamp { id: "k7".into(), ..Stamp::default() };
    let reader = Reader {
        stamp,
        call,
        how,
        carries_instructions: false,
        notes: Vec::new(),
        age: None,
        warnings: Vec::new(),
    };
    match choice % 8 {
        0..=2 => view(&reader, &body),
        3 => assert!(Node::parse(&jq_input(&body.main)).is_ok()),
        4 => join(&pages(&reader, &body, json!({"id": "k7"})), &body.main),
        5 => drop(pages(&reader, &body, json!({"id": "k7", "grep": "1|é|^$", "context": *size % 3}))),
        6 => drop(pages(&reader, &body, json!({"id": if *choice < 128 { "k7.text" } else { "k7.outside" }}))),
        _ => drop(pages(&reader, &body, json!({"id": "k7", "from": 1_000_000_000 + u64::from(*size)}))),
    }
});

fn view(Reader { stamp, call, how, .. }: &Reader, body: &Body) {
    let shown = present(stamp, call, &Verdict::new(Status::Ok, Basis::Protocol, "fuzz"), body, how);
    check_observation(&shown, how.budget);
    assert!(shown.status == Status::Partial || shown.text.contains(&body.main), "{}", shown.text);
    if let (Ok(Value::Array(_) | Value::Object(_)), Some(data)) =
        (serde_json::from_str(&body.main), &shown.data)
    {
        assert!(Node::parse(&data.node().to_text()).is_ok(), "{}", shown.text);
    }
}

/// Every page, by following the cursor.
fn pages(reader: &Reader, body: &Body, mut arguments: Value) -> Vec<Observation> {
    let mut pages = Vec::new();
    loop {
        let request = Request::parse(&(&arguments).into()).unwrap();
        let Ok(text) = part(body, &request) else { return pages };
        let page = reader.answer(&request, &text);
        check_observation(&page, reader.how.budget);
        assert!(pages.len() <= text.len(), "paging makes no progress");
        arguments["from"] = json!(page.cursor);
        pages.push(page);
        if arguments["from"].is_null() {
            return pages;
        }
    }
}

fn join(pages: &[Observation], original: &str) {
    assert!(pages.iter().all(|page| page.ok));
    // A collection's pages are collections themselves, and leave out the commas between them.
    let is_collection = Node::parse_as(original.trim_start_matches('\u{feff}'), Dialect::Python).is_ok()
        || pages.last().is_some_and(|page| page.text.contains(r#"around them has id "k7.outside""#));
    let texts: Option<String> = pages.iter().map(|page| page.data.as_ref()?.node().as_str()).collect();
    assert!(is_collection || texts.is_none_or(|joined| joined == original));
}
