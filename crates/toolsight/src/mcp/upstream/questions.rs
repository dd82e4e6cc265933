//! The server's requests to the client.
//!
//! A restarted server counts its ids from the start again. The user's late "yes" to a question of the
//! old server must not reach the new one as the answer to another.

use std::collections::HashMap;

use tokio::time::Instant;
use toolsight_core::json::Node;

use super::State;
use crate::mcp::{Id, Message};

/// Past this many unanswered questions, the older half is forgotten.
const MOST_QUESTIONS: usize = 1_000;

/// By the id that the client sees.
#[derive(Default)]
pub(super) struct Questions(HashMap<Id, Question>);

struct Question {
    /// The server's own id, as JSON text; `None` if that server is gone.
    server_id: Option<String>,
    asked_at: Instant,
    /// Whether a person or a model must answer, which takes time that is not the server's.
    is_slow: bool,
}

impl Questions {
    /// When the latest slow question that is still open was asked.
    pub fn latest_slow(&self) -> Option<Instant> {
        let open = self.0.values().filter(|question| question.is_slow && question.server_id.is_some());
        open.map(|question| question.asked_at).max()
    }

    /// Notes that the server is gone, and returns the cancellations for the client.
    pub fn orphan(&mut self) -> Vec<Message> {
        let open = self.0.iter_mut().filter_map(|(id, question)| question.server_id.take().map(|_| id));
        open.map(|id| Message::cancellation(id, "the server stopped")).collect()
    }

    /// Notes that the server no longer wants an answer, and returns its cancellation as the client is to see it.
    pub fn withdraw(&mut self, id: &Id, cancellation: Message) -> Message {
        let is_meant = |question: &Question| {
            question.server_id.as_deref().and_then(|raw| Id::of(Node::parse(raw).ok()?)).as_ref() == Some(id)
        };
        let withdrawn = self.0.extract_if(|_, question| is_meant(question)).next();
        match withdrawn.zip(cancellation.param("requestId")) {
            Some(((shown_id, _), own)) if shown_id != *id => cancellation.replacing(own, &shown_id.to_json()),
            _ => cancellation,
        }
    }
}

impl State {
    /// Notes a request of the server, and returns it as the client is to see it.
    pub(super) fn ask_question(&mut self, id: Id, request: Message) -> Message {
        let question = Question {
            server_id: Some(request.raw_id().to_owned()),
            asked_at: Instant::now(),
            is_slow: matches!(request.method(), Some("elicitation/create" | "sampling/createMessage")),
        };
        if self.questions.0.len() >= MOST_QUESTIONS {
            let mut times: Vec<_> = self.questions.0.values().map(|question| question.asked_at).collect();
            let median = *times.select_nth_unstable(MOST_QUESTIONS / 2).1;
            self.questions.0.retain(|_, question| question.asked_at > median);
        }
        let (id, request) = match self.questions.0.contains_key(&id) {
            true => {
                let id = self.own_id();
                let request = request.with_id(&id.to_json());
                (id, request)
            }
            false => (id, request),
        };
        self.questions.0.insert(id, question);
        request
    }

    /// The client's response as the server is to see it; `None` if the server that asked is gone.
    pub(super) fn answer_question(&mut self, response: Message) -> Option<Message> {
        let Some(question) = response.id().and_then(|id| self.questions.0.remove(&id)) else {
            return Some(response);
        };
        if question.is_slow {
            let calls = self.waiting.values_mut().filter_map(|waiting| waiting.active_at.as_mut());
            calls.filter(|at| **at <= question.asked_at).for_each(|at| *at = Instant::now());
        }
        Some(response.with_id(&question.server_id?))
    }
}
