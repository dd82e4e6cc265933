//! The page's questions to the history. Each is answered in bounded time, and says where to go on if there is more.

mod call;
mod lists;
mod overview;
mod question;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use question::Question;
use serde_json::Value;
use toolsight::store::{History, StoreError};

/// An answer that is gathered piece by piece stops after this long.
const GATHERING_TIME: Duration = Duration::from_millis(80);

/// What the page is about.
#[derive(Debug)]
pub struct Sources {
    pub history: History,
    /// The file that fixes are offered for. It need not exist.
    pub config_file: PathBuf,
}

/// Why a question has no answer, in words for the page.
struct Refusal(StatusCode, String);

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.0)
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        wrong(format!("{error:#}"))
    }
}

fn wrong(reason: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, reason.to_string())
}

fn absent(reason: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, reason.to_owned())
}

struct Json(Value);

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0.to_string()).into_response()
    }
}

type Answer<T = Json> = Result<T, Refusal>;

pub fn router(sources: Sources) -> Router {
    Router::new()
        .route("/overview", answered_by(overview::tools))
        .route("/periods", answered_by(overview::periods))
        .route("/failures", answered_by(overview::failures))
        .route("/loose_ends", answered_by(overview::loose_ends))
        .route("/names", answered_by(lists::names))
        .route("/calls", answered_by(lists::calls))
        .route("/news", answered_by(lists::news))
        .route("/runs", answered_by(lists::runs))
        .route("/run", answered_by(lists::run))
        .route("/call", answered_by(call::describe))
        .route("/text", answered_by(call::text))
        .route("/fixes", answered_by(call::fixes))
        .route("/replay", answered_by(call::replay))
        .with_state(Arc::new(sources))
}

/// The store blocks, so each question is answered on a thread that may.
fn answered_by<T: IntoResponse + Send + 'static>(
    answer: fn(&Sources, &Question) -> Answer<T>,
) -> MethodRouter<Arc<Sources>> {
    get(move |State(sources): State<Arc<Sources>>, Query(question): Query<Question>| async move {
        match tokio::task::spawn_blocking(move || answer(&sources, &question)).await {
            Ok(Ok(answer)) => answer.into_response(),
            Ok(Err(Refusal(status, reason))) => (status, reason).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "This could not be read.").into_response(),
        }
    })
}
