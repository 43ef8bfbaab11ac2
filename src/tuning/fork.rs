//! The constants of fork-join.

use crate::sys::MODELLED;
use std::time::Duration;

/// How long a helper stays while other tasks wait for a worker. It is about one wake-up, which is
/// what those tasks are promised, and a hundred times the cost of leaving and coming back. A model
/// has no clock, so there a helper gives way at its first chance.
pub(crate) const TIME_SLICE: Duration = Duration::from_micros(if MODELLED { 0 } else { 50 });

/// How long a helper with no CPU of its own waits before it joins in. A job that ends sooner is
/// only slowed by one more thread. One that lasts longer may be blocked, and needs it.
pub(crate) const STANDBY: Duration = Duration::from_micros(250);

/// A batch of items is cut short once it has taken this long to pull, so that a slow iterator
/// overlaps with the work on its items. Pulling a full batch from a slice takes less.
pub(crate) const PULL_TIME: Duration = Duration::from_micros(16);

/// From an iterator that may block, batches grow while they are used up sooner than this. Beyond
/// it, taking the iterator's lock for each item costs a few percent at most.
pub(crate) const BATCH_TIME: Duration = Duration::from_micros(32);
