//! The requests that the relay works on itself, beside each other.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::{self, AbortHandle};

use crate::mcp::{Id, lock};

/// The jobs, by the client's id.
#[derive(Clone, Default)]
pub(super) struct Workload(watch::Sender<HashMap<Id, Job>>);

struct Job {
    /// Outside its task, so that cancelling can drop it on the spot. An aborted task ends only later, and
    /// a write sent again right after its cancellation must find the first one already abandoned.
    work: Arc<Mutex<Option<BoxFuture<'static, ()>>>>,
    task: AbortHandle,
}

/// Takes a job off the list when its task ends, even by a panic.
struct Done(Workload, Id);

impl Drop for Done {
    fn drop(&mut self) {
        let mut ended = None;
        self.0.0.send_modify(|jobs| {
            // The id may by now belong to a later request.
            if jobs.get(&self.1).is_some_and(|job| Some(job.task.id()) == task::try_id()) {
                ended = jobs.remove(&self.1);
            }
        });
    }
}

impl Workload {
    /// A job answers in its last step, and the client may use the id again before that step is over on another
    /// thread. So this waits for a step that is under way.
    pub fn has(&self, id: &Id) -> bool {
        let work = self.0.borrow().get(id).map(|job| job.work.clone());
        work.is_some_and(|work| lock(&work).is_some())
    }

    pub fn size(&self) -> usize {
        self.0.borrow().len()
    }

    /// Runs `work` until it ends or is cancelled.
    pub fn start(&self, id: Id, work: impl Future<Output = ()> + Send + 'static) {
        let mut work: BoxFuture<'static, ()> = Box::pin(work);
        // Its first steps are taken here, so that the server gets messages in the order of their coming.
        if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            return;
        }
        let work = Arc::new(Mutex::new(Some(work)));
        let (polled, workload, own_id) = (work.clone(), self.clone(), id.clone());
        let running = async move {
            let _done = Done(workload, own_id);
            poll_fn(|context| {
                let mut work = lock(&polled);
                work.take_if(|work| work.as_mut().poll(context).is_ready());
                if work.is_some() { Poll::Pending } else { Poll::Ready(()) }
            })
            .await;
        };
        self.0.send_modify(|jobs| {
            _ = jobs.insert(id, Job { work, task: tokio::spawn(running).abort_handle() })
        });
    }

    pub fn cancel(&self, id: &Id) {
        let mut job = None;
        self.0.send_modify(|jobs| job = jobs.remove(id));
        if let Some(job) = job {
            job.task.abort();
            lock(&job.work).take();
        }
    }

    pub async fn idle(&self) {
        let _ = self.0.subscribe().wait_for(HashMap::is_empty).await;
    }
}

impl std::fmt::Debug for Workload {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.borrow().keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn an_id_is_free_for_whoever_has_seen_its_answer() {
        let (workload, id, (answer, answers)) =
            (Workload::default(), Id::Text("a".into()), std::sync::mpsc::channel());
        let work = async move {
            tokio::task::yield_now().await;
            answer.send(()).unwrap();
            thread::sleep(Duration::from_millis(50));
        };
        workload.start(id.clone(), work);
        assert!(workload.has(&id));
        let seen = workload.clone();
        let client = thread::spawn(move || answers.recv().map(|()| seen.has(&id)));
        workload.idle().await;
        assert_eq!(client.join().unwrap(), Ok(false));
    }
}
