//! The tool that reads stored results back: by page, by search, or through a jq filter.
//!
//! Offer [`tool`] to the model, tell the run its name with [`Run::offer_read_back`], and give its calls to
//! [`answer`]. They never reach the tool that made the result, and the history keeps only a count of their tokens.

mod jq;
mod name;
pub mod worker;

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
pub use jq::{JqCommand, set_jq_command};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use toolsight_core::fit::read::{self, BadRequest, Reader, Request};
use toolsight_core::fit::{Presentation, REMINDER, ReadBack};
use toolsight_core::{Call, Observation, Response, Stamp, Status, Tool, quoted};

use crate::ingest::hosts::DROPPED_BY_HOST;
use crate::pipeline::{KeptResult, MASKED_NOTE};
use crate::store::{History, Lookup, Stored};
use crate::{FrontEnd, Run, clock, diagnostics};

/// The tool's name for a reader who uses `toolsight read`.
pub const COMMAND_NAME: &str = "read";

const DESCRIPTION: &str = "Read more of a result that was too large to show, without running its tool again. \
    Page with from and count, search with grep, or compute counts and sums over all of it with jq.";
const JQ_DESCRIPTION: &str = "A jq filter. `.` is the whole JSON result. For JSON Lines it is an array of the \
    values, for a table an array of row objects, and for other text an array of lines.";

/// Each call holds its whole result in memory, so further ones wait for their turn.
static TURNS: Semaphore = Semaphore::const_new(4);

/// The read-back tool for a server, named `<server>_read_result`. A long server name is shortened in it.
pub fn tool(server_name: &str) -> Tool {
    definition(name::for_server(server_name))
}

/// The read-back tool with this name, if it is the name of any server's.
pub fn tool_named(name: &str) -> Option<Tool> {
    name::is_read_back(name).then(|| definition(name.to_owned()))
}

fn definition(name: String) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "id": { "type": "string", "description": "The id that the observation gave." },
            "from": { "type": "integer", "description": "The item, row or line to start at, counted from 1." },
            "count": { "type": "integer", "description": "The most to show." },
            "grep": { "type": "string", "description": "A regular expression. Lower case matches any case." },
            "context": { "type": "integer", "description": "Lines to show on each side of a grep match." },
            "jq": { "type": "string", "description": JQ_DESCRIPTION },
        },
        "required": ["id"],
    });
    Tool {
        description: DESCRIPTION.to_owned(),
        input_schema: Some(schema.into()),
        read_only: Some(true),
        idempotent: Some(true),
        ..Tool::named(name)
    }
}

/// Answers a call of the read-back tool from the run's store, whichever run made the result.
pub async fn answer(run: &Run, call: Call) -> Observation {
    let front = FrontEnd::default();
    run.traced(call, |call| answer_within(run, &front, call, |_| true)).await
}

/// Like [`answer`], for callers who must not read each other's results. `may_read` gets the id of the run
/// that made the result. A result that it refuses is answered like one that does not exist.
pub(crate) async fn answer_within(
    run: &Run,
    front: &FrontEnd,
    call: Call,
    may_read: impl FnOnce(&str) -> bool,
) -> Observation {
    let started = Instant::now();
    let mut reader = reader(run, call);
    reader.how.budget = front.budget_for(reader.how.budget);
    let outcome = match Request::parse(&reader.call.arguments) {
        Ok(request) => read(run, &mut reader, request, may_read).await,
        Err(error) => Err(error.into()),
    };
    if let (Ok(shown), Some(store)) = (&outcome, run.options().store.clone()) {
        let (id, text) = (reader.stamp.id.clone(), shown.text.clone());
        let _ = tokio::task::spawn_blocking(move || store.record_read_back(&id, &text)).await;
    }
    let mut observation = outcome.unwrap_or_else(|failure| {
        reader.fail(failure.status, &failure.message, failure.next, &failure.detail)
    });
    observation.elapsed_ms = Some(started.elapsed().as_micros() as f64 / 1e3);
    observation
}

/// The bytes that the tool gave for the call's `id`, before any decoding, or the answer that says why not.
pub async fn original(run: &Run, call: Call) -> Result<Vec<u8>, Box<Observation>> {
    let mut reader = reader(run, call);
    let bytes = async {
        let request = Request::parse(&reader.call.arguments)?;
        request.result_id().clone_into(&mut reader.stamp.id);
        let Stored { response, body, .. } = *load(run, request.result_id(), |_| true).await?;
        if body.notes.iter().any(|note| note == MASKED_NOTE) {
            diagnostics::say(format!("warning: {MASKED_NOTE}"));
        }
        Ok(match (response, &request.parts().collect::<Vec<_>>()[..]) {
            (Response::Http(response), []) => response.body,
            (Response::Command(output), []) => output.stdout,
            (Response::Command(output), ["stderr"]) => output.stderr,
            (Response::Text(text), []) => text.into_bytes(),
            (Response::Bytes(bytes), []) => bytes,
            _ => read::part(&body, &request)?.into_owned().into_bytes(),
        })
    };
    let bytes = bytes.await;
    bytes.map_err(|failure: Failure| {
        reader.fail(failure.status, &failure.message, failure.next, &failure.detail).into()
    })
}

/// Why there is nothing to show.
#[derive(Debug)]
struct Failure {
    status: Status,
    message: String,
    next: &'static str,
    /// Words that are not ours, to be shown as data.
    detail: String,
}

impl Failure {
    fn new(status: Status, message: impl Into<String>, next: &'static str) -> Self {
        Self { status, message: message.into(), next, detail: String::new() }
    }

    fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }
}

impl From<BadRequest> for Failure {
    fn from(error: BadRequest) -> Self {
        Self::new(Status::InvalidInput, error.0, BadRequest::NEXT)
    }
}

fn reader(run: &Run, call: Call) -> Reader {
    let settings = run.options().config.for_tool(&call.tool.name);
    let read_back = match (&*call.tool.name, run.way_back()) {
        (COMMAND_NAME, _) => ReadBack::Command,
        (_, Some(way @ (ReadBack::Tool(_) | ReadBack::ToolEndingIn(_)))) => way.clone(),
        (name, _) => ReadBack::Tool(name.to_owned()),
    };
    Reader {
        stamp: Stamp { timestamp: clock::timestamp(clock::now()), ..Stamp::default() },
        how: Presentation {
            budget: settings.budget,
            keep: settings.keep,
            reminder: settings.reminder,
            read_back,
        },
        call,
        carries_instructions: false,
        notes: Vec::new(),
        age: None,
        warnings: Vec::new(),
    }
}

async fn read(
    run: &Run,
    reader: &mut Reader,
    request: Request,
    may_read: impl FnOnce(&str) -> bool,
) -> Result<Observation, Failure> {
    request.result_id().clone_into(&mut reader.stamp.id);
    let deadline = run.options().config.for_tool(&reader.call.tool.name).timeout;
    let _turn = timeout(deadline, TURNS.acquire()).await.map_err(|_| {
        Failure::new(Status::Unavailable, "Too many results are being read at once.", "read one at a time.")
    })?;
    let KeptResult { body, observation, .. } = find(run, request.result_id(), may_read).await?;
    reader.carries_instructions = observation.text.contains(REMINDER);
    let body = run.secrets().unmasked(request.result_id()).unwrap_or(body);
    reader.notes.extend(body.notes.iter().filter(|note| *note == MASKED_NOTE).cloned());
    reader.notes.extend(observation.warnings.iter().filter(|it| *it == DROPPED_BY_HOST).cloned());
    let made = observation.timestamp.parse::<Timestamp>().ok();
    reader.age = made.map(|made| Timestamp::now().duration_since(made).try_into().unwrap_or_default());
    let (mut reader, asked) = (reader.clone(), request.clone());
    let mut text = off_thread(move || Ok(read::part(&body, &asked)?.into_owned())).await?;
    if let Some(filter) = &request.jq {
        (text, reader.warnings) = jq::run(filter, text, deadline).await?;
    }
    // The thread stops searching when this future is dropped: at the deadline, or by a cancellation.
    let (waiting, is_search) = (Arc::new(()), request.grep.is_some());
    let waiter = Arc::downgrade(&waiting);
    let answering =
        off_thread(move || Ok(reader.answer_while(&request, &text, &|| waiter.strong_count() > 0)));
    if !is_search {
        return answering.await;
    }
    timeout(deadline, answering).await.unwrap_or_else(|_| {
        let message = format!("The search was stopped after {} s.", deadline.as_secs_f64());
        Err(Failure::new(Status::Timeout, message, "use a simpler pattern, such as plain words."))
    })
}

/// A result from the run's memory, if it keeps them there, and else from its store.
async fn find(run: &Run, id: &str, may_read: impl FnOnce(&str) -> bool) -> Result<KeptResult, Failure> {
    let Some(results) = run.cut_results() else {
        let Stored { run, body, observation, .. } = *load(run, id, may_read).await?;
        return Ok(KeptResult { run, body: body.into(), observation });
    };
    results.get(id).filter(|result| may_read(&result.run)).ok_or_else(|| {
        let message = format!("The id {} is unknown, or its result is no longer kept.", quoted(id));
        let next = "check the id. If it is right and it is safe to, call the original tool again for less.";
        Failure::new(Status::NotFound, message, next)
    })
}

async fn load(run: &Run, id: &str, may_read: impl FnOnce(&str) -> bool) -> Result<Box<Stored>, Failure> {
    let again = "if it is safe to, call the original tool again for less.";
    let unavailable = |message| Failure::new(Status::Unavailable, message, again);
    let store: Arc<History> = run
        .options()
        .store
        .clone()
        .ok_or_else(|| unavailable("No history is kept, so nothing can be read back."))?;
    let key = id.to_owned();
    let lookup = off_thread(move || {
        store.load(&key).map_err(|error| unavailable("The history could not be read.").with_detail(error))
    });
    match lookup.await? {
        Lookup::Found(stored) if may_read(&stored.run) => Ok(stored),
        Lookup::Expired => Err(Failure::new(
            Status::NotFound,
            format!("The result with id {} has expired.", quoted(id)),
            again,
        )),
        Lookup::Found(_) | Lookup::Unknown => Err(Failure::new(
            Status::NotFound,
            format!("The id {} is unknown.", quoted(id)),
            "copy the id exactly from the observation that was cut.",
        )),
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| {
        Err(Failure::new(Status::Error, "The result could not be read.", "tell the user so.")
            .with_detail(error))
    })
}

#[cfg(test)]
mod tests;
