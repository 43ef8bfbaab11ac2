//! Waiting for a task's result.

use super::error::JoinError;
use crate::engine::context::{self, PoolId};
use crate::engine::{Engine, spin};
use crate::sync::latch::{Latch, Set};
use crate::sync::waiter::Waiter;
use crate::sys::Instant;
use crate::task::cell::{Failure, JoinSide, Outcome};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

/// How long the first poll may spin. It is less than a wake-up through a runtime would take.
const POLL_SPIN: Duration = Duration::from_micros(2);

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
#[must_use = "join or await the handle, or use `execute` if the result is not needed"]
pub struct JoinHandle<T> {
    receipt: JoinSide<'static, T>,
    pool: PoolId,
    may_spin: bool,
    cancel_on_drop: bool,
}

// A task's panic is its result, and leaves the handle whole.
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn new(receipt: JoinSide<'static, T>, engine: &Engine) -> Self {
        Self {
            receipt,
            pool: engine.id,
            may_spin: engine.waiters_spin(),
            cancel_on_drop: false,
        }
    }

    /// Waits for the result, spinning briefly and then sleeping. One of the pool's own workers runs
    /// the task itself if it has not started, so a task can join its child on a pool of one. As
    /// after [`cancel`](Self::cancel), the child's queue slot frees when a worker reaches it.
    ///
    /// # Errors
    ///
    /// If the task panicked, or was dropped before it started.
    ///
    /// # Panics
    ///
    /// If the handle was already awaited to its end.
    #[inline]
    pub fn join(mut self) -> Result<T, JoinError> {
        if let Some(post) = context::post(self.pool) {
            post.run_nested(|runner| self.receipt.run_in_place(runner));
        }
        wait(self.receipt.latch(), self.may_spin, Duration::MAX);
        settle(self.receipt.take_outcome())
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
        wait(self.receipt.latch(), self.may_spin, timeout)
    }

    /// Whether `join` would return at once.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        noted(self.receipt.latch().get())
    }

    /// Cancels the task unless it has started, and says whether it did. The closure is dropped and
    /// the handle resolves at once; the queue slot frees when a worker reaches it. A task that went
    /// straight to an idle worker may count as started at once.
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
        self.receipt.cancel()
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
    let set = if may_spin {
        spin::patiently(timeout, || latch.get())
    } else {
        latch.get()
    };
    noted(set.or_else(|| latch.wait_until(Instant::now() + timeout)))
}

/// Remembers which worker set the latch, so that this thread's next submit can count on it.
#[inline]
fn noted(set: Option<Set>) -> bool {
    set.map(|set| set.worker.map(context::note_joined))
        .is_some()
}

#[inline]
pub(super) fn settle<T>(outcome: Option<Outcome<T>>) -> Result<T, JoinError> {
    let outcome = outcome
        .expect("this `JoinHandle` has given its result already; don't poll or join it again");
    outcome.map_err(|failure| match failure {
        Failure::Cancelled => JoinError::cancelled(),
        Failure::Panicked(panic) => JoinError::panicked(panic.claim()),
    })
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let first_poll_spins = std::mem::take(&mut self.may_spin);
        let latch = self.receipt.latch();
        let set = if first_poll_spins {
            spin::patiently(POLL_SPIN, || latch.get())
        } else {
            latch.get()
        };
        let set = set.or_else(|| {
            latch.watch(Waiter::Future(cx.waker().clone()));
            latch.get()
        });
        if noted(set) {
            Poll::Ready(settle(self.receipt.take_outcome()))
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
