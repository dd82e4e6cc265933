//! What our client offers a server, and keeps of its greeting.

use std::time::Duration;

use serde_json::json;
use toolsight_core::json::Node;

use super::Connection;
use crate::mcp::upstream::RpcResult;
use crate::mcp::{basics, observed};

#[derive(Debug)]
pub(super) struct Greeting {
    pub name: String,
    pub version: Option<String>,
    /// What each request carries in a revision without a handshake.
    pub meta: Option<String>,
    pub is_proxy: bool,
    /// Whether changes of the tools are announced, but only to a subscriber.
    pub needs_subscription: bool,
}

impl Connection {
    /// The error is the answer that says most.
    pub(super) async fn greet(&self, deadline: Duration) -> Result<Greeting, Box<RpcResult>> {
        let mut capabilities = match self.elicitor {
            Some(_) => json!({"elicitation": {"form": {}}}),
            None => json!({}),
        };
        let legacy = capabilities.to_string();
        capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
        let greeting = self.upstream.greet(&capabilities.to_string(), &legacy, deadline).await?;
        Ok(self.greeting_in(greeting.result.node(), greeting.meta.map(|meta| meta.as_str().to_owned())))
    }

    fn greeting_in(&self, result: Node<'_>, meta: Option<String>) -> Greeting {
        let info = basics::server_info(result);
        let field = |key| Some(info?.get_str(key)?.into_owned());
        let announces = result.at(&["capabilities", "tools", "listChanged"]).and_then(Node::as_bool);
        Greeting {
            name: field("name").unwrap_or_else(|| self.upstream.transport().server_name()),
            version: field("version"),
            is_proxy: observed::is_proxy(result),
            needs_subscription: meta.is_some() && announces == Some(true),
            meta,
        }
    }
}
