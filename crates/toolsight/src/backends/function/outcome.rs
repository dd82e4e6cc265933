//! What a function returns: a value to be classified, or a status of its own.

use std::error::Error;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use toolsight_core::json::{Node, RawJson};
use toolsight_core::{Basis, Call, Effect, Fault, Observation, Response, Status, Tool, Verdict, quoted};

use super::schema;
use crate::{Run, RunOptions, web};

/// A longer message is shown as data, where it can be cut to the budget.
const LONGEST_MESSAGE: usize = 400;

/// A tool's own account of a call.
///
/// Return it in `Ok` or in `Err`, whichever reads better: only its status counts. Any error converts to
/// one with `?`, and gets the status that its message points to.
///
/// ```
/// use toolsight::{Outcome, Status, observe};
///
/// let observation = observe("save", Outcome::ok("wrote 412 bytes to summary.txt"));
/// assert_eq!(observation.status, Status::Ok);
/// assert_eq!(observation.message.as_deref(), Some("wrote 412 bytes to summary.txt"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome(Box<Response>);

impl Outcome {
    /// A status, with a sentence for the model. An empty `message` gets the status's usual one.
    pub fn new(status: Status, message: impl AsRef<str>) -> Self {
        let message = message.as_ref().trim();
        let mut verdict = Verdict::new(status, Basis::Contract, "stated");
        let is_sentence = message.len() <= LONGEST_MESSAGE;
        verdict.message = (is_sentence && !message.is_empty()).then(|| one_line(message));
        Self::raw(Response::Stated(Box::new(verdict), (!is_sentence).then(|| message.to_owned())))
    }

    /// The call succeeded, and `message` says what it did.
    pub fn ok(message: impl AsRef<str>) -> Self {
        Self::new(Status::Ok, message)
    }

    /// The thing named does not exist.
    pub fn not_found(message: impl AsRef<str>) -> Self {
        Self::new(Status::NotFound, message)
    }

    /// The arguments are refused.
    pub fn invalid_input(message: impl AsRef<str>) -> Self {
        Self::new(Status::InvalidInput, message)
    }

    /// The service takes no more calls until `wait` has passed.
    pub fn rate_limited(wait: Duration) -> Self {
        Self::new(Status::RateLimited, "").with_wait(wait)
    }

    /// A response to be classified like any other, such as an HTTP response or a command's output.
    pub fn raw(response: Response) -> Self {
        Self(Box::new(response))
    }

    /// Adds data to a stated status: text as it is, and anything else as JSON.
    #[must_use]
    pub fn with_data(mut self, value: impl Serialize) -> Self {
        match (&mut *self.0, to_text(&value)) {
            (Response::Stated(_, Some(long_message)), Ok(text)) => long_message.extend(["\n", &text]),
            (Response::Stated(_, data), Ok(text)) => *data = Some(text),
            (_, Ok(_)) => {}
            (_, Err(failure)) => return failure,
        }
        self
    }

    /// Adds what the model should do next to a stated status.
    #[must_use]
    pub fn with_next(self, next: impl AsRef<str>) -> Self {
        self.amend(|verdict| verdict.next = Some(one_line(next.as_ref())))
    }

    /// Adds whether the call changed anything to a stated status.
    #[must_use]
    pub fn with_effect(self, effect: Effect) -> Self {
        self.amend(|verdict| verdict.effect = Some(effect))
    }

    /// Adds how long to wait before the next call to a stated status.
    #[must_use]
    pub fn with_wait(self, wait: Duration) -> Self {
        self.amend(|verdict| verdict.retry_after_s = Some(wait.as_secs_f64()))
    }

    pub fn into_response(self) -> Response {
        *self.0
    }

    fn amend(mut self, change: impl FnOnce(&mut Verdict)) -> Self {
        if let Response::Stated(verdict, _) = &mut *self.0 {
            change(verdict);
        }
        self
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Outcome {
    fn from(error: E) -> Self {
        let text = web::with_causes(&*error.into());
        Self::raw(Response::Mcp(
            json!({"content": [{"type": "text", "text": text}], "isError": true}).to_string(),
        ))
    }
}

/// What a function may return in `Ok`: an [`Outcome`], or any value that is `Serialize + JsonSchema`.
pub trait Returned {
    /// The schema that every such value keeps to, if it says anything of use.
    fn output_schema() -> Option<RawJson>;

    fn into_outcome(self) -> Outcome;
}

impl Returned for Outcome {
    fn output_schema() -> Option<RawJson> {
        None
    }

    fn into_outcome(self) -> Outcome {
        self
    }
}

impl<T: Serialize + JsonSchema> Returned for T {
    fn output_schema() -> Option<RawJson> {
        schema::of_output::<T>()
    }

    fn into_outcome(self) -> Outcome {
        // `Ok(())` says that the work is done, where `Ok(None)` says that nothing was there.
        if std::any::type_name::<T>() == "()" {
            return Outcome::ok("Done.");
        }
        to_text(&self).map_or_else(|failure| failure, |text| Outcome::raw(Response::Text(text)))
    }
}

/// Makes an observation by hand, of a value or an [`Outcome`], with the default settings and no store.
///
/// ```
/// let observation = toolsight::observe("add", 4);
/// assert_eq!(toolsight::Observation::from_json(&observation.to_json()).unwrap(), observation);
/// ```
pub fn observe(tool: impl Into<Tool>, result: impl Returned) -> Observation {
    let call = Call::new(tool.into(), RawJson::empty_object());
    Run::new(RunOptions::default()).observe(call, result.into_outcome().into_response()).observation
}

fn to_text(value: &impl Serialize) -> Result<String, Outcome> {
    let json = serde_json::to_string(value).map_err(|error| {
        Outcome::raw(Response::Fault(Fault::Malformed { detail: format!("the value is not JSON: {error}") }))
    })?;
    let text = json.starts_with('"').then(|| Some(Node::parse(&json).ok()?.as_str()?.into_owned()));
    Ok(text.flatten().unwrap_or(json))
}

/// A message is its author's, but often holds an argument, which must not open a tag or start a line.
fn one_line(message: &str) -> String {
    let mut line = String::new();
    for character in message.chars().take(LONGEST_MESSAGE) {
        match character {
            '"' | '\\' => line.push(character),
            _ => line.push_str(quoted(character.encode_utf8(&mut [0; 4])).trim_matches('"')),
        }
    }
    line
}
