//! The constants of fork-join.

use crate::sys::MODELLED;
use std::time::Duration;

/// How long a helper stays while other tasks wait for a worker. It is about one wake-up, which is
/// what those tasks are promised, and a hundred times the cost of leaving and coming back. A model
/// has no clock, so there a helper gives way at its first chance.
pub(crate) const TIME_SLICE: Duration = Duration::from_micros(if MODELLED { 0 } else { 50 });

/// The rounds of spinning for which a helper waits for the next job. One covers the gap between two
/// loops. A larger team ends less evenly, and each of its members takes about a round to recruit.
pub(crate) fn linger_rounds(threads: usize) -> u32 {
    threads.max(2) as u32 - 1
}

/// How long a helper with no CPU of its own waits before it joins in. A job that ends sooner is
/// only slowed by one more thread. One that lasts longer may be blocked, and needs it.
pub(crate) const STANDBY: Duration = Duration::from_micros(250);

/// A batch of items is cut short once it has taken this long to pull, so that a slow iterator
/// overlaps with the work on its items. Pulling a full batch from a slice takes less.
pub(crate) const PULL_TIME: Duration = Duration::from_micros(16);

/// From an iterator that may block, batches grow while they are used up sooner than this. Beyond
/// it, taking the iterator's lock for each item costs a few percent at most.
pub(crate) const BATCH_TIME: Duration = Duration::from_micros(32);

/// An item of a `map_iter` and its result take three or four cache-line transfers to reach a helper
/// and come back. A consumer that gets through items faster than this is better off alone.
pub(crate) const QUICK_ITEM: Duration = Duration::from_nanos(250);

/// Sharing a loop takes about ten cache-line transfers, which is 0.3 to 1.3 us. That pays only if
/// the whole loop takes about twice as long.
pub(crate) const SHORT_LOOP: Duration = Duration::from_nanos(1500);

/// This many short loops in a row keep helpers away. A program that mixes short and long ones seldom
/// gets there, so its long ones start at once.
pub(crate) const SHORT_STREAK: u32 = 16;

/// How long a helper then waits between looks. Each look costs the owner a cache miss or two.
pub(crate) const SHORT_LOOP_WAIT: Duration = Duration::from_micros(6);
