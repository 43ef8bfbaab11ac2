//! A way to close a queue that has no `close`.

use crate::sys::{Acquire, AtomicUsize, Backoff, Release};

const CLOSED: usize = 1;
const PASS: usize = 2;

/// Counts the pushes in flight, so that a shutdown can wait for the last one to land.
///
/// Entering and closing are read-modify-writes on one word, so a push is either refused or waited
/// for. Only submitters touch the word, and never on a hand-off.
#[derive(Default)]
pub(crate) struct Gate(AtomicUsize);

/// Leave to push. Hold it over the push alone, never over user code.
#[must_use]
pub(crate) struct Pass<'a>(&'a Gate);

impl Gate {
    #[inline]
    pub(crate) fn enter(&self) -> Option<Pass<'_>> {
        // Acquire, from `close`: a refused submitter sees the phase that closed the gate.
        let open = self.0.fetch_add(PASS, Acquire) & CLOSED == 0;
        Some(Pass(self)).filter(|_| open)
    }

    /// Refuses new pushes, and returns when those in flight have landed.
    pub(crate) fn close(&self) {
        // Release, to `enter`.
        self.0.fetch_or(CLOSED, Release);
        let mut backoff = Backoff::default();
        // Acquire, from a dropped `Pass`: its push is visible.
        while self.0.load(Acquire) != CLOSED {
            backoff.snooze();
        }
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        // Release, to `close`.
        self.0.0.fetch_sub(PASS, Release);
    }
}
