//! Waiting for a task's result.

use super::error::JoinError;
use crate::sched::{self, Executor};
use crate::sync::latch::Latch;
use crate::sync::spin;
use crate::sync::waiter::Waiter;
use crate::sys::Instant;
use crate::task::cell::{Failure, JoinSide, Outcome};
use crate::tuning::WAKE_COST;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

/// The result of a task, to [`join`](Self::join) or to `.await` under any runtime.
///
/// Dropping the handle lets the task run, unless it came through
/// [`cancel_on_drop`](Self::cancel_on_drop).
///
/// ```
/// # let pool = handoff_pool::Pool::new(1)?;
/// let (first, second) = (pool.submit(|| 1)?, pool.submit(|| 2)?);
/// assert_eq!(first.join()?, 1);
/// assert_eq!(futures::executor::block_on(second)?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "join or await the handle, or `drop` it to let the task run; `execute` makes none"]
pub struct JoinHandle<T> {
    result: JoinSide<'static, T>,
    /// Where the task may be waiting. `None` if it has started for certain.
    queued_on: Option<Executor>,
    /// When it was admitted, if its lane keeps times.
    since: Instant,
    may_spin: bool,
    cancel_on_drop: bool,
}

// A task's panic is its result, and leaves the handle whole.
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn started(result: JoinSide<'static, T>, executor: &Executor) -> Self {
        Self {
            result,
            queued_on: None,
            since: Instant::default(),
            may_spin: executor.waiters_spin(),
            cancel_on_drop: false,
        }
    }

    #[inline]
    pub(super) fn queued(result: JoinSide<'static, T>, executor: &Executor) -> Self {
        let mut handle = Self::started(result, executor);
        handle.queued_on = Some(executor.clone());
        handle
    }

    #[inline]
    pub(super) fn admitted(mut self, executor: &Executor) -> Self {
        self.since = executor.inlet().queue.now();
        self
    }

    /// Waits for the result, spinning briefly and then sleeping. One of the pool's own workers runs
    /// the task itself if it has not started, so a task can join its child on a pool of one. If the
    /// child is a future, that goes for each of its polls, but a task that it awaits needs another
    /// worker.
    ///
    /// # Errors
    ///
    /// If the task panicked, or was cancelled.
    ///
    /// # Panics
    ///
    /// If the handle was already awaited to its end, or if the task's lane has a
    /// [limit](crate::LaneBuilder::max_running) under which this join could never end.
    #[inline]
    pub fn join(mut self) -> Result<T, JoinError> {
        if let Some(executor) = &self.queued_on {
            executor.run_in_place(&self.result, self.since);
            while self
                .result
                .wait_to_run_again(|| executor.may_run_in_place())
            {
                executor.run_in_place(&self.result, self.since);
            }
        }
        wait(self.result.latch(), self.may_spin, Duration::MAX);
        settle(self.result.take_outcome())
    }

    /// Waits up to `timeout`, and says whether the result is ready. It never runs the task.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let handle = pool.submit(|| 6 * 7)?;
    /// while !handle.wait_timeout(std::time::Duration::from_secs(1)) {
    ///     println!("still working");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        wait(self.result.latch(), self.may_spin, timeout)
    }

    /// Whether `join` would return at once.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        noted(self.result.latch().is_set())
    }

    /// Cancels the task unless it has started, and says whether it did. The closure is dropped, the
    /// handle resolves and its room in the queue is free, all at once. A task that went
    /// straight to an idle worker may count as started at once.
    ///
    /// A [future](crate::Submitter::spawn) can be cancelled until it has finished. If it is being
    /// polled, it is dropped and the handle resolves when that poll returns.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let handle = pool.submit(|| 6 * 7)?;
    /// if handle.cancel() {
    ///     assert!(handle.join().unwrap_err().is_cancelled());
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel(&self) -> bool {
        let Some(executor) = &self.queued_on else {
            return false;
        };
        if self.result.takes_room() {
            return executor.cancel(&self.result);
        }
        // The pool waits for a future to be dropped, so one that owns the pool must not wait in turn.
        executor.holding_up(|| executor.cancel(&self.result))
    }

    /// Makes dropping the handle [`cancel`](Self::cancel) the task, so that work queued for a request
    /// that has timed out is never started.
    pub fn cancel_on_drop(mut self) -> Self {
        self.cancel_on_drop = true;
        self
    }
}

/// Spins if it may, then sleeps. Says whether the latch was set within `timeout`.
#[inline]
pub(super) fn wait(latch: &Latch, may_spin: bool, timeout: Duration) -> bool {
    noted(spin_on(latch, may_spin, timeout) || latch.wait_until(Instant::now() + timeout))
}

#[inline]
fn spin_on(latch: &Latch, may_spin: bool, limit: Duration) -> bool {
    if may_spin {
        spin::patiently(limit, || latch.is_set().then_some(())).is_some()
    } else {
        latch.is_set()
    }
}

/// Remembers a result that was seen, so that this thread's next submit can count on its worker.
#[inline]
fn noted(is_set: bool) -> bool {
    if is_set {
        sched::note_joined();
    }
    is_set
}

#[inline]
pub(super) fn settle<T>(outcome: Option<Outcome<T>>) -> Result<T, JoinError> {
    let outcome = outcome
        .expect("this `JoinHandle` has given its result already; don't poll or join it again");
    outcome.map_err(|failure| match failure {
        Failure::Cancelled => JoinError::cancelled(),
        Failure::Expired => JoinError::expired(),
        Failure::Panicked(panic) => JoinError::panicked(panic.claim()),
    })
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let first_poll_spins = std::mem::take(&mut self.may_spin);
        let latch = self.result.latch();
        // A wake-up through a runtime would cost more than this spin.
        if !spin_on(latch, first_poll_spins, WAKE_COST) {
            latch.watch(Waiter::Future(cx.waker().clone()));
        }
        if noted(latch.is_set()) {
            Poll::Ready(settle(self.result.take_outcome()))
        } else {
            Poll::Pending
        }
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if self.cancel_on_drop {
            self.cancel();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
