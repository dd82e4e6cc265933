//! Results that were cut, held in memory so that a run with no store can read them back.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use toolsight_core::{Body, Observation};

use super::{Run, lock};

/// The oldest results go when all take more than this. The newest always stays.
const MOST_BYTES: usize = 128 << 20;

/// A result that can be read back, from memory or from a store.
#[derive(Clone, Debug)]
pub(crate) struct KeptResult {
    pub run: String,
    pub body: Arc<Body>,
    pub observation: Observation,
}

impl KeptResult {
    fn size(&self) -> usize {
        let extras: usize = self.body.extras.iter().map(|extra| extra.text.len()).sum();
        self.body.main.len() + extras + self.observation.text.len()
    }
}

/// The results, oldest first, and the bytes that they take. Runs may share it.
#[derive(Debug, Default)]
pub(crate) struct CutResults(Mutex<(VecDeque<KeptResult>, usize)>);

impl CutResults {
    pub fn add(&self, result: KeptResult) {
        let (results, bytes) = &mut *lock(&self.0);
        *bytes += result.size();
        while *bytes > MOST_BYTES
            && let Some(oldest) = results.pop_front()
        {
            *bytes -= oldest.size();
        }
        results.push_back(result);
    }

    pub fn get(&self, id: &str) -> Option<KeptResult> {
        lock(&self.0).0.iter().rev().find(|result| result.observation.id == id).cloned()
    }
}

impl Run {
    /// Gives a run that has no store a place for what it cuts. The first place stays.
    pub(crate) fn keep_cut_results(&self, results: Arc<CutResults>) {
        self.0.cut_results.get_or_init(|| results);
    }

    pub(crate) fn cut_results(&self) -> Option<&Arc<CutResults>> {
        self.0.cut_results.get()
    }
}
