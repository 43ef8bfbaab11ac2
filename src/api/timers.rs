//! Running things later.

use super::error::Rejected;
use super::handle::JoinHandle;
use super::submitter::Submitter;
use crate::sys;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

impl Submitter {
    /// A future that is ready at `deadline`, and never before. Any executor may await it.
    ///
    /// The pool's workers keep the time, so it is late while all of them are in long tasks.
    /// [`shutdown`](crate::Pool::shutdown) waits for it, unless it is dropped.
    ///
    /// # Panics
    ///
    /// When it is polled, if the pool has ended before the deadline. A future that was
    /// [spawned](Self::spawn) on that pool is cancelled instead.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let deadline = Instant::now() + Duration::from_millis(2);
    /// futures::executor::block_on(pool.sleep_until(deadline));
    /// assert!(Instant::now() >= deadline);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn sleep_until(
        &self,
        deadline: Instant,
    ) -> impl Future<Output = ()> + Send + 'static + use<> {
        self.drivers
            .timers
            .sleep_until(sys::Instant::from_std(deadline))
    }

    /// Runs `f` at `deadline`, and never before. It never blocks, and takes no room in the queue.
    ///
    /// Until `f` starts, [`cancel`](JoinHandle::cancel) frees it at once.
    /// [`wait_idle`](Self::wait_idle) does not wait for its deadline, and
    /// [`shutdown`](crate::Pool::shutdown) lets it run. Dropping the pool, and
    /// [`shutdown_now`](crate::Pool::shutdown_now), cancel it.
    ///
    /// # Errors
    ///
    /// Hands `f` back if the pool is shut down or dropped, or has no worker and can start none.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let deadline = Instant::now() + Duration::from_millis(2);
    /// assert!(pool.submit_at(deadline, Instant::now)?.join()? >= deadline);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit_at<F, T>(&self, deadline: Instant, f: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let deadline = sys::Instant::from_std(deadline);
        self.resumable_handle(self.drivers.timers.submit_at(deadline, f))
    }

    /// Calls `tick` every `period`, from one period on, until it breaks with a result or panics.
    ///
    /// Ticks keep to their beat, never overlap, and skip the beats that they have missed. With a
    /// period of zero, each follows the last as soon as other work has had its turn.
    ///
    /// [`cancel`](JoinHandle::cancel) ends the series, after the tick that is running if there is
    /// one. So does any shutdown, and dropping the pool.
    ///
    /// # Errors
    ///
    /// As for [`submit_at`](Self::submit_at).
    ///
    /// ```
    /// use std::ops::ControlFlow::{Break, Continue};
    ///
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let mut ticks = 0;
    /// let counted = pool.submit_every(std::time::Duration::from_millis(1), move || {
    ///     ticks += 1;
    ///     if ticks < 3 { Continue(()) } else { Break(ticks) }
    /// })?;
    /// assert_eq!(counted.join()?, 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit_every<F, T>(
        &self,
        period: Duration,
        tick: F,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnMut() -> ControlFlow<T> + Send + 'static,
        T: Send + 'static,
    {
        self.resumable_handle(self.drivers.timers.submit_every(period, tick))
    }
}
