//! Measurements that cost the simulated program nothing.

use std::sync::{Arc, Mutex};

/// Values recorded by any thread. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Samples(Arc<Mutex<Vec<u64>>>);

impl Samples {
    pub fn record(&self, value: u64) {
        // Inside the machine's own state, an allocation is free.
        super::run::with(|_| self.0.lock().unwrap().push(value));
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// The least value that `percent` of them don't exceed. Panics if there are none.
    pub fn percentile(&self, percent: usize) -> u64 {
        let mut values = self.0.lock().unwrap();
        let rank = (values.len() * percent).div_ceil(100).saturating_sub(1);
        *values.select_nth_unstable(rank).1
    }
}
