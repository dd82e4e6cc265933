//! Tells the rules, here and in the run's other processes, which tools' calls pass through this relay.

use std::sync::Arc;

use futures_util::future::join_all;
use toolsight_core::policy::Reach;

use super::Shared;
use super::call::LISTING_TIMEOUT;
use crate::mcp::Message;

impl Shared {
    /// The tools that are known so far.
    pub(super) fn reach(&self) -> Reach {
        let name = self.server_name();
        let mut reach = self.router.reach();
        reach.add(name, self.catalog.names().into_iter().chain([String::new()]));
        for member in self.members() {
            let listed = member.relay.catalog.names();
            let unlisted = listed.is_empty().then(|| format!("{}*", member.prefix()));
            reach.add(&member.name, listed.into_iter().chain(unlisted));
        }
        reach
    }

    /// Fetches the lists that the client has not. `request` is one of its requests.
    pub(super) async fn complete_lists(&self, request: &Message) {
        let members = self.members().iter().filter(|member| member.greeting().is_some());
        let lists = members.map(|member| &*member.relay).chain([self]).map(async |server| {
            if let Some(upstream) = &server.upstream {
                server.catalog.complete(upstream, server.meta_for(request).as_deref(), LISTING_TIMEOUT).await;
            }
        });
        join_all(lists.collect::<Vec<_>>()).await;
    }

    /// Tells the run's other processes of our tools, as soon as the server may be asked for them.
    pub(super) fn introduce(self: &Arc<Self>, after: &Message) {
        if self.run().has_members() {
            self.run().publish(|| self.reach());
            let (relay, after) = (self.clone(), after.clone());
            tokio::spawn(async move {
                relay.complete_lists(&after).await;
                relay.run().publish(|| relay.reach());
            });
        }
    }
}
