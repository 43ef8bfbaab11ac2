//! Holds the number of spinning workers under a cap, for a pool and for the process.
//!
//! Each permit is a cache line of its own, and a worker goes back to the one that it had. So a steady
//! stream takes and returns a permit for every task without moving a line.

#![forbid(unsafe_code)]

use crate::sys::unmodelled::{AtomicBool, AtomicUsize};
use crate::sys::{CachePadded, Relaxed, per_process};

/// The process's budget stops growing here, which keeps it to 16 KiB.
const MOST_IN_PROCESS: usize = 128;

pub(crate) struct SpinPermits {
    taken: Box<[CachePadded<AtomicBool>]>,
    /// How many of them may be used.
    limit: AtomicUsize,
}

/// Returned on drop.
#[must_use]
pub(crate) struct SpinPermit<'a>(&'a AtomicBool);

per_process! {
    /// The budget that all pools share.
    pub(crate) fn process_permits() -> &SpinPermits = SpinPermits::with_limit(MOST_IN_PROCESS, 0);
}

impl SpinPermits {
    pub(crate) fn new(count: usize) -> Self {
        Self::with_limit(count, count)
    }

    fn with_limit(count: usize, limit: usize) -> Self {
        let taken = (0..count).map(|_| CachePadded::default()).collect();
        Self {
            taken,
            limit: AtomicUsize::new(limit),
        }
    }

    #[inline]
    pub(crate) fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub(crate) fn raise_limit(&self, limit: usize) {
        self.limit.fetch_max(limit.min(self.taken.len()), Relaxed);
    }

    /// Tries the permit numbered `last` first, and leaves there the number of the one that it got.
    #[inline]
    pub(crate) fn try_take(&self, last: &mut usize) -> Option<SpinPermit<'_>> {
        let limit = self.limit();
        let first = if *last < limit { *last } else { 0 };
        for number in (first..limit).chain(0..first) {
            let taken = &self.taken[number];
            if !taken.load(Relaxed) && !taken.swap(true, Relaxed) {
                *last = number;
                return Some(SpinPermit(taken));
            }
        }
        None
    }
}

impl Drop for SpinPermit<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}
