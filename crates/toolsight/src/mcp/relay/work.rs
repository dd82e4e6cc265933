//! The requests that the relay works on itself, beside each other.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use foldhash::{HashMap, HashSet};
use tokio::sync::watch;
use tokio::task::{self, AbortHandle};
use tokio_util::sync::ReusableBoxFuture;

use crate::locking::change;
use crate::mcp::{Id, lock};

type Work = ReusableBoxFuture<'static, ()>;

#[derive(Clone, Default)]
pub(super) struct Workload {
    jobs: watch::Sender<Jobs>,
    /// The memory of a job that has ended. One of this size is slow to get from the allocator.
    spare: Arc<Mutex<Option<Work>>>,
}

#[derive(Default)]
struct Jobs {
    /// By the client's id.
    open: HashMap<Id, Job>,
    /// Those that go on after their answer.
    answered: HashSet<task::Id>,
}

impl Jobs {
    fn count(&self) -> usize {
        self.open.len() + self.answered.len()
    }
}

struct Job {
    /// Outside its task, so that cancelling can drop it on the spot. An aborted task ends only later, and
    /// a write sent again right after its cancellation must find the first one already abandoned.
    work: Arc<Mutex<Option<Work>>>,
    task: AbortHandle,
}

/// Takes a job off the list when its task ends, even by a panic.
struct Done(Workload, Id);

impl Drop for Done {
    fn drop(&mut self) {
        let Some(task) = task::try_id() else { return };
        let mut ended = None;
        // The id may by now belong to a later request.
        change(&self.0.jobs, |jobs| match jobs.open.get(&self.1).is_some_and(|job| job.task.id() == task) {
            true => ended = jobs.open.remove(&self.1),
            false => _ = jobs.answered.remove(&task),
        });
    }
}

impl Workload {
    /// A job answers in its last step, and the client may use the id again before that step is over on another
    /// thread. So this waits for a step that is under way.
    pub fn has(&self, id: &Id) -> bool {
        let work = self.jobs.borrow().open.get(id).map(|job| job.work.clone());
        work.is_some_and(|work| lock(&work).is_some())
    }

    pub fn size(&self) -> usize {
        self.jobs.borrow().count()
    }

    /// Runs `work` until it ends or is cancelled.
    pub fn start(&self, id: Id, steps: impl Future<Output = ()> + Send + 'static) {
        let spare = lock(&self.spare).take();
        let mut work = spare.unwrap_or_else(|| Work::new(async {}));
        work.set(steps);
        // Its first steps are taken here, so that the server gets messages in the order of their coming.
        if work.poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            return;
        }
        let work = Arc::new(Mutex::new(Some(work)));
        let (polled, workload, own_id) = (work.clone(), self.clone(), id.clone());
        let running = async move {
            let done = Done(workload, own_id);
            poll_fn(|context| {
                let mut work = lock(&polled);
                if let Some(ended) = work.take_if(|work| work.poll(context).is_ready()) {
                    *lock(&done.0.spare) = Some(ended);
                }
                if work.is_some() { Poll::Pending } else { Poll::Ready(()) }
            })
            .await;
        };
        change(&self.jobs, |jobs| {
            _ = jobs.open.insert(id, Job { work, task: tokio::spawn(running).abort_handle() })
        });
    }

    /// For a job that answers before its last step: the client may use its id again, and cannot cancel it.
    pub fn free_id(&self, id: &Id) {
        change(&self.jobs, |jobs| jobs.answered.extend(jobs.open.remove(id).map(|job| job.task.id())));
    }

    pub fn cancel(&self, id: &Id) {
        let mut job = None;
        change(&self.jobs, |jobs| job = jobs.open.remove(id));
        if let Some(job) = job {
            job.task.abort();
            lock(&job.work).take();
        }
    }

    pub async fn idle(&self) {
        let _ = self.jobs.subscribe().wait_for(|jobs| jobs.count() == 0).await;
    }
}

impl std::fmt::Debug for Workload {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.jobs.borrow().open.keys()).finish()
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
