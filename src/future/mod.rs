//! Spawned futures. Each lives in a [`Cell`], and a [`Registry`] knows enough of them to end the pool.

#![forbid(unsafe_code)]

mod live;
mod registry;
mod slab;

use crate::resumable::{Cell, Home};
use crate::sched::refusal::RejectReason;
use crate::sched::{Executor, Hold};
use crate::task::join_side::JoinSide;
use registry::Registry;
use std::sync::Arc;

/// The futures of one lane.
pub(crate) struct Futures(Arc<Home<Registry>>);

impl Futures {
    /// `hold` is kept until the pool has been shut down and its last future has ended.
    pub(crate) fn new(executor: Executor, hold: Arc<Hold>) -> Self {
        let registry = Registry::new(executor.cpus(), hold);
        Self(Home::new(executor, Arc::new(registry)))
    }

    /// Those of another lane of the same pool.
    pub(crate) fn on_lane(&self, lane: Executor) -> Self {
        Self(Home::new(lane, Arc::clone(&self.0.driver)))
    }

    #[inline]
    pub(crate) fn spawn<F>(
        &self,
        future: F,
    ) -> Result<JoinSide<'static, F::Output>, (RejectReason, F)>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let Home {
            executor, driver, ..
        } = &*self.0;
        let place = driver.admit(executor.worker_index());
        Cell::start(&self.0, future, place).map_err(|future| {
            driver.withdraw();
            executor.count_rejection();
            (executor.refusal(), future)
        })
    }

    /// Lets the pool end after its last future. It already refuses new ones.
    pub(crate) fn drain(&self) {
        self.0.driver.close();
        self.0.executor.rescue_resumed();
    }

    /// Cancels each future that is suspended, or that next returns `Pending`.
    pub(crate) fn stop(&self) {
        self.0.driver.cancel_suspended();
        self.drain();
    }
}
