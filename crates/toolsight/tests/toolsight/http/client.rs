//! A listener before the test's server, and its clients.

use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use toolsight::RunOptions;
use toolsight::mcp::http::listen::{ListenOptions, Listener};
use toolsight::mcp::{RelayOptions, Transport};

use super::server::Server;
use super::{MODERN, PATIENCE, initialize};

const USUAL_TOKEN: &str = "usual-token";

pub struct Proxy {
    pub server: Arc<Server>,
    pub client: Client,
    pub termination: Arc<Notify>,
    pub serving: JoinHandle<()>,
}

impl Proxy {
    pub async fn start(options: ListenOptions) -> Self {
        Self::with(options, RunOptions::default(), None).await
    }

    pub async fn with(
        mut options: ListenOptions,
        run: RunOptions,
        upstream: Option<Arc<dyn Transport>>,
    ) -> Self {
        let mut headers = HeaderMap::new();
        // Only Linux can tell users apart without a token.
        if !cfg!(target_os = "linux") && options.tokens.is_empty() {
            options.tokens.add(USUAL_TOKEN).unwrap();
            headers.insert("authorization", format!("Bearer {USUAL_TOKEN}").parse().unwrap());
        }
        let (server, termination) = (Arc::new(Server::default()), Arc::new(Notify::new()));
        let listener = Listener::bind(([127, 0, 0, 1], 0).into(), options).await.unwrap();
        let http =
            toolsight::web::client_builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap();
        let client = Client { http, url: listener.url(), headers };
        let (transport, signal) = (upstream.unwrap_or(server.clone()), termination.clone().notified_owned());
        let serving = tokio::spawn(listener.serve(run, transport, RelayOptions::default(), signal));
        Self { server, client, termination, serving }
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    headers: HeaderMap,
}

impl Client {
    /// The same client with another header, which overrides any that it would send.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        client
    }

    pub async fn session(&self) -> Self {
        let response = self.post(&initialize()).await.0;
        self.with("mcp-session-id", response.headers()["mcp-session-id"].to_str().unwrap())
    }

    pub fn request(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, &self.url).header("content-type", "application/json");
        request.header("accept", "application/json, text/event-stream").headers(self.headers.clone())
    }

    pub async fn send(&self, method: Method) -> Reply {
        Reply(self.request(method).send().await.unwrap(), String::new())
    }

    pub async fn post(&self, message: &Value) -> Reply {
        let mut request = self.request(Method::POST).body(message.to_string());
        if message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].is_string() {
            request = request.header("mcp-protocol-version", MODERN);
            request = request.header("mcp-method", message["method"].as_str().unwrap());
            for name in ["name", "taskId"].iter().filter_map(|key| message["params"][key].as_str()) {
                request = request.header("mcp-name", name);
            }
        }
        Reply(request.headers(self.headers.clone()).send().await.unwrap(), String::new())
    }

    /// Posts beside the test. To abort the task disconnects.
    pub fn begin(&self, message: Value) -> JoinHandle<Reply> {
        let client = self.clone();
        tokio::spawn(async move { client.post(&message).await })
    }

    pub async fn ask(&self, message: &Value) -> Value {
        self.post(message).await.all().await.pop().unwrap()
    }
}

/// A response, and what has been read of it and not yet returned.
pub struct Reply(pub Response, String);

impl Reply {
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// The next event, comment or JSON body.
    pub async fn next_text(&mut self) -> Option<String> {
        while !self.1.contains("\n\n")
            && let Some(chunk) = self.0.chunk().await.unwrap()
        {
            self.1 += std::str::from_utf8(&chunk).unwrap();
        }
        let end = self.1.find("\n\n").map_or(self.1.len(), |at| at + 2);
        Some(self.1.drain(..end).collect::<String>()).filter(|text| !text.is_empty())
    }

    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let text = self.next_text().await?;
            if !text.starts_with(':') {
                return Some(
                    serde_json::from_str(text.trim_start_matches("event: message\ndata: ")).unwrap(),
                );
            }
        }
    }

    pub async fn all(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        messages
    }
}
