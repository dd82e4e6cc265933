//! The call path, which every front end shares. [`Run::call`], in `call.rs`, has its six steps.

mod admit;
mod announcements;
mod approval;
mod call;
mod checkpoint;
mod conversation;
mod cut_results;
mod decode;
mod gate;
mod insistence;
mod judge;
mod late;
mod masking;
mod misspelt_tools;
mod options;
mod panics;
mod past;
mod pending;
mod record;
mod retry;
mod roster;
mod secrets;
mod shared_history;
mod span;
mod timeout_argument;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use admit::FrontEnd;
pub(crate) use announcements::canonical;
pub use announcements::{Announcement, Announcements};
pub use approval::Approver;
pub use call::Observed;
pub use conversation::{Check, Reported};
pub(crate) use cut_results::KeptResult;
use gate::Gate;
pub(crate) use judge::verdict_of;
pub(crate) use masking::MASKED_NOTE;
pub use options::{Mode, RunOptions};
pub(crate) use past::PastCall;
pub use pending::Pending;
pub use roster::Roster;
pub use secrets::Secrets;
#[cfg(feature = "oauth")]
pub(crate) use secrets::rotating::RotatingSecrets;
use toolsight_core::contract::{ArgumentCheck, Contract};
use toolsight_core::fit::ReadBack;
use toolsight_core::json::RawJson;
use toolsight_core::{Call, Observation, Tool};

use crate::locking::lock;
use crate::store::new_id;
use crate::telemetry::Span;

/// One agent's sequence of calls. Clones share the same run.
#[derive(Clone, Debug)]
pub struct Run(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// Fixed when it is first needed, since it may begin with the name of a host that has yet to greet us.
    id: OnceLock<String>,
    options: RunOptions,
    server: OnceLock<String>,
    read_back: OnceLock<ReadBack>,
    cut_results: OnceLock<Arc<cut_results::CutResults>>,
    contracts: Mutex<HashMap<String, Arc<Contract>>>,
    gate: Arc<Gate>,
    late_calls: Mutex<late::LateCalls>,
    is_conversation: bool,
    last_conversation: Mutex<Option<Run>>,
}

impl Run {
    /// Begins a run, or joins the one that the options name.
    pub fn new(options: RunOptions) -> Self {
        Self::with(options, false)
    }

    fn with(options: RunOptions, is_conversation: bool) -> Self {
        options.secrets.configure(&options.config.redact);
        Self(Arc::new(Shared {
            id: OnceLock::new(),
            server: OnceLock::new(),
            read_back: OnceLock::new(),
            cut_results: OnceLock::new(),
            contracts: Mutex::default(),
            gate: Arc::new(Gate::new(&options.config.rules)),
            late_calls: Mutex::default(),
            is_conversation,
            last_conversation: Mutex::default(),
            options,
        }))
    }

    /// The id under which the history groups its calls.
    pub fn id(&self) -> &str {
        self.0.id.get_or_init(|| self.options().name.clone().unwrap_or_else(new_id))
    }

    /// Begins the run's id with its host's name, unless the owner has named the run or the id is in use.
    pub(crate) fn name_host(&self, host: &str) {
        let RunOptions { name, roster, .. } = self.options();
        if name.is_none() || roster.as_ref().is_some_and(Roster::is_of_host) {
            self.0.id.get_or_init(|| format!("{host}:{}", name.clone().unwrap_or_else(new_id)));
        }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &RunOptions {
        &self.0.options
    }

    /// The credentials that it hides.
    pub fn secrets(&self) -> &Secrets {
        &self.0.options.secrets
    }

    /// Names the server in the history. The first name stays.
    pub fn name_server(&self, name: &str) {
        self.0.server.get_or_init(|| self.secrets().redact(name).into_owned());
    }

    fn server_name(&self) -> Option<&str> {
        self.0.server.get().map(String::as_str)
    }

    /// The name of a tool's server: its own, or else the run's.
    pub(crate) fn server_of<'a>(&'a self, tool: &'a Tool) -> Option<&'a str> {
        tool.server.as_deref().or_else(|| self.server_name())
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.options().mode == Mode::DryRun
    }

    /// How the model is told to read back, if the front end has said so.
    pub(crate) fn way_back(&self) -> Option<&ReadBack> {
        self.0.read_back.get()
    }

    /// Says how this run's reader can get what is cut. The first way stays.
    pub fn offer_read_back(&self, way: ReadBack) {
        self.0.read_back.get_or_init(|| way);
    }

    /// Lets the next identical call through although this one may have taken effect, since its tool asked for that.
    pub(crate) fn allow_repeat(&self, call: &Call) {
        lock(&self.0.gate.memory).repeats.hold_back(call);
    }

    /// Whether a rule takes this tool off the list.
    pub(crate) fn is_hidden(&self, tool_name: &str) -> bool {
        self.options().config.rules.iter().any(|rule| rule.hide && rule.names(tool_name))
    }

    /// What would be said of a call's arguments, for a front end that must know before it makes the call.
    pub(crate) fn preview_arguments(&self, tool: &Arc<Tool>, arguments: &RawJson) -> ArgumentCheck {
        self.contract(tool).check_arguments(arguments)
    }

    /// Gives a span to a call that no source answers, such as one that reads a stored result.
    pub async fn traced<F>(&self, call: Call, answer: impl FnOnce(Call) -> F) -> Observation
    where
        F: Future<Output = Observation>,
    {
        let recorded = self.mask_call(&call);
        let mut span = Span::start(self, &recorded.call);
        let observation = answer(call).await;
        span.end(&recorded.mask_observation(&observation), None);
        observation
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

    /// Does work on a thread that may block.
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
