//! Puts a call that a rule would deny to a person.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use toolsight_core::policy::Question;
use toolsight_core::{Verdict, quoted};

use super::{Pending, Run};

const ASK_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// The way to a person, for rules with `ask = true`.
///
/// ```
/// let approver = toolsight::Approver::new(|question| async move {
///     println!("{question}");
///     false
/// });
/// ```
#[derive(Clone)]
pub struct Approver(Arc<dyn Fn(Question) -> BoxFuture<'static, Option<bool>> + Send + Sync>);

impl Approver {
    /// `ask` gives true to allow the call, false to refuse it, or `None` if nobody can be asked. Its future is
    /// dropped if the person takes too long, or the call is cancelled.
    pub fn new<F>(ask: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Option<bool>>> + Send + 'static,
    {
        Self(Arc::new(move |question| Box::pin(ask(question).map(Into::into))))
    }
}

impl std::fmt::Debug for Approver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Approver")
    }
}

impl Run {
    /// How long a person has to answer.
    pub(crate) fn ask_timeout(&self) -> Duration {
        self.options().config.ask_timeout.or(self.options().config.timeout).unwrap_or(ASK_TIMEOUT)
    }

    /// Asks about a call that has these denials. Returns the names of the rules that the person has waived.
    pub(super) async fn ask(
        &self,
        approver: Option<&Approver>,
        pending: &mut Pending,
        mut denials: Vec<Verdict>,
    ) -> Result<Vec<String>, Box<Verdict>> {
        // The run's other calls do not wait for the person.
        pending.ticket.run_lock = None;
        let question = Question::new(&pending.call, &denials);
        let (rules, wait) = (question.rules.clone(), self.ask_timeout());
        let asking = AssertUnwindSafe(async { approver?.0(question).await }).catch_unwind();
        let answer = tokio::time::timeout(wait, asking).await.map(|answer| answer.ok().flatten());
        // Nor is their time the tool's.
        pending.started = Some(Instant::now());
        let (outcome, next) = match answer {
            Ok(Some(true)) => return Ok(rules),
            Ok(Some(false)) => {
                ("A person was asked, and refused the call.", "do not try again unless the user says so.")
            }
            Ok(None) => {
                ("Nobody could be asked to approve the call.", "tell the user that it needs their approval.")
            }
            Err(_) => {
                ("A person was asked, and did not answer.", "tell the user that it needs their approval.")
            }
        };
        let mut denial = denials.swap_remove(0);
        denial.message = Some(format!("{} {outcome}", denial.message.unwrap_or_default()));
        if answer == Ok(Some(false)) || denial.next.is_none() {
            denial.next = Some(next.to_owned());
        }
        Err(Box::new(denial))
    }
}

impl Pending {
    /// The note is stored with the result, and so is the record of the approval.
    pub(super) fn note_approval(&mut self, rules: &[String]) {
        if !rules.is_empty() {
            let rules: Vec<_> = rules.iter().map(|rule| quoted(rule)).collect();
            self.notes
                .push(format!("A person approved this one call, under the rule {}.", rules.join(" and ")));
        }
    }
}
