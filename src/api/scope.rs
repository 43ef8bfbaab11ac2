//! Tasks that borrow from their caller.

use super::error::JoinError;
use super::submitter::Submitter;
use crate::fork::{Owner, Spawned, Tasks};
use std::fmt;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;

/// Spawns tasks that may borrow anything that outlives the call to [`scope`](Submitter::scope).
///
/// The lifetimes are those of [`std::thread::Scope`]: `'scope` covers the tasks, and `'env` what
/// they borrow.
pub struct Scope<'scope, 'env: 'scope> {
    pub(super) tasks: Tasks<'scope>,
    /// Invariant, as `'scope` is in `tasks`.
    env: PhantomData<&'env mut &'env ()>,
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
        let owner = Owner::new(&self.executor);
        let scope = Scope {
            tasks: owner.tasks(&self.executor),
            env: PhantomData,
        };
        owner.run(&scope.tasks, || body(&scope))
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Spawns a task. It never blocks, never runs `f` before it returns, and ignores
    /// [`OnFull`](crate::OnFull): a full pool only delays the task.
    ///
    /// With no worker free, it starts only when it is joined or the scope's body ends. So wait for it
    /// through its handle, and not through a channel.
    #[inline]
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        ScopedJoinHandle(self.tasks.spawn(f))
    }
}

/// The result of a scoped task. Dropping the handle lets the task run.
pub struct ScopedJoinHandle<'scope, T>(Spawned<'scope, T>);

impl<T> ScopedJoinHandle<'_, T> {
    /// Waits for the result, and runs the task on this thread if it has not started.
    ///
    /// # Errors
    ///
    /// If the task panicked. The scope then does not resume that panic.
    pub fn join(self) -> Result<T, JoinError> {
        self.0.join().map_err(JoinError::panicked)
    }

    /// Whether `join` would return at once.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("waiting", &self.tasks.waiting())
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
