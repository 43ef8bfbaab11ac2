//! The ways to submit a task: with or without a result, and four answers to a full pool.

use super::drivers::Drivers;
use super::error::Rejected;
use super::handle::JoinHandle;
use crate::sched::Executor;
use crate::sched::refusal::{Admission, Refusal};
use crate::sys::Instant;
use crate::task::cell::{EmptyCell, Runnable};
use crate::task::inline::Task;
use std::ops::ControlFlow::{Break, Continue};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

/// Runs tasks on a [`Pool`](crate::Pool). It is cheap to clone, and does not keep the pool running.
///
/// | No result | With a [`JoinHandle`] | When the pool is full |
/// |---|---|---|
/// | [`execute`](Self::execute) | [`submit`](Self::submit) | applies the [`OnFull`](crate::OnFull) policy |
/// | [`try_execute`](Self::try_execute) | [`try_submit`](Self::try_submit) | hands the closure back |
/// | [`execute_timeout`](Self::execute_timeout) | [`submit_timeout`](Self::submit_timeout) | waits, up to a limit |
/// | [`execute_async`](Self::execute_async) | [`submit_async`](Self::submit_async) | waits without blocking |
/// | [`try_handoff`](Self::try_handoff) | | hands it back unless a worker is idle |
///
/// Tasks that borrow go through [`join`](Self::join), [`scope`](Self::scope), or a loop such as
/// [`for_each`](Self::for_each). Futures go through [`spawn`](Self::spawn), and timers through
/// [`submit_at`](Self::submit_at). A [`lane`](Self::lane) is another `Submitter`.
#[derive(Clone)]
pub struct Submitter {
    pub(super) executor: Executor,
    pub(super) drivers: Arc<Drivers>,
}

// A panic in user code leaves the pool whole.
impl UnwindSafe for Submitter {}
impl RefUnwindSafe for Submitter {}

impl Submitter {
    /// Runs `f` on the pool. A closure of up to 48 bytes needs no allocation, and those of up to
    /// 2 KiB share one among many.
    ///
    /// If the pool is full, its [`OnFull`](crate::OnFull) policy applies, which by default blocks.
    /// On an async runtime's thread use [`execute_async`](Self::execute_async).
    ///
    /// # Errors
    ///
    /// Hands `f` back if the pool is shut down, if it is full under `OnFull::Reject`, or if `f`
    /// needed a new thread that could not be started.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// pool.execute(|| println!("on a worker"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn execute<F: FnOnce() + Send + 'static>(&self, f: F) -> Result<(), Rejected<F>> {
        self.detached(self.executor.execute(self.without_handle(f)))
    }

    /// Like [`execute`](Self::execute), but never waits for room and ignores the policy.
    ///
    /// On a prestarted, fixed-size [`Spin`](crate::IdleStrategy::Spin) pool, with a closure that
    /// [`fits_inline`](crate::fits_inline), it takes no lock, allocates nothing and makes no system
    /// call, on the conditions that the guide gives.
    ///
    /// # Errors
    ///
    /// Hands `f` back if the pool is full or shut down, or a thread could not be started.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// if let Err(rejected) = pool.try_execute(|| println!("somewhere")) {
    ///     rejected.into_inner()();
    /// }
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    #[inline]
    pub fn try_execute<F: FnOnce() + Send + 'static>(&self, f: F) -> Result<(), Rejected<F>> {
        self.detached(self.executor.offer(self.without_handle(f)))
    }

    /// Like [`execute`](Self::execute), but waits up to `timeout` for room whatever the policy.
    ///
    /// # Errors
    ///
    /// Hands `f` back if the time runs out, the pool is shut down, or a thread could not be started.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// pool.execute_timeout(|| println!("in time"), std::time::Duration::from_millis(5))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn execute_timeout<F: FnOnce() + Send + 'static>(
        &self,
        f: F,
        timeout: Duration,
    ) -> Result<(), Rejected<F>> {
        self.detached(
            self.executor
                .offer_until(self.without_handle(f), || Instant::now() + timeout),
        )
    }

    /// Like [`execute`](Self::execute), but waits for room without blocking a thread, whatever the
    /// policy, under any runtime.
    ///
    /// Dropping the future before it is ready drops `f` unrun. A waiting future has room
    /// reserved when its turn comes, until a worker has nothing else to do.
    ///
    /// # Errors
    ///
    /// Hands `f` back if the pool is shut down, or a thread could not be started.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// pool.execute_async(|| println!("admitted")).await?;
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    pub async fn execute_async<F: FnOnce() + Send + 'static>(
        &self,
        f: F,
    ) -> Result<(), Rejected<F>> {
        let wait = match self.executor.offer_async(self.without_handle(f)) {
            Continue(wait) => wait,
            Break(settled) => return self.detached(settled),
        };
        self.detached(wait.await)
    }

    /// Gives `f` to a worker that is idle now. It never queues `f` or grows the pool, and is as fit
    /// for a real-time caller as [`try_execute`](Self::try_execute).
    ///
    /// # Errors
    ///
    /// Hands `f` back if no worker is idle, or the pool is shut down.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::new(1)?;
    /// pool.try_handoff(|| println!("started at once"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn try_handoff<F: FnOnce() + Send + 'static>(&self, f: F) -> Result<(), Rejected<F>> {
        self.detached(self.executor.hand_off(self.without_handle(f)))
    }

    /// [`execute`](Self::execute) with a handle for the result, at the cost of one allocation.
    ///
    /// # Errors
    ///
    /// As for `execute`.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn submit<F, T>(&self, f: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_by(f, |task| self.executor.execute(task))
    }

    /// [`try_execute`](Self::try_execute) with a handle for the result.
    ///
    /// # Errors
    ///
    /// As for `try_execute`.
    #[inline]
    pub fn try_submit<F, T>(&self, f: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_by(f, |task| self.executor.offer(task))
    }

    /// [`execute_timeout`](Self::execute_timeout) with a handle for the result.
    ///
    /// # Errors
    ///
    /// As for `execute_timeout`.
    #[inline]
    pub fn submit_timeout<F, T>(
        &self,
        f: F,
        timeout: Duration,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_by(f, |task| {
            self.executor.offer_until(task, || Instant::now() + timeout)
        })
    }

    /// [`execute_async`](Self::execute_async) with a handle for the result.
    ///
    /// # Errors
    ///
    /// As for `execute_async`.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// # let pool = handoff_pool::Pool::new(1)?;
    /// let admitted = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(admitted.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    pub async fn submit_async<F, T>(&self, f: F) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (task, handle) = self.start_or_hold(f);
        let wait = match task.map_or(Break(Ok(())), |task| self.executor.offer_async(task)) {
            Continue(wait) => wait,
            Break(settled) => return self.joinable(settled, handle),
        };
        self.joinable(wait.await, handle)
    }

    #[inline]
    fn without_handle<F: FnOnce() + Send + 'static>(&self, f: F) -> Task {
        Task::from_closure(f, self.executor.arena())
    }

    #[inline]
    fn submit_by<F, T>(
        &self,
        f: F,
        admit: impl FnOnce(Task) -> Admission,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (task, handle) = self.start_or_hold(f);
        self.joinable(task.map_or(Ok(()), admit), handle)
    }

    /// Starts `f` on a spinning worker if it can, and otherwise returns a task for it.
    #[inline]
    fn start_or_hold<F, T>(&self, f: F) -> (Option<Task>, JoinHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let executor = &self.executor;
        // In no arena: a handle may be kept for ever, and would keep a whole chunk.
        let cell = EmptyCell::new(executor.panics().clone(), None);
        if EmptyCell::<F, T>::CAN_START
            && let Some(worker) = executor.claim_top_spinner()
        {
            let (started, result) = cell.start(f);
            worker.deliver(Task::new(started));
            return (None, JoinHandle::started(result, executor));
        }
        let (runnable, result) = cell.hold(f);
        (
            Some(Task::new(runnable)),
            JoinHandle::queued(result, executor),
        )
    }

    #[inline]
    fn detached<F: FnOnce() + Send + 'static>(
        &self,
        admission: Admission,
    ) -> Result<(), Rejected<F>> {
        admission.map_err(|refusal| self.hand_back(refusal, Task::into_closure))
    }

    #[inline]
    fn joinable<F, T>(
        &self,
        admission: Admission,
        handle: JoinHandle<T>,
    ) -> Result<JoinHandle<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let unerase = |task: Task| task.into_job::<Runnable<F, T>>().into_closure();
        admission
            .map(|()| handle.admitted(&self.executor))
            .map_err(|refusal| self.hand_back(refusal, unerase))
    }

    #[cold]
    fn hand_back<F>(&self, refusal: Refusal, unerase: impl FnOnce(Task) -> F) -> Rejected<F> {
        self.executor.count_rejection();
        Rejected::new(refusal.reason, unerase(refusal.task))
    }
}
