//! Timers. One [`Clock`] holds all of a pool's in order, and sets the pool's alarm for the first.
//!
//! A timer does nothing but wake: either the future that awaits a [`Sleep`], or a [`Cell`] whose
//! poll calls a closure.

#![forbid(unsafe_code)]

mod clock;
mod queue;
mod sleep;
mod tasks;

use crate::resumable::{Cell, Home};
use crate::sched::refusal::RejectReason;
use crate::sched::{Executor, Hold};
use crate::sys::Instant;
use crate::task::join_side::JoinSide;
use clock::Clock;
use sleep::Sleep;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use tasks::{Once, Place, Ticks};

type Submitted<T, F> = Result<JoinSide<'static, T>, (RejectReason, F)>;

/// The timers of one lane.
pub(crate) struct Timers(Arc<Home<Clock>>);

impl Timers {
    /// `hold` is kept until the pool has been shut down and has no timer. For as long as anything
    /// else keeps it, a new sleep can take it up again.
    pub(crate) fn new(executor: Executor, hold: Arc<Hold>) -> Self {
        let clock = Clock::start(executor.clone(), hold);
        Self(Home::new(executor, clock))
    }

    /// Those of another lane of the same pool.
    pub(crate) fn on_lane(&self, lane: Executor) -> Self {
        Self(Home::new(lane, Arc::clone(&self.0.driver)))
    }

    pub(crate) fn sleep_until(&self, deadline: Instant) -> impl Future<Output = ()> + Send + use<> {
        Sleep::new(Arc::clone(&self.0.driver), deadline)
    }

    pub(crate) fn submit_at<F, T>(&self, deadline: Instant, f: F) -> Submitted<T, F>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit(Once::new(f), deadline, None)
            .map_err(|(reason, once)| (reason, once.into_closure()))
    }

    pub(crate) fn submit_every<F, T>(&self, period: Duration, tick: F) -> Submitted<T, F>
    where
        F: FnMut() -> ControlFlow<T> + Send + 'static,
        T: Send + 'static,
    {
        let first = Instant::timer(|| Instant::now() + period);
        self.submit(Ticks(tick), first, Some(period))
            .map_err(|(reason, Ticks(tick))| (reason, tick))
    }

    fn submit<F>(
        &self,
        body: F,
        deadline: Instant,
        period: Option<Duration>,
    ) -> Submitted<F::Output, F>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let Home {
            executor, driver, ..
        } = &*self.0;
        let (key, is_periodic) = (driver.key(deadline), period.is_some());
        let list = |cell| executor.accepts_caller() && driver.admit(key, cell, is_periodic);
        // A closure that runs once can't be cancelled when it has started, and a series of ticks can.
        Cell::start_suspended(&self.0, body, Place::new(key, period), is_periodic, list).map_err(
            |body| {
                executor.count_rejection();
                (driver.refusal(), body)
            },
        )
    }

    /// Cancels periodic timers, and lets the pool end after the last of the others.
    pub(crate) fn drain(&self) {
        self.0.driver.drain();
    }

    /// Cancels every timer.
    pub(crate) fn stop(&self) {
        self.0.driver.stop();
    }
}
