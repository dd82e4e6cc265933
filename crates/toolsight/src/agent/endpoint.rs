//! One request to a model, retried as the providers' own SDKs do.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Url};
use toolsight_core::json::{Node, ObjectEdit, quote};
use toolsight_core::{HttpResponse, ModelApi};

use super::model::Model;
use super::wire::{self, Turn};
use crate::web;

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A longer wait is a spent quota, which the user should hear of.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_REPLY: usize = 16 << 20;
const LONGEST_MESSAGE: usize = 500;

const CONTEXT_SIGNS: [&str; 7] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];
const NO_TOOLS_SIGNS: [&str; 4] =
    ["does not support tools", "tools are not supported", "--enable-auto-tool-choice", "support tool use"];
const USE_RESPONSES_SIGNS: [&str; 2] = ["v1/responses", "responses api"];
/// A reply that has been continued so many times counts as cut off.
const MOST_CONTINUATIONS: usize = 8;

#[derive(Debug)]
pub(super) enum Failure {
    ContextFull,
    /// The model has no native tool calls.
    NoTools(String),
    /// The model is not served by Chat Completions, or not with tools.
    NeedsResponses(String),
    /// Worth another try, after the provider's own wait if it gave one.
    Passing(String, Option<Duration>),
    Lasting(String),
}

pub(super) struct Endpoint {
    /// Its API may be changed between two requests.
    pub model: Model,
    client: Client,
    is_local: bool,
}

impl Endpoint {
    pub fn new(model: &Model) -> Result<Self, String> {
        let client =
            web::client_for(&model.base_url, |it| it.connect_timeout(CONNECT_TIMEOUT).timeout(REPLY_TIMEOUT));
        let is_local = web::is_loopback(&model.base_url);
        Ok(Self { model: model.clone(), client: client.map_err(|error| web::explain(&error))?, is_local })
    }

    /// The model's next turn. `on_wait` hears of each retry.
    pub async fn ask(&self, body: &str, mut on_wait: impl FnMut(&str)) -> Result<Turn, Failure> {
        let wire = wire::of(self.model.api);
        let mut turn = self.ask_with_retries(body, &mut on_wait).await?;
        for _ in 0..MOST_CONTINUATIONS {
            let Some((key, token)) = turn.continuation.take() else { break };
            let body = ObjectEdit::of(Node::parse(body).ok()).set(key, quote(&token)).finish();
            turn = turn.followed_by(self.ask_with_retries(&body, &mut on_wait).await?, wire);
        }
        Ok(turn)
    }

    async fn ask_with_retries(&self, body: &str, mut on_wait: impl FnMut(&str)) -> Result<Turn, Failure> {
        for retry in 0..RETRIES {
            match self.ask_once(body).await {
                Err(Failure::Passing(reason, Some(wait))) if wait > LONGEST_WAIT => {
                    return Err(Failure::Lasting(format!("{reason}; try again in {} s", wait.as_secs())));
                }
                Err(Failure::Passing(reason, wait)) => {
                    let jitter = 1.0 - f64::from(getrandom::u32().unwrap_or(0) % 250) / 1000.0;
                    let wait = wait.unwrap_or((FIRST_WAIT * (1 << retry)).mul_f64(jitter));
                    on_wait(&format!("{reason}; trying again in {:.1} s", wait.as_secs_f64()));
                    tokio::time::sleep(wait).await;
                }
                outcome => return outcome,
            }
        }
        self.ask_once(body).await
    }

    async fn ask_once(&self, body: &str) -> Result<Turn, Failure> {
        let response = self.post(body).await?;
        let text = String::from_utf8_lossy(&response.body);
        let reply = Node::parse(&text).ok().filter(|_| response.status < 300);
        match reply.and_then(|reply| wire::of(self.model.api).turn(reply)) {
            Some(turn) => Ok(turn),
            None => Err(self.failure(&response, &text)),
        }
    }

    async fn post(&self, body: &str) -> Result<HttpResponse, Failure> {
        let mut request = self.client.post(self.url()).header(CONTENT_TYPE, "application/json");
        let Model { api, key, is_bearer_token, .. } = &self.model;
        let (token, key) = if *is_bearer_token { (key.as_deref(), None) } else { (None, key.as_deref()) };
        for (name, value) in wire::of(*api).headers(key).into_iter().chain(token.map(wire::bearer)) {
            let mut value = HeaderValue::try_from(value).expect("a model's key is visible ASCII");
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        let mut reply =
            request.body(body.to_owned()).send().await.map_err(|error| self.unreachable(&error))?;
        let mut response = web::head_of(&reply);
        while let Some(chunk) = reply.chunk().await.map_err(|error| self.unreachable(&error))? {
            response.body.extend_from_slice(&chunk);
            if response.body.len() > LARGEST_REPLY {
                return Err(Failure::Lasting(format!(
                    "the model's reply is over {} MiB",
                    LARGEST_REPLY >> 20
                )));
            }
        }
        Ok(response)
    }

    /// The base URL, with the API's version if it names none, and the path of the request.
    fn url(&self) -> Url {
        let mut url = self.model.base_url.clone();
        let base = url.path().trim_end_matches('/');
        url.set_path(&wire::of(self.model.api).path(base, &self.model.name));
        url
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let reason = format!("no answer from the model at {}: {}", self.model.place(), web::explain(error));
        match error {
            _ if error.is_connect() && self.is_local => {
                Failure::Lasting(format!("{reason}; start its server, or name another base URL"))
            }
            _ if error.is_timeout() && !error.is_connect() => Failure::Lasting(reason),
            _ => Failure::Passing(reason, None),
        }
    }

    fn failure(&self, response: &HttpResponse, text: &str) -> Failure {
        // Gemini's OpenAI-compatible endpoint wraps its error in a list.
        let root = Node::parse(text).ok().map(|root| root.items().next().unwrap_or(root));
        // A gateway whose provider fails in the middle of a reply says so in the choice.
        let choice = root.and_then(|root| root.get("choices")?.items().next());
        let error =
            [root, choice].into_iter().find_map(|it| it?.get("error").filter(|error| !error.is_null()));
        let message = error.or(root).and_then(|it| it.get_str("message").or_else(|| it.as_str()));
        let mut message = message.as_deref().unwrap_or(text).split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some(key) = self.model.key.as_deref().filter(|key| key.len() > 3) {
            message = message.replace(key, "[redacted]");
        }
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        // Gateways report a failure behind them in a 200.
        let inner = error.and_then(|error| error.get("code")?.as_u64()).filter(|_| response.status < 300);
        let broke_off = choice.is_some_and(wire::has_broken_off);
        let status = inner.unwrap_or(if broke_off { 502 } else { response.status.into() });
        let reason = format!("the model at {} answered {status}: {message}", self.model.place());
        let lower = text.to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let is_passing = match response.header("x-should-retry") {
            Some(advice) => advice == "true",
            None => matches!(status, 408 | 409 | 429 | 500..) && !shows(&["insufficient_quota"]),
        };
        match status {
            413 => Failure::ContextFull,
            400 | 422 | 500 if shows(&CONTEXT_SIGNS) => Failure::ContextFull,
            400 | 404 if self.model.api == ModelApi::OpenAiChat && shows(&USE_RESPONSES_SIGNS) => {
                Failure::NeedsResponses(reason)
            }
            _ if shows(&NO_TOOLS_SIGNS) => Failure::NoTools(reason),
            _ if is_passing => Failure::Passing(reason, asked_wait(response, error)),
            401 | 403 => Failure::Lasting(format!("{reason}; check the API key")),
            _ if status == 404 || (status < 400 && error.is_none()) => {
                Failure::Lasting(format!("{reason}; check the model's name, its provider and the base URL"))
            }
            _ => Failure::Lasting(reason),
        }
    }
}

/// The wait in Google's `RetryInfo`, or else in a usual place.
fn asked_wait(response: &HttpResponse, error: Option<Node<'_>>) -> Option<Duration> {
    let mut details = error.and_then(|error| error.get("details")).into_iter().flat_map(Node::items);
    let delay = details.find_map(|detail| detail.get_str("retryDelay")?.strip_suffix('s')?.parse().ok());
    let seconds = delay.or_else(|| web::asked_wait(response));
    Duration::try_from_secs_f64(seconds?).ok().filter(|wait| !wait.is_zero())
}
