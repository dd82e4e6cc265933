//! The server's recent stderr, as evidence for verdicts and for messages about its death.

use std::collections::VecDeque;
use std::sync::Arc;

use toolsight_core::classify::ServerLog;
use toolsight_core::text::head;

use crate::{Run, diagnostics};

const KEPT_LINES: usize = 100;
const KEPT_LINE_BYTES: usize = 1_000;
const LAST_LINES: usize = 15;

/// Turns a line of a server's stderr into the line to write to ours, or into none.
pub type LogFilter = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

impl Run {
    /// Passes on every line, without this run's secrets.
    pub fn log_filter(&self) -> LogFilter {
        let run = self.clone();
        Arc::new(move |line| Some(run.secrets().redact(line).into_owned()))
    }
}

pub(super) struct Log {
    filter: LogFilter,
    recent: VecDeque<String>,
    line_count: usize,
    connection_began_at: usize,
    calls_begun: u64,
    calls_in_flight: usize,
}

/// Where the log stood when a call began.
pub(super) struct Mark {
    line_count: usize,
    calls_begun: u64,
    had_company: bool,
}

impl Log {
    pub fn new(filter: LogFilter) -> Self {
        Self {
            filter,
            recent: VecDeque::new(),
            line_count: 0,
            connection_began_at: 0,
            calls_begun: 0,
            calls_in_flight: 0,
        }
    }

    pub fn push(&mut self, line: &str) {
        let line = match (self.filter)(line) {
            Some(filtered) => {
                diagnostics::pass_on(&filtered);
                filtered
            }
            None => line.to_owned(),
        };
        if self.recent.len() == KEPT_LINES {
            self.recent.pop_front();
        }
        self.recent.push_back(head(&line, KEPT_LINE_BYTES).trim_end().to_owned());
        self.line_count += 1;
    }

    /// Writes a line of our own about the server, which may quote its command line.
    pub fn report(&self, message: &str) {
        (self.filter)(message).into_iter().for_each(diagnostics::say);
    }

    pub fn begin_connection(&mut self) {
        self.connection_began_at = self.line_count;
    }

    /// The last lines of the current connection.
    pub fn last_lines(&self) -> String {
        self.last((self.line_count - self.connection_began_at).min(LAST_LINES))
    }

    pub fn begin_call(&mut self) -> Mark {
        self.calls_begun += 1;
        self.calls_in_flight += 1;
        Mark {
            line_count: self.line_count,
            calls_begun: self.calls_begun,
            had_company: self.calls_in_flight > 1,
        }
    }

    pub fn end_call(&mut self) {
        self.calls_in_flight -= 1;
    }

    pub fn since(&self, mark: &Mark) -> ServerLog {
        let shared = mark.had_company || self.calls_begun != mark.calls_begun;
        ServerLog { text: self.last(self.line_count - mark.line_count), shared }
    }

    fn last(&self, count: usize) -> String {
        if count == 0 {
            return String::new();
        }
        let lines = self.recent.iter().skip(self.recent.len().saturating_sub(count));
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
