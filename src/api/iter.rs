//! Running a function over the items of an iterator, on the pool and the calling thread.

use super::scope::Scope;
use super::submitter::Submitter;
use crate::sys::{AtomicBool, AtomicUsize, CachePadded, Instant, Mutex, Relaxed, lock};
use std::convert::Infallible;
use std::mem;
use std::time::Duration;

/// Batches grow until one takes about this long, which makes taking them cheap beside running them.
const BATCH_TIME: Duration = Duration::from_micros(16);
const LARGEST_BATCH: usize = 4096;

impl Submitter {
    /// Calls `f` on every item, in parallel, and returns when all calls have. The calling thread
    /// takes part, as in a [`scope`](Self::scope), and nothing is allocated for each item.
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
        I: IntoIterator<IntoIter: Send>,
        F: Fn(I::Item) + Sync,
    {
        self.map(items, f);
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
        I: IntoIterator<IntoIter: Send>,
        F: Fn(I::Item) -> T + Sync,
        T: Send,
    {
        let Ok(results) = self.try_map(items, |item| Ok::<T, Infallible>(f(item)));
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
        I: IntoIterator<IntoIter: Send>,
        F: Fn(I::Item) -> Result<T, E> + Sync,
        T: Send,
        E: Send,
    {
        let threads = self.max_threads().max(2);
        let fanout = Fanout {
            source: CachePadded::new(Mutex::new(Source {
                items: items.into_iter().fuse(),
                taken: 0,
            })),
            f,
            threads,
            vacancies: AtomicUsize::new(threads - 1),
            stopped: CachePadded::default(),
            shares: Mutex::new(Vec::new()),
        };
        let own = self.scope(|scope| fanout.take_part(scope));
        let others = mem::take(&mut *lock(&fanout.shares));
        Share::merge(own, others)
    }
}

struct Source<I> {
    items: I,
    taken: usize,
}

/// One call of `try_map`, as its threads share it.
struct Fanout<I, F, T, E> {
    source: CachePadded<Mutex<Source<I>>>,
    f: F,
    threads: usize,
    /// How many more helpers may be spawned.
    vacancies: AtomicUsize,
    stopped: CachePadded<AtomicBool>,
    shares: Mutex<Vec<Share<T, E>>>,
}

/// Stops the other threads if this one fails or unwinds.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl<I, F, T, E> Fanout<I, F, T, E>
where
    I: Iterator + Send,
    F: Fn(I::Item) -> Result<T, E> + Sync,
    T: Send,
    E: Send,
{
    /// Takes batches until the items run out.
    fn take_part<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Share<T, E> {
        let stop_on_failure = StopOnDrop(&self.stopped);
        let mut share = Share {
            results: Vec::new(),
            batches: Vec::new(),
            error: None,
        };
        let (mut batch, mut wanted) = (Vec::new(), 1);
        let mut began = None;
        while let Some((first, more)) = self.take_batch(&mut batch, wanted) {
            if more && began.is_none() {
                self.recruit(scope);
            }
            let before = *began.get_or_insert_with(Instant::now);
            let count = batch.len();
            share.batches.push((first, count));
            share.results.reserve(count);
            for (offset, item) in batch
                .drain(..)
                .enumerate()
                .take_while(|_| !self.stopped.load(Relaxed))
            {
                match (self.f)(item) {
                    Ok(result) => share.results.push(result),
                    Err(error) => {
                        return Share {
                            error: Some((first + offset, error)),
                            ..share
                        };
                    }
                }
            }
            let took = began.insert(Instant::now()).since(before).as_nanos().max(1);
            let fits_in_time = (count as u128 * BATCH_TIME.as_nanos() / took) as usize;
            wanted = fits_in_time.clamp(1, LARGEST_BATCH.min(8 * count));
        }
        mem::forget(stop_on_failure);
        share
    }

    /// Fills `batch`. Returns its first item's position, and whether more items may follow.
    fn take_batch(&self, batch: &mut Vec<I::Item>, wanted: usize) -> Option<(usize, bool)> {
        let mut source = lock(&self.source);
        if self.stopped.load(Relaxed) {
            return None;
        }
        // Batches shrink towards the end, so that the threads finish together. Only items that are
        // sure to come are counted: a channel's next one may be waiting for `f` of this one.
        let fair = source.items.size_hint().0.div_ceil(self.threads);
        let stop_on_panic = StopOnDrop(&self.stopped);
        batch.extend(source.items.by_ref().take(wanted.min(fair).max(1)));
        mem::forget(stop_on_panic);
        let first = source.taken;
        source.taken += batch.len();
        (!batch.is_empty()).then(|| (first, source.items.size_hint().1 != Some(0)))
    }

    /// Spawns up to two helpers, which recruit in their turn.
    fn recruit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let fill_vacancy = || {
            self.vacancies
                .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
        };
        for _ in (0..2).take_while(|_| fill_vacancy().is_ok()) {
            scope.spawn(move || {
                let share = self.take_part(scope);
                if !share.batches.is_empty() {
                    lock(&self.shares).push(share);
                }
            });
        }
    }
}

/// What one thread produced.
struct Share<T, E> {
    results: Vec<T>,
    /// The first position and the length of each batch in `results`.
    batches: Vec<(usize, usize)>,
    error: Option<(usize, E)>,
}

impl<T, E> Share<T, E> {
    fn merge(own: Self, mut shares: Vec<Self>) -> Result<Vec<T>, E> {
        if shares.is_empty() {
            return own.error.map_or(Ok(own.results), |(_, error)| Err(error));
        }
        shares.push(own);
        let errors = shares.iter_mut().filter_map(|share| share.error.take());
        if let Some((_, error)) = errors.min_by_key(|&(position, _)| position) {
            return Err(error);
        }
        let mut batches: Vec<_> = (shares.iter().enumerate())
            .flat_map(|(owner, share)| {
                share
                    .batches
                    .iter()
                    .map(move |&(first, len)| (first, len, owner))
            })
            .collect();
        batches.sort_unstable();
        let mut merged = Vec::with_capacity(shares.iter().map(|share| share.results.len()).sum());
        let mut results: Vec<_> = shares
            .into_iter()
            .map(|share| share.results.into_iter())
            .collect();
        for (_, len, owner) in batches {
            merged.extend(results[owner].by_ref().take(len));
        }
        Ok(merged)
    }
}
