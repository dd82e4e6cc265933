//! The members' lists as one. A member that is slow or down is listed as it last was, and announced when it answers.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use toolsight_core::json::{self, Node, ObjectEdit, RawJson, quote};

use super::{Gateway, Member};
use crate::mcp::catalog::Listed;
use crate::mcp::relay::Shared;
use crate::mcp::{Message, basics, lock};

/// How long after the start a list waits for servers that are starting. Some hosts give up after ten seconds.
const START_WAIT: Duration = Duration::from_secs(8);

/// How long any list waits for a server that is up.
const LIST_WAIT: Duration = Duration::from_secs(3);

const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 1_000;

/// A kind of list.
#[derive(Debug)]
pub(super) struct List {
    method: &'static str,
    /// The member of the result that holds the items.
    items: &'static str,
    /// The member of an item that identifies it.
    key: &'static str,
    pub capability: &'static str,
}

pub(super) const TOOLS: &List =
    &List { method: "tools/list", items: "tools", key: "name", capability: "tools" };
pub(super) const PROMPTS: &List =
    &List { method: "prompts/list", items: "prompts", key: "name", capability: "prompts" };
pub(super) const RESOURCES: &List =
    &List { method: "resources/list", items: "resources", key: "uri", capability: "resources" };
pub(super) const TEMPLATES: &List = &List {
    method: "resources/templates/list",
    items: "resourceTemplates",
    key: "uriTemplate",
    capability: "resources",
};

/// Those that have a notification of their own.
pub(super) const ANNOUNCED: [&List; 3] = [TOOLS, PROMPTS, RESOURCES];

impl List {
    pub fn of(method: &str) -> Option<&'static Self> {
        [PROMPTS, RESOURCES, TEMPLATES].into_iter().find(|list| list.method == method)
    }
}

/// A member's latest lists, each as one array, by their method.
#[derive(Debug, Default)]
pub(super) struct Lists(Mutex<HashMap<&'static str, RawJson>>);

impl Member {
    pub(super) fn listed(&self, list: &List) -> Option<RawJson> {
        lock(&self.lists.0).get(list.method).cloned()
    }

    /// The names or the URIs in its latest list.
    pub(super) fn keys(&self, list: &List) -> Vec<String> {
        let keys = |items: RawJson| {
            items.node().items().filter_map(|it| it.get_str(list.key)).map(String::from).collect()
        };
        self.listed(list).map(keys).unwrap_or_default()
    }

    /// Notes that its resources have changed.
    pub(super) fn forget_resources(&self) {
        lock(&self.lists.0).remove(RESOURCES.method);
    }

    pub(super) fn announce(&self, list: &List) {
        let method = format!("notifications/{}/list_changed", list.capability);
        self.relay.client.send(Message::notification(&method, "{}"), None);
    }

    /// Fetches every page, and returns whether the list has changed.
    async fn fetch(&self, list: &List, request: &Message) -> Option<bool> {
        self.settled().await.ok()?;
        // Some servers have tools and do not say so.
        self.greeting()
            .filter(|it| list.method == TOOLS.method || it.capability(&[list.capability]).is_some())?;
        let (meta, mut items, mut cursors) = (self.relay.meta_for(request), Vec::new(), Vec::<String>::new());
        while cursors.len() < MOST_PAGES {
            let params = [("cursor", cursors.last().map(String::as_str)), ("_meta", meta.as_deref())];
            let params = ObjectEdit::default().set_some(params).finish();
            let request = Message::request(&self.upstream.own_id(), list.method, &params);
            let answer = self.upstream.exchange(request, PAGE_TIMEOUT).await.ok()?;
            let [page, cursor] = answer.result()?.fields([list.items, "nextCursor"]);
            items.extend(page?.items().map(|item| item.raw().to_owned()));
            let cursor = cursor
                .filter(|it| it.as_str().is_some_and(|it| !it.is_empty()))
                .map(|it| it.raw().to_owned());
            let Some(cursor) = cursor.filter(|cursor| !cursors.contains(cursor)) else { break };
            cursors.push(cursor);
        }
        let items = RawJson::parse(&json::array(items)).ok()?;
        if list.method == TOOLS.method {
            self.relay.catalog.replace(items.node());
        }
        Some(lock(&self.lists.0).insert(list.method, items.clone()) != Some(items))
    }
}

impl Gateway {
    /// Renews one list of every member, as far as they answer in time. `request` is the client's.
    pub(super) async fn fetch(&self, list: &'static List, request: &Message) {
        let fetching = self.members.iter().cloned().map(|member| {
            let (request, (sender, done)) = (request.clone(), oneshot::channel());
            let wait = if member.is_starting() { Duration::ZERO } else { LIST_WAIT };
            self.spawn(async move {
                if member.fetch(list, &request).await == Some(true) && sender.send(()).is_err() {
                    member.announce(list);
                }
            });
            timeout_at(self.after_start(START_WAIT).max(Instant::now() + wait), done)
        });
        join_all(fetching).await;
    }

    /// The answer to a request for the prompts, the resources or their templates.
    pub(super) async fn list(&self, list: &'static List, request: &Message) -> Message {
        self.fetch(list, request).await;
        let (mut taken, mut all) = (HashSet::new(), Vec::new());
        for (member, items) in self.members.iter().filter_map(|it| Some((it, it.listed(list)?))) {
            for (item, own) in items.node().items().filter_map(|it| Some((it, it.get_str(list.key)?))) {
                let shown = match list.key {
                    "name" => format!("{}{own}", member.prefix()),
                    _ if taken.contains(&*own) => member.alias(&own),
                    _ => own.into_owned(),
                };
                let item = ObjectEdit::of(item).set(list.key, quote(&shown));
                all.extend(taken.insert(shown).then(|| item.finish()));
            }
        }
        basics::cacheable(request, &ObjectEdit::default().set(list.items, json::array(all)).finish())
    }
}

impl Shared {
    /// The members' tools, and then our own. Of two with one name, ours or else the first counts.
    pub(super) async fn list_tools(&self, gateway: &Gateway, request: &Message) -> Message {
        gateway.fetch(TOOLS, request).await;
        let own = self.answer_ourselves(request);
        let own = self.rewrite_listing(request, &own).unwrap_or(own);
        let client = self.profile_of(Some(request));
        let own: Vec<_> =
            own.result().and_then(|it| it.get("tools")).into_iter().flat_map(Node::items).collect();
        let mut taken: HashSet<_> =
            own.iter().filter_map(|it| it.get_str("name")).map(String::from).collect();
        let mut all = Vec::new();
        for (member, items) in gateway.members.iter().filter_map(|it| Some((it, it.listed(TOOLS)?))) {
            for (item, listed) in items.node().items().filter_map(|it| Some((it, Listed::read(it)?))) {
                let listed =
                    Listed { tool: listed.tool.on_server(&member.name, member.prefix()).into(), ..listed };
                if !taken.insert(listed.tool.name.clone()) {
                    member.report(&format!(
                        "has a tool whose name, {}, is taken; it is left out",
                        quote(&listed.tool.name)
                    ));
                } else if let Some(offered) = member.relay.offer(item, &listed, &client) {
                    all.push(
                        ObjectEdit::of(Node::parse(&offered).ok())
                            .set("name", quote(&listed.tool.name))
                            .finish(),
                    );
                }
            }
        }
        self.run().warn_of_misspelt_tools(&Vec::from_iter(taken));
        self.run().publish(|| self.reach());
        let all = json::array(all.iter().map(String::as_str).chain(own.iter().map(|it| it.raw())));
        basics::cacheable(request, &ObjectEdit::default().set("tools", all).finish())
    }
}
