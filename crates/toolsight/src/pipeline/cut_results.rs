//! Results that were cut, held in memory so that a run with no store can read them back.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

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

/// The results, oldest first, and the bytes that they take.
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
    /// Makes a run that has no store hold what it cuts. The place is one for the process, so that its bound holds,
    /// and a toolbox that is made for each request can read the results of earlier ones.
    pub(crate) fn keep_cut_results(&self) {
        static RESULTS: LazyLock<Arc<CutResults>> = LazyLock::new(Arc::default);
        self.0.cut_results.get_or_init(|| RESULTS.clone());
    }

    pub(crate) fn cut_results(&self) -> Option<&Arc<CutResults>> {
        self.0.cut_results.get()
    }
}
