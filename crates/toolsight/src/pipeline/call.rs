//! The six steps of a call.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Instant;

use toolsight_core::{Call, Observation, Response};

use super::judge::Judged;
use super::{FrontEnd, Pending, Reported, Run};
use crate::{Reply, Source};

/// A larger reply is judged on another thread, so that it does not hold up the calls beside it.
const JUDGED_IN_PLACE_BYTES: usize = 32 << 10;

/// An observation, and the response that it was made from, without its secrets.
#[derive(Clone, Debug)]
pub struct Observed {
    /// What the model is told.
    pub observation: Observation,
    /// What the tool gave.
    pub response: Response,
}

impl Run {
    /// Makes one call. An interim answer comes back with the call, to [`finish`](Self::finish) or
    /// [`withdraw`](Self::withdraw) later.
    pub async fn call<S: Source>(&self, source: &S, call: Call) -> Result<Observed, (S::Interim, Pending)> {
        self.call_from(FrontEnd::default(), source, call).await
    }

    /// The same, for a front end that can ask a person.
    pub async fn call_from<S: Source>(
        &self,
        front: FrontEnd,
        source: &S,
        call: Call,
    ) -> Result<Observed, (S::Interim, Pending)> {
        let (conversation, announcement) = self.conversation_of(&call).unzip();
        let run = conversation.as_ref().unwrap_or(self);
        if let Some(observed) = run.join_late_call(&call).await {
            return Ok(observed);
        }
        let mut pending = Pending::begin(run, call, Some(Instant::now())).announced(announcement.flatten());
        // 1. Validate the arguments and check the rules.
        if let Err(refusal) = run.admit(&front, source, &mut pending).await {
            return Ok(run.finish(pending, Response::Stated(refusal, None).into()).await);
        }
        loop {
            // 2. Invoke, with a deadline and a size cap.
            let reply = match pending.invoke(source).await {
                Ok(reply) => reply,
                Err(interim) => return Err((interim, pending)),
            };
            let attempt = run.process(reply, move |run, reply| {
                // 3. Decode and redact.
                let decoded = run.decode(reply);
                // 4. Classify and check the output contract; retry only where that is safe.
                let judged = pending.judge(decoded);
                match pending.plan_retry(&judged.verdict) {
                    Some(pause) => Continue((pending, pause)),
                    // 5. Store. 6. Fit and render.
                    None => Break(run.conclude(pending, judged)),
                }
            });
            match attempt.await {
                Break(observed) => return Ok(observed),
                Continue((again, pause)) => {
                    tokio::time::sleep(pause).await;
                    pending = again;
                }
            }
        }
    }

    /// Observes the result of a call that has begun.
    pub async fn finish(&self, pending: Pending, reply: Reply) -> Observed {
        self.process(reply, |run, reply| run.observe_reply(pending, reply)).await
    }

    /// Drops a call that the server answered with a question, having done nothing.
    pub fn withdraw(&self, mut pending: Pending) {
        pending.span.withdraw();
        self.withdraw_intent(&pending);
        pending.ticket.withdraw();
    }

    /// Observes a result that was obtained elsewhere: contracts apply, and nothing is refused. It blocks,
    /// and needs no runtime.
    pub fn observe(&self, call: Call, reply: impl Into<Reply>) -> Observed {
        self.observe_reported(call, reply.into(), Reported::default())
    }

    /// Steps 3 to 6, for a reply that is never retried.
    pub(super) fn observe_reply(&self, pending: Pending, reply: Reply) -> Observed {
        let judged = pending.judge(self.decode(reply));
        self.conclude(pending, judged)
    }

    fn conclude(&self, mut pending: Pending, mut judged: Judged) -> Observed {
        pending.note_elapsed();
        pending.attempts.report(&mut judged.verdict);
        let failures = pending.ticket.settle(&judged.verdict, &judged.body);
        judged.verdict.note_failures(failures);
        let late = self.follow_up(&mut pending, &mut judged.verdict);
        let observation = self.store_and_present(&pending, &judged);
        if pending.span.is_recording() {
            let traced = pending.recorded.mask_observation(&observation);
            pending.span.end(&traced, Some((&judged.reply.response, &judged.body)));
        }
        let observed = Observed { observation, response: judged.reply.response };
        if let Some(late) = late {
            self.await_late(pending, late, observed.clone());
        }
        observed
    }

    /// Works on a reply in place, unless it is large or storing it waits for a network.
    pub(crate) async fn process<T: Send + 'static>(
        &self,
        reply: Reply,
        work: impl FnOnce(&Self, Reply) -> T + Send + 'static,
    ) -> T {
        match reply.response.size() <= JUDGED_IN_PLACE_BYTES && !self.has_remote_store() {
            true => work(self, reply),
            false => self.blocking(|run| work(run, reply)).await,
        }
    }
}
