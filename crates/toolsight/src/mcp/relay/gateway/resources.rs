//! Which member a resource belongs to. URIs stay as they are, since results and prompts name them.

use std::sync::Arc;

use super::lists::{RESOURCES, TEMPLATES};
use super::{Gateway, Member};
use crate::mcp::Message;

impl Member {
    /// What the client is shown for a URI or a template that an earlier member has too.
    pub(super) fn alias(&self, uri: &str) -> String {
        format!("{}+{uri}", self.name.replace('_', "-"))
    }

    fn has_template_for(&self, uri: &str) -> bool {
        let fits = |template: &String| {
            let mut texts =
                template.split('{').map(|part| part.split_once('}').map_or(part, |(_, text)| text));
            let rest = texts.next().and_then(|start| uri.strip_prefix(start));
            rest.is_some_and(|rest| {
                texts.try_fold(rest, |rest, text| Some(rest.split_once(text)?.1)).is_some()
            })
        };
        self.keys(TEMPLATES).iter().any(fits)
    }
}

impl Gateway {
    /// The member that has a resource or a template, and its own URI for that.
    pub(super) async fn member_for_resource(
        &self,
        uri: &str,
        request: &Message,
    ) -> Option<(Arc<Member>, String)> {
        let members = || self.members.iter();
        let offering =
            || members().filter(|it| it.greeting().is_some_and(|it| it.capability(&["resources"]).is_some()));
        let unchanged = |member: &Arc<Member>| (member.clone(), uri.to_owned());
        // A server named git does not have every `git+ssh:` address, so aliases come last.
        let owner = || {
            let member = members()
                .find(|it| it.keys(RESOURCES).iter().any(|own| own == uri))
                .or_else(|| members().find(|it| it.membership.has_linked_to(uri)))
                .or_else(|| members().find(|it| it.has_template_for(uri)));
            let aliased =
                || members().find_map(|it| Some((it.clone(), uri.strip_prefix(&it.alias(""))?.to_owned())));
            member.map(unchanged).or_else(aliased)
        };
        if let Some(known) = owner().filter(|_| offering().all(|it| it.listed(RESOURCES).is_some())) {
            return Some(known);
        }
        tokio::join!(self.fetch(RESOURCES, request), self.fetch(TEMPLATES, request));
        owner().or_else(|| offering().next().filter(|_| offering().count() == 1).map(unchanged))
    }

    /// A member's URI as the client knows it.
    pub(super) fn shown_uri(&self, member: &Member, uri: &str) -> String {
        let mut earlier = self.members.iter().take_while(|other| other.name != member.name);
        match earlier.any(|other| other.keys(RESOURCES).iter().any(|it| it == uri)) {
            true => member.alias(uri),
            false => uri.to_owned(),
        }
    }
}
