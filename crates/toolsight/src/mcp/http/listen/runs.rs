//! Which run a request belongs to. A run's calls share their rule history and their stored results.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderName;

use super::table::Table;
use crate::{Roster, Run, RunOptions};

/// The header by which a client names its run.
pub(super) const RUN_HEADER: HeaderName = HeaderName::from_static("toolsight-run");

const LONGEST_NAME: usize = 48;

/// Past this many, the idlest run leaves memory. A store still has its history.
const MOST_RUNS: usize = 4_096;

/// How far a run reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunScope {
    /// The client decides: a run is one that it names, or else its session, or else all of its requests.
    #[default]
    Session,
    /// All that is done with one client's tokens, so that it cannot begin anew to get past a cap.
    Client,
}

/// Who a request comes from.
#[derive(Clone, Debug)]
pub(super) struct Caller {
    /// The name of its token, if tokens are needed.
    pub client: Option<String>,
    /// The name that it gives its run.
    pub run: Option<String>,
}

pub(super) fn is_name(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

pub(super) struct Runs {
    options: RunOptions,
    /// Begins the names of our runs, so that deployments which share a store can keep theirs apart.
    prefix: String,
    scope: RunScope,
    known: Table<Run>,
}

impl Runs {
    pub fn new(mut options: RunOptions, scope: RunScope) -> Self {
        // Unless the operator has named the runs, nothing says that other servers record in them.
        options.roster = options.name.is_none().then(Roster::default);
        let prefix = options.name.take().unwrap_or_else(|| "http".to_owned());
        Self { options, prefix, scope, known: Table::new(|_| false) }
    }

    /// A run that nobody else can join.
    pub fn unnamed(&self) -> Run {
        Run::new(self.options.clone())
    }

    /// The run of a session that begins now.
    pub fn for_session(&self, caller: &Caller) -> Arc<Run> {
        match (self.scope, &caller.run) {
            (RunScope::Session, None) => Arc::new(self.unnamed()),
            _ => self.for_request(caller),
        }
    }

    /// The run of a request without a session. Its name begins with the client's, which only the token gives.
    pub fn for_request(&self, caller: &Caller) -> Arc<Run> {
        let run = caller.run.as_deref().filter(|_| self.scope == RunScope::Session);
        let name = format!(
            "{}:{}:{}",
            self.prefix,
            caller.client.as_deref().unwrap_or_default(),
            run.unwrap_or_default()
        );
        if self.known.len() >= MOST_RUNS && self.known.get(&name).is_none() {
            self.known.make_room(Duration::ZERO);
        }
        self.known.get_or_insert(&name, || {
            // Callers of whom nothing is known must not inherit the history of all such callers ever.
            let is_known = caller.client.is_some() || run.is_some();
            Arc::new(Run::new(RunOptions { name: is_known.then(|| name.clone()), ..self.options.clone() }))
        })
    }

    pub fn expire(&self, limit: Duration) {
        self.known.expire(limit);
    }
}
