//! Tool results that arrive later, through a task.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;
use toolsight_core::json::{self, Node, ObjectEdit, RawJson};
use toolsight_core::{Basis, Call, Fault, Response, Status, Tool, Verdict};

use super::rewrite::{self, Shape};
use super::{Responder, Shared, response_to};
use crate::mcp::http::INVALID_PARAMS;
use crate::mcp::{Message, lock, observed};
use crate::{Pending, Run};

/// So many unfinished tasks are remembered, and as many finished ones. The result of one that has been
/// forgotten is judged without its call.
const MOST_TASKS: usize = 500;

#[derive(Debug, Default)]
pub(super) struct Tasks(Mutex<Lists>);

/// Each begins with the task that was heard of least lately. One that is cancelled stays unfinished.
#[derive(Debug, Default)]
struct Lists {
    unfinished: VecDeque<Arc<Task>>,
    finished: VecDeque<Arc<Task>>,
}

#[derive(Debug)]
struct Task {
    id: String,
    /// The run that made the call. Several may share a server.
    run: Run,
    shape: Shape,
    call: Call,
    /// Taken for the first observation.
    pending: Mutex<Option<Pending>>,
    /// A finished task can be polled again, and is still one call.
    shown: tokio::sync::Mutex<Option<Shown>>,
}

/// A task's observation.
#[derive(Clone, Debug)]
struct Shown {
    finality: Finality,
    text: String,
    /// The result that carries it.
    result: String,
}

/// A failure may be one of the asking and not of the task, so it gives way to what says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Finality {
    NoAnswer,
    Error,
    Result,
}

impl Task {
    fn new(id: &str, run: &Run, shape: Shape, call: Call, pending: Option<Pending>) -> Arc<Self> {
        let (pending, shown) = (Mutex::new(pending), tokio::sync::Mutex::default());
        Arc::new(Self { id: id.into(), run: run.clone(), shape, call, pending, shown })
    }
}

impl Lists {
    /// Takes a task off its list, and says whether it is finished.
    fn take(&mut self, id: &str) -> Option<(Arc<Task>, bool)> {
        [(&mut self.unfinished, false), (&mut self.finished, true)].into_iter().find_map(
            |(list, is_finished)| {
                Some((list.remove(list.iter().rposition(|task| task.id == id)?)?, is_finished))
            },
        )
    }

    fn add(&mut self, task: Arc<Task>, is_finished: bool) {
        let list = if is_finished { &mut self.finished } else { &mut self.unfinished };
        if list.len() == MOST_TASKS {
            list.pop_front();
        }
        list.push_back(task);
    }
}

impl Tasks {
    pub fn begin(&self, id: &str, run: &Run, pending: Pending, shape: Shape) {
        let mut lists = lock(&self.0);
        lists.take(id);
        lists.add(Task::new(id, run, shape, pending.call().clone(), Some(pending)), false);
    }

    /// Whether a task is known to belong to another run.
    pub fn is_foreign(&self, id: &str, run: &Run) -> bool {
        let lists = lock(&self.0);
        lists.unfinished.iter().chain(&lists.finished).any(|task| task.id == id && task.run.id() != run.id())
    }

    /// The server of a task's call, if it is one of several.
    pub fn server_of(&self, id: &str) -> Option<String> {
        let lists = lock(&self.0);
        lists.unfinished.iter().chain(&lists.finished).find(|task| task.id == id)?.call.tool.server.clone()
    }

    /// Makes a task the last to be forgotten. False if it is not known.
    fn renew(&self, id: &str) -> bool {
        let mut lists = lock(&self.0);
        lists.take(id).map(|(task, is_finished)| lists.add(task, is_finished)).is_some()
    }

    /// The task that has come to an outcome. One that is not known stands for a call of a tool named "task".
    fn conclude(&self, id: &str, finality: Finality, run: &Run, shape: Shape) -> Arc<Task> {
        let mut lists = lock(&self.0);
        let (task, was_finished) = lists.take(id).unwrap_or_else(|| {
            (Task::new(id, run, shape, Call::new(Tool::named("task"), RawJson::empty_object()), None), true)
        });
        lists.add(task.clone(), was_finished || finality > Finality::NoAnswer);
        task
    }
}

impl Shared {
    /// Relays `tasks/get` or `tasks/result`. They have no deadline, since a task is meant to take long.
    pub(super) async fn poll_task(self: Arc<Self>, request: Message, responder: Responder) {
        let (sender, answer) = oneshot::channel();
        self.request(request.clone(), move |answer| drop(sender.send(answer)));
        let Ok(answer) = answer.await else { return };
        let fault = answer.as_ref().err().cloned();
        let response = response_to(request.raw_id(), answer);
        if request.method() == Some("tasks/get") {
            return responder.send(self.rewrite_task_state(response).await);
        }
        let id = request.param("taskId").map(Node::to_text).unwrap_or_default();
        let outcome = match (response.result(), response.error(), fault) {
            (Some(result), ..) => Response::Mcp(result.raw().to_owned()),
            // An error about a task that we never saw is about the request, not about a tool.
            _ if !self.tasks.renew(&id) => return responder.send(response),
            // As the call's own fault, this would say that the tool was not called.
            (.., Some(Fault::Unreachable { .. } | Fault::Rejected { .. })) => {
                return responder.send(response);
            }
            (.., Some(fault)) => Response::Fault(fault),
            (_, Some(error), _) if response.error_code() == Some(INVALID_PARAMS) => lost(error),
            (_, error, None) => Response::RpcError(error.map_or("null", Node::raw).to_owned()),
        };
        let result = self.observe_task(&id, outcome).await.result;
        responder.send(match response.result() {
            _ if !self.rewrites() => response,
            Some(original) => response.replacing(original, &result),
            None => Message::success(request.raw_id(), &result),
        });
    }

    /// Rewrites the result or the error inside a task's state, which a response or a notification carries.
    pub(super) async fn rewrite_task_state(&self, message: Message) -> Message {
        let Some(state) = message.result().or(message.params()) else { return message };
        let [id, result, error] =
            state.fields(["taskId", "result", "error"]).map(|it| it.filter(|it| !it.is_null()));
        let rewritten = match (id.map(Node::to_text), result, error) {
            (Some(id), Some(result), _) => {
                let shown = self.observe_task(&id, Response::Mcp(result.raw().to_owned())).await;
                message.replacing(result, &shown.result)
            }
            // A failed task must keep its error, so the observation goes in as its message.
            (Some(id), None, Some(error)) => {
                let text = self.observe_task(&id, Response::RpcError(error.raw().to_owned())).await.text;
                message.replacing(error, &ObjectEdit::of(error).set("message", json::quote(&text)).finish())
            }
            (Some(id), None, None) => {
                self.tasks.renew(&id);
                return message;
            }
            (None, ..) => return message,
        };
        if self.rewrites() { rewritten } else { message }
    }

    async fn observe_task(&self, id: &str, response: Response) -> Shown {
        let finality = match response {
            Response::Mcp(_) => Finality::Result,
            Response::Fault(_) => Finality::NoAnswer,
            _ => Finality::Error,
        };
        let task = self.tasks.conclude(
            id,
            finality,
            self.run(),
            self.shape(&Tool::named("task"), false, &self.profile_of(None)),
        );
        let mut shown = task.shown.lock().await;
        if let Some(shown) = shown.as_ref().filter(|shown| shown.finality >= finality) {
            return shown.clone();
        }
        let (pending, call) = (lock(&task.pending).take(), task.call.clone());
        let response = match response {
            Response::Mcp(result)
                if self.catalog.is_proxy()
                    && let Some(theirs) = observed::read(&result, &call) =>
            {
                theirs
            }
            response => response,
        };
        let observed = match pending {
            Some(pending) => task.run.finish(pending, response.into()).await,
            None => task.run.blocking(move |run| run.observe(call, response)).await,
        };
        self.report(&observed.observation);
        let result = rewrite::result(&observed.observation, Some(&observed.response), task.shape, false);
        shown.insert(Shown { finality, text: observed.observation.text, result }).clone()
    }
}

/// The outcome of a task whose id the server refuses, as it does after a restart or once the task has expired.
/// As the call's own error, that code would say that its arguments were refused and nothing was done.
fn lost(error: Node<'_>) -> Response {
    let verdict = Verdict::new(Status::Error, Basis::Protocol, "task-lost")
        .with_message("The server took the call as a task, but has no result for it.");
    Response::Stated(Box::new(verdict), Some(error.raw().to_owned()))
}
