//! A call that the server runs as a task, whose result is fetched later.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{sleep, timeout};
use toolsight_core::json::{Node, ObjectEdit};
use toolsight_core::{Fault, Response};

use super::Connection;
use super::call::{Reader, once_begun};
use crate::mcp::http::INVALID_PARAMS;
use crate::mcp::upstream::LONGEST_CALL;
use crate::mcp::{Boxed, Message};
use crate::{Overdue, Reply};

/// The bounds of the wait between two polls, which the server may name.
const SHORTEST_POLL_MS: i64 = 50;
const LONGEST_POLL_MS: i64 = 5_000;

/// Waits for a task's result until the deadline. `id` is JSON text.
pub(super) async fn follow(
    connection: &Arc<Connection>,
    id: &str,
    reader: Reader,
    deadline: Duration,
) -> Reply {
    let mut task = Task { connection: connection.clone(), id: id.to_owned(), reader, has_ended: false };
    let mut following: Boxed<'static, _> = Box::pin(async move {
        let response = task.outcome().await;
        response.unwrap_or_else(|fault| once_begun(Response::Fault(fault)))
    });
    match timeout(deadline, &mut following).await {
        Ok(response) => response.into(),
        Err(_) => Reply {
            overdue: Some(Box::new(OverdueTask(Mutex::new(following)))),
            ..Fault::Timeout { seconds: deadline.as_secs_f64() }.into()
        },
    }
}

/// Dropping it before its end cancels the task.
struct Task {
    connection: Arc<Connection>,
    id: String,
    reader: Reader,
    has_ended: bool,
}

impl Task {
    fn request(&self, method: &str, responses: Option<String>) -> Message {
        let params = ObjectEdit::default().set("taskId", &*self.id).set_some([("inputResponses", responses)]);
        self.connection.request(method, params)
    }

    async fn ask(&self, method: &str, responses: Option<String>) -> Result<Message, Fault> {
        self.connection.upstream.exchange(self.request(method, responses), LONGEST_CALL).await
    }

    async fn outcome(&mut self) -> Result<Response, Fault> {
        // With a session, this request waits for the end, and the server's questions come beside it.
        if self.connection.greeting().meta.is_none() {
            let answer = self.ask("tasks/result", None).await?;
            return Ok(self.end_with(answer));
        }
        let mut answered = HashSet::new();
        loop {
            let answer = self.ask("tasks/get", None).await?;
            let Some(state) = answer.result() else { return Ok(self.end_with(answer)) };
            let keys = ["status", "result", "error", "inputRequests", "pollIntervalMs"];
            let [status, result, error, requests, interval] =
                state.fields(keys).map(|it| it.filter(|it| !it.is_null()));
            match (&*status.map(Node::to_text).unwrap_or_default(), result, error) {
                (_, Some(result), _) => return Ok(self.end_with(Message::success("0", result.raw()))),
                (_, _, Some(error)) => return Ok(self.end_with(Message::error_response("0", error.raw()))),
                ("working" | "input_required", ..) => {}
                _ => return Ok(self.without_result(answer)),
            }
            // A question stays in the state until the server has taken in its answer.
            let new = requests
                .into_iter()
                .flat_map(Node::entries)
                .filter(|(key, _)| answered.insert(key.to_string()));
            let new =
                new.fold(ObjectEdit::default(), |new, (key, request)| new.set(&key, request.raw())).finish();
            if let Some(new) = Node::parse(&new).ok().filter(|it| it.entries().next().is_some()) {
                let Some(responses) = self.connection.answer_requests(new).await else {
                    return Ok(self.reader.unanswerable(answer, None));
                };
                self.ask("tasks/update", Some(responses)).await?;
            }
            let pause =
                interval.and_then(Node::as_i64).unwrap_or(500).clamp(SHORTEST_POLL_MS, LONGEST_POLL_MS);
            sleep(Duration::from_millis(pause.unsigned_abs())).await;
        }
    }

    fn end_with(&mut self, answer: Message) -> Response {
        self.has_ended = true;
        // As the call's own error, this code would say that its arguments were refused and nothing was done.
        match answer.error_code() {
            Some(INVALID_PARAMS) => self.without_result(answer),
            _ => self.reader.response(answer),
        }
    }

    fn without_result(&mut self, answer: Message) -> Response {
        self.has_ended = true;
        self.reader.unfinished(
            "task-lost",
            "was run as a task, for which the server has no result",
            answer,
            None,
        )
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if !self.has_ended {
            self.connection.upstream.request(self.request("tasks/cancel", None), drop);
        }
    }
}

/// The lock only makes it `Sync`.
struct OverdueTask(Mutex<Boxed<'static, Response>>);

impl Overdue for OverdueTask {
    fn let_finish(self: Box<Self>) -> Boxed<'static, Option<Response>> {
        let following = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        Box::pin(async { Some(following.await).filter(|response| !matches!(response, Response::Fault(_))) })
    }

    fn cancel(self: Box<Self>) -> Boxed<'static, Option<Response>> {
        Box::pin(async { None })
    }
}
