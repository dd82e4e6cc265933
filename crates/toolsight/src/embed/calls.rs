//! The three ways into the call path: a toolbox's tool, a framework's tool, and a result that is already there.

use std::convert::Infallible;
use std::time::Duration;

use toolsight_core::json::{Kind, ObjectEdit, RawJson};
use toolsight_core::{Call, Observation, Tool};

use super::answer::Answer;
use super::conversation::Conversation;
use super::job::{Event, ask};
use crate::locking::lock;
use crate::{Approver, FrontEnd, Question, Reply, Source};

/// A function of the other language, as the router lists it and the agent loop calls it.
#[derive(Debug)]
pub(super) struct Function;

impl Source for Function {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        Ok(ask_to_call(call, timeout).await.into_response(call).into())
    }
}

/// The same, where it may pause its framework's run in place of answering.
struct PausingFunction;

impl Source for PausingFunction {
    type Interim = ();

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, ()> {
        let answer = ask_to_call(call, timeout).await;
        if answer.is_paused() { Err(()) } else { Ok(answer.into_response(call).into()) }
    }
}

/// A framework's tool. Its answer is always an interim one, so the call path neither times it nor repeats it.
struct FrameworkTool;

impl Source for FrameworkTool {
    type Interim = Answer;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Answer> {
        Err(ask_to_call(call, timeout).await)
    }

    fn checks_its_arguments(&self) -> bool {
        true
    }
}

async fn ask_to_call(call: &Call, timeout: Duration) -> Answer {
    let (tool, arguments) = (&*call.tool.name, call.arguments.as_str());
    ask(|id| Event::Call { id, tool, arguments, seconds: timeout.as_secs_f64() }).await
}

/// Asks the driver of the present job.
pub(super) fn approver(timeout: Duration) -> Approver {
    Approver::new(move |question: Question| async move {
        let (Question { tool, arguments, message, .. }, text) = (&question, &question.to_string());
        let (arguments, seconds) = (arguments.as_str(), timeout.as_secs_f64());
        let answer = ask(|id| Event::Approval { id, tool, arguments, message, text, seconds }).await;
        if answer.is_paused() {
            // No answer will come: the job is about to be dropped, or the time to answer is over.
            std::future::pending::<()>().await;
        }
        answer.approval()
    })
}

impl Conversation {
    /// Calls a tool of the toolbox. `None` if the call was paused.
    pub async fn call(
        &self,
        name: &str,
        text: &str,
        is_function: impl Fn(&str) -> bool,
    ) -> Option<Observation> {
        let router = &self.toolbox.router;
        let text = if matches!(text.trim(), "" | "null") { "{}" } else { text };
        let arguments = RawJson::parse(text).ok().filter(|arguments| arguments.node().kind() == Kind::Object);
        let observation = match router.find(name).zip(arguments) {
            Some((route, arguments)) if is_function(&route.tool.name) => {
                let (front, call) = (router.front_end(&route.tool), Call::new(route.tool, arguments));
                match self.run().call_from(front, &PausingFunction, call).await {
                    Ok(observed) => observed.observation,
                    Err(((), pending)) => {
                        self.run().withdraw(pending);
                        return None;
                    }
                }
            }
            Some((route, arguments)) => router.call(route, arguments, self.scope).await,
            None => router.call_with_text(name, text).await,
        };
        Some(self.noted(observation))
    }

    /// Checks a framework's call of its own tool, lets it make the call, and observes that. `None` if it was paused.
    pub async fn intercept(&self, mut tool: Tool, arguments: RawJson) -> Option<Observation> {
        let run = self.run();
        // The framework's check may be laxer than the schema. But a value of another type could slip past a rule.
        if !run.options().config.rules.iter().any(|rule| rule.is_for(&tool)) {
            tool.input_schema = tool.input_schema.as_ref().and_then(names_only);
        }
        let call = Call::new(tool, arguments);
        // Only the framework knows which tools there are.
        let front = FrontEnd { approver: Some(approver(run.ask_timeout())), ..FrontEnd::default() };
        let observed = match run.call_from(front, &FrameworkTool, call.clone()).await {
            Ok(refused) => refused,
            Err((answer, pending)) if answer.is_paused() => {
                run.withdraw(pending);
                return None;
            }
            Err((answer, pending)) => {
                let may_be_repeated = answer.passes();
                let observed = run.finish(pending, answer.into_response(&call).into()).await;
                if may_be_repeated {
                    run.allow_repeat(&call);
                }
                observed
            }
        };
        Some(self.noted(observed.observation))
    }

    /// Observes a result that the driver already has.
    pub async fn observe(&self, call: Call) -> Observation {
        let reply = ask_to_call(&call, Duration::ZERO).await.into_response(&call).into();
        self.noted(self.run().process(reply, |run, reply| run.observe(call, reply)).await.observation)
    }

    pub fn note(&self, observation: &Observation) {
        lock(&self.loose_ends).add(observation);
    }

    fn noted(&self, observation: Observation) -> Observation {
        self.note(&observation);
        observation
    }
}

/// A schema that refuses nothing, and still tells of an unknown argument and of the one for the next page.
fn names_only(schema: &RawJson) -> Option<RawJson> {
    let [properties, others] = schema.node().fields(["properties", "additionalProperties"]);
    let names: serde_json::Map<_, _> =
        properties?.entries().map(|(name, _)| (name.into_owned(), serde_json::json!({}))).collect();
    let takes_others = others.is_some_and(|others| others.as_bool() != Some(false));
    let schema = ObjectEdit::default()
        .set("type", r#""object""#)
        .set("properties", serde_json::Value::from(names).to_string())
        .set_some([("additionalProperties", takes_others.then_some("true"))]);
    RawJson::parse(&schema.finish()).ok()
}
