//! Credentials that are replaced while we run, such as a login's tokens.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use super::{Known, Secrets};
use crate::locking::lock;

/// Older ones have long expired, and looking for them all would slow a proxy down as it ages.
const MOST_RECENT: usize = 12;

/// Keeps the latest credentials in every [`Secrets`] that it is shared with, for as long as that is in use.
#[derive(Default)]
pub(crate) struct RotatingSecrets(Mutex<Rotation>);

#[derive(Default)]
struct Rotation {
    /// The one that was last added comes last.
    recent: VecDeque<String>,
    holders: Vec<Weak<Mutex<Known>>>,
}

impl RotatingSecrets {
    pub fn share_with(&self, secrets: &Secrets) {
        let (mut rotation, holder) = (lock(&self.0), Arc::downgrade(&secrets.0));
        rotation.recent.iter().for_each(|secret| secrets.add(secret));
        rotation.holders.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&holder));
        rotation.holders.push(holder);
    }

    pub fn add(&self, secret: &str) {
        let Rotation { recent, holders } = &mut *lock(&self.0);
        if let Some(known) = recent.iter().position(|known| known == secret).and_then(|at| recent.remove(at))
        {
            return recent.push_back(known);
        }
        let retired = (recent.len() == MOST_RECENT).then(|| recent.pop_front()).flatten();
        recent.push_back(secret.to_owned());
        for secrets in holders.iter().filter_map(Weak::upgrade).map(Secrets) {
            secrets.change(|redactor| {
                retired.iter().for_each(|retired| redactor.remove(retired));
                redactor.add(secret);
            });
        }
    }
}

impl std::fmt::Debug for RotatingSecrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("RotatingSecrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_credentials_are_hidden_and_one_that_stays_in_use_is_never_retired() {
        let (rotating, early, late) = (RotatingSecrets::default(), Secrets::default(), Secrets::default());
        rotating.share_with(&early);
        for number in 100..200 {
            rotating.add("constant");
            rotating.add(&format!("token-{number}"));
        }
        rotating.share_with(&late);
        for secrets in [early, late] {
            assert_eq!(secrets.redact("constant token-100 token-199"), "[redacted] token-100 [redacted]");
        }
    }
}
