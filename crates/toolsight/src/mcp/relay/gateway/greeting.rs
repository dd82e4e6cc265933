//! Greets each member in the generation that it knows, and the client in the name of them all.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::{timeout, timeout_at};
use toolsight_core::Fault;
use toolsight_core::json::{Node, ObjectEdit, RawJson, quote};

use super::{Gateway, Member, lists};
use crate::mcp::relay::Shared;
use crate::mcp::relay::asking::capabilities;
use crate::mcp::upstream::Greeting;
use crate::mcp::{Message, basics};

/// How long the client's greeting waits for the servers' instructions. Some clients give up after five seconds.
const GREETING_WAIT: Duration = Duration::from_secs(3);

/// How long a server may take to start. Package runners may have to download it first.
const START_TIMEOUT: Duration = Duration::from_secs(120);

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Member {
    /// Greets the server until that works, and then stays for news of its lists. `first` is the client's first request.
    pub(super) async fn greet_and_listen(self: Arc<Self>, first: Message) {
        let mut pause = FIRST_PAUSE;
        let greeting = loop {
            let fault = match self.greet(&first).await {
                Ok(greeting) => break greeting,
                Err(fault) => fault,
            };
            if pause == FIRST_PAUSE {
                self.report(&format!("cannot be used: {}", fault.detail()));
            }
            // As a call's own fault, any other would say that the tool may have run.
            let fault = match fault {
                Fault::Rejected { status: ..500, .. } => fault,
                _ => Fault::Unreachable { detail: fault.detail().to_owned() },
            };
            self.outcome.send_replace(Some(Err(fault)));
            let mut outcome = self.outcome.subscribe();
            tokio::select! {
                _ = timeout(pause, outcome.wait_for(Option::is_none)) => {}
                () = self.upstream.transport().next_login() => {}
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        };
        self.relay.catalog.learn_server(greeting.result.node());
        let greeting = self.membership.greeting.get_or_init(|| greeting);
        self.outcome.send_replace(Some(Ok(())));
        let offered =
            lists::ANNOUNCED.iter().filter(|list| greeting.capability(&[list.capability]).is_some());
        if pause > FIRST_PAUSE {
            self.report("is up");
            offered.clone().for_each(|list| self.announce(list));
        }
        let changing = offered.filter(|it| {
            greeting.capability(&[it.capability, "listChanged"]).and_then(Node::as_bool) == Some(true)
        });
        let wanted: Vec<_> =
            changing.map(|list| format!(r#""{}ListChanged":true"#, list.capability)).collect();
        if greeting.meta.is_some() && !wanted.is_empty() {
            self.listen(format!("{{{}}}", wanted.join(","))).await;
        }
    }

    /// What the model is told of it while it is not up.
    fn absence(&self) -> Option<String> {
        let (name, login) = (&self.name, self.upstream.transport().awaited_login());
        self.greeting().is_none().then(|| match login {
            Some(command) => {
                format!("The server {name} needs a login. For its tools, the user must run `{command}`.")
            }
            None => format!("The server {name} is not up, so its tools may be missing."),
        })
    }

    fn instructions(&self) -> Option<String> {
        let own = self.greeting()?.result.node().get_str("instructions").filter(|it| !it.is_empty())?;
        Some(match self.prefix() {
            "" => format!("The server {} says: {own}", self.name),
            prefix => format!("The server {} (its tools begin with {prefix}) says: {own}", self.name),
        })
    }

    /// Tries the client's own generation first, since then nothing needs translating.
    async fn greet(&self, first: &Message) -> Result<Greeting, Fault> {
        if first.method() == Some("initialize") {
            let answer =
                self.upstream.exchange(first.clone().with_id(&self.upstream.own_id()), START_TIMEOUT).await;
            if let Some(greeting) = self.upstream.initialized(&answer) {
                return Ok(greeting);
            }
            answer?;
        }
        let greeting = self.upstream.greet(capabilities(first), capabilities(first), START_TIMEOUT).await;
        greeting.map_err(|answer| match *answer {
            Ok(answer) => {
                let words = answer.error().or(answer.result()).map_or("", Node::raw);
                Fault::Unreachable { detail: format!("it refused the handshake: {words}") }
            }
            Err(fault) => fault,
        })
    }
}

impl Shared {
    /// The answer to `initialize` or `server/discover`. It offers all that a server which is still starting may have.
    pub(super) async fn greet(self: &Arc<Self>, gateway: &Gateway, request: &Message) -> Message {
        let settled = join_all(gateway.members.iter().map(|member| member.settled()));
        let _ = timeout_at(gateway.after_start(GREETING_WAIT), settled).await;
        let changing = json!({"listChanged": true});
        let resources = json!({"listChanged": true, "subscribe": true});
        let offered = json!({"tools": changing, "prompts": changing, "resources": resources, "logging": {}, "completions": {}});
        let offered = RawJson::from(offered);
        let mut capabilities = ObjectEdit::of(offered.node());
        // What we do not translate is offered only in the server's own generation.
        let alike = gateway.members.iter().filter(|member| member.is_modern() == Some(request.is_modern()));
        for greeting in alike.filter_map(|member| member.greeting()).rev() {
            let tasks = greeting.capability(&["tasks"]).map(|it| ObjectEdit::of(it).remove("list").finish());
            let extensions = greeting.capability(&["extensions"]).map(|it| it.raw().to_owned());
            capabilities = capabilities.set_some([("tasks", tasks), ("extensions", extensions)]);
        }
        let answer = basics::answer(request, self.server_name(), []);
        let answer = self.greeted(request, &answer).unwrap_or(answer);
        // Ours come first, since some hosts cut long instructions.
        let ours = answer.result().and_then(|result| result.get_str("instructions")).map(String::from);
        let absences = gateway.members.iter().filter_map(|member| member.absence());
        let theirs = gateway.members.iter().filter_map(|member| member.instructions());
        let instructions = Vec::from_iter(ours.into_iter().chain(absences).chain(theirs)).join("\n\n");
        let result = ObjectEdit::of(answer.result()).set("capabilities", capabilities.finish());
        Message::success(request.raw_id(), &result.set("instructions", quote(&instructions)).finish())
    }
}
