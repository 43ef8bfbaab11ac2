//! The state of the features that a [`Submitter`] carries, and what a pool's end means to them.

use super::submitter::Submitter;
use crate::future::Futures;
use crate::sched::Executor;
use std::sync::Arc;

pub(super) struct Drivers {
    pub(super) futures: Futures,
}

impl Submitter {
    pub(super) fn of_new_pool(executor: Executor) -> Self {
        let hold = Arc::new(executor.hold().expect("a new pool is running"));
        let drivers = Arc::new(Drivers {
            futures: Futures::new(executor.clone(), hold),
        });
        Self { executor, drivers }
    }

    /// A submitter for another lane of this one's pool.
    pub(super) fn on_lane(&self, executor: Executor) -> Self {
        let drivers = Arc::new(Drivers {
            futures: self.drivers.futures.on_lane(executor.clone()),
        });
        Self { executor, drivers }
    }
}

impl Drivers {
    /// Follows a shutdown: what can end by itself keeps the workers on until it has.
    pub(super) fn drain(&self) {
        self.futures.drain();
    }

    /// Cancels whatever waits for an event, now or from now on.
    pub(super) fn stop(&self) {
        self.futures.stop();
    }
}
