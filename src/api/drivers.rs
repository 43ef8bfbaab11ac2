//! The state of the features that a [`Submitter`] carries, and what a pool's end means to them.

use super::error::Rejected;
use super::handle::JoinHandle;
use super::submitter::Submitter;
use crate::future::Futures;
use crate::lanes::registry::Lanes;
use crate::lanes::runner::TurnLane;
use crate::lanes::settings::LaneSettings;
use crate::sched::Executor;
use crate::sched::refusal::RejectReason;
use crate::task::join_side::JoinSide;
use crate::timer::Timers;
use std::sync::Arc;

pub(super) struct Drivers {
    /// Whether the submitter is the pool's, and not a lane's.
    pub(super) is_pools_own: bool,
    pub(super) lanes: Arc<Lanes>,
    pub(super) futures: Futures,
    pub(super) timers: Timers,
}

impl Submitter {
    pub(super) fn of_new_pool(mut executor: Executor, settings: LaneSettings) -> Self {
        let lanes = Arc::new(Lanes::new(&settings));
        if settings.is_timed() {
            executor = executor.on_lane(Some(TurnLane::new(&executor, &lanes, settings)));
        }
        let hold = Arc::new(executor.hold().expect("a new pool is running"));
        let drivers = Arc::new(Drivers {
            is_pools_own: true,
            lanes,
            futures: Futures::new(executor.clone(), Arc::clone(&hold)),
            timers: Timers::new(executor.clone(), hold),
        });
        Self { executor, drivers }
    }

    /// A submitter for another lane of this one's pool.
    pub(super) fn on_lane(&self, executor: Executor) -> Self {
        let drivers = Arc::new(Drivers {
            is_pools_own: false,
            lanes: Arc::clone(&self.drivers.lanes),
            futures: self.drivers.futures.on_lane(executor.clone()),
            timers: self.drivers.timers.on_lane(executor.clone()),
        });
        Self { executor, drivers }
    }

    #[inline]
    pub(super) fn resumable_handle<T, F>(
        &self,
        started: Result<JoinSide<'static, T>, (RejectReason, F)>,
    ) -> Result<JoinHandle<T>, Rejected<F>> {
        match started {
            Ok(result) => Ok(JoinHandle::queued(result, &self.executor)),
            Err((reason, body)) => Err(Rejected::new(reason, body)),
        }
    }
}

impl Drivers {
    /// Follows a shutdown: what can end by itself keeps the workers on until it has.
    pub(super) fn drain(&self) {
        self.futures.drain();
        self.timers.drain();
    }

    /// Cancels whatever waits for an event, now or from now on.
    pub(super) fn stop(&self) {
        // Futures first, so that none is woken to find its sleep cancelled.
        self.futures.stop();
        self.timers.stop();
    }
}
