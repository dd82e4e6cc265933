use std::sync::Arc;
use std::time::Instant;

use toolsight_core::config::ToolSettings;
use toolsight_core::contract::Contract;
use toolsight_core::{Call, Stamp};

use super::gate::Ticket;
use super::masking::MaskedCall;
use super::retry::Attempts;
use super::{Announcement, Run};
use crate::store::id_at;
use crate::telemetry::Span;
use crate::{Overdue, Reply, Source, clock};

/// A call that has begun and has no observation yet. If it is dropped, its outcome counts as unknown.
#[derive(Debug)]
pub struct Pending {
    /// The call as it is shown. The ticket has the one that is sent, with any secrets.
    pub(super) call: Call,
    pub(super) recorded: MaskedCall,
    pub(super) ticket: Ticket,
    pub(super) contract: Arc<Contract>,
    pub(super) settings: ToolSettings,
    pub(super) stamp: Stamp,
    /// `None` for a result that was obtained elsewhere.
    pub(super) started: Option<Instant>,
    pub(super) attempts: Attempts,
    /// The latest attempt, if it has timed out and may still be answered.
    pub(super) overdue: Option<Box<dyn Overdue>>,
    pub(super) span: Span,
    /// What the checks before the call have to say, whatever its result.
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<String>,
    /// The rules that a person has waived at the host's own prompt.
    pub(super) approved: Vec<String>,
}

impl Pending {
    pub(super) fn begin(run: &Run, call: Call, started: Option<Instant>) -> Self {
        let contract = run.contract(&call.tool);
        let mut call = Call { tool: contract.tool().clone(), ..call };
        if call.tool.server.is_none() && !run.options().config.rules.is_empty() {
            Arc::make_mut(&mut call.tool).server = run.server_name().map(str::to_owned);
        }
        let settings = run.options().settings_for(&call);
        let now = clock::now();
        let stamp = Stamp { id: id_at(now), timestamp: clock::timestamp(now), elapsed_ms: None };
        let shown = run.secrets().hide_in_call(&call);
        let recorded = run.mask_call(&shown);
        Self {
            span: started.map(|_| Span::start(run, &recorded.call)).unwrap_or_default(),
            call: shown,
            recorded,
            ticket: Ticket::new(run.0.gate.clone(), call, now / 1_000),
            attempts: Attempts::new(settings.retries),
            overdue: None,
            contract,
            settings,
            stamp,
            started,
            notes: Vec::new(),
            warnings: Vec::new(),
            approved: Vec::new(),
        }
    }

    pub(super) fn announced(mut self, announcement: Option<Announcement>) -> Self {
        if let Some(Announcement { id, approved, .. }) = announcement {
            (self.stamp.id, self.approved) = (id, approved);
        }
        self
    }

    /// The call, without its secrets.
    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    /// Sends the call once.
    pub(super) async fn invoke<S: Source>(&mut self, source: &S) -> Result<Reply, S::Interim> {
        let mut reply = self.span.around(source.invoke(self.ticket.call(), self.time_left())).await?;
        self.warnings.append(&mut reply.warnings);
        self.overdue = reply.overdue.take();
        Ok(reply)
    }

    pub(super) fn note_elapsed(&mut self) {
        let measured = self.started.map(|started| started.elapsed().as_micros() as f64 / 1e3);
        self.stamp.elapsed_ms = measured.or(self.stamp.elapsed_ms);
    }
}
