//! A server at a URL, spoken to over Streamable HTTP or the older HTTP+SSE.

mod address;
mod connection;
mod exchange;
mod failure;
#[cfg(feature = "oauth")]
pub mod oauth;
mod streams;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use address::Address;
pub use address::AddressError;
pub(in crate::mcp) use address::expand as expand_variables;
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use tokio::sync::OnceCell;
use toolsight_core::json::{self, Kind, Node};
use toolsight_core::{Fault, plain_name};

use super::marks::{self, Mark};
use crate::mcp::{Boxed, Link, Message, Transport, lock};
use crate::{Secrets, diagnostics, web};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Node and uvicorn close an idle connection after five seconds. A call that crossed that moment could
/// not be told from one that ran.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);

const MOST_REDIRECTS: usize = 5;

/// The URL of an MCP server, and the headers that it needs. Clones share their connections.
#[derive(Clone, Debug)]
pub struct ServerUrl(Arc<Server>);

#[derive(Debug)]
struct Server {
    address: Address,
    #[cfg(feature = "oauth")]
    bearer: Option<oauth::Bearer>,
    client: OnceCell<Client>,
    /// By tool, for those that have any.
    marks: Mutex<HashMap<String, Vec<Mark>>>,
}

impl ServerUrl {
    /// Each header is `Name: value`. In them and in the URL, `${NAME}` stands for `variable("NAME")`.
    pub fn new(
        url: &str,
        headers: &[impl AsRef<str>],
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, AddressError> {
        let address = Address::parse(url, headers, &variable)?;
        Ok(Self(Arc::new(Server {
            #[cfg(feature = "oauth")]
            bearer: oauth::Bearer::of(&address),
            address,
            client: OnceCell::new(),
            marks: Mutex::default(),
        })))
    }
}

impl Transport for ServerUrl {
    fn describe(&self) -> String {
        self.0.address.to_string()
    }

    fn server_name(&self) -> String {
        self.0.address.url.host_str().unwrap_or_default().to_owned()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(connection::run_connection(self.0.clone(), link))
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn add_secrets_to(&self, secrets: &Secrets) {
        self.0.address.add_secrets_to(secrets);
        #[cfg(feature = "oauth")]
        self.0.bearer.iter().for_each(|bearer| bearer.add_secrets_to(secrets));
    }

    #[cfg(feature = "oauth")]
    fn awaited_login(&self) -> Option<String> {
        self.0.bearer.as_ref()?.awaits_login().then(|| self.0.address.login_command())
    }

    #[cfg(feature = "oauth")]
    fn next_login(&self) -> Boxed<'_, ()> {
        match &self.0.bearer {
            Some(bearer) => Box::pin(bearer.next_login()),
            None => Box::pin(std::future::pending()),
        }
    }
}

impl Server {
    /// Sends a request, with the token of the login if there is one.
    async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        #[cfg(feature = "oauth")]
        if let Some(bearer) = &self.bearer {
            return bearer.send(self, request).await;
        }
        request.send().await.map_err(|error| self.connection_fault(&error))
    }

    /// The command that logs in, unless a login would not be used.
    fn login_command(&self) -> Option<String> {
        #[cfg(feature = "oauth")]
        if self.bearer.is_some() {
            return Some(self.address.login_command());
        }
        None
    }

    async fn client(&self) -> Result<&Client, Fault> {
        let client = self.client.get_or_try_init(async || self.build_client()).await;
        client.map_err(|error| self.connection_fault(&error))
    }

    fn build_client(&self) -> reqwest::Result<Client> {
        // These two statuses say that nothing was done. Another origin must not get our headers.
        let follow = |attempt: Attempt<'_>| {
            let keeps_method =
                matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let is_near = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
            match keeps_method && is_near && attempt.previous().len() <= MOST_REDIRECTS {
                true => attempt.follow(),
                false => attempt.stop(),
            }
        };
        web::client_for(&self.address.url, |builder| {
            let builder = builder.redirect(Policy::custom(follow)).referer(false).no_gzip();
            builder.connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(IDLE_CONNECTION)
        })
    }

    fn marks_for(&self, request: &Message) -> Vec<Mark> {
        let marks = lock(&self.marks);
        let is_call = request.method() == Some("tools/call") && !marks.is_empty();
        let tool = is_call.then(|| request.param("name")?.as_str()).flatten();
        tool.and_then(|tool| marks.get(&*tool).cloned()).unwrap_or_default()
    }

    /// Notes the marks in a page of `tools/list`, and returns it without the tools whose marks are invalid.
    fn learn_marks(&self, answer: Message) -> Message {
        let tools = answer.result().and_then(|result| result.get("tools"));
        let Some(tools) = tools.filter(|tools| tools.kind() == Kind::Array) else { return answer };
        let is_usable = |tool: &Node<'_>| {
            let [Some(name), Some(schema)] = tool.fields(["name", "inputSchema"]) else { return true };
            let name = name.to_text().into_owned();
            match marks::read(schema) {
                Ok(marks) if marks.is_empty() => drop(lock(&self.marks).remove(&name)),
                Ok(marks) => drop(lock(&self.marks).insert(name, marks)),
                Err(reason) => {
                    diagnostics::say(format!("{} is left out: its x-mcp-header {reason}", plain_name(&name)));
                    return false;
                }
            }
            true
        };
        let usable: Vec<_> = tools.items().filter(is_usable).map(Node::raw).collect();
        if usable.len() == tools.items().count() {
            answer
        } else {
            answer.replacing(tools, &json::array(usable))
        }
    }
}
