//! What differs for a server that is one of several: its names have a prefix, and it may be of the other protocol
//! generation than the client.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock};

use toolsight_core::Response;
use toolsight_core::json::{Node, ObjectEdit, quote};

use crate::mcp::upstream::Greeting;
use crate::mcp::{Message, lock};

/// So many of the resources that a server has linked to are remembered, and then none.
const MOST_LINKS: usize = 10_000;

/// What the keys of `_meta` that make a request sessionless begin with.
const PROTOCOL_KEYS: &str = "io.modelcontextprotocol/";

#[derive(Debug, Default)]
pub(super) struct Membership {
    pub prefix: String,
    pub greeting: OnceLock<Greeting>,
    /// The resources that its results have named, which need be in no list.
    links: Mutex<HashSet<String>>,
}

impl Membership {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), ..Self::default() }
    }

    /// A request of the client, as the server is to get it.
    pub fn translate(&self, mut request: Message) -> Message {
        let name = match request.method() {
            Some("tools/call" | "prompts/get") => request.param("name"),
            Some("completion/complete") => request.param("ref").and_then(|it| it.get("name")),
            _ => None,
        };
        if let Some((node, own)) =
            name.and_then(|node| Some((node, quote(node.as_str()?.strip_prefix(&self.prefix)?))))
        {
            request = request.replacing(node, &own);
        }
        let meta = ObjectEdit::of(request.meta());
        let meta = match (self.greeting.get().and_then(|it| it.meta.as_ref()), request.is_modern()) {
            (Some(own), false) => own.node().entries().fold(meta, |meta, (key, it)| meta.set(&key, it.raw())),
            (None, true) => {
                let keys = request.meta().into_iter().flat_map(Node::entries).map(|(key, _)| key);
                keys.filter(|key| key.starts_with(PROTOCOL_KEYS)).fold(meta, |meta, key| meta.remove(&key))
            }
            _ => return request.clone(),
        };
        let meta = meta.finish();
        request.with_params(|params| params.set("_meta", meta))
    }

    /// Notes the resources that a tool's result names.
    pub fn note_links(&self, response: &Response) {
        let Response::Mcp(result) = response else { return };
        let blocks = result.contains(r#""uri""#).then(|| Node::parse(result).ok()?.get("content")).flatten();
        for block in blocks.into_iter().flat_map(Node::items) {
            let mut links = lock(&self.links);
            if links.len() == MOST_LINKS {
                links.clear();
            }
            links.extend(block.get("resource").unwrap_or(block).get_str("uri").map(String::from));
        }
    }

    pub fn has_linked_to(&self, uri: &str) -> bool {
        lock(&self.links).contains(uri)
    }
}
