//! Counts the things that keep a pool's workers on after a shutdown, such as suspended futures.

use crate::sys::{AcqRel, AtomicUsize, Relaxed};

const CLOSED: usize = 1;
const HOLD: usize = 2;

/// Closing and the last release are read-modify-writes on one word, so whichever comes second
/// learns that the pool may be sealed.
#[derive(Default)]
pub(crate) struct Holds(AtomicUsize);

impl Holds {
    /// Fails once closed.
    #[must_use]
    pub(crate) fn try_acquire(&self) -> bool {
        let add = |word| (word & CLOSED == 0).then_some(word + HOLD);
        self.0.try_update(Relaxed, Relaxed, add).is_ok()
    }

    /// Says whether that was the last hold of a closed pool.
    #[must_use]
    pub(crate) fn release(&self) -> bool {
        // Release and acquire, with `close` and other holders: whoever seals has seen every push.
        self.0.fetch_sub(HOLD, AcqRel) == CLOSED + HOLD
    }

    /// Refuses new holds, and says whether none is left.
    #[must_use]
    pub(crate) fn close(&self) -> bool {
        // Release and acquire, with `release`.
        self.0.fetch_or(CLOSED, AcqRel) < HOLD
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.load(Relaxed) & CLOSED != 0
    }
}
