//! The relay, with the test playing both the client and the server, on a paused clock.

mod approval;
mod client;
mod clients;
mod faults;
mod gateway;
mod limits;
mod lookup;
mod nested;
mod passing;
mod restarts;
mod results;
mod schemas;
mod slow;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use toolsight::mcp::{Boxed, Frame, Link, Outbox, Outflow, Relay, RelayOptions, Transport};
use toolsight::{Run, RunOptions};

/// Longer than any deadline in the relay.
const NEVER: Duration = Duration::from_secs(24 * 60 * 60);

struct Life {
    link: Link,
    /// Dropping it ends the life.
    _alive: oneshot::Sender<()>,
}

#[derive(Debug)]
struct Puppet(mpsc::UnboundedSender<Life>);

impl Transport for Puppet {
    fn describe(&self) -> String {
        "`puppet`".into()
    }

    fn server_name(&self) -> String {
        "puppet".into()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        let (alive, death) = oneshot::channel();
        let _ = self.0.send(Life { link: link.clone(), _alive: alive });
        Box::pin(async move {
            tokio::select! {
                _ = death => {}
                _ = link.interrupted() => {}
            }
            "exited with code 1".into()
        })
    }
}

struct Stage {
    relay: Relay,
    outbox: Outbox,
    to_client: Outflow,
    lives: mpsc::UnboundedReceiver<Life>,
    life: Life,
}

impl Stage {
    async fn bare(run: RunOptions, options: RelayOptions) -> Self {
        let (sender, mut lives) = mpsc::unbounded_channel();
        let (outbox, to_client) = Outbox::channel();
        let relay = Relay::start(Run::new(run), Arc::new(Puppet(sender)), options, outbox.clone());
        Self { relay, outbox, to_client, life: lives.recv().await.unwrap(), lives }
    }

    /// A relay past its handshake, whose server has listed a read, `get_user`, and a write, `pay`.
    async fn new() -> Self {
        Self::with(RunOptions::default(), RelayOptions::default()).await
    }

    async fn with(run: RunOptions, options: RelayOptions) -> Self {
        let mut stage = Self::bare(run, options).await;
        stage
            .round_trip("initialize", json!({"protocolVersion": "2025-11-25"}), json!({"capabilities": {}}))
            .await;
        stage.client_says(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        stage.server_hears().await;
        stage.round_trip("tools/list", json!({}), json!({"tools": tools()})).await;
        stage
    }

    fn client_says(&self, message: impl ToString) {
        self.relay.receive(Frame::Whole(message.to_string().into_bytes()), &self.outbox);
    }

    async fn server_says(&self, message: impl ToString) {
        self.life.link.receive(Frame::Whole(message.to_string().into_bytes())).await;
    }

    async fn client_hears_text(&mut self) -> String {
        let message = timeout(NEVER, self.to_client.next()).await.expect("the client hears nothing");
        String::from_utf8(message.unwrap()).unwrap()
    }

    async fn server_hears_text(&self) -> String {
        let message = timeout(NEVER, self.life.link.next_outgoing()).await.expect("the server hears nothing");
        String::from_utf8(message.into_bytes()).unwrap()
    }

    async fn client_hears(&mut self) -> Value {
        serde_json::from_str(&self.client_hears_text().await).unwrap()
    }

    async fn server_hears(&self) -> Value {
        serde_json::from_str(&self.server_hears_text().await).unwrap()
    }

    async fn client_hears_nothing(&mut self, during: Duration) {
        let heard = timeout(during, self.to_client.next()).await.map(|it| String::from_utf8(it.unwrap()));
        assert!(heard.is_err(), "{heard:?}");
    }

    async fn server_hears_nothing(&self) {
        let heard = timeout(Duration::from_secs(1), self.life.link.next_outgoing()).await;
        assert!(heard.is_err(), "{heard:?}");
    }

    /// Answers the next request that the server gets, and returns it.
    async fn server_answers(&self, result: Value) -> Value {
        let request = self.server_hears().await;
        self.server_says(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).await;
        request
    }

    /// The result that the client gets when the server answers its request with `result`.
    async fn round_trip(&mut self, method: &str, params: Value, result: Value) -> Value {
        self.client_says(request("trip", method, params));
        self.server_answers(result).await;
        self.client_hears().await["result"].take()
    }

    /// Calls `get_user`, which the server makes a task with this id.
    async fn begin_task(&mut self, id: &str) {
        let created = json!({"task": {"taskId": id, "status": "working"}});
        self.round_trip("tools/call", json!({"name": "get_user", "task": {}}), created).await;
    }

    /// Plays a restarted server's handshake, and returns the request that follows it.
    async fn accept_handshake(&self) -> Value {
        assert_eq!(self.server_answers(json!({})).await["method"], "initialize");
        assert_eq!(self.server_hears().await["method"], "notifications/initialized");
        self.server_hears().await
    }

    /// Has the server die and come back with these tools.
    async fn restart_with(&mut self, tools: Value) {
        self.crash().await;
        let listing = self.accept_handshake().await;
        assert_eq!(listing["method"], "tools/list");
        self.server_says(json!({"jsonrpc": "2.0", "id": listing["id"], "result": {"tools": tools}})).await;
    }

    /// Ends the server's life, and waits for the next.
    async fn crash(&mut self) {
        self.die();
        self.next_life().await;
    }

    fn die(&mut self) {
        self.life = Life { link: self.life.link.clone(), _alive: oneshot::channel().0 };
    }

    async fn next_life(&mut self) {
        self.life = timeout(NEVER, self.lives.recv()).await.expect("the server is not restarted").unwrap();
    }
}

fn configured(config: &str) -> RunOptions {
    RunOptions { config: toolsight::Config::parse(config).unwrap().into(), ..RunOptions::default() }
}

fn tools() -> Value {
    let output = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    json!([
        {"name": "get_user", "inputSchema": {"type": "object"}, "outputSchema": output, "annotations": {"readOnlyHint": true}},
        {"name": "pay", "inputSchema": {"type": "object"}},
    ])
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn call(id: u32, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": {"id": id}}))
}

fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// A healthy result of `get_user`.
fn user() -> Value {
    json!({"content": [], "structuredContent": {"name": "Ada"}})
}

fn modern_meta() -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}})
}

fn status(result: &Value) -> &str {
    result["_meta"]["toolsight/observation"]["status"]
        .as_str()
        .unwrap_or_else(|| panic!("not observed: {result}"))
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}
