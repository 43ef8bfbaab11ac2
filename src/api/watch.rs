//! Looking at a pool, and waiting for it.

use super::submitter::Submitter;
use crate::lifecycle::control::Phase;
use crate::sched::Executor;
use crate::sched::stats::Stats;
use crate::sys::Instant;
use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

/// Where a pool is in its life. It only moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PoolState {
    /// Accepting tasks.
    Running,
    /// Shut down or dropped, and finishing the accepted tasks.
    Draining,
    /// After [`shutdown_now`](crate::Pool::shutdown_now), finishing only the running tasks.
    Stopping,
    /// No tasks and no workers are left.
    Terminated,
}

impl Submitter {
    /// Where the pool is in its life. It costs one load, so a long task can poll it to stop early.
    ///
    /// ```
    /// use handoff_pool::{Pool, PoolState};
    ///
    /// let pool = Pool::new(1)?;
    /// let watcher = pool.submitter();
    /// pool.execute(move || while watcher.state() == PoolState::Running { /* one more step */ })?;
    /// pool.shutdown();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn state(&self) -> PoolState {
        match self.executor.control().phase() {
            Phase::Running => PoolState::Running,
            Phase::Closing | Phase::Draining => PoolState::Draining,
            Phase::Stopping => PoolState::Stopping,
            Phase::Terminated => PoolState::Terminated,
        }
    }

    /// The pool's size and counts. It reads every worker's counters and every lane's length, and in a
    /// pool with no lanes takes no lock. A lane's counts of tasks cover its own, and the pool's cover all.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::new(2)?;
    /// pool.execute(|| ())?;
    /// pool.wait_idle();
    /// assert_eq!(pool.stats().completed, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn stats(&self) -> Stats {
        let mut stats = self.watched().stats();
        if self.drivers.is_pools_own {
            stats.queued += self
                .lanes()
                .iter()
                .map(|lane| lane.inlet().queue.len())
                .sum::<usize>();
        }
        stats
    }

    /// How many workers stay while idle.
    #[must_use]
    pub fn core_threads(&self) -> usize {
        self.executor.control().core()
    }

    /// The most workers at once.
    #[must_use]
    pub fn max_threads(&self) -> usize {
        self.executor.control().max()
    }

    /// How many tasks the queue holds.
    #[must_use]
    pub fn queue_capacity(&self) -> usize {
        self.executor.inlet().queue.capacity()
    }

    /// Blocks until no task is queued or running. All threads that wait at that moment return. On a
    /// lane it waits for that lane's tasks, and on the pool for all.
    ///
    /// # Panics
    ///
    /// On one of this pool's own workers, where it could never return. Any scoped task, and any
    /// item of `for_each`, may run on one.
    #[track_caller]
    pub fn wait_idle(&self) {
        self.forbid_on_own_worker("wait_idle");
        self.wait_idle_until(Instant::NEVER);
    }

    /// Like [`wait_idle`](Self::wait_idle), but gives up after `timeout`. Says whether it saw no task
    /// queued or running.
    ///
    /// # Panics
    ///
    /// As for `wait_idle`.
    #[must_use]
    #[track_caller]
    pub fn wait_idle_timeout(&self, timeout: Duration) -> bool {
        self.forbid_on_own_worker("wait_idle_timeout");
        self.wait_idle_until(Instant::now() + timeout)
    }

    /// Wakes workers now and keeps them spinning for `time`, ahead of a burst. It stays within
    /// [`max_spinners`](crate::Builder::max_spinners), and does nothing under
    /// [`IdleStrategy::Park`](crate::IdleStrategy::Park).
    pub fn keep_hot(&self, time: Duration) {
        self.executor.keep_hot(Instant::now() + time);
    }

    /// The calling worker's index, or `None` off this pool's workers. Indices are unique among live
    /// workers, are reused, and stay below the highest `max_threads` ever set.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::new(1)?;
    /// let inside = pool.submitter();
    /// assert_eq!(pool.submit(move || inside.current_thread_index())?.join()?, Some(0));
    /// assert_eq!(pool.current_thread_index(), None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn current_thread_index(&self) -> Option<usize> {
        self.executor.worker_index()
    }

    /// The pool's own queue stands for the whole pool, even where it is a timed lane.
    fn watched(&self) -> Cow<'_, Executor> {
        if self.drivers.is_pools_own && self.executor.inlet().queue.is_timed() {
            Cow::Owned(self.executor.on_lane(None))
        } else {
            Cow::Borrowed(&self.executor)
        }
    }

    fn wait_idle_until(&self, deadline: Instant) -> bool {
        let covers_lanes = self.drivers.is_pools_own && self.drivers.lanes.has_had_any();
        (!covers_lanes || self.executor.await_turns(deadline)) && self.watched().wait_idle(deadline)
    }

    #[track_caller]
    pub(super) fn forbid_on_own_worker(&self, call: &str) {
        assert!(
            !self.executor.is_held_up_by_caller(),
            "`{call}` on the pool's own worker would wait for itself for ever; call it from another thread"
        );
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("state", &self.state())
            .field("stats", &self.stats())
            .finish()
    }
}

impl fmt::Debug for Submitter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Submitter", f)
    }
}
