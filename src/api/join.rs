//! Running two closures side by side.

use super::submitter::Submitter;
use crate::fork;

impl Submitter {
    /// Runs `a` on the calling thread, and `b` on a worker if one is idle or comes free. Otherwise
    /// it runs `b` itself, after `a`, so **neither may wait for the other**. Both may borrow.
    ///
    /// It is made for recursion: a `join` inside a `join` takes a few nanoseconds, and nothing is
    /// allocated after a thread's first. While the caller waits for `b`, it helps with the joins
    /// inside `b`, and runs nothing else. It works on a full or shut-down pool too.
    ///
    /// # Panics
    ///
    /// Both closures always run. Once both have ended, a panic of `a` resumes, or else one of `b`.
    /// If both panic, `b`'s goes to [`on_panic`](crate::Builder::on_panic).
    ///
    /// ```
    /// use handoff_pool::{Pool, Submitter};
    ///
    /// fn sum(pool: &Submitter, numbers: &[u64]) -> u64 {
    ///     if numbers.len() <= 100 {
    ///         return numbers.iter().sum();
    ///     }
    ///     let (left, right) = numbers.split_at(numbers.len() / 2);
    ///     let (left, right) = pool.join(|| sum(pool, left), || sum(pool, right));
    ///     left + right
    /// }
    ///
    /// let pool = Pool::new(2)?;
    /// assert_eq!(sum(&pool, &Vec::from_iter(1..=1000)), 500_500);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn join<A, B, RA, RB>(&self, a: A, b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA,
        B: FnOnce() -> RB + Send,
        RB: Send,
    {
        fork::join(&self.executor, a, b)
    }
}
