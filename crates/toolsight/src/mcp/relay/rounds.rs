//! Questions for a sessionless client, which takes no requests.
//!
//! Each goes back as an `input_required` result. The work waits here, and the client's retry brings it the answer.
//! So what goes on is the very call that was asked about, whatever the retry says.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;
use toolsight_core::json::{Node, ObjectEdit, quote};

use super::Responder;
use super::asking::Channel;
use crate::mcp::message::{METHOD_NOT_FOUND, NO_RESULT};
use crate::mcp::{Frame, Incoming, Message, Outbox, Outflow, basics, lock};
use crate::store::new_id;

/// Past this many requests whose client has not come back, or this size of them, the oldest is cancelled.
const MOST_WAITING: usize = 1_024;
const MOST_WAITING_BYTES: usize = 64 << 20;

const QUESTION_KEY: &str = "toolsight";

#[derive(Debug)]
pub(super) struct Rounds {
    /// Begins each `requestState` of ours. Any other is a server's.
    prefix: String,
    waiting: Mutex<VecDeque<Work>>,
}

/// The work on one request. Dropping it cancels that.
#[derive(Debug)]
struct Work {
    run: String,
    request: Message,
    channel: Arc<Channel>,
    /// Its questions, and at last its answer.
    said: Outflow,
    /// The `requestState` under which it waits, and the id of its question.
    asked: Option<(String, String)>,
    _task: JoinSet<()>,
}

impl Drop for Work {
    fn drop(&mut self) {
        self.channel.close();
    }
}

impl Default for Rounds {
    fn default() -> Self {
        Self { prefix: format!("toolsight-{}-", new_id()), waiting: Mutex::default() }
    }
}

impl Rounds {
    /// Answers one round of a request of the run `run`. `begin` gives the work, unless that is under way.
    pub async fn answer<F: Future<Output = ()> + Send + 'static>(
        &self,
        run: &str,
        request: Message,
        begin: impl FnOnce(Message, Arc<Channel>, Responder) -> F,
    ) -> Message {
        let mut work = self.resume(run, &request).unwrap_or_else(|| {
            let request = match request
                .param("requestState")
                .is_some_and(|it| it.to_text().starts_with(&self.prefix))
            {
                // A state is good for one retry. After that, the request begins again.
                true => request.with_params(|params| params.remove("requestState").remove("inputResponses")),
                false => request.clone(),
            };
            let ((outbox, said), mut task) = (Outbox::channel(), JoinSet::new());
            let channel = Channel::new(Arc::new(outbox.clone()), &request);
            task.spawn(begin(request.clone(), channel.clone(), Responder::single(&outbox)));
            Work { run: run.to_owned(), request, channel, said, asked: None, _task: task }
        });
        loop {
            let said = work.said.next().await.map(|bytes| Incoming::from(Frame::Whole(bytes)));
            let Some(Incoming::One(Ok(message))) = said else {
                return Message::failure(
                    request.raw_id(),
                    NO_RESULT,
                    "toolsight: the answer could not be read",
                );
            };
            if message.is_request() {
                return self.suspend(work, &request, &message);
            } else if message.method().is_none() {
                return basics::as_sessionless(&request, message);
            }
        }
    }

    fn suspend(&self, mut work: Work, request: &Message, question: &Message) -> Message {
        let state = format!("{}{}{}", self.prefix, new_id(), new_id());
        let asked = ObjectEdit::default()
            .set("method", quote(question.method().unwrap_or_default()))
            .set_some([("params", question.params().map(Node::raw))]);
        let result = ObjectEdit::default()
            .set("resultType", r#""input_required""#)
            .set("inputRequests", ObjectEdit::default().set(QUESTION_KEY, asked.finish()).finish())
            .set("requestState", quote(&state));
        work.asked = Some((state, question.raw_id().to_owned()));
        let mut waiting = lock(&self.waiting);
        while waiting.len() >= MOST_WAITING
            || waiting.iter().map(|it| it.request.size()).sum::<usize>() > MOST_WAITING_BYTES
        {
            waiting.pop_front();
        }
        waiting.push_back(work);
        Message::success(request.raw_id(), &result.finish())
    }

    /// The work that `retry` comes back to, which has been given its answer.
    fn resume(&self, run: &str, retry: &Message) -> Option<Work> {
        let state = retry.param("requestState")?.as_str()?;
        let mut waiting = lock(&self.waiting);
        let is_meant = |work: &Work| work.run == run && work.asked.as_ref().is_some_and(|it| it.0 == state);
        let place = waiting.iter().position(is_meant)?;
        let mut work = waiting.remove(place).filter(|work| is_same_request(&work.request, retry))?;
        let (_, id) = work.asked.take()?;
        *lock(&work.channel.retry) = Some(retry.clone());
        work.channel.take_answer(match retry.param("inputResponses").and_then(|it| it.get(QUESTION_KEY)) {
            Some(answer) => Message::success(&id, answer.raw()),
            None => Message::failure(&id, METHOD_NOT_FOUND, "the client gave no answer"),
        });
        Some(work)
    }

    pub fn clear(&self) {
        lock(&self.waiting).clear();
    }
}

fn is_same_request(first: &Message, retry: &Message) -> bool {
    let value = |request: &Message, key| {
        let raw = request.param(key).map_or("null", Node::raw);
        serde_json::from_str(raw).unwrap_or_else(|_| serde_json::Value::from(raw))
    };
    first.method() == retry.method()
        && ["name", "uri", "arguments"].iter().all(|key| value(first, key) == value(retry, key))
}
