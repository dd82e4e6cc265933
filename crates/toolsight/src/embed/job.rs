//! Async work that another language drives, and that asks it to run its functions.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::sync::oneshot;
use toolsight_core::json;

use super::answer::Answer;
use super::reactor::Reactor;
use super::{Error, Result};
use crate::locking::lock;

tokio::task_local! {
    static MAILBOX: Arc<Mailbox>;
}

/// What a job tells its driver. The driver answers those with an `id` through [`Job::reply`].
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Event<'a> {
    /// A call that has been checked and allowed. The driver keeps the deadline.
    Call { id: u32, tool: &'a str, arguments: &'a str, seconds: f64 },
    /// A call that a rule lets a person allow.
    Approval { id: u32, tool: &'a str, arguments: &'a str, message: &'a str, text: &'a str, seconds: f64 },
    /// A step of the agent loop.
    Step { step: &'a str, text: &'a str },
}

/// Tells the driver of the present job.
pub(super) fn tell(event: &Event<'_>) {
    let event = serde_json::to_string(event).expect("an event has only text and numbers");
    MAILBOX.with(|mailbox| lock(&mailbox.state).events.push(event));
}

/// Tells the driver of the present job, and waits for its answer.
pub(super) async fn ask<'a>(event: impl FnOnce(u32) -> Event<'a>) -> Answer {
    let (sender, receiver) = oneshot::channel();
    let id = MAILBOX.with(|mailbox| {
        let state = &mut *lock(&mailbox.state);
        state.last_id += 1;
        state.unanswered.insert(state.last_id, sender);
        state.last_id
    });
    tell(&event(id));
    receiver.await.unwrap_or_else(|_| Answer::paused())
}

#[derive(Default)]
struct Mailbox {
    state: Mutex<State>,
    woken: Condvar,
}

#[derive(Default)]
struct State {
    events: Vec<String>,
    unanswered: HashMap<u32, oneshot::Sender<Answer>>,
    last_id: u32,
    is_woken: bool,
    on_wake: Option<Box<dyn FnOnce() + Send>>,
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        let mut state = lock(&self.state);
        state.is_woken = true;
        let on_wake = state.on_wake.take();
        drop(state);
        self.woken.notify_all();
        if let Some(on_wake) = on_wake {
            on_wake();
        }
    }
}

/// Work that advances only while it is polled, and whose result is text.
pub struct Job {
    work: Mutex<Option<BoxFuture<'static, Result<String>>>>,
    mailbox: Arc<Mailbox>,
    reactor: &'static Reactor,
}

impl Job {
    pub(super) fn new(work: impl Future<Output = Result<String>> + Send + 'static) -> Result<Self> {
        let mailbox = Arc::<Mailbox>::default();
        let work: BoxFuture<'static, _> = Box::pin(MAILBOX.scope(mailbox.clone(), work));
        Ok(Self { work: Mutex::new(Some(work)), mailbox, reactor: Reactor::current()? })
    }

    /// Works until something has to be waited for. Gives the result if there is one, and any events as a JSON array.
    pub fn poll(&self) -> Result<(Option<String>, Option<String>)> {
        let (_runtime, waker) = (self.reactor.enter(), Waker::from(self.mailbox.clone()));
        lock(&self.mailbox.state).is_woken = false;
        let mut work = lock(&self.work);
        let poll = || work.as_mut().map(|work| work.as_mut().poll(&mut Context::from_waker(&waker)));
        let result = match catch_unwind(AssertUnwindSafe(poll)).unwrap_or(Some(Poll::Ready(Err(Error::Bug))))
        {
            Some(Poll::Ready(result)) => {
                *work = None;
                Some(result?)
            }
            _ => None,
        };
        let events = std::mem::take(&mut lock(&self.mailbox.state).events);
        Ok((result, (!events.is_empty()).then(|| json::array(events))))
    }

    /// Answers an event. `head` is a JSON object that says what kind of answer `data` is.
    pub fn reply(&self, id: u32, head: &str, data: Vec<u8>) -> Result<()> {
        let answer = Answer::parse(head, data)?;
        let sender = lock(&self.mailbox.state).unanswered.remove(&id);
        // Nobody listens once the job is closed.
        if let Some(sender) = sender {
            _ = sender.send(answer);
        }
        Ok(())
    }

    /// Blocks for at most this long, and says whether it is time to poll again.
    pub fn wait(&self, longest: Duration) -> bool {
        self.reactor.start();
        let Mailbox { state, woken } = &*self.mailbox;
        let waited = woken.wait_timeout_while(lock(state), longest, |state| !state.is_woken);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_woken
    }

    /// Calls `on_wake`, from any thread, when it is time to poll again.
    pub fn on_wake(&self, on_wake: impl FnOnce() + Send + 'static) {
        self.reactor.start();
        let mut state = lock(&self.mailbox.state);
        if state.is_woken {
            drop(state);
            return on_wake();
        }
        state.on_wake = Some(Box::new(on_wake));
    }

    /// Stops the work, and takes its call back as if it had not been made: its framework will make it again.
    pub fn pause(&self) {
        let unanswered = std::mem::take(&mut lock(&self.mailbox.state).unanswered);
        drop(unanswered);
        drop(self.poll());
        self.close();
    }

    /// Stops the work, and wakes whoever waits. A call in flight counts as unknown from then on.
    pub fn close(&self) {
        if let Some(work) = lock(&self.work).take() {
            let _runtime = self.reactor.enter();
            drop(work);
            self.mailbox.clone().wake();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.close();
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Job").finish_non_exhaustive()
    }
}
