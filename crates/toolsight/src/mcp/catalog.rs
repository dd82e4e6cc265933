//! What is known of a server's tools.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use tokio::time::Instant;
use toolsight_core::json::{Node, ObjectEdit};
use toolsight_core::{Fault, Tool};

use super::upstream::{RpcResult, Upstream};
use super::{Message, basics, lock, observed};

/// A list of more pages than this is taken to be endless.
const MOST_PAGES: usize = 1_000;

/// One page may wait out a restart, but a list that trickles in must not hold a call for long.
const MOST_SLOW_PAGES: u32 = 5;

/// A list that does not come is asked for again by the next call, and then after a pause that doubles from this.
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, Default)]
pub(super) struct Catalog {
    known: Mutex<Known>,
    /// The name and the prefix of a server that is one of several. Its tools are known by their prefixed names.
    server: Option<(String, String)>,
    /// Held while we fetch the list, so that calls which arrive together fetch it once.
    fetching: tokio::sync::Mutex<()>,
    /// Set once the server has been sent our own `server/discover`.
    discovered: tokio::sync::OnceCell<()>,
}

#[derive(Debug, Default)]
struct Known {
    tools: HashMap<String, Listed>,
    /// How often the list has changed.
    changes: u64,
    fetched: Fetched,
    /// Whether all of the list has come at once, without our fetching it.
    is_whole: bool,
    has_apps: bool,
    /// The tools that must be called as tasks.
    needing_tasks: HashSet<String>,
    is_proxy: bool,
    server_name: Option<String>,
}

/// What came of asking for the whole list since it last changed.
#[derive(Clone, Copy, Debug, Default)]
enum Fetched {
    #[default]
    NotYet,
    /// The list, or an answer that shows that there is no usable one.
    Answer,
    /// No answer, or not all pages in time. Each try may delay a call, so they become rarer.
    Nothing { retry_at: Instant, next_pause: Duration },
}

impl Fetched {
    fn is_due(self, at: Instant) -> bool {
        match self {
            Self::NotYet => true,
            Self::Answer => false,
            Self::Nothing { retry_at, .. } => retry_at <= at,
        }
    }

    fn after_failure(self) -> Self {
        let pause = if let Self::Nothing { next_pause, .. } = self { next_pause } else { Duration::ZERO };
        Self::Nothing {
            retry_at: Instant::now() + pause,
            next_pause: (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Listed {
    pub tool: Arc<Tool>,
    /// Whether the tool has an MCP Apps view, which reads its result as the server wrote it.
    pub is_app: bool,
}

impl Listed {
    pub fn read(definition: Node<'_>) -> Option<Self> {
        let views = definition
            .get("_meta")
            .map(|meta| meta.fields(["ui", "ui/resourceUri", "openai/outputTemplate"]));
        Some(Self {
            tool: Tool::from_mcp(definition)?.into(),
            is_app: views.is_some_and(|it| it != [None; 3]),
        })
    }
}

impl Catalog {
    pub fn of_server(name: &str, prefix: &str) -> Self {
        Self { server: Some((name.to_owned(), prefix.to_owned())), ..Self::default() }
    }

    /// A tool of which only the name is known.
    pub fn unlisted(&self, name: &str) -> Listed {
        let server = self.server.as_ref().map(|(name, _)| name.clone());
        Listed { tool: Tool { server, ..Tool::named(name) }.into(), is_app: false }
    }

    /// Takes a whole list in place of the one that is known.
    pub fn replace(&self, tools: Node<'_>) {
        self.forget();
        self.learn(tools);
        self.note_whole();
    }

    /// Notes that the page which was just learned is the only one.
    pub fn note_whole(&self) {
        lock(&self.known).is_whole = true;
    }

    /// Fetches the list, unless all of it is known.
    pub async fn complete(&self, upstream: &Upstream, meta: Option<&str>, timeout: Duration) {
        if !lock(&self.known).is_whole {
            self.find("", upstream, meta, timeout).await;
        }
    }

    /// Notes a page of `tools/list`, and returns an entry for each of its items.
    pub fn learn(&self, tools: Node<'_>) -> Vec<Option<Listed>> {
        let mut page: Vec<_> = tools.items().map(Listed::read).collect();
        if let Some((name, prefix)) = &self.server {
            page.iter_mut().flatten().for_each(|it| it.tool = it.tool.on_server(name, prefix).into());
        }
        let mut known = lock(&self.known);
        known.has_apps |= page.iter().flatten().any(|listed| listed.is_app);
        let needs_task = |tool: &Node<'_>| {
            tool.get("execution").and_then(|it| it.get_str("taskSupport")).is_some_and(|it| it == "required")
        };
        let needing_tasks = tools.items().filter(needs_task).filter_map(|tool| tool.get_str("name"));
        known.needing_tasks.extend(needing_tasks.map(String::from));
        known.tools.extend(page.iter().flatten().map(|listed| (listed.tool.name.clone(), listed.clone())));
        page
    }

    /// Notes what a result says about the server, if anything.
    pub fn learn_server(&self, result: Node<'_>) {
        lock(&self.known).is_proxy |= observed::is_proxy(result);
        let name = basics::server_info(result).and_then(|info| info.get_str("name"));
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            lock(&self.known).server_name = Some(name.into_owned());
        }
    }

    /// Asks a sessionless server for its name, unless it has given one. `meta` goes with the request.
    pub async fn find_name(&self, upstream: &Upstream, meta: Option<&str>, timeout: Duration) {
        let discover = async || {
            let params = ObjectEdit::default().set_some([("_meta", meta)]).finish();
            let request = Message::request(&upstream.own_id(), "server/discover", &params);
            match upstream.exchange(request, timeout).await {
                Ok(answer) => answer.result().into_iter().for_each(|result| self.learn_server(result)),
                // Only a server that was away is asked again, so one that ignores this delays one call.
                Err(fault @ (Fault::Unreachable { .. } | Fault::Rejected { .. })) => return Err(fault),
                Err(_) => {}
            }
            Ok(())
        };
        if self.server_name().is_none() {
            let _ = tokio::time::timeout(timeout * 2, self.discovered.get_or_try_init(discover)).await;
        }
    }

    pub fn server_name(&self) -> Option<String> {
        lock(&self.known).server_name.clone()
    }

    /// Notes that the list has changed.
    pub fn forget(&self) {
        let mut known = lock(&self.known);
        known.tools.clear();
        known.changes += 1;
        (known.fetched, known.is_whole) = (Fetched::NotYet, false);
    }

    /// Fetches the list anew, and returns whether it has changed. `None` if it did not come.
    pub async fn refresh(&self, upstream: &Upstream, meta: Option<&str>, timeout: Duration) -> Option<bool> {
        let (fresh, changes) =
            (Self { server: self.server.clone(), ..Self::default() }, lock(&self.known).changes);
        tokio::time::timeout(timeout * MOST_SLOW_PAGES, fresh.fetch(upstream, meta, timeout))
            .await
            .ok()?
            .ok()?;
        let (fresh, mut known) = (std::mem::take(&mut *lock(&fresh.known)), lock(&self.known));
        // A change that the server has announced meanwhile may be newer.
        if known.changes != changes {
            return Some(false);
        }
        (known.fetched, known.has_apps) = (Fetched::Answer, known.has_apps || fresh.has_apps);
        Some(std::mem::replace(&mut known.tools, fresh.tools) != known.tools)
    }

    /// Whether the server is itself toolsight.
    pub fn is_proxy(&self) -> bool {
        lock(&self.known).is_proxy
    }

    pub fn has_apps(&self) -> bool {
        lock(&self.known).has_apps
    }

    pub fn needs_task(&self, name: &str) -> bool {
        lock(&self.known).needing_tasks.contains(name)
    }

    pub fn names(&self) -> Vec<String> {
        lock(&self.known).tools.keys().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<Listed> {
        lock(&self.known).tools.get(name).cloned()
    }

    /// The tool with this name, for which the list is fetched if need be. `meta` goes with each request.
    pub async fn find(
        &self,
        name: &str,
        upstream: &Upstream,
        meta: Option<&str>,
        timeout: Duration,
    ) -> Option<Listed> {
        if let Some(listed) = self.get(name) {
            return Some(listed);
        }
        // By the time of its coming, a call that waited behind a failed fetch does not try another.
        let came_at = Instant::now();
        let _fetching = self.fetching.lock().await;
        let Known { changes, fetched, .. } = *lock(&self.known);
        if fetched.is_due(came_at) && self.get(name).is_none() {
            let list =
                tokio::time::timeout(timeout * MOST_SLOW_PAGES, self.fetch(upstream, meta, timeout)).await;
            let is_answered = list.is_ok_and(|list| {
                list.err().is_none_or(|answer| {
                    matches!(*answer, Ok(_) | Err(Fault::Malformed { .. } | Fault::TooLarge { .. }))
                })
            });
            let mut known = lock(&self.known);
            // A change meanwhile has wiped out the pages that came before it.
            if known.changes == changes {
                known.fetched = if is_answered { Fetched::Answer } else { fetched.after_failure() };
            }
        }
        self.get(name)
    }

    /// Fetches every page. The error is the first answer that was not one.
    pub async fn fetch(
        &self,
        upstream: &Upstream,
        meta: Option<&str>,
        timeout: Duration,
    ) -> Result<Vec<Arc<Tool>>, Box<RpcResult>> {
        let (mut tools, mut cursors) = (Vec::new(), Vec::<String>::new());
        while cursors.len() < MOST_PAGES {
            let members = [("cursor", cursors.last().map(String::as_str)), ("_meta", meta)];
            let params = ObjectEdit::default().set_some(members).finish();
            let request = Message::request(&upstream.own_id(), "tools/list", &params);
            let answer = upstream.exchange(request, timeout).await;
            let result =
                answer.as_ref().ok().and_then(Message::result).inspect(|&result| self.learn_server(result));
            let Some([Some(page), cursor]) = result.map(|result| result.fields(["tools", "nextCursor"]))
            else {
                // A server that refuses its own empty cursor meant it as the end.
                if answer.is_ok() && cursors.last().is_some_and(|cursor| cursor == r#""""#) {
                    break;
                }
                return Err(Box::new(answer));
            };
            tools.extend(self.learn(page).into_iter().flatten().map(|listed| listed.tool));
            let is_new = |cursor: &Node<'_>| !cursors.iter().any(|seen| seen == cursor.raw());
            // Older servers often end a list with an empty cursor. The sessionless revision forbids reading it so.
            let goes_on =
                |cursor: &Node<'_>| cursor.as_str().is_some_and(|it| meta.is_some() || !it.is_empty());
            match cursor.filter(goes_on).filter(is_new) {
                Some(cursor) => cursors.push(cursor.raw().to_owned()),
                None => break,
            }
        }
        Ok(tools)
    }
}
