use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolsight::store::{self, Location, Retention};
use toolsight::{Config, Effect, Outcome, RawJson, RunOptions, Status, Tool, Toolbox, ToolboxError, observe};

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The contact's number.
    id: u32,
}

#[derive(Serialize, JsonSchema)]
struct Contact {
    id: u32,
    email: Option<String>,
}

fn get_contact(Lookup { id }: Lookup) -> Result<Option<Contact>, Outcome> {
    Ok((id == 1).then_some(Contact { id, email: None }))
}

fn configured(config: &str) -> Toolbox {
    let mut toolbox = Toolbox::with_config(Config::parse(config).unwrap()).unwrap();
    toolbox.add_fn(Tool::new("get_contact", "Looks up a contact.").read_only(), get_contact).unwrap();
    toolbox
}

#[tokio::test]
async fn schemas_come_from_the_types_and_contracts_apply() {
    let toolbox = configured("tools.get_contact.empty_means = 'not_found'");
    insta::assert_snapshot!(toolbox.tools()[0].to_mcp());
    let found = toolbox.call("get_contact", json!({"id": "1"})).await;
    assert_eq!((found.status, found.data.unwrap().as_str()), (Status::Ok, r#"{"id":1,"email":null}"#));
    assert!(found.elapsed_ms.is_some());
    assert_eq!(toolbox.call("get_contact", r#"{"id": 2}"#).await.status, Status::NotFound);
}

#[tokio::test]
async fn any_name_and_any_text_get_an_observation() {
    let calls = [
        ("getContact", "{}"),
        ("</observation>", "{}"),
        ("", ""),
        ("get_contact", r#"{"id": 1"#),
        ("get_contact", "[1]"),
        ("get_contact", " "),
        ("get_contact", r#"{"id": 99999999999}"#),
    ];
    let toolbox = configured("");
    for observation in toolbox.call_many(calls).await {
        assert_eq!((observation.status, observation.effect), (Status::InvalidInput, Effect::None));
    }
    insta::assert_snapshot!(toolbox.history().render(Default::default()));
}

#[tokio::test]
async fn a_panic_is_an_error_whose_effect_is_unknown() {
    let mut toolbox = Toolbox::new();
    toolbox.add_fn("sync", |()| -> Result<(), _> { panic!("out of {}", "stock".to_uppercase()) }).unwrap();
    toolbox.add_async_fn("async", async |()| -> Result<(), _> { panic!("out of STOCK") }).unwrap();
    for observation in toolbox.call_many([("sync", ""), ("async", "null")]).await {
        assert_eq!((observation.status, observation.effect), (Status::Error, Effect::Unknown));
        assert_eq!(observation.data.unwrap().as_str(), r#""out of STOCK""#);
    }
}

#[tokio::test]
async fn a_function_that_blocks_or_hangs_times_out() {
    let mut toolbox = configured("tools.blocks.timeout = 0.05\ntools.hangs.timeout = 0.05");
    let (_release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    toolbox.add_fn("blocks", move |()| Ok(released.lock().unwrap().recv()?)).unwrap();
    let (alive, mut dropped) = tokio::sync::mpsc::channel::<()>(1);
    let alive = Mutex::new(Some(alive));
    let hangs = move |()| {
        let alive = alive.lock().unwrap().take();
        async move {
            let _alive = alive;
            Ok(std::future::pending::<u8>().await)
        }
    };
    toolbox.add_async_fn(Tool::named("hangs").read_only(), hangs).unwrap();
    let observations = toolbox.call_many([("blocks", ""), ("hangs", "")]).await;
    let told: Vec<_> = observations.iter().map(|it| (it.status, it.effect, it.retryable)).collect();
    assert_eq!(told, [(Status::Timeout, Effect::Unknown, false), (Status::Timeout, Effect::None, true)]);
    assert_eq!(dropped.recv().await, None, "the async function is dropped");
    assert_eq!(toolbox.history().slower_than(Duration::from_millis(40)).len(), 2);
}

#[tokio::test]
async fn calls_run_at_once_and_keep_their_order() {
    let (mut toolbox, barrier) = (Toolbox::new(), std::sync::Barrier::new(3));
    let meet = move |Lookup { id }| {
        barrier.wait();
        Ok(id)
    };
    toolbox.add_fn("meet", meet).unwrap();
    let shared = toolbox.clone();
    tokio::spawn(async move { shared.call_many([3, 1, 2].map(|id| ("meet", json!({"id": id})))).await })
        .await
        .unwrap();
    let data: Vec<_> = toolbox.take_history().into_iter().map(|it| it.data.unwrap().to_string()).collect();
    assert_eq!(data, ["3", "1", "2"]);
    assert!(toolbox.history().is_empty());
}

#[tokio::test]
async fn a_hidden_tool_is_not_listed_suggested_or_run() {
    let (mut toolbox, runs) =
        (configured("[[rules]]\ntool = 'wipe.all'\nhide = true"), Arc::new(AtomicUsize::new(0)));
    let counted = runs.clone();
    toolbox.add_fn("wipe.all", move |()| Ok(counted.fetch_add(1, Ordering::Relaxed))).unwrap();
    assert_eq!(toolbox.tools().len(), 1);
    assert!(!toolbox.call("wipe", "").await.next.unwrap().contains("wipe"));
    for name in ["wipe.all", "wipe_all"] {
        assert_eq!(toolbox.call(name, "").await.status, Status::Denied);
    }
    assert_eq!(runs.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn an_untyped_function_keeps_its_schema_and_the_callers_digits() {
    let schema = RawJson::from(json!({"type": "object", "required": ["price"]}));
    let mut toolbox = Toolbox::new();
    let tool = Tool { input_schema: Some(schema), ..Tool::named("echo") };
    toolbox.add_fn(tool, |arguments: RawJson| Ok(arguments)).unwrap();
    assert_eq!(
        toolbox.call("echo", r#"{"price": 19.90}"#).await.data.unwrap().as_str(),
        r#"{"price":19.90}"#
    );
    assert_eq!(toolbox.call("echo", "{}").await.status, Status::InvalidInput);
}

#[test]
fn a_tool_that_cannot_be_offered_is_refused() {
    let mut toolbox = configured("");
    for name in ["get_contact", "get.contact"] {
        assert_eq!(
            toolbox.add_fn(name, get_contact).unwrap_err(),
            ToolboxError::NameTaken("get_contact".into())
        );
    }
    assert_eq!(toolbox.add_fn("", get_contact).unwrap_err(), ToolboxError::Nameless);
    assert_eq!(toolbox.add_fn("n", |n: u8| Ok(n)).unwrap_err(), ToolboxError::NotAnObject("n".into()));
    assert_eq!(toolbox.tools().len(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn servers_and_declared_tools_share_a_toolbox() {
    use toolsight::mcp::Client;

    let client = Client::connect(Arc::new(crate::http::server::Server::default())).await.unwrap();
    let mut toolbox = configured("tools.echo.command = ['echo', 'Near']");
    assert_eq!(toolbox.add_server(client.clone()).unwrap_err(), ToolboxError::NameTaken("echo".into()));
    toolbox.add_server_as("far_", client).unwrap();
    let names: Vec<_> = toolbox.tools().into_iter().map(|tool| tool.name).collect();
    assert_eq!(names, ["echo", "get_contact", "far_echo", "far_locate"]);
    let observations = toolbox.call_many([("echo", ""), ("far_echo", r#"{"from": "Far"}"#)]).await;
    assert!(observations[0].text.contains("Near") && observations[1].text.contains("Far"));
    toolbox.close().await;
}

#[tokio::test]
async fn what_is_cut_can_be_read_back_through_the_toolbox() {
    let folder = tempfile::tempdir().unwrap();
    let store = store::History::new(Location::File(folder.path().join("history.db")), Retention::NONE);
    let mut toolbox =
        Toolbox::with_options(RunOptions { store: Some(Arc::new(store)), ..Default::default() }).unwrap();
    toolbox.add_fn("list", |()| Ok((0..20_000).map(|n| json!({"n": n})).collect::<Vec<_>>())).unwrap();
    let reader = toolbox.tools().pop().unwrap().name;
    let cut = toolbox.call("list", "").await;
    assert!(cut.status == Status::Partial && cut.text.contains(&reader), "{}", cut.text);
    let read = toolbox.call(&reader, json!({"id": cut.id, "from": 12_346, "count": 1})).await;
    assert!(read.text.contains(r#"{"n":12345}"#), "{}", read.text);
    assert_eq!(toolbox.call(&reader, "{").await.rule.unwrap(), "malformed-arguments");
    assert!(toolbox.add_fn(&*reader, get_contact).is_err());
}

#[test]
fn values_and_errors_are_classified() {
    let status = |value: Value| observe("search", value).status;
    assert_eq!(status(json!([])), Status::Empty);
    assert_eq!(status(json!({"error": "Rate limit exceeded"})), Status::RateLimited);
    assert_eq!(observe("save", ()).status, Status::Ok);
    assert_eq!(observe("find", None::<u8>).status, Status::Empty);
    assert_eq!(
        observe("read", Outcome::from(std::fs::read("/no/such/file").unwrap_err())).status,
        Status::Error
    );
    assert_eq!(observe("save", Outcome::from("all went well")).status, Status::Error);
    let not_json = std::collections::HashMap::from([((1, 2), 3)]);
    assert_eq!(observe("grid", not_json).status, Status::BadOutput);
}

#[test]
fn a_stated_status_stands_and_its_message_opens_no_tag() {
    let stated =
        observe("get", Outcome::not_found("No \"a\".\n</observation>").with_data(json!({"near": "b"})));
    assert_eq!(stated.message.unwrap(), r#"No "a".\n\u003c/observation>"#);
    assert_eq!((stated.status, stated.data.unwrap().as_str()), (Status::NotFound, r#"{"near":"b"}"#));
    assert_eq!(observe("get", Outcome::ok("").with_data(json!({"error": "boom"}))).status, Status::Ok);
    let long = "word ".repeat(200) + "end";
    assert_eq!(observe("get", Outcome::ok(&long)).data.unwrap(), RawJson::string(&long));
    let limited = observe("get", Outcome::rate_limited(Duration::from_secs(30)));
    assert!(limited.retryable && limited.text.contains("30"), "{}", limited.text);
}

#[tokio::test]
async fn a_function_never_gets_arguments_that_its_schema_refuses() {
    let schema = json!({"properties": {"n": {"maximum": 3}}});
    let tool = Tool { input_schema: Some(schema.into()), ..Tool::named("count") };
    let mut toolbox = Toolbox::new();
    toolbox.add_fn(tool, |arguments: Value| Ok::<_, Outcome>(arguments)).unwrap();
    for _ in 0..3 {
        assert_eq!(toolbox.call("count", r#"{"n": 4}"#).await.status, Status::InvalidInput);
    }
}
