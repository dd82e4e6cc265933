//! What a run tells telemetry of itself.

use toolsight_core::Call;

use super::Run;
use crate::telemetry::{RunInfo, Span};

impl Span {
    /// Begins the span of one of the run's calls.
    pub(super) fn start(run: &Run, call: &Call) -> Self {
        let info = RunInfo { id: run.id(), server: run.server_of(&call.tool), is_dry_run: run.is_dry_run() };
        Self::begin(call, info, |text| run.secrets().redact(text))
    }
}
