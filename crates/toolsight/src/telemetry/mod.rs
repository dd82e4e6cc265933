//! One OpenTelemetry span for each call, exported over OTLP/HTTP when the `OTEL_*` variables ask for it.
//!
//! The messages are `opentelemetry-proto`'s. The SDK's exporter is not used: its queue is bounded in spans and
//! not in bytes, a forked process loses its thread and repeats its ids, it reports lost spans only through
//! `tracing`, and its errors quote an endpoint that may hold a credential.
//!
//! ```
//! use toolsight::telemetry::{self, TraceContext};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let toolbox = toolsight::Toolbox::new();
//! let parent = TraceContext::parse("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", None);
//! telemetry::under(parent, toolbox.call("get_contact", "{}")).await;
//! telemetry::flush();
//! # }
//! ```

mod collector;
mod context;
mod otlp;
mod queue;
mod sampler;
mod scope;
mod settings;
mod span;

use std::sync::OnceLock;

pub use context::TraceContext;
use queue::Queue;
pub use scope::under;
pub(crate) use scope::{McpRequest, answering, sending};
use settings::Settings;
pub(crate) use span::{RunInfo, Span};

use crate::diagnostics;

struct Telemetry {
    settings: Settings,
    queue: Queue,
}

static TELEMETRY: OnceLock<Option<Telemetry>> = OnceLock::new();

/// `None` if nobody asked for spans. The environment is read once, at the first call.
fn telemetry() -> Option<&'static Telemetry> {
    let start = || {
        let settings = Settings::read(&|name| std::env::var(name).ok()).unwrap_or_else(|mistake| {
            diagnostics::say(format!("no spans are exported: {mistake}"));
            None
        })?;
        settings.warnings.iter().for_each(diagnostics::say);
        Some(Telemetry { settings, queue: Queue::default() })
    };
    TELEMETRY.get_or_init(start).as_ref()
}

/// Whether anybody asked for spans.
pub(crate) fn is_on() -> bool {
    telemetry().is_some()
}

/// Sends the spans that are waiting, and blocks for a second at most. Call it before the process exits.
pub fn flush() {
    if let Some(Some(telemetry)) = TELEMETRY.get() {
        telemetry.queue.flush();
    }
}
