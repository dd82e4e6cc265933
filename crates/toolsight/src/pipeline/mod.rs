//! The call path, which every front end shares.

mod admit;
mod gate;
mod judge;
mod misspelt_tools;
mod record;
mod retry;
mod secrets;
mod shared_history;

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use foldhash::HashMap;
use gate::{Gate, Ticket};
use judge::Judged;
use retry::Attempts;
pub(crate) use retry::back_off;
pub use secrets::Secrets;
use toolsight_core::classify::Reading;
use toolsight_core::config::{Config, ToolSettings};
use toolsight_core::contract::{self, Contract};
use toolsight_core::fit::ReadBack;
use toolsight_core::{Call, Observation, Response, Stamp, Tool};

use crate::locking::lock;
use crate::store::{Store, id_at, new_id};
use crate::telemetry::Span;
use crate::{Reply, Source, clock};

/// See [`Source::hand_over`].
type HandOver<'a> = &'a dyn Fn(&Observation, &Response);

/// How a [`Run`] behaves.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub config: Arc<Config>,
    pub store: Option<Arc<dyn Store>>,
    /// Judge and record, but refuse, repair and repeat nothing: the caller passes raw results on.
    pub dry_run: bool,
    /// The run's id. Processes that share it and the store are one run to the rules.
    pub name: Option<String>,
    /// What is hidden from observations and the store. The config's secrets are added to it.
    pub secrets: Secrets,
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
    contracts: Mutex<HashMap<String, Arc<Contract>>>,
    gate: Arc<Gate>,
}

/// A call that has begun and has no observation yet. If it is dropped, its outcome counts as unknown.
#[derive(Debug)]
pub struct Pending {
    /// The call as it is shown and stored. The ticket has the one that is sent, with any secrets.
    call: Call,
    ticket: Ticket,
    contract: Arc<Contract>,
    settings: ToolSettings,
    stamp: Stamp,
    started: Option<Instant>,
    attempts: Attempts,
    /// What kind of call it is, once that has been worked out.
    reading: Option<Reading>,
    span: Span,
    /// What the checks before the call have to say, whatever its result.
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Pending {
    /// The call, without its secrets.
    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    /// Sends the call once. What can be known without the reply is worked out while the tool runs.
    async fn invoke<S: Source>(&mut self, source: &S) -> Result<Reply, S::Interim> {
        let invoking = pin!(source.invoke(self.ticket.call(), self.time_left()));
        let mut invoking = pin!(self.span.around(invoking));
        poll_fn(|context| {
            let reply = invoking.as_mut().poll(context);
            if reply.is_pending() {
                self.reading.get_or_insert_with(|| Reading::of(&self.call));
            }
            reply
        })
        .await
    }
}

/// An observation, and the response that it was made from, without its secrets.
#[derive(Clone, Debug)]
pub struct Observed {
    pub observation: Observation,
    pub response: Response,
}

impl Run {
    pub fn new(options: RunOptions) -> Self {
        options.secrets.configure(&options.config.redact);
        Self(Arc::new(Shared {
            id: options.name.clone().unwrap_or_else(new_id),
            server: OnceLock::new(),
            read_back: OnceLock::new(),
            contracts: Mutex::default(),
            gate: Arc::new(Gate::new(&options.config.rules)),
            options,
        }))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn options(&self) -> &RunOptions {
        &self.0.options
    }

    pub fn secrets(&self) -> &Secrets {
        &self.0.options.secrets
    }

    /// Names the server in the history. The first name stays.
    pub fn name_server(&self, name: &str) {
        self.0.server.get_or_init(|| self.secrets().redact(name).into_owned());
    }

    pub(crate) fn server_name(&self) -> Option<&str> {
        self.0.server.get().map(String::as_str)
    }

    /// Says how this run's reader can get what is cut. The first way stays.
    pub fn offer_read_back(&self, way: ReadBack) {
        self.0.read_back.get_or_init(|| way);
    }

    /// Whether a rule takes this tool off the list.
    pub fn is_hidden(&self, tool_name: &str) -> bool {
        let RunOptions { config, dry_run, .. } = self.options();
        !dry_run && config.rules.iter().any(|rule| rule.hide && rule.names(tool_name))
    }

    /// The description to list for a tool, with its "Returns:" line; `None` if it is unchanged.
    pub fn describe(&self, tool: &Tool) -> Option<String> {
        let RunOptions { config, dry_run, .. } = self.options();
        contract::describe(tool, config.tool(&tool.name)).filter(|_| !dry_run)
    }

    /// Makes one call. An interim answer comes back with the call, to [`finish`](Self::finish) or
    /// [`withdraw`](Self::withdraw) later.
    pub async fn call<S: Source>(&self, source: &S, call: Call) -> Result<Observed, (S::Interim, Pending)> {
        let mut pending = self.begin(call, Some(Instant::now()));
        // 1. Validate the arguments and check the rules.
        if let Err(refusal) = self.admit(&mut pending).await {
            return Ok(Box::pin(self.finish(pending, Response::Stated(refusal, None).into())).await);
        }
        loop {
            // 2. Invoke, with a deadline.
            let reply = match pending.invoke(source).await {
                Ok(reply) => reply,
                Err(interim) => return Err((interim, pending)),
            };
            let step = move |run: &Self, reply, hand_over: HandOver<'_>| {
                // 3. Decode and redact. 4. Classify and check the contract; retry only where that is safe.
                let judged = run.judge(&pending, reply);
                match pending.plan_retry(&judged.verdict) {
                    Some(pause) => ControlFlow::Continue(Box::new((pending, pause))),
                    // 5. Store. 6. Fit and render.
                    None => ControlFlow::Break(run.conclude(pending, judged, hand_over)),
                }
            };
            let step = match self.is_quick(&reply) {
                true => step(self, reply, &|observation, response| source.hand_over(observation, response)),
                false => Box::pin(self.blocking(move |run| step(run, reply, &|_, _| {}))).await,
            };
            match step {
                ControlFlow::Break(observed) => return Ok(observed),
                ControlFlow::Continue(retry) => {
                    tokio::time::sleep(retry.1).await;
                    pending = retry.0;
                }
            }
        }
    }

    /// Observes the result of a call that has begun.
    pub async fn finish(&self, pending: Pending, reply: Reply) -> Observed {
        match self.is_quick(&reply) {
            true => self.judge_and_conclude(pending, reply),
            false => self.blocking(move |run| run.judge_and_conclude(pending, reply)).await,
        }
    }

    /// Drops a call that the server answered with a question, having done nothing.
    pub fn withdraw(&self, mut pending: Pending) {
        pending.span.withdraw();
        self.withdraw_intent(&pending);
        pending.ticket.withdraw();
    }

    /// Observes a result that was obtained elsewhere: contracts apply, and nothing is refused. It blocks,
    /// and needs no runtime.
    pub fn observe(&self, call: Call, reply: impl Into<Reply>) -> Observed {
        let mut pending = self.begin(call, None);
        pending.ticket.mark_made_elsewhere();
        self.judge_and_conclude(pending, reply.into())
    }

    /// Gives a span to a call that no source answers, such as one that reads a stored result.
    pub async fn traced<F>(&self, call: Call, answer: impl FnOnce(Call) -> F) -> Observation
    where
        F: Future<Output = Observation>,
    {
        let mut span = Span::start(self, &call);
        let observation = answer(call).await;
        span.end(&observation, None);
        observation
    }

    fn begin(&self, call: Call, started: Option<Instant>) -> Pending {
        let RunOptions { config, dry_run, .. } = self.options();
        let contract = self.contract(&call.tool);
        let call = Call { tool: contract.tool().clone(), ..call };
        let settings = config.for_tool(&call.tool.name);
        let now = clock::now();
        let stamp = Stamp { id: id_at(now), timestamp: clock::timestamp(now), elapsed_ms: None };
        self.claim(&stamp.id);
        Pending {
            // A result that was obtained elsewhere is no call of ours.
            span: started.map(|_| Span::start(self, &call)).unwrap_or_default(),
            call: self.secrets().hide_in_call(&call),
            ticket: Ticket::new(self.0.gate.clone(), call),
            attempts: Attempts::new(if *dry_run { 0 } else { settings.retries }),
            contract,
            settings,
            stamp,
            started,
            reading: None,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn contract(&self, tool: &Arc<Tool>) -> Arc<Contract> {
        let new = || Arc::new(Contract::new(self.options().config.clone(), tool.clone()));
        if tool.input_schema.is_none() && tool.output_schema.is_none() {
            return new();
        }
        let mut contracts = lock(&self.0.contracts);
        match contracts.get(&tool.name).filter(|contract| contract.is_for(tool)) {
            Some(contract) => contract.clone(),
            None => contracts.entry(tool.name.clone()).insert_entry(new()).get().clone(),
        }
    }

    fn judge_and_conclude(&self, pending: Pending, reply: Reply) -> Observed {
        let judged = self.judge(&pending, reply);
        self.conclude(pending, judged, &|_, _| {})
    }

    fn conclude(&self, mut pending: Pending, mut judged: Judged, hand_over: HandOver<'_>) -> Observed {
        pending.stamp.elapsed_ms = pending.started.map(|started| started.elapsed().as_micros() as f64 / 1e3);
        pending.attempts.report(&mut judged.verdict);
        let failures = pending.ticket.settle(&judged.verdict, &judged.body);
        judged.verdict.note_failures(failures);
        let presented = self.store_and_present(&pending, &judged);
        hand_over(&presented.observation, &judged.reply.response);
        let observation = presented.finish();
        pending.span.end(&observation, Some((&judged.reply.response, &judged.body)));
        Observed { observation, response: judged.reply.response }
    }

    /// Whether a reply is handled in place. Others move to a thread that may block, so that they do not hold up
    /// the calls beside them.
    fn is_quick(&self, reply: &Reply) -> bool {
        reply.response.size() <= 32 << 10 && !self.has_remote_store()
    }

    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let run = self.clone();
        let work = tokio::task::spawn_blocking(move || work(&run));
        work.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    fn has_remote_store(&self) -> bool {
        self.options().store.as_ref().is_some_and(|store| store.is_remote())
    }
}
