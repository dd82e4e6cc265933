//! Reports on the tools in past agent runs.
//!
//! [`Scan::report`] reads transcripts on every core, and changes nothing. [`Scan::import`] and [`Scan::repairs`] read
//! them again, for a history and for contracts.

mod contracts;
mod import;
mod report;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use jiff::Timestamp;
pub use report::{Cost, CostlyResult, Finding, FindingKind, Place, Report, ToolFailures, ToolName, Unread};
use tally::Tally;
use toolsight_core::config::Config;
use toolsight_core::fit::shown_data;
use toolsight_core::{Basis, Response, Verdict, decode};

use crate::ingest::hosts::Ending;
use crate::ingest::transcripts::{self, Context, Event, Exchange};
use crate::pipeline::PastCall;
use crate::{Run, RunOptions};

/// Each thread holds a whole record and a result in several forms, so more would cost more memory than they save time.
const MOST_THREADS: usize = 8;

/// Is told of bytes as they are read.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Transcripts, and the settings by which their calls are judged.
#[derive(Debug)]
pub struct Scan {
    files: Vec<PathBuf>,
    since: Option<i64>,
    run: Run,
}

impl Scan {
    /// A scan of the calls in these files, from a time on. A call without a time has that of its file's last change.
    pub fn new(mut files: Vec<PathBuf>, since: Option<Timestamp>, mut config: Config) -> Self {
        let since = since.map(Timestamp::as_millisecond);
        // A database's latest rows may still be in its log.
        let is_database = |file: &Path| file.extension().is_some_and(|it| it == "db");
        files.retain(|file| since.is_none_or(|since| changed_at(file) >= since || is_database(file)));
        // In this order a session's file comes before the folder of its subagents.
        files.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        files.dedup();
        // A report is made to be passed on.
        config.redact.mask_history = Some(true);
        Self { files, since, run: Run::new(RunOptions { config: Arc::new(config), ..RunOptions::default() }) }
    }

    /// The files that may hold calls of that time.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Reads every file.
    pub fn report(&self, progress: Progress<'_>) -> Report {
        let (tally, next) = (Tally::default(), AtomicUsize::new(0));
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        std::thread::scope(|scope| {
            for _ in 0..threads.min(self.files.len()) {
                scope.spawn(|| {
                    let mut conversation = tally.conversation(self);
                    while let Some(file) = self.files.get(next.fetch_add(1, Ordering::Relaxed)) {
                        self.read(file, progress, &mut |context, event| conversation.take(context, event));
                    }
                });
            }
        });
        tally.into_report()
    }

    fn read(&self, file: &Path, progress: Progress<'_>, sink: &mut dyn FnMut(&Context, Event<'_>)) {
        transcripts::read(file, progress, &mut |context, event| {
            if !matches!(event, Event::Call(_)) || self.covers(context) {
                sink(context, event);
            }
        });
    }

    fn covers(&self, context: &Context) -> bool {
        self.since.zip(context.time).is_none_or(|(since, time)| time >= since)
    }

    /// Judges a call, or else returns why it has no result.
    fn judge(&self, exchange: &Exchange<'_>) -> Result<PastCall, Box<Ending>> {
        match (exchange.ending)() {
            Ending::Finished(output) => {
                let response = already_observed(&output.response).unwrap_or(output.response);
                Ok(self.run.judge_past(exchange.call.clone(), response))
            }
            other => Err(other.into()),
        }
    }
}

/// The status and data in an observation that toolsight gave the model, whose words are not the tool's.
fn already_observed(response: &Response) -> Option<Response> {
    const OPENING: &str = "<observation tool=";
    let (Response::Text(raw) | Response::Mcp(raw)) = response else { return None };
    let text = toolsight_core::text::head(raw, 100).contains(OPENING).then(|| decode(response).main)?;
    let (tag, rest) = text.strip_prefix(OPENING)?.split_once('\n')?;
    let status = tag.split_once(" status=\"")?.1.split('"').next()?.parse().ok()?;
    let evidence = rest.lines().next().filter(|line| !line.starts_with('<')).map(str::to_owned);
    let verdict = Verdict { evidence, ..Verdict::new(status, Basis::Protocol, "observation") };
    Some(Response::Stated(verdict.into(), shown_data(&text).map(str::to_owned)))
}

/// In milliseconds since 1970.
fn changed_at(file: &Path) -> i64 {
    let time = file.metadata().and_then(|it| it.modified()).unwrap_or_else(|_| SystemTime::now());
    Timestamp::try_from(time).unwrap_or_default().as_millisecond()
}
