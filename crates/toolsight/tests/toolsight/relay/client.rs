//! Our own client, with the test playing the server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep;
use toolsight::mcp::{Client, ClientOptions, Elicitor, Frame, Link};
use toolsight::{Call, Observation, Run};

use super::{Life, Puppet, configured, text_result};

/// A server that says what its script returns for each message: a result, an error (which has a `code`), or for
/// null nothing. The string "die" ends its life.
#[derive(Clone, Default)]
struct Scripted {
    heard: Arc<Mutex<Vec<Value>>>,
    link: Arc<Mutex<Option<Link>>>,
}

impl Scripted {
    async fn connect(
        elicitor: Option<Elicitor>,
        mut script: impl FnMut(&str, &Value) -> Value + Send + 'static,
    ) -> (Self, Client) {
        let (server, (sender, mut lives)) = (Self::default(), mpsc::unbounded_channel::<Life>());
        let own = server.clone();
        tokio::spawn(async move {
            while let Some(life) = lives.recv().await {
                *own.link.lock().unwrap() = Some(life.link.clone());
                loop {
                    let message: Value =
                        serde_json::from_slice(life.link.next_outgoing().await.as_ref()).unwrap();
                    own.heard.lock().unwrap().push(message.clone());
                    let Some(method) = message["method"].as_str().filter(|_| !message["id"].is_null()) else {
                        continue;
                    };
                    let said = script(method, &message["params"]);
                    let key = if said.get("code").is_some() { "error" } else { "result" };
                    match said {
                        Value::Null => {}
                        Value::String(_) => break,
                        _ => own.say(json!({"jsonrpc": "2.0", "id": message["id"], key: said})).await,
                    }
                }
            }
        });
        let options = ClientOptions { elicitor, ..ClientOptions::default() };
        (server, Client::connect_with(Arc::new(Puppet(sender)), options).await.unwrap())
    }

    async fn say(&self, message: Value) {
        let link = self.link.lock().unwrap().clone().unwrap();
        link.receive(Frame::Whole(message.to_string().into_bytes())).await;
    }

    fn params_of(&self, method: &str) -> Vec<Value> {
        let heard = self.heard.lock().unwrap();
        heard.iter().filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
    }
}

fn legacy(method: &str) -> Value {
    match method {
        "initialize" => json!({"protocolVersion": "2025-11-25"}),
        "tools/list" => json!({"tools": [{"name": "pay"}]}),
        "tools/call" => text_result("Paid."),
        _ => json!({"code": -32601, "message": "Method not found"}),
    }
}

/// A server of both generations.
fn modern(method: &str) -> Value {
    match method {
        "server/discover" => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": true}}})
        }
        "subscriptions/listen" => Value::Null,
        _ => legacy(method),
    }
}

async fn pay(client: &Client) -> Observation {
    let Ok(observed) =
        Run::new(configured("timeout = 5")).call(client, Call::new(client.tool("pay"), json!({}))).await;
    observed.observation
}

fn names(client: &Client) -> Vec<String> {
    client.tools().iter().map(|tool| tool.name.clone()).collect()
}

fn form() -> Value {
    let properties = json!({"note": {"type": "string"}, "copies": {"type": "integer", "default": 2}});
    json!({"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {"properties": properties}}})
}

fn person() -> Option<Elicitor> {
    Some(Elicitor::new(async |_| json!({"note": "yes"}).as_object().cloned()))
}

#[tokio::test(start_paused = true)]
async fn a_server_of_both_generations_is_spoken_to_in_the_newer() {
    let (server, client) = Scripted::connect(None, |method, _| modern(method)).await;
    assert!(pay(&client).await.ok && server.params_of("initialize").is_empty());
    assert_eq!(
        server.params_of("tools/call")[0]["_meta"]["io.modelcontextprotocol/protocolVersion"],
        "2026-07-28"
    );
}

#[tokio::test(start_paused = true)]
async fn an_older_server_may_refuse_ignore_or_die_of_discovery() {
    for (reaction, dies_later) in [
        (legacy(""), false),
        (json!({}), false),
        (Value::Null, false),
        (json!("die"), false),
        (Value::Null, true),
    ] {
        let mut is_doomed = dies_later;
        let (server, client) = Scripted::connect(None, move |method, _| match method {
            "server/discover" => reaction.clone(),
            _ if std::mem::take(&mut is_doomed) => json!("die"),
            _ => legacy(method),
        })
        .await;
        let observation = pay(&client).await;
        assert!(observation.ok && !observation.text.contains("restarted"), "{}", observation.text);
        assert_eq!(server.params_of("server/discover").len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_cursor_ends_a_list_only_in_a_session() {
    for (usual, expected) in [(legacy as fn(&str) -> Value, vec!["pay"]), (modern, vec!["pay", "refund"])] {
        let (_, client) =
            Scripted::connect(None, move |method, params| match (method, params["cursor"].as_str()) {
                ("tools/list", None) => json!({"tools": [{"name": "pay"}], "nextCursor": ""}),
                ("tools/list", Some(_)) => json!({"tools": [{"name": "refund"}]}),
                _ => usual(method),
            })
            .await;
        assert_eq!(names(&client), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_announced_change_renews_the_tools_with_no_call() {
    for (usual, subscriptions) in [(legacy as fn(&str) -> Value, 0), (modern, 1)] {
        let mut lists = ["pay", "refund"].into_iter();
        let (server, client) = Scripted::connect(None, move |method, _| match method {
            "tools/list" => json!({"tools": [{"name": lists.next().unwrap()}]}),
            _ => usual(method),
        })
        .await;
        for _ in 0..3 {
            server.say(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})).await;
        }
        sleep(Duration::from_secs(1)).await;
        assert_eq!(names(&client), ["refund"]);
        assert_eq!(server.params_of("subscriptions/listen").len(), subscriptions);
    }
}

#[tokio::test(start_paused = true)]
async fn further_rounds_carry_the_state_and_the_answers_of_the_round_before() {
    let mut rounds = [
        json!({"resultType": "input_required", "requestState": "one"}),
        json!({"resultType": "input_required", "inputRequests": {"sure": form()}}),
        text_result("Paid."),
    ]
    .into_iter();
    let script = move |method: &str, _: &Value| {
        if method == "tools/call" { rounds.next().unwrap() } else { modern(method) }
    };
    let (server, client) = Scripted::connect(person(), script).await;
    assert!(pay(&client).await.ok);
    let sent: Vec<_> = server
        .params_of("tools/call")
        .iter()
        .map(|it| json!([it["requestState"], it["inputResponses"]]))
        .collect();
    let answers = json!({"sure": {"action": "accept", "content": {"note": "yes", "copies": 2}}});
    assert_eq!(sent, [json!([null, null]), json!(["one", null]), json!([null, answers])]);
}

#[tokio::test(start_paused = true)]
async fn rounds_that_cannot_end_give_an_error() {
    for (asked, rounds, is_in_doubt) in
        [(json!({"inputRequests": {"sure": form()}}), 1, false), (json!({"requestState": "again"}), 10, true)]
    {
        let mut result = asked;
        result["resultType"] = json!("input_required");
        let script = move |method: &str, _: &Value| {
            if method == "tools/call" { result.clone() } else { modern(method) }
        };
        let (server, client) = Scripted::connect(None, script).await;
        let Observation { text, .. } = pay(&client).await;
        assert!(text.contains("asked for more input"), "{text}");
        assert_eq!(
            (server.params_of("tools/call").len(), text.contains("may or may not")),
            (rounds, is_in_doubt),
            "{text}"
        );
    }
}

fn with_required_task(method: &str, params: &Value) -> Value {
    match method {
        "tools/list" => json!({"tools": [{"name": "pay", "execution": {"taskSupport": "required"}}]}),
        "tools/call" if params["task"].is_object() => json!({"task": {"taskId": "t1", "status": "working"}}),
        "tools/call" => json!({"code": -32602, "message": "This tool needs a task"}),
        _ => legacy(method),
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_needs_a_task_is_called_as_one() {
    let lost = json!({"code": -32602, "message": "No such task"});
    for (outcome, expected) in
        [(text_result("Paid."), "Paid."), (lost, "may or may not"), (json!("die"), "may or may not")]
    {
        let (_, client) = Scripted::connect(None, move |method, params| match method {
            "tasks/result" if params["taskId"] == "t1" => outcome.clone(),
            _ => with_required_task(method, params),
        })
        .await;
        let Observation { text, .. } = pay(&client).await;
        assert!(text.contains(expected), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_nobody_waits_for_is_cancelled() {
    let script = |method: &str, params: &Value| match method {
        "tasks/result" => Value::Null,
        _ => with_required_task(method, params),
    };
    let (server, client) = Scripted::connect(None, script).await;
    assert_eq!(pay(&client.for_one_call()).await.status.as_str(), "timeout");
    sleep(Duration::from_secs(1)).await;
    assert_eq!(server.params_of("tasks/cancel"), [json!({"taskId": "t1"})]);
}

#[tokio::test(start_paused = true)]
async fn a_sessionless_task_is_polled_and_its_question_answered_once() {
    let asking = json!({"status": "input_required", "inputRequests": {"sure": form()}});
    let done = json!({"status": "completed", "result": text_result("Paid.")});
    let mut states = [json!({"status": "working"}), asking.clone(), asking, done].into_iter();
    let (server, client) = Scripted::connect(person(), move |method, _| match method {
        "tools/call" => json!({"resultType": "task", "taskId": "t1", "status": "working"}),
        "tasks/get" => states.next().unwrap(),
        "tasks/update" => json!({}),
        _ => modern(method),
    })
    .await;
    assert!(pay(&client).await.text.contains("Paid."));
    assert_eq!((server.params_of("tasks/update").len(), server.params_of("tasks/cancel").len()), (1, 0));
}
