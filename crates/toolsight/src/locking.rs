use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even if a holder panicked: one failed call must not take the others with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file whose lock we hold. Closing alone would leave the lock with a child that has forked.
#[derive(Debug)]
pub(crate) struct HeldFile(pub File);

impl Drop for HeldFile {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
