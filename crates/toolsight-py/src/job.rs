//! Async work that Python drives, and that asks Python to run its functions.

use std::convert::Infallible;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::sync::oneshot;
use toolsight::mcp::Boxed;
use toolsight::{Call, Fault, Reply, Source};

use crate::answer::{Answer, Ended};
use crate::detached;
use crate::process::Reactor;

tokio::task_local! {
    static MAILBOX: Arc<Mailbox>;
}

/// What a job has for its driver.
#[derive(Debug, Default)]
pub struct Mailbox {
    requests: Mutex<Vec<Request>>,
    steps: Mutex<Vec<String>>,
    is_woken: Mutex<bool>,
    woken: Condvar,
}

impl Mailbox {
    /// Passes a step of the agent loop to the driver of the present job.
    pub fn report(step: String) {
        MAILBOX.with(|mailbox| lock(&mailbox.steps).push(step));
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        *lock(&self.is_woken) = true;
        self.woken.notify_all();
    }
}

#[pyclass(frozen, module = "toolsight._native")]
pub struct Job {
    work: Mutex<Option<Boxed<'static, PyResult<String>>>>,
    mailbox: Arc<Mailbox>,
    reactor: &'static Reactor,
}

impl Job {
    pub fn new(
        py: Python<'_>,
        work: impl Future<Output = PyResult<String>> + Send + 'static,
    ) -> PyResult<Self> {
        let mailbox = Arc::<Mailbox>::default();
        let work: Boxed<'static, _> = Box::pin(MAILBOX.scope(mailbox.clone(), work));
        Ok(Self { work: Mutex::new(Some(work)), mailbox, reactor: Reactor::current(py)? })
    }
}

#[pymethods]
impl Job {
    /// Works until something has to be waited for. Gives the result if there is one, the functions to
    /// run, and the steps that were taken.
    fn poll(&self, py: Python<'_>) -> PyResult<(Option<String>, Vec<Request>, Vec<String>)> {
        detached(py, || {
            let (_runtime, waker) = (self.reactor.enter(), Waker::from(self.mailbox.clone()));
            *lock(&self.mailbox.is_woken) = false;
            let mut work = lock(&self.work);
            let result = match work.as_mut().map(|it| it.as_mut().poll(&mut Context::from_waker(&waker))) {
                Some(Poll::Ready(result)) => Some(result?),
                _ => None,
            };
            let Mailbox { requests, steps, .. } = &*self.mailbox;
            Ok((result, std::mem::take(&mut *lock(requests)), std::mem::take(&mut *lock(steps))))
        })
    }

    /// Waits at most this long, and says whether it is time to poll again.
    fn wait(&self, py: Python<'_>, milliseconds: u64) -> PyResult<bool> {
        detached(py, || {
            self.reactor.start();
            let Mailbox { is_woken, woken, .. } = &*self.mailbox;
            let patience = Duration::from_millis(milliseconds);
            let waited = woken.wait_timeout_while(lock(is_woken), patience, |is_woken| !*is_woken);
            Ok(*waited.unwrap_or_else(PoisonError::into_inner).0)
        })
    }

    /// Stops the work, and releases whoever waits. A call in flight counts as unknown from then on.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            let _runtime = self.reactor.enter();
            drop(lock(&self.work).take());
            self.mailbox.clone().wake();
            Ok(())
        })
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Job").finish_non_exhaustive()
    }
}

/// A call that has been checked and allowed, and that Python is to make.
#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Request {
    #[pyo3(get)]
    tool: String,
    #[pyo3(get)]
    arguments: String,
    #[pyo3(get)]
    seconds: f64,
    sender: Mutex<Option<oneshot::Sender<Ended>>>,
}

#[pymethods]
impl Request {
    fn reply(&self, answer: PyRef<'_, Answer>) {
        if let Some((sender, ended)) = lock(&self.sender).take().zip(answer.take()) {
            // Nobody listens once the job is closed.
            let _ = sender.send(ended);
        }
    }
}

/// The source of every Python function. The driver keeps the deadline.
#[derive(Debug)]
pub struct PythonFunction;

impl Source for PythonFunction {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let (sender, receiver) = oneshot::channel();
        let request = Request {
            tool: call.tool.name.clone(),
            arguments: call.arguments.to_string(),
            seconds: timeout.as_secs_f64(),
            sender: Mutex::new(Some(sender)),
        };
        MAILBOX.with(|mailbox| lock(&mailbox.requests).push(request));
        Ok(match receiver.await {
            Ok(ended) => ended.into_response(call).into(),
            Err(_) => Fault::Crashed { detail: "the call was abandoned".to_owned() }.into(),
        })
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
