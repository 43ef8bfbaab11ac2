//! Running a function over the items of an iterator, on the pool and the calling thread.

use super::submitter::Submitter;
use crate::fork;

impl Submitter {
    /// Calls `f` on every item, in parallel, and returns when all calls have. The calling thread
    /// takes part, as in a [`scope`](Self::scope), and nothing is allocated for each item.
    ///
    /// Any item that has not started can move to a thread that is free, so slow items are shared out
    /// wherever they sit. That costs a few nanoseconds an item: hand out chunks of cheaper ones.
    /// `items` may be endless, or a channel, and only a bounded number are taken ahead.
    ///
    /// # Panics
    ///
    /// If `f` or the iterator panics: no more items start, and the panic resumes here.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// let mut pixels = vec![10_u8; 4096];
    /// pool.for_each(pixels.chunks_mut(256), |row| row.iter_mut().for_each(|pixel| *pixel *= 2));
    /// assert!(pixels.iter().all(|&pixel| pixel == 20));
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn for_each<I, F>(&self, items: I, f: F)
    where
        I: IntoIterator<IntoIter: Send, Item: Send>,
        F: Fn(I::Item) + Sync,
    {
        self.fold(items, || (), |(), item| f(item), |(), ()| ());
    }

    /// Like [`for_each`](Self::for_each), and collects the results in the items' order.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// assert_eq!(pool.map(["a", "bb", "ccc"], str::len), [1, 2, 3]);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn map<I, F, T>(&self, items: I, f: F) -> Vec<T>
    where
        I: IntoIterator<IntoIter: Send, Item: Send>,
        F: Fn(I::Item) -> T + Sync,
        T: Send,
    {
        let Ok(results) = self.try_map(items, |item| Ok::<T, !>(f(item)));
        results
    }

    /// Like [`map`](Self::map), but starts no more items after an error.
    ///
    /// # Errors
    ///
    /// The error of the earliest item among those that failed.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// assert_eq!(pool.try_map(["1", "2"], str::parse::<u8>), Ok(vec![1, 2]));
    /// assert!(pool.try_map(["1", "two"], str::parse::<u8>).is_err());
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn try_map<I, F, T, E>(&self, items: I, f: F) -> Result<Vec<T>, E>
    where
        I: IntoIterator<IntoIter: Send, Item: Send>,
        F: Fn(I::Item) -> Result<T, E> + Sync,
        T: Send,
        E: Send,
    {
        fork::try_map(&self.executor, items.into_iter(), f)
    }

    /// Reduces the items in parallel. Each thread starts an accumulator with `init` and feeds it
    /// items with `add`. The caller then combines those few with `merge`.
    ///
    /// Which items go to which accumulator, and in what order, differs from call to call. So the
    /// result is the same only if the order does not matter, which for floats it does a little. With
    /// no items the result is `init()`. An accumulator is also the place for scratch buffers.
    ///
    /// # Panics
    ///
    /// As [`for_each`](Self::for_each) does.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// let numbers = Vec::from_iter(1..=1000_u64);
    /// let sum = pool.fold(
    ///     numbers.chunks(100),
    ///     || 0,
    ///     |sum, chunk| sum + chunk.iter().sum::<u64>(),
    ///     |left, right| left + right,
    /// );
    /// assert_eq!(sum, 500_500);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn fold<I, T, Init, Add, Merge>(&self, items: I, init: Init, add: Add, merge: Merge) -> T
    where
        I: IntoIterator<IntoIter: Send, Item: Send>,
        T: Send,
        Init: Fn() -> T + Sync,
        Add: Fn(T, I::Item) -> T + Sync,
        Merge: Fn(T, T) -> T,
    {
        fork::fold(&self.executor, items.into_iter(), init, add, merge)
    }
}
