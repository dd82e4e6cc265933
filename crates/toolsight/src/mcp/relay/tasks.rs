//! Tool results that arrive later, through a task.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, oneshot};
use toolsight_core::json::{self, Node, ObjectEdit, RawJson};
use toolsight_core::{Call, Response, Tool};

use super::rewrite::{self, Shape};
use super::{Responder, Shared, response_to};
use crate::mcp::{Message, lock};
use crate::{Pending, Run};

/// Past this many, the oldest task is forgotten. Its result is then judged without its call.
const MOST_TASKS: usize = 500;

#[derive(Debug, Default)]
pub(super) struct Tasks(Mutex<VecDeque<Arc<Task>>>);

#[derive(Debug)]
struct Task {
    id: String,
    /// The run that made the call. Several may share a server.
    run: Run,
    shape: Shape,
    pending: Mutex<Option<Pending>>,
    /// A finished task can be polled again, and is still one call: the observation's text, and its result.
    observed: OnceCell<(String, String)>,
}

impl Tasks {
    pub fn begin(&self, id: String, run: &Run, pending: Pending, shape: Shape) {
        lock(&self.0).retain(|task| task.id != id);
        *lock(&self.find_or_add(&id, run, shape).pending) = Some(pending);
    }

    /// Whether a task is known to belong to another run.
    pub fn is_foreign(&self, id: &str, run: &Run) -> bool {
        self.find(id).is_some_and(|task| task.run.id() != run.id())
    }

    fn find(&self, id: &str) -> Option<Arc<Task>> {
        lock(&self.0).iter().rfind(|task| task.id == id).cloned()
    }

    fn find_or_add(&self, id: &str, run: &Run, shape: Shape) -> Arc<Task> {
        self.find(id).unwrap_or_else(|| {
            let task = Arc::new(Task {
                id: id.into(),
                run: run.clone(),
                shape,
                pending: Mutex::default(),
                observed: OnceCell::new(),
            });
            let mut tasks = lock(&self.0);
            if tasks.len() == MOST_TASKS {
                tasks.pop_front();
            }
            tasks.push_back(task.clone());
            task
        })
    }
}

impl Shared {
    /// Relays `tasks/get` or `tasks/result`. They have no deadline, since a task is meant to take long.
    pub(super) async fn poll_task(self: Arc<Self>, request: Message, responder: Responder) {
        let (sender, answer) = oneshot::channel();
        self.upstream.request(request.clone(), move |answer| drop(sender.send(answer)));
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
            _ if self.tasks.find(&id).is_none() => return responder.send(response),
            (.., Some(fault)) => Response::Fault(fault),
            (_, error, None) => Response::RpcError(error.map_or("null", Node::raw).to_owned()),
        };
        let (_, result) = self.observe_task(&id, outcome).await;
        responder.send(match response.result() {
            _ if self.is_dry_run() => response,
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
                let (_, rewritten) = self.observe_task(&id, Response::Mcp(result.raw().to_owned())).await;
                message.replacing(result, &rewritten)
            }
            // A failed task must keep its error, so the observation goes in as its message.
            (Some(id), None, Some(error)) => {
                let (text, _) = self.observe_task(&id, Response::RpcError(error.raw().to_owned())).await;
                message.replacing(error, &ObjectEdit::of(error).set("message", json::quote(&text)).finish())
            }
            _ => return message,
        };
        if self.is_dry_run() { message } else { rewritten }
    }

    /// The text of a task's observation, and the result that carries it.
    async fn observe_task(&self, id: &str, response: Response) -> (String, String) {
        let shape = self.shape("task", false);
        let task = self.tasks.find_or_add(id, &self.run, shape);
        let observe = async || {
            let pending = lock(&task.pending).take();
            let observed = match pending {
                Some(pending) => task.run.finish(pending, response.into()).await,
                None => self.run.observe(Call::new(Tool::named("task"), RawJson::empty_object()), response),
            };
            self.report(&observed);
            let result = rewrite::result(&observed.observation, Some(&observed.response), task.shape, false);
            (observed.observation.text, result)
        };
        task.observed.get_or_init(observe).await.clone()
    }
}
