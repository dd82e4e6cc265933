//! The page's questions to the history.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use toolsight::store::{Cursor, Filter, History, Interval, Lookup, Position, Record, Step, StoreError};

use super::detail;

const PAGE: usize = 100;

/// Why a question has no answer, in words for the page.
struct Refusal(StatusCode, String);

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.0)
    }
}

fn wrong(reason: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, reason.to_string())
}

fn absent(reason: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, reason.to_owned())
}

/// The query of any route. Each uses the keys that it needs.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Question {
    id: String,
    tool: Option<String>,
    server: Option<String>,
    run: Option<String>,
    /// A status, or `failed`, `hidden`, `cut` or `unknown`.
    only: Option<String>,
    search: Option<String>,
    slower_than_ms: Option<f64>,
    last_hours: Option<u16>,
    since: Option<String>,
    until: Option<String>,
    after: Option<String>,
    position: Position,
    part: usize,
    offset: usize,
}

pub fn router(history: History) -> Router {
    Router::new()
        .route("/overview", answered_by(overview))
        .route("/calls", answered_by(calls))
        .route("/news", answered_by(news))
        .route("/call", answered_by(|history, question| Ok(detail::describe(&*record(history, question)?))))
        .route("/text", answered_by(text))
        .route("/runs", answered_by(runs))
        .route("/run", answered_by(run))
        .with_state(Arc::new(history))
}

/// The store blocks, so each question is answered on a thread that may.
fn answered_by(answer: fn(&History, &Question) -> Result<Value, Refusal>) -> MethodRouter<Arc<History>> {
    get(move |State(history): State<Arc<History>>, Query(question): Query<Question>| async move {
        let response: Response = match tokio::task::spawn_blocking(move || answer(&history, &question)).await
        {
            Ok(Ok(value)) => {
                ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response()
            }
            Ok(Err(Refusal(status, reason))) => (status, reason).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "This could not be read.").into_response(),
        };
        response
    })
}

impl Question {
    fn filter(&self) -> Result<Filter, Refusal> {
        let only = self.only.as_deref();
        let statuses = match only {
            None | Some("failed" | "hidden" | "cut") => Vec::new(),
            Some("unknown") => vec![None],
            Some(status) => vec![Some(status.parse().map_err(wrong)?)],
        };
        let time =
            |text: &Option<String>| text.as_deref().map(str::parse::<Timestamp>).transpose().map_err(wrong);
        let recently =
            self.last_hours.map(|hours| Timestamp::now() - SignedDuration::from_hours(hours.into()));
        Ok(Filter {
            tool: self.tool.clone(),
            server: self.server.clone(),
            run: self.run.clone(),
            statuses,
            failed: only == Some("failed"),
            hidden_failure: only == Some("hidden"),
            cut: only == Some("cut"),
            since: time(&self.since)?.or(recently),
            until: time(&self.until)?,
            slower_than_ms: self.slower_than_ms,
            text: self.search.clone(),
        })
    }
}

fn overview(history: &History, question: &Question) -> Result<Value, Refusal> {
    let span = match question.last_hours {
        Some(..=2) => Interval::Minute,
        Some(..=168) => Interval::Hour,
        _ => Interval::Day,
    };
    let filter = question.filter()?;
    Ok(json!({
        "store": history.location().to_string(),
        "is_empty": history.list(&Filter::default(), None, 1)?.calls.is_empty(),
        "span_ms": span.milliseconds(),
        "periods": history.periods(&filter, span)?,
        "tools": history.tool_stats(&filter)?,
    }))
}

fn calls(history: &History, question: &Question) -> Result<Value, Refusal> {
    let after = question.after.as_deref().map(str::parse::<Cursor>).transpose().map_err(wrong)?;
    let page = history.list(&question.filter()?, after, PAGE)?;
    Ok(json!({"calls": page.calls, "next": page.next.map(|next| next.to_string()), "position": page.latest}))
}

fn news(history: &History, question: &Question) -> Result<Value, Refusal> {
    let (calls, position) = history.follow(&question.filter()?, question.position)?;
    Ok(json!({"calls": calls, "position": position}))
}

fn record(history: &History, question: &Question) -> Result<Box<Record>, Refusal> {
    match history.record(&question.id)? {
        Lookup::Found(record) => Ok(record),
        Lookup::Expired => Err(absent("This call has expired: retention removed it.")),
        Lookup::Unknown => Err(absent("No call has this id.")),
    }
}

fn text(history: &History, question: &Question) -> Result<Value, Refusal> {
    let record = record(history, question)?;
    detail::page(&record, question.part, question.offset)
        .ok_or_else(|| absent("The result has no such part."))
}

fn runs(history: &History, question: &Question) -> Result<Value, Refusal> {
    let runs = history.runs(question.after.as_deref(), PAGE)?;
    Ok(json!({"next": runs.get(PAGE - 1).map(|last| &last.run), "runs": runs}))
}

fn run(history: &History, question: &Question) -> Result<Value, Refusal> {
    let summary = history.run(&question.id)?.ok_or_else(|| absent("No run has this id."))?;
    let steps = history.timeline(&question.id, question.position, PAGE)?;
    let position = steps.last().map_or(question.position, |&(position, _)| position);
    let step = |(_, step): &(Position, Step)| match step {
        Step::Call(call) => json!(call),
        Step::Event(event) => json!(event),
    };
    let has_more = steps.len() >= PAGE;
    Ok(
        json!({"run": summary, "steps": steps.iter().map(step).collect::<Value>(), "position": position, "has_more": has_more}),
    )
}
