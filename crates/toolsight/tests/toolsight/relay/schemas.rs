//! A server whose schema does not say what it takes.

use toolsight::Config;

use super::*;

async fn stage(config: &str) -> Stage {
    let run = RunOptions { config: Arc::new(Config::parse(config).unwrap()), ..RunOptions::default() };
    let mut stage = Stage::with(run, RelayOptions::default()).await;
    let schema = json!({"properties": {"seat": {"type": "integer"}, "class": {"enum": ["economy"]}}});
    stage
        .round_trip("tools/list", json!({}), json!({"tools": [{"name": "book", "inputSchema": schema}]}))
        .await;
    stage
}

/// Calls `book`, and returns the result with the arguments that the server got, if it was called.
async fn book(stage: &mut Stage, arguments: Value, answer: &Value) -> (Value, Option<Value>) {
    stage.client_says(request(1, "tools/call", json!({"name": "book", "arguments": arguments})));
    let mut sent = None;
    while let Ok(message) = timeout(Duration::from_secs(1), stage.life.link.next_outgoing()).await {
        let request: Value = serde_json::from_slice(&message.into_bytes()).unwrap();
        if request["method"] == "tools/call" {
            sent = Some(request["params"]["arguments"].clone());
            stage.server_says(json!({"jsonrpc": "2.0", "id": request["id"], "result": answer})).await;
        } else {
            let error = json!({"code": -32603, "message": "busy"});
            stage.server_says(json!({"jsonrpc": "2.0", "id": request["id"], "error": error})).await;
        }
    }
    (stage.client_hears().await["result"].take(), sent)
}

#[tokio::test(start_paused = true)]
async fn a_call_that_only_the_schema_refuses_is_sent_once_it_is_repeated() {
    let (mut stage, booked) = (stage("").await, text_result("Booked."));
    let (refused, sent) = book(&mut stage, json!({"seat": 4, "class": "first"}), &booked).await;
    assert_eq!(sent, None);
    insta::assert_snapshot!(text(&refused), @r#"
    <observation tool="book" status="invalid_input">
    book was not called: class must be "economy", but is "first".
    Next: correct class, and call book again. If the schema is wrong, repeat this call unchanged and it will be sent.
    </observation>
    "#);
    assert_eq!(book(&mut stage, json!({"seat": 5, "class": "first"}), &booked).await.1, None);
    for _ in 0..2 {
        let (result, sent) = book(&mut stage, json!({"class": "first", "seat": 4}), &booked).await;
        assert_eq!((status(&result), sent), ("ok", Some(json!({"class": "first", "seat": 4}))));
        assert!(text(&result).contains("sent as given"), "{result}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_config_minds_is_never_sent_and_no_repeat_is_invited() {
    for config in [
        "tools.book.input_schema.properties.class.enum = ['economy']",
        "tools.book.validate_arguments = true",
        "[[rules]]\ntool = 'book'\nrequire = 'arguments.class != \"first\"'",
    ] {
        let mut stage = stage(config).await;
        for _ in 0..3 {
            let (result, sent) = book(&mut stage, json!({"class": ["first"]}), &text_result("Booked.")).await;
            assert_eq!((status(&result), sent), ("invalid_input", None), "{config}");
            assert!(!text(&result).contains("will be sent"), "{result}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_repair_that_the_server_refuses_is_left_out_the_next_time() {
    let mut stage = stage("").await;
    let mut refusal = text_result("Invalid arguments: seat must be a string");
    refusal["isError"] = true.into();
    let mut sent = Vec::new();
    for answer in [&refusal, &text_result("Booked."), &refusal, &refusal] {
        sent.push(book(&mut stage, json!({"seat": "12"}), answer).await.1.unwrap()["seat"].take());
    }
    assert_eq!(sent, [json!(12), json!("12"), json!("12"), json!(12)]);
}
