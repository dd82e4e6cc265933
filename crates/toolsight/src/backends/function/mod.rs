//! Functions as sources, with a deadline.

mod outcome;
pub(crate) mod schema;

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
pub use outcome::{Outcome, Returned, observe};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use toolsight_core::json::RawJson;
use toolsight_core::{Basis, Call, Effect, Fault, Response, Status, Verdict};

use crate::{Reply, Source};

/// A function whose types are erased. Calling it starts the work elsewhere.
pub(crate) struct Function(Box<dyn Fn(RawJson) -> BoxFuture<'static, Response> + Send + Sync>);

impl Function {
    /// Each call gets a thread of its own. One of the runtime's would keep the program from ending for
    /// as long as a call that is past its deadline still blocks.
    pub fn blocking<A: DeserializeOwned, R: Returned>(
        function: impl Fn(A) -> Result<R, Outcome> + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        Self(Box::new(move |arguments| {
            let (function, (sender, receiver)) = (function.clone(), oneshot::channel());
            let work = move || respond(read(&arguments).and_then(&*function));
            let thread = std::thread::Builder::new()
                .name("tool".into())
                .spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
            Box::pin(async move {
                match (thread, receiver.await) {
                    (Err(error), _) => Response::Fault(Fault::Unreachable { detail: error.to_string() }),
                    (_, Ok(outcome)) => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
                    (_, Err(error)) => Response::Fault(Fault::Crashed { detail: error.to_string() }),
                }
            })
        }))
    }

    /// Each call is a task of its own, which ends when the call is dropped.
    pub fn spawning<
        A: DeserializeOwned + Send,
        R: Returned,
        F: Future<Output = Result<R, Outcome>> + Send,
    >(
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        Self(Box::new(move |arguments| {
            let (function, mut task) = (function.clone(), JoinSet::new());
            task.spawn(async move { respond(async { function(read(&arguments)?).await }.await) });
            Box::pin(async move {
                task.join_next().await.expect("a task was spawned").unwrap_or_else(|error| {
                    match error.is_panic() {
                        true => resume_unwind(error.into_panic()),
                        false => Response::Fault(Fault::Crashed { detail: error.to_string() }),
                    }
                })
            })
        }))
    }
}

impl Source for Function {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let answer = tokio::time::timeout(timeout, self.0(call.arguments.clone())).await;
        Ok(answer.unwrap_or(Response::Fault(Fault::Timeout { seconds: timeout.as_secs_f64() })).into())
    }
}

fn read<A: DeserializeOwned>(arguments: &RawJson) -> Result<A, Outcome> {
    // A function with no inputs takes `()`, which serde reads from `null` alone.
    let read = arguments.read().or_else(|error| serde_json::from_str("null").map_err(|_| error));
    read.map_err(|error| {
        let verdict = Verdict::new(Status::InvalidInput, Basis::Protocol, "argument-types")
            .with_message("The arguments do not fit the tool.")
            .with_next("correct the arguments and call it again.")
            .with_effect(Effect::None);
        Outcome::raw(Response::Stated(verdict.into(), Some(error.to_string())))
    })
}

fn respond(result: Result<impl Returned, Outcome>) -> Response {
    result.map_or_else(|outcome| outcome, Returned::into_outcome).into_response()
}
