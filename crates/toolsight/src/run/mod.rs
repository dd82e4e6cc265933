//! The call path, which every front end shares.

mod judge;
mod record;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use toolsight_core::config::{Config, ToolSettings};
use toolsight_core::fit::ReadBack;
use toolsight_core::{Call, Observation, Response, Stamp};

use crate::store::{Store, new_id};
use crate::{Reply, Source};

/// Results up to this size are handled in place. Larger ones move to another thread, so that they do
/// not hold up the calls beside them.
const INLINE_BYTES: usize = 32 << 10;

/// How a [`Run`] behaves.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub config: Arc<Config>,
    pub store: Option<Arc<dyn Store>>,
    /// Judge and record, but refuse, repair and repeat nothing: the caller passes raw results on.
    pub dry_run: bool,
}

/// One agent's sequence of calls. Clones share the same run.
#[derive(Clone, Debug)]
pub struct Run(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: String,
    options: RunOptions,
    server: OnceLock<String>,
    read_back: OnceLock<ReadBack>,
}

/// A call that has begun and has no observation yet.
#[derive(Debug)]
pub struct Pending {
    call: Call,
    settings: ToolSettings,
    stamp: Stamp,
    started: Option<Instant>,
}

/// An observation, and the response that it was made from.
#[derive(Clone, Debug)]
pub struct Observed {
    pub observation: Observation,
    pub response: Response,
}

impl Run {
    pub fn new(options: RunOptions) -> Self {
        Self(Arc::new(Shared { id: new_id(), options, server: OnceLock::new(), read_back: OnceLock::new() }))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn options(&self) -> &RunOptions {
        &self.0.options
    }

    /// Names the server in the history. The first name stays.
    pub fn name_server(&self, name: &str) {
        self.0.server.get_or_init(|| name.to_owned());
    }

    /// Says how this run's reader can get what is cut. The first way stays.
    pub fn offer_read_back(&self, way: ReadBack) {
        self.0.read_back.get_or_init(|| way);
    }

    /// Makes one call. An interim answer comes back with the call, to [`finish`](Self::finish) or
    /// [`withdraw`](Self::withdraw) later.
    pub async fn call<S: Source>(&self, source: &S, call: Call) -> Result<Observed, (S::Interim, Pending)> {
        let pending = self.begin(call, Some(Instant::now()));
        self.record_intent(&pending);
        match source.invoke(&pending.call, pending.settings.timeout).await {
            Ok(reply) => Ok(self.finish(pending, reply).await),
            Err(interim) => Err((interim, pending)),
        }
    }

    /// Observes the result of a call that has begun.
    pub async fn finish(&self, pending: Pending, reply: Reply) -> Observed {
        if reply.response.size() <= INLINE_BYTES {
            return self.conclude(pending, reply);
        }
        let run = self.clone();
        let work = tokio::task::spawn_blocking(move || run.conclude(pending, reply));
        work.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Drops a call that the server answered with a question, having done nothing.
    pub fn withdraw(&self, pending: Pending) {
        self.withdraw_intent(&pending);
    }

    /// Observes a result that was obtained elsewhere. It blocks, and needs no runtime.
    pub fn observe(&self, call: Call, reply: impl Into<Reply>) -> Observed {
        self.conclude(self.begin(call, None), reply.into())
    }

    fn begin(&self, call: Call, started: Option<Instant>) -> Pending {
        let stamp =
            Stamp { id: new_id(), timestamp: format!("{:.3}", jiff::Timestamp::now()), elapsed_ms: None };
        Pending { settings: self.0.options.config.for_tool(&call.tool.name), call, stamp, started }
    }

    fn conclude(&self, mut pending: Pending, reply: Reply) -> Observed {
        pending.stamp.elapsed_ms = pending.started.map(|started| started.elapsed().as_micros() as f64 / 1e3);
        let judged = judge::judge(&pending, reply);
        let observation = self.store_and_present(&pending, &judged);
        Observed { observation, response: judged.reply.response }
    }
}
