//! What a run tells telemetry of itself.

use toolsight_core::Call;

use super::{Mode, Run};
use crate::telemetry::{RunInfo, Span};

impl Span {
    /// Begins the span of one of the run's calls.
    pub(super) fn start(run: &Run, call: &Call) -> Self {
        let is_dry_run = run.options().mode == Mode::DryRun;
        let info = RunInfo { id: run.id(), server: run.server_name(), is_dry_run };
        Self::begin(call, info, |text| run.secrets().redact(text))
    }
}
