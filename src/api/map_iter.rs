//! A parallel map that yields its results one at a time, in order.

use super::scope::Scope;
use crate::fork::InOrder;
use std::fmt;
use std::iter::FusedIterator;

impl<'scope> Scope<'scope, '_> {
    /// Maps `items` in parallel, and yields the results in the items' order.
    ///
    /// It is lazy and bounded. Each call of `next` tops up a [`window`](MapIter::window) of items, so
    /// `items` may be endless, and stays on the consuming thread. While the next result is not ready
    /// that thread works on the window too. Dropping the iterator starts no more items.
    ///
    /// # Panics
    ///
    /// A panic of `f` resumes in the `next` that would have returned its result, or at the end of
    /// the scope if the iterator was dropped first.
    ///
    /// ```
    /// # let pool = handoff_pool::Pool::new(2)?;
    /// let squares: Vec<u64> = pool.scope(|scope| {
    ///     let squares = scope.map_iter(1.., |number: u64| number * number);
    ///     squares.take_while(|&square| square < 30).collect()
    /// });
    /// assert_eq!(squares, [1, 4, 9, 16, 25]);
    /// # Ok::<(), handoff_pool::ConfigError>(())
    /// ```
    pub fn map_iter<I, F, T>(&'scope self, items: I, f: F) -> MapIter<'scope, I::IntoIter, F, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        F: Fn(I::Item) -> T + Send + Sync + 'scope,
        T: Send + 'scope,
    {
        MapIter(InOrder::new(&self.tasks, items.into_iter(), f))
    }
}

/// The iterator that [`Scope::map_iter`] returns.
#[must_use = "iterators are lazy, and do nothing unless they are consumed"]
pub struct MapIter<'scope, I: Iterator, F, T>(InOrder<'scope, I, F, T>);

impl<I: Iterator, F, T> MapIter<'_, I, F, T> {
    /// Sets the most items that have been taken and whose results have not been yielded. The default
    /// is four for each thread that takes part, and 0 counts as 1.
    ///
    /// `next` fills the window before it yields. So if an item can only arrive once the result
    /// before it has been consumed, the window must be 1.
    pub fn window(mut self, items: usize) -> Self {
        self.0.window = items.max(1);
        self
    }
}

impl<'scope, I, F, T> Iterator for MapIter<'scope, I, F, T>
where
    I: Iterator<Item: Send + 'scope>,
    F: Fn(I::Item) -> T + Send + Sync + 'scope,
    T: Send + 'scope,
{
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: Iterator, F, T> FusedIterator for MapIter<'_, I, F, T> where Self: Iterator {}

impl<I: Iterator, F, T> fmt::Debug for MapIter<'_, I, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapIter")
            .field("window", &self.0.window)
            .finish_non_exhaustive()
    }
}
