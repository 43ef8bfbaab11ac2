//! The owner of the workers.

use super::builder::Builder;
use super::error::{ConfigError, Fault};
use super::submitter::Submitter;
use crate::lanes::settings::LaneSettings;
use crate::sched::Executor;
use crate::sched::owner::Owner;
use crate::sched::settings::IdleStrategy;
use crate::sys::unmodelled::AtomicBool;
use crate::sys::{Instant, Process, Relaxed, model_has_failed};
use crate::task::inline::Task;
use std::ops::Deref;
use std::time::Duration;
use std::{fmt, mem, thread};

/// A pool of worker threads. It derefs to [`Submitter`], which has the methods that run tasks.
///
/// Dropping the pool refuses outside tasks, and waits for the accepted ones and whatever they
/// submit. It does not wait on one of the pool's own workers, during a panic, or after
/// [`shutdown_background`](Self::shutdown_background); the tasks still finish. Suspended futures and
/// timers are cancelled, even after a [`shutdown`](Self::shutdown).
///
/// A forked child has none of the workers. It may drop the pool, which does nothing, and build
/// another, but must not use it.
///
/// ```
/// use std::sync::mpsc;
///
/// let (sender, results) = mpsc::channel();
/// let pool = handoff_pool::Pool::new(2)?;
/// pool.execute(move || sender.send("done").unwrap())?;
/// drop(pool);
/// assert_eq!(results.try_recv(), Ok("done"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pool {
    submitter: Submitter,
    owner: Owner,
    drop_waits: AtomicBool,
    process: Process,
}

impl Pool {
    /// A pool of `threads` workers, with the default settings.
    ///
    /// # Errors
    ///
    /// If `threads` is not from 1 to 10,000, or a thread can't be started.
    pub fn new(threads: usize) -> Result<Self, ConfigError> {
        Self::builder().threads(threads).build()
    }

    /// The default settings, to change and then [`build`](Builder::build).
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn start(owner: Owner, lane: LaneSettings) -> Result<Self, ConfigError> {
        let submitter = Submitter::of_new_pool(owner.executor(), lane);
        let pool = Self {
            submitter,
            owner,
            drop_waits: AtomicBool::new(true),
            process: Process::current(),
        };
        pool.owner
            .prestart()
            .map_err(|error| ConfigError::new(Fault::Start(error)))?;
        Ok(pool)
    }

    /// A handle to move into other threads and tasks. It does not keep the pool running.
    #[must_use]
    pub fn submitter(&self) -> Submitter {
        self.submitter.clone()
    }

    /// Refuses new tasks and lets the accepted ones finish. Does not wait for them.
    ///
    /// Unlike dropping the pool, it also refuses what those tasks submit. Futures and one-shot timers
    /// go on until the pool is dropped, so [wait](Self::wait_terminated) first if they must finish.
    pub fn shutdown(&self) {
        self.owner.shutdown();
        self.call_waiters_of_lanes();
        self.drivers.drain();
    }

    /// Refuses new tasks and takes back the queued ones, lane by lane and oldest first in each. Running
    /// tasks are not interrupted, but can watch [`state`](Submitter::state).
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let unstarted = pool.shutdown_now();
    /// println!("{} tasks never started", unstarted.len());
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn shutdown_now(&self) -> Vec<Task> {
        let unstarted = self.drivers.lanes.keeping_all(&self.executor, || {
            let mut unstarted = self.owner.shutdown_now();
            self.call_waiters_of_lanes();
            unstarted.extend(self.lanes().iter().flat_map(Executor::take_back));
            unstarted
        });
        self.drivers.stop();
        unstarted
    }

    /// Like [`shutdown`](Self::shutdown), and dropping the pool will not wait either. If tasks submit
    /// others, use [`detach`](Self::detach).
    pub fn shutdown_background(&self) {
        self.drop_waits.store(false, Relaxed);
        self.shutdown();
    }

    /// Does what dropping the pool does, without the wait: refuses outside tasks, and lets the accepted
    /// ones, and whatever they submit, finish in the background.
    pub fn detach(self) {
        self.drop_waits.store(false, Relaxed);
    }

    /// Waits until the pool has been shut down and every worker thread has ended, and says whether
    /// that happened in time. The threads' thread-local destructors can overrun the time-out.
    ///
    /// # Panics
    ///
    /// On one of this pool's own workers, where it could never succeed.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// pool.shutdown();
    /// assert!(pool.wait_terminated(std::time::Duration::from_secs(60)));
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    #[track_caller]
    pub fn wait_terminated(&self, timeout: Duration) -> bool {
        self.forbid_on_own_worker("wait_terminated");
        self.owner.wait_terminated(Instant::now() + timeout)
    }

    /// Resolves when the pool has been shut down and its last worker has left.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// # let pool = handoff_pool::Pool::new(1).unwrap();
    /// pool.shutdown();
    /// pool.terminated().await;
    /// # });
    /// ```
    pub fn terminated(&self) -> impl Future<Output = ()> + Send + 'static + use<> {
        self.owner.clone().terminated()
    }

    /// Sets the core and maximum worker counts, which may be above those that the pool was built
    /// with. A shrink interrupts nothing: workers in excess leave as their tasks end.
    ///
    /// # Errors
    ///
    /// If `max` is not from 1 to 10,000, or `core` is above it. A thread that fails to start is no
    /// error: a later submit tries again. Nor is a pool that is shut down, which stays so.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::new(1)?;
    /// pool.resize(2, 8)?;
    /// assert_eq!(pool.max_threads(), 8);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn resize(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        ConfigError::check_sizes(core, max)?;
        self.owner.resize(core, max);
        self.call_waiters_of_lanes();
        Ok(())
    }

    /// Changes [`keep_alive`](Builder::keep_alive), for workers that are idle already too.
    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.owner.set_keep_alive(keep_alive);
    }

    /// Changes the [`IdleStrategy`], for workers that are idle already too.
    pub fn set_idle(&self, strategy: IdleStrategy) {
        self.owner.set_idle(strategy);
    }

    fn call_waiters_of_lanes(&self) {
        self.lanes().iter().for_each(Executor::call_waiters);
    }
}

impl Deref for Pool {
    type Target = Submitter;

    #[inline]
    fn deref(&self) -> &Submitter {
        &self.submitter
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if model_has_failed() {
            return;
        }
        if self.process.has_lost_its_threads() {
            // One of them may have held any lock, and a forked child's tasks are its parent's.
            return mem::forget(self.submitter.clone());
        }
        self.drivers.stop();
        self.owner.close_when_idle();
        self.call_waiters_of_lanes();
        if self.drop_waits.load(Relaxed)
            && !thread::panicking()
            && !self.process.is_held_up_by_caller()
            && !self.executor.is_held_up_by_caller()
        {
            self.owner.wait_terminated(Instant::NEVER);
        }
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Pool", f)
    }
}
