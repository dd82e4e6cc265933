//! One `tools/call`, through any further rounds that the server asks for.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::sleep;
use toolsight_core::json::{Node, ObjectEdit, quote};
use toolsight_core::{Basis, Call, Effect, Fault, Response, Status, Verdict, plain_name};

use super::{Client, task};
use crate::mcp::{Message, lock, observed, trace};
use crate::{Reply, Secrets};

const MOST_ROUNDS: u32 = 10;

/// The wait before a round that only carries the server's state back. It grows with each round.
const ROUND_PAUSE: Duration = Duration::from_millis(50);

impl Client {
    pub(super) async fn call(&self, call: &Call, timeout: Duration) -> Reply {
        let (connection, greeting) = (&self.connection, self.connection.greeting());
        let is_observed = greeting.is_proxy && self.reads_observations;
        let timeout = if is_observed { timeout.saturating_add(observed::DEADLINE_MARGIN) } else { timeout };
        let reader = Reader { call: call.clone(), secrets: connection.secrets.clone(), is_observed };
        // In the sessionless revision the server decides, and is not asked for a task.
        let asks_for_task =
            greeting.meta.is_none() && lock(&connection.listing).catalog.needs_task(&call.tool.name);
        let (mut responses, mut state, mut round) = (None::<String>, None::<String>, 0);
        loop {
            let params = ObjectEdit::default()
                .set("name", quote(&call.tool.name))
                .set("arguments", call.arguments.as_str())
                .set_some([("task", asks_for_task.then_some("{}"))])
                .set_some([("inputResponses", responses.take()), ("requestState", state.take())]);
            let request = connection.request("tools/call", params);
            let request = trace::pass_on(request, connection.upstream.transport().is_remote());
            let late = reader.clone();
            let read_late = move |answer| Some(late.response(answer));
            let (answer, circumstances) =
                match connection.upstream.call(request, call, timeout, read_late).await {
                    Ok(answered) => answered,
                    Err(reply) if round == 0 => return *reply,
                    Err(reply) => return Reply { response: once_begun(reply.response), ..*reply },
                };
            round += 1;
            let [kind, requests, next_state, task, task_id] = answer.result().map_or([None; 5], |result| {
                result.fields(["resultType", "inputRequests", "requestState", "task", "taskId"])
            });
            let kind = kind.map(Node::to_text).unwrap_or_default();
            let task_id = if asks_for_task { task.and_then(|it| it.get("taskId")) } else { task_id };
            if let Some(id) = task_id.filter(|_| asks_for_task || kind == "task") {
                let Reply { response, overdue, .. } =
                    task::follow(connection, id.raw(), reader, timeout).await;
                return Reply { overdue, ..circumstances.around(response) };
            }
            if kind == "input_required" {
                state = next_state.filter(|it| !it.is_null()).map(|it| it.raw().to_owned());
                let can_go_on = match requests.filter(|it| it.entries().next().is_some()) {
                    _ if round == MOST_ROUNDS => false,
                    Some(requests) => {
                        responses = connection.answer_requests(requests).await;
                        responses.is_some()
                    }
                    None => {
                        sleep(ROUND_PAUSE * round).await;
                        state.is_some()
                    }
                };
                if can_go_on {
                    continue;
                }
                return circumstances
                    .around(reader.unanswerable(answer, (round == 1).then_some(Effect::None)));
            }
            connection.renew_tools().await;
            return circumstances.around(reader.response(answer));
        }
    }
}

/// What became of a later request of a call. It must not say that the tool was never called.
pub(super) fn once_begun(response: Response) -> Response {
    match response {
        Response::Fault(Fault::Unreachable { detail } | Fault::Rejected { detail, .. }) => {
            Response::Fault(Fault::Crashed { detail })
        }
        response => response,
    }
}

/// Makes responses of the answers to one call.
#[derive(Clone)]
pub(super) struct Reader {
    call: Call,
    secrets: Secrets,
    is_observed: bool,
}

impl Reader {
    pub fn response(&self, answer: Message) -> Response {
        let kind = answer.result().and_then(|result| result.get_str("resultType"));
        // Only an answer that comes after the deadline is still unfinished here.
        if kind.is_some_and(|kind| kind == "input_required" || kind == "task") {
            return self.unfinished("unfinished", "had not finished when it answered", answer, None);
        }
        match answer.into_result().map(|(_, result, _)| self.without_secrets(result)) {
            Ok(result)
                if self.is_observed
                    && let Some(response) = observed::read(&result, &self.call) =>
            {
                response
            }
            Ok(result) => Response::Mcp(result),
            Err(error) => Response::RpcError(self.without_secrets(error)),
        }
    }

    pub fn unanswerable(&self, answer: Message, effect: Option<Effect>) -> Response {
        self.unfinished("input-required", "asked for more input, which cannot be given here", answer, effect)
    }

    /// An error that says what the tool did in place of giving a result, with the server's answer as its data.
    pub fn unfinished(
        &self,
        rule: &'static str,
        reason: &str,
        answer: Message,
        effect: Option<Effect>,
    ) -> Response {
        let verdict = Verdict::new(Status::Error, Basis::Protocol, rule)
            .with_message(format!("{} {reason}.", plain_name(&self.call.tool.name)));
        let data = answer.into_result().map_or_else(|error| error, |(_, result, _)| result);
        Response::Stated(Box::new(Verdict { effect, ..verdict }), Some(self.without_secrets(data)))
    }

    fn without_secrets(&self, text: String) -> String {
        match self.secrets.redact(&text) {
            Cow::Owned(clean) => clean,
            Cow::Borrowed(_) => text,
        }
    }
}
