//! How a Python function ended, as the call path knows it.

use std::sync::Mutex;
use std::time::Duration;

use pyo3::prelude::*;
use toolsight::{Basis, Call, CommandOutput, Effect, Fault, HttpResponse, Outcome, Response, Status};
use toolsight_core::classify::exception_response;
use toolsight_core::{Verdict, plain_name};

use crate::job::lock;

#[derive(Debug)]
pub enum Ended {
    With(Box<Response>),
    /// The tool stated its status in a way that has no meaning.
    Misstated(String),
}

impl Ended {
    pub fn into_response(self, call: &Call) -> Response {
        match self {
            Self::With(response) => *response,
            Self::Misstated(problem) => {
                let message = format!("{} did not state a known status.", plain_name(&call.tool.name));
                let verdict =
                    Verdict::new(Status::BadOutput, Basis::Contract, "stated").with_message(message);
                Response::Stated(Box::new(verdict), Some(problem))
            }
        }
    }
}

/// Can be used once, so that a large result is not copied.
#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Answer(Mutex<Option<Ended>>);

impl Answer {
    pub fn take(&self) -> Option<Ended> {
        lock(&self.0).take()
    }

    fn new(ended: Ended) -> Self {
        Self(Mutex::new(Some(ended)))
    }

    fn of(response: Response) -> Self {
        Self::new(Ended::With(Box::new(response)))
    }
}

#[pymethods]
impl Answer {
    #[staticmethod]
    fn text(text: String) -> Self {
        Self::of(Response::Text(text))
    }

    #[staticmethod]
    fn raised(classes: Vec<String>, text: String) -> Self {
        Self::of(exception_response(&classes, &text))
    }

    #[staticmethod]
    fn timeout(seconds: f64) -> Self {
        Self::of(Response::Fault(Fault::Timeout { seconds }))
    }

    #[staticmethod]
    fn unreadable(detail: String) -> Self {
        Self::of(Response::Fault(Fault::Malformed { detail }))
    }

    /// The arguments met the schema, but the function cannot be called with them.
    #[staticmethod]
    fn mistyped(detail: String) -> Self {
        let verdict = Verdict::new(Status::InvalidInput, Basis::Protocol, "argument-types");
        Self::of(Response::Stated(Box::new(verdict.with_effect(Effect::None)), Some(detail)))
    }

    #[staticmethod]
    fn http(method: String, url: String, status: u16, headers: Vec<(String, String)>, body: &[u8]) -> Self {
        let body = body.to_vec();
        Self::of(Response::Http(HttpResponse { method, url, status, headers, body, ..Default::default() }))
    }

    /// `code` is Python's `returncode`, which is negative for a signal.
    #[staticmethod]
    fn command(
        argv: Vec<String>,
        code: Option<i64>,
        timed_out_after_s: Option<f64>,
        stdout: &[u8],
        stderr: &[u8],
    ) -> Self {
        Self::of(Response::Command(CommandOutput {
            argv,
            exit_code: code.filter(|&code| code >= 0).map(|code| code as i32),
            signal: code.filter(|&code| code < 0).map(|code| code.unsigned_abs() as i32),
            timed_out_after_s,
            stdout: stdout.to_vec(),
            stderr: stderr.to_vec(),
        }))
    }

    #[staticmethod]
    fn stated(
        status: &str,
        message: &str,
        data: Option<&str>,
        next: Option<&str>,
        effect: Option<&str>,
        wait: Option<f64>,
    ) -> Self {
        let outcome = || -> Result<Outcome, Box<dyn std::error::Error>> {
            let mut outcome = Outcome::new(status.parse()?, message);
            if let Some(data) = data {
                outcome = outcome.with_data(data);
            }
            if let Some(next) = next {
                outcome = outcome.with_next(next);
            }
            if let Some(effect) = effect {
                outcome = outcome.with_effect(serde_json::from_value(effect.into())?);
            }
            if let Some(wait) = wait.and_then(|wait| Duration::try_from_secs_f64(wait).ok()) {
                outcome = outcome.with_wait(wait);
            }
            Ok(outcome)
        };
        match outcome() {
            Ok(outcome) => Self::of(outcome.into_response()),
            Err(problem) => Self::new(Ended::Misstated(problem.to_string())),
        }
    }
}
