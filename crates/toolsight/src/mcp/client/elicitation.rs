//! The forms that a server asks its client's user to fill in.

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolsight_core::json::{Node, ObjectEdit};

use super::Connection;
use crate::mcp::Boxed;

/// What a server asks. All of it is the server's own text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Form {
    /// The server's name.
    pub server: String,
    /// Why it asks.
    pub message: String,
    /// The JSON Schema of the answer: an object with plain properties.
    pub schema: Value,
}

type Fields = Map<String, Value>;

/// Puts a server's forms to a person.
#[derive(Clone)]
pub struct Elicitor(Arc<dyn Fn(Form) -> Boxed<'static, Option<Fields>> + Send + Sync>);

impl Elicitor {
    /// `fill_in` gives the values by field, or `None` to decline. A field that it leaves out gets its default.
    pub fn new<F>(fill_in: impl Fn(Form) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Fields>> + Send + 'static,
    {
        Self(Arc::new(move |form| Box::pin(fill_in(form))))
    }
}

impl fmt::Debug for Elicitor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Elicitor")
    }
}

impl Connection {
    /// The result for a request of the server, if it is a form and there is someone to fill it in.
    pub(super) fn answer_question(
        &self,
        method: &str,
        params: Option<Node<'_>>,
    ) -> Option<Boxed<'static, String>> {
        let (Elicitor(fill_in), params) = (self.elicitor.clone()?, params?);
        if method != "elicitation/create" || params.get_str("mode").is_some_and(|mode| mode != "form") {
            return None;
        }
        let form = Form {
            server: self.greeting.get()?.name.clone(),
            message: self.secrets.redact(&params.get_str("message").unwrap_or_default()).into_owned(),
            schema: serde_json::from_str(params.get("requestedSchema")?.raw()).ok()?,
        };
        Some(Box::pin(async move {
            let properties = form.schema["properties"].as_object().cloned().unwrap_or_default();
            let Some(mut content) = fill_in(form).await else {
                return json!({"action": "decline"}).to_string();
            };
            for (name, property) in properties {
                if let Some(default) = property.get("default").filter(|it| !it.is_null()) {
                    content.entry(name).or_insert_with(|| default.clone());
                }
            }
            json!({"action": "accept", "content": content}).to_string()
        }))
    }

    /// The `inputResponses` for these `inputRequests`. Nobody is asked unless all can be answered.
    pub(super) async fn answer_requests(&self, requests: Node<'_>) -> Option<String> {
        let question =
            |request: Node<'_>| self.answer_question(&request.get_str("method")?, request.get("params"));
        let questions: Option<Vec<_>> =
            requests.entries().map(|(key, request)| Some((key, question(request)?))).collect();
        let mut responses = ObjectEdit::default();
        for (key, answering) in questions? {
            responses = responses.set(&key, answering.await);
        }
        Some(responses.finish())
    }
}
