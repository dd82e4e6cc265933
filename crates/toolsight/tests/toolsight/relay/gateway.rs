//! Two servers, `a` and `b`, behind one relay.

use tokio::time::Instant;
use toolsight::backends::declared::DeclaredTools;
use toolsight::mcp::{ConfiguredServer, Served};

use super::approval::{approval, modern_call};
use super::*;

/// A stage whose server is `a`, and whose `other` is `b`.
struct Pair {
    stage: Stage,
    other: (Life, mpsc::UnboundedReceiver<Life>),
}

impl std::ops::Deref for Pair {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl std::ops::DerefMut for Pair {
    fn deref_mut(&mut self) -> &mut Stage {
        &mut self.stage
    }
}

fn greeting() -> Value {
    let capabilities = json!({"tools": {}, "prompts": {}, "resources": {}});
    json!({"capabilities": capabilities, "supportedVersions": ["2026-07-28"], "instructions": "Be brief."})
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

fn names(result: &Value, list: &str, key: &str) -> Vec<String> {
    result["result"][list].as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
}

impl Pair {
    async fn bare(config: &str) -> Self {
        let [(a, mut lives), (b, mut other_lives)] = [(); 2].map(|()| mpsc::unbounded_channel());
        let server = |(name, lives): (&str, _)| ConfiguredServer {
            name: name.to_owned(),
            prefix: format!("{name}_"),
            transport: Arc::new(Puppet(lives)),
        };
        let (run, (outbox, to_client)) = (Run::new(configured(config)), Outbox::channel());
        let served = Served::Tools(
            Arc::new(DeclaredTools::load(&run).unwrap()),
            [("a", a), ("b", b)].map(server).into(),
        );
        let relay = Relay::start(run, served, RelayOptions::default(), outbox.clone());
        let stage = Stage { relay, outbox, to_client, life: lives.recv().await.unwrap(), lives };
        Self { stage, other: (other_lives.recv().await.unwrap(), other_lives) }
    }

    /// Has the test play the other server.
    fn turn(&mut self) {
        std::mem::swap(&mut self.stage.life, &mut self.other.0);
        std::mem::swap(&mut self.stage.lives, &mut self.other.1);
    }

    async fn both_answer(&mut self, result: Value) {
        for _ in 0..2 {
            self.server_answers(result.clone()).await;
            self.turn();
        }
    }

    async fn accept_session(&self) {
        assert_eq!(self.server_answers(greeting()).await["method"], "initialize");
        assert_eq!(self.server_hears().await["method"], "notifications/initialized");
    }

    async fn refuse(&self, method: &str) {
        let request = self.server_hears().await;
        assert_eq!(request["method"], method);
        self.server_says(
            json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "no"}}),
        )
        .await;
    }

    /// A client with a session, or a sessionless one, that has listed the tools. `a` has sessions, and `b` has none.
    async fn new(config: &str, is_modern: bool) -> Self {
        let mut pair = Self::bare(config).await;
        let mut meta = json!({"_meta": modern_call(0, "", 0, None)["params"]["_meta"]});
        if is_modern {
            pair.client_says(request(0, "server/discover", meta.clone()));
            pair.refuse("server/discover").await;
        } else {
            pair.client_says(request(0, "initialize", json!({"capabilities": {"elicitation": {}}})));
            meta = json!({});
        }
        pair.accept_session().await;
        pair.turn();
        if !is_modern {
            pair.refuse("initialize").await;
        }
        assert_eq!(pair.server_answers(greeting()).await["method"], "server/discover");
        pair.turn();
        let instructions = pair.client_hears().await["result"]["instructions"].to_string();
        assert_eq!(["Be brief.", "Read its status first"].map(|it| instructions.matches(it).count()), [2, 1]);
        pair.client_says(request(0, "tools/list", meta));
        pair.both_answer(json!({"tools": tools()})).await;
        assert_eq!(
            names(&pair.client_hears().await, "tools", "name"),
            ["a_get_user", "a_pay", "b_get_user", "b_pay"]
        );
        pair
    }
}

#[tokio::test(start_paused = true)]
async fn each_call_reaches_its_server_in_that_servers_generation_and_all_are_one_run() {
    let rule = "[[rules]]\ntool = '*_pay'\nrequire = '!history.exists(o, o.server == \"b\")'";
    for is_modern in [false, true] {
        let mut pair = Pair::new(rule, is_modern).await;
        let call = |id, tool| if is_modern { modern_call(id, tool, id, None) } else { call(id, tool) };
        for (tool, is_sessionless) in [("a_pay", false), ("b_pay", true)] {
            pair.client_says(call(1, tool));
            let sent = pair.server_answers(text_result("paid")).await;
            assert_eq!(sent["params"]["name"], "pay");
            assert_eq!(sent.to_string().contains("protocolVersion"), is_sessionless);
            let result = pair.client_hears().await["result"].take();
            assert!(
                text(&result).starts_with(&format!("<observation tool=\"{tool}\" status=\"ok\"")),
                "{result}"
            );
            assert_eq!(result["resultType"] == "complete", is_modern);
            pair.turn();
        }
        pair.client_says(call(2, "a_pay"));
        assert_eq!(status(&pair.client_hears().await["result"]), "denied");
        pair.client_says(call(3, "get_user"));
        assert!(text(&pair.client_hears().await["result"]).contains("a_get_user"));
        pair.client_says(call(4, "a_pya"));
        assert_eq!(pair.server_answers(json!({"tools": tools()})).await["method"], "tools/list");
        assert!(text(&pair.client_hears().await["result"]).contains("call a_pay if you meant that"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_is_slow_or_dead_costs_only_its_own_tools() {
    let (mut pair, began) = (Pair::bare("").await, Instant::now());
    pair.client_says(request(0, "initialize", json!({})));
    pair.accept_session().await;
    pair.client_hears().await;
    pair.client_says(request(1, "tools/list", json!({})));
    pair.server_answers(json!({"tools": tools()})).await;
    assert_eq!(names(&pair.client_hears().await, "tools", "name"), ["a_get_user", "a_pay"]);
    assert!(began.elapsed() < Duration::from_secs(9));

    pair.turn();
    pair.accept_session().await;
    pair.server_answers(json!({"tools": tools()})).await;
    assert_eq!(pair.client_hears().await["method"], "notifications/tools/list_changed");

    pair.client_says(call(2, "b_pay"));
    pair.server_hears().await;
    pair.die();
    assert!(text(&pair.client_hears().await["result"]).contains("may or may not"));
    pair.turn();
    pair.client_says(request(3, "tools/list", json!({})));
    pair.server_answers(json!({"tools": tools()})).await;
    assert_eq!(names(&pair.client_hears().await, "tools", "name").len(), 4);

    let mut pair = Pair::bare("").await;
    pair.client_says(request(0, "initialize", json!({})));
    pair.accept_session().await;
    pair.turn();
    pair.server_hears().await;
    pair.die();
    assert!(pair.client_hears().await.to_string().contains("The server b is not up"));
    pair.client_says(call(1, "b_pay"));
    let result = pair.client_hears().await["result"].take();
    assert_eq!((status(&result), text(&result).contains("may or may not")), ("unavailable", false));
}

#[tokio::test(start_paused = true)]
async fn questions_progress_and_cancellations_find_their_way_in_a_session() {
    let mut pair = Pair::new("", false).await;
    let mut questions = Vec::new();
    for _ in 0..2 {
        pair.server_says(request(7, "roots/list", json!({}))).await;
        questions.push(pair.client_hears().await["id"].take());
        pair.turn();
    }
    for (id, roots) in questions.iter().zip(["of a", "of b"]) {
        pair.client_says(json!({"jsonrpc": "2.0", "id": id, "result": {"roots": roots}}));
        assert_eq!(pair.server_hears().await, json!({"jsonrpc": "2.0", "id": 7, "result": {"roots": roots}}));
        pair.turn();
    }
    pair.server_says(request(8, "roots/list", json!({}))).await;
    let question = pair.client_hears().await;
    pair.server_says(notification("cancelled", json!({"requestId": 8}))).await;
    assert_eq!(pair.client_hears().await["params"]["requestId"], question["id"]);

    pair.client_says(request(1, "tools/call", json!({"name": "a_pay", "_meta": {"progressToken": "t"}})));
    pair.server_hears().await;
    let progress = notification("progress", json!({"progressToken": "t", "progress": 1}));
    pair.server_says(&progress).await;
    assert_eq!(pair.client_hears().await, progress);
    pair.client_says(notification("cancelled", json!({"requestId": 1})));
    assert_eq!(pair.server_hears().await["params"]["requestId"], 1);
    pair.turn();
    pair.server_hears_nothing().await;

    pair.client_says(call(2, "b_pay"));
    let inputs = json!({"who": {"method": "elicitation/create", "params": {"message": "Who?"}}});
    pair.server_answers(
        json!({"resultType": "input_required", "inputRequests": inputs, "requestState": "s"}),
    )
    .await;
    let question = pair.client_hears().await;
    assert_eq!(question["params"]["message"], "Who?");
    pair.client_says(json!({"jsonrpc": "2.0", "id": question["id"], "result": approval(true)}));
    let retry = pair.server_answers(text_result("paid")).await["params"].take();
    assert_eq!(
        (&retry["requestState"], &retry["inputResponses"]),
        (&json!("s"), &json!({"who": approval(true)}))
    );
    assert_eq!(status(&pair.client_hears().await["result"]), "ok");
}

#[tokio::test(start_paused = true)]
async fn a_sessionless_client_gets_an_older_servers_questions_and_news() {
    let mut pair = Pair::new("", true).await;
    pair.client_says(modern_call(1, "a_pay", 5, None));
    let sent = pair.server_hears().await;
    pair.server_says(request(0, "elicitation/create", json!({"message": "Sure?"}))).await;
    let asked = pair.client_hears().await["result"].take();
    assert_eq!(asked["inputRequests"]["toolsight"]["params"]["message"], "Sure?");
    pair.client_says(modern_call(2, "a_pay", 5, Some((&asked, approval(true)))));
    assert_eq!(pair.server_hears().await, json!({"jsonrpc": "2.0", "id": 0, "result": approval(true)}));
    pair.server_says(json!({"jsonrpc": "2.0", "id": sent["id"], "result": text_result("paid")})).await;
    let answer = pair.client_hears().await;
    assert_eq!((&answer["id"], status(&answer["result"])), (&json!(2), "ok"));

    pair.server_says(request(1, "roots/list", json!({}))).await;
    assert!(pair.server_hears().await["error"].is_object());

    let wanted = json!({"toolsListChanged": true, "resourceSubscriptions": ["memo://1"]});
    pair.client_says(request(
        "news",
        "subscriptions/listen",
        json!({"notifications": wanted, "_meta": modern_meta()}),
    ));
    pair.both_answer(json!({"resources": [{"uri": "memo://1"}]})).await;
    pair.both_answer(json!({"resourceTemplates": []})).await;
    assert_eq!(pair.client_hears().await["params"]["notifications"], wanted);
    assert_eq!(pair.server_answers(json!({})).await["method"], "resources/subscribe");
    for (method, uri) in [
        ("prompts/list_changed", ""),
        ("resources/updated", "memo://2"),
        ("tools/list_changed", ""),
        ("resources/updated", "memo://1"),
    ] {
        pair.server_says(notification(method, json!({"uri": uri}))).await;
    }
    for method in ["notifications/tools/list_changed", "notifications/resources/updated"] {
        let news = pair.client_hears().await;
        assert_eq!(
            (&news["method"], &news["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"]),
            (&json!(method), &json!("news"))
        );
    }
    pair.client_says(notification("cancelled", json!({"requestId": "news"})));
    assert_eq!(pair.server_hears().await["method"], "resources/unsubscribe");
}

#[tokio::test(start_paused = true)]
async fn prompts_and_resources_are_merged_and_routed() {
    let mut pair = Pair::new("", false).await;
    pair.client_says(request(1, "prompts/list", json!({})));
    pair.server_answers(json!({"prompts": [{"name": "hi"}], "nextCursor": "2"})).await;
    pair.both_answer(json!({"prompts": [{"name": "bye"}]})).await;
    assert_eq!(names(&pair.client_hears().await, "prompts", "name"), ["a_hi", "a_bye", "b_bye"]);
    pair.client_says(request(2, "resources/list", json!({})));
    pair.both_answer(json!({"resources": [{"uri": "memo://1"}]})).await;
    assert_eq!(names(&pair.client_hears().await, "resources", "uri"), ["memo://1", "b+memo://1"]);

    pair.turn();
    pair.client_says(request(3, "prompts/get", json!({"name": "b_bye"})));
    assert_eq!(pair.server_answers(json!({"messages": []})).await["params"]["name"], "bye");
    pair.client_hears().await;
    pair.client_says(call(4, "b_pay"));
    pair.server_answers(json!({"content": [{"type": "resource_link", "uri": "receipt://9", "name": "r"}]}))
        .await;
    pair.client_hears().await;
    for (uri, own) in [
        ("b+memo://1", Some("memo://1")),
        ("receipt://9", Some("receipt://9")),
        ("log://3/text", Some("log://3/text")),
        ("log://3", None),
    ] {
        pair.client_says(request(5, "resources/read", json!({"uri": uri})));
        // Only a URI that nothing known explains has the lists fetched again.
        let templates = [json!([{"uriTemplate": "log://{day}/text"}]), json!([])];
        for templates in templates.into_iter().filter(|_| uri.starts_with("log")) {
            pair.server_answers(json!({"resources": [{"uri": "memo://1"}]})).await;
            pair.server_answers(json!({"resourceTemplates": templates})).await;
            pair.turn();
        }
        if let Some(own) = own {
            assert_eq!(pair.server_answers(json!({"contents": []})).await["params"]["uri"], own);
        }
        assert_eq!(pair.client_hears().await["result"].is_object(), own.is_some());
    }
}
