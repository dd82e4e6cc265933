use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// Locks a mutex even if a holder panicked: one failed call must not take the others with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Changes a watched value. Telling of it takes several locks, and mostly nobody is watching.
pub(crate) fn change<T>(watched: &watch::Sender<T>, edit: impl FnOnce(&mut T)) {
    watched.send_if_modified(|value| {
        edit(value);
        watched.receiver_count() > 0
    });
}

/// A file whose lock we hold. Closing alone would leave the lock with a child that has forked.
#[derive(Debug)]
pub(crate) struct HeldFile(pub File);

impl Drop for HeldFile {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
