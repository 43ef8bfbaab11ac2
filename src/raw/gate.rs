//! A way to close a queue that has no `close`.

use crate::sys::{Acquire, AtomicU32, AtomicUsize, Backoff, Relaxed, Release};

const FREE: u32 = 0;
const IN_USE: u32 = 1;
const SHUT: u32 = 2;

const CLOSED: usize = 1;
const PASS: usize = 2;

/// Knows of the pushes in flight, so that a shutdown can wait for the last one to land.
///
/// There are two ways in. The turnstile takes one submitter at a time, who can therefore leave with
/// a plain store; that saves a push one locked instruction. The others are counted. For each way,
/// entering and closing are read-modify-writes on one word, so a push is refused or waited for.
#[derive(Default)]
pub(crate) struct Gate {
    turnstile: AtomicU32,
    crowd: AtomicUsize,
}

/// Leave to push. Hold it over the push alone, never over user code.
#[must_use]
pub(crate) struct Pass<'a> {
    gate: &'a Gate,
    by_turnstile: bool,
}

impl Gate {
    #[inline]
    pub(crate) fn enter(&self) -> Option<Pass<'_>> {
        // Acquire, from the last `Pass`: the next release carries that push along to `close`.
        let by_turnstile = self
            .turnstile
            .compare_exchange(FREE, IN_USE, Acquire, Relaxed)
            .is_ok();
        // Acquire, from `close`: a refused submitter sees the phase that closed the gate.
        let open = by_turnstile || self.crowd.fetch_add(PASS, Acquire) & CLOSED == 0;
        Some(Pass {
            gate: self,
            by_turnstile,
        })
        .filter(|_| open)
    }

    /// Refuses new pushes, and returns when those in flight have landed.
    pub(crate) fn close(&self) {
        // Release, to `enter`.
        self.crowd.fetch_or(CLOSED, Release);
        let mut backoff = Backoff::default();
        // Both acquire, from a dropped `Pass`: its push is visible.
        while self
            .turnstile
            .compare_exchange(FREE, SHUT, Acquire, Acquire)
            == Err(IN_USE)
            || self.crowd.load(Acquire) != CLOSED
        {
            backoff.snooze();
        }
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        // Both release, to `close`.
        if self.by_turnstile {
            self.gate.turnstile.store(FREE, Release);
        } else {
            self.gate.crowd.fetch_sub(PASS, Release);
        }
    }
}
