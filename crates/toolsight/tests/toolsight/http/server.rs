//! A server that, like one on stdio, has one channel for all that it says.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolsight::mcp::{Boxed, Frame, Link, Transport};

use super::{says, success, tools, until};

/// It answers `echo` and `locate`, and leaves any other call to the test.
#[derive(Debug, Default)]
pub struct Server {
    heard: Mutex<Vec<Heard>>,
    started: AtomicUsize,
    stopped: AtomicUsize,
}

#[derive(Clone, Debug)]
pub struct Heard {
    pub message: Value,
    link: Link,
}

impl Heard {
    /// Sends a message from the server that heard this.
    pub async fn send(&self, message: Value) {
        self.link.receive(Frame::Whole(message.to_string().into_bytes())).await;
    }

    pub async fn answer(&self, text: &str) {
        self.send(says(&self.message, text)).await;
    }
}

impl Server {
    /// How many have been started, and how many of them stopped.
    pub fn lives(&self) -> (usize, usize) {
        (self.started.load(Ordering::Relaxed), self.stopped.load(Ordering::Relaxed))
    }

    /// The messages so far with this method or tool. A response has the method "".
    pub fn heard(&self, name: &str) -> Vec<Heard> {
        let is_named =
            |it: &Value| it["method"].as_str().unwrap_or_default() == name || it["params"]["name"] == name;
        self.heard.lock().unwrap().iter().filter(|heard| is_named(&heard.message)).cloned().collect()
    }

    pub async fn hears(self: &Arc<Self>, name: &str) -> Heard {
        until(|| !self.heard(name).is_empty()).await;
        self.heard(name).remove(0)
    }

    async fn answer_all(&self, link: &Link) {
        loop {
            let message: Value = serde_json::from_slice(&link.next_outgoing().await.into_bytes()).unwrap();
            let params = &message["params"];
            let answer = match (message["method"].as_str(), params["name"].as_str()) {
                (Some("initialize"), _) => Some(success(&message, json!({"protocolVersion": "2025-11-25"}))),
                (Some("server/discover"), _) => Some(success(&message, json!({}))),
                (Some("tools/list"), _) => Some(success(&message, json!({"tools": tools()}))),
                (_, Some("echo" | "locate")) => Some(says(&message, &params["arguments"].to_string())),
                _ => None,
            };
            let heard = Heard { message, link: link.clone() };
            self.heard.lock().unwrap().push(heard.clone());
            if let Some(answer) = answer {
                heard.send(answer).await;
            }
        }
    }
}

impl Transport for Server {
    fn describe(&self) -> String {
        "the test's server".into()
    }

    fn server_name(&self) -> String {
        "test".into()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(async move {
            self.started.fetch_add(1, Ordering::Relaxed);
            tokio::select! {
                () = self.answer_all(&link) => {}
                _ = link.interrupted() => {}
            }
            self.stopped.fetch_add(1, Ordering::Relaxed);
            "was stopped".into()
        })
    }
}
