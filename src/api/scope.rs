//! Tasks that borrow from their caller.

use super::error::JoinError;
use super::handle::{settle, wait};
use super::submitter::Submitter;
use crate::fork::job_set::{JobSet, PanicKey};
use crate::fork::piles::Hand;
use crate::fork::scoped_job::ScopedJob;
use crate::sched::Executor;
use crate::sync::spin;
use crate::sys::catch_panic;
use crate::task::arena::Arena;
use crate::task::cell::{EmptyCell, JoinSide};
use crate::task::hooks::PanicSink;
use crate::task::runner::Runner;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

/// Spawns tasks that may borrow anything that outlives the call to [`scope`](Submitter::scope).
///
/// The lifetimes are those of [`std::thread::Scope`]: `'scope` covers the tasks, and `'env` what
/// they borrow.
pub struct Scope<'scope, 'env: 'scope> {
    executor: &'env Executor,
    jobs: Arc<JobSet>,
    /// Both are invariant. If `'scope` could shrink, a task could borrow from the body's locals.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl RefUnwindSafe for Scope<'_, '_> {}

impl Submitter {
    /// Runs `body`, and returns once every task that was spawned in it has finished. The calling
    /// thread runs those that no worker has started, so a scope ends even on a full or shut-down pool.
    ///
    /// # Panics
    ///
    /// Once all tasks have finished, resumes a panic of `body`, or else the first that nobody joined.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// let mut numbers = [1, 2, 3, 4];
    /// let (left, right) = numbers.split_at_mut(2);
    /// let sum = pool.scope(|scope| {
    ///     scope.spawn(|| left.reverse());
    ///     scope.spawn(|| right.iter().sum::<i32>()).join()
    /// })?;
    /// assert_eq!((numbers, sum), ([2, 1, 3, 4], 7));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scope<'env, F, R>(&'env self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    {
        let scope = Scope {
            executor: &self.executor,
            jobs: Arc::new(JobSet::new()),
            lifetimes: PhantomData,
        };
        let result = catch_panic(|| body(&scope));
        let may_spin = self.executor.waiters_spin();
        scope.jobs.finish(
            scope.hand(),
            || scope.invite(),
            |ready| may_spin && spin::patiently(Duration::MAX, || ready().then_some(())).is_some(),
        );

        let mut unjoined = scope.jobs.unclaimed_panics();
        let result = result.and_then(|value| unjoined.next().map_or(Ok(value), Err));
        unjoined.for_each(|payload| self.executor.panics().report(payload));
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Spawns a task. It never blocks, never runs `f` before it returns, and ignores
    /// [`OnFull`](crate::OnFull): a full pool only delays the task.
    #[inline]
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let jobs = &*self.jobs;
        // The scope keeps the panic, so that it resumes whatever becomes of the handle.
        let caught = move || catch_panic(f).map_err(|panic| jobs.keep_panic(panic));
        let make = |arena: &mut Arena| {
            let (ticket, receipt) = EmptyCell::new(PanicSink::default(), Some(arena)).hold(caught);
            // SAFETY: the task borrows for `'scope`, and never leaves `jobs` except to be run.
            // `scope` can't unwind or return before `JobSet::finish`, which waits until it is run
            // and dropped: this call is made within the body, or within a job whose helper it
            // waits for.
            (unsafe { ScopedJob::new(ticket) }, receipt)
        };
        let receipt = jobs.push(self.hand(), make, || self.invite());
        ScopedJoinHandle {
            receipt,
            jobs,
            executor: self.executor,
        }
    }

    #[inline]
    fn hand(&self) -> Hand {
        Hand::of(self.executor.worker_index())
    }

    fn invite(&self) {
        crate::fork::invitation::invite(self.executor, &self.jobs);
    }
}

/// The result of a scoped task. Dropping the handle lets the task run.
pub struct ScopedJoinHandle<'scope, T> {
    receipt: JoinSide<'scope, Result<T, PanicKey>>,
    jobs: &'scope JobSet,
    executor: &'scope Executor,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Waits for the result, and runs the task on this thread if it has not started.
    ///
    /// # Errors
    ///
    /// If the task panicked. The scope then does not resume that panic.
    pub fn join(mut self) -> Result<T, JoinError> {
        self.receipt.run_in_place(&Runner::Holder, &|| ());
        wait(
            self.receipt.latch(),
            self.executor.waiters_spin(),
            Duration::MAX,
        );
        settle(self.receipt.take_outcome())?
            .map_err(|key| JoinError::panicked(self.jobs.claim_panic(key)))
    }

    /// Whether `join` would return at once.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.receipt.latch().is_set()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("waiting", &self.jobs.waiting())
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
