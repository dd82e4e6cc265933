//! What a request brings along from an HTTP client, beside its body.

use std::sync::Arc;

use reqwest::header::HeaderMap;

use super::{Link, Shared, Upstream};
use crate::mcp::{Id, lock};

pub(super) struct Origin {
    /// The id under which the client's request came to us. A second attempt has another.
    pub request: Id,
    /// The client's `Mcp-Param-*` headers.
    headers: HeaderMap,
}

/// Dropping it forgets the origin.
pub(in crate::mcp) struct NotedOrigin(Arc<Shared>, Id);

impl Drop for NotedOrigin {
    fn drop(&mut self) {
        lock(&self.0.state).origins.remove(&self.1);
    }
}

impl Upstream {
    pub fn note_origin(&self, id: &Id, headers: HeaderMap) -> NotedOrigin {
        lock(&self.0.state).origins.insert(id.clone(), Arc::new(Origin { request: id.clone(), headers }));
        NotedOrigin(self.0.clone(), id.clone())
    }

    /// Gives a second attempt the origin of the first.
    pub fn pass_origin_on(&self, first: &Id, second: Id) -> Option<NotedOrigin> {
        let mut state = lock(&self.0.state);
        let origin = state.origins.get(first)?.clone();
        state.origins.insert(second.clone(), origin);
        Some(NotedOrigin(self.0.clone(), second))
    }
}

impl Link {
    /// The headers that must travel on with a request.
    pub(in crate::mcp) fn client_headers(&self, id: &Id) -> HeaderMap {
        lock(&self.shared.state).origins.get(id).map(|origin| origin.headers.clone()).unwrap_or_default()
    }
}
