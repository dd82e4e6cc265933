//! Things that clients come back to, kept until they have been idle for too long.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::mcp::lock;

pub(super) struct Table<T> {
    /// With the time of the last use.
    entries: Mutex<HashMap<String, (Arc<T>, Instant)>>,
    /// Whether an entry is at work although no request holds it.
    is_working: fn(&T) -> bool,
}

impl<T> Table<T> {
    pub fn new(is_working: fn(&T) -> bool) -> Self {
        Self { entries: Mutex::default(), is_working }
    }

    /// The entry, which is in use for as long as it is held.
    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        lock(&self.entries).get_mut(key).map(Self::used)
    }

    pub fn get_or_insert(&self, key: &str, make: impl FnOnce() -> Arc<T>) -> Arc<T> {
        Self::used(lock(&self.entries).entry(key.to_owned()).or_insert_with(|| (make(), Instant::now())))
    }

    pub fn remove(&self, key: &str) {
        lock(&self.entries).remove(key);
    }

    pub fn len(&self) -> usize {
        lock(&self.entries).len()
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.entries).values().map(|(value, _)| value.clone()).collect()
    }

    /// Drops the entries that have been idle for `limit`.
    pub fn expire(&self, limit: Duration) {
        lock(&self.entries).retain(|_, (value, used_at)| {
            if self.is_in_use(value) {
                *used_at = Instant::now();
            }
            used_at.elapsed() < limit
        });
    }

    /// Drops the entry that has been idle longest, if that is at least `least`. Returns whether it did.
    pub fn make_room(&self, least: Duration) -> bool {
        let mut entries = lock(&self.entries);
        let idle = entries.iter().filter(|(_, (value, at))| at.elapsed() >= least && !self.is_in_use(value));
        let idlest = idle.min_by_key(|(_, (_, used_at))| *used_at).map(|(key, _)| key.clone());
        idlest.is_some_and(|key| entries.remove(&key).is_some())
    }

    fn used((value, used_at): &mut (Arc<T>, Instant)) -> Arc<T> {
        *used_at = Instant::now();
        value.clone()
    }

    fn is_in_use(&self, value: &Arc<T>) -> bool {
        Arc::strong_count(value) > 1 || (self.is_working)(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_what_is_idle_is_dropped() {
        let (table, minute) = (Table::new(|name: &&str| *name == "working"), Duration::from_secs(60));
        let _held = table.get_or_insert("held", || "held".into());
        for name in ["working", "old", "newer", "new"] {
            table.get_or_insert(name, || name.into());
            tokio::time::advance(minute).await;
        }
        assert!(!table.make_room(minute * 4));
        assert!(table.make_room(minute) && table.get("old").is_none());
        table.expire(minute * 2);
        let mut left: Vec<_> = table.all().iter().map(|name| **name).collect();
        left.sort_unstable();
        assert_eq!(left, ["held", "new", "working"]);
    }
}
