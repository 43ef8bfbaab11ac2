//! A way to close a queue that has no `close`.

use crate::sys::{
    Acquire, AtomicU32, AtomicUsize, Backoff, CachePadded, MODELLED, Relaxed, Release, per_process,
    per_thread, unmodelled,
};
use std::cell::Cell;

const FREE: u32 = 0;
const IN_USE: u32 = 1;
const SHUT: u32 = 2;

const CLOSED: usize = 1;
const PASS: usize = 2;

/// Knows of the pushes in flight, so that a shutdown can wait for the last one to land.
///
/// There are two ways in. A turnstile takes one submitter at a time, who can therefore leave with a
/// plain store, and each thread keeps to one turnstile, whose line stays in its cache. A thread that
/// finds its turnstile in use is counted instead. Either way, entering and closing are
/// read-modify-writes on one word, so a push is refused or waited for.
pub(crate) struct Gate {
    /// A power of two of them.
    turnstiles: Box<[CachePadded<AtomicU32>]>,
    counted: CachePadded<AtomicUsize>,
}

/// Permission to push. Hold it over the push alone, never over user code.
#[must_use]
pub(crate) enum Pass<'a> {
    Turnstile(&'a AtomicU32),
    Counted(&'a AtomicUsize),
}

impl Gate {
    /// A gate through which about `threads` threads can pass without meeting.
    pub(crate) fn new(threads: usize) -> Self {
        let turnstiles = (0..threads.next_power_of_two()).map(|_| AtomicU32::new(FREE).into());
        Self {
            turnstiles: turnstiles.collect(),
            counted: CachePadded::default(),
        }
    }

    #[inline]
    pub(crate) fn enter(&self) -> Option<Pass<'_>> {
        let turnstile = &self.turnstiles[thread_number() & (self.turnstiles.len() - 1)];
        // Acquire, from the last `Pass`: the next release carries that push along to `close`.
        if turnstile
            .compare_exchange(FREE, IN_USE, Acquire, Relaxed)
            .is_ok()
        {
            return Some(Pass::Turnstile(turnstile));
        }
        // Acquire, from `close`: a refused submitter sees the phase that closed the gate.
        let is_open = self.counted.fetch_add(PASS, Acquire) & CLOSED == 0;
        let pass = Pass::Counted(&self.counted);
        is_open.then_some(pass)
    }

    /// Returns true when the pushes that are in flight now have landed, unless it `is_late` first.
    pub(crate) fn await_pushes(&self, is_late: impl Fn() -> bool) -> bool {
        let mut backoff = Backoff::default();
        let mut wait_while = |is_in_use: &dyn Fn() -> bool| {
            while is_in_use() {
                if is_late() {
                    return false;
                }
                backoff.snooze();
            }
            true
        };
        // Both acquire, from a dropped `Pass`: its push is visible.
        let mut turnstiles = self.turnstiles.iter();
        turnstiles.all(|turnstile| wait_while(&|| turnstile.load(Acquire) == IN_USE))
            && wait_while(&|| self.counted.load(Acquire) >= PASS)
    }

    /// Refuses new pushes, and returns when those in flight have landed.
    pub(crate) fn close(&self) {
        // Release, to `enter`.
        self.counted.fetch_or(CLOSED, Release);
        let mut backoff = Backoff::default();
        for turnstile in &self.turnstiles {
            // Acquire, from a dropped `Pass`: its push is visible.
            while turnstile.compare_exchange(FREE, SHUT, Acquire, Acquire) == Err(IN_USE) {
                backoff.snooze();
            }
        }
        // Acquire, as above.
        while self.counted.load(Acquire) != CLOSED {
            backoff.snooze();
        }
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        // Both release, to `close`.
        match self {
            Self::Turnstile(turnstile) => turnstile.store(FREE, Release),
            Self::Counted(counted) => _ = counted.fetch_sub(PASS, Release),
        }
    }
}

/// Numbers the threads in the order of their first push.
#[inline]
fn thread_number() -> usize {
    per_thread! { static NUMBER: Cell<usize> = Cell::new(0); }
    per_process! { fn latest() -> &unmodelled::AtomicUsize = unmodelled::AtomicUsize::new(0); }
    // Each run of a model must take the same steps.
    if MODELLED {
        return 0;
    }
    NUMBER.with(|number| {
        if number.get() == 0 {
            number.set(latest().fetch_add(1, Relaxed).wrapping_add(1));
        }
        number.get()
    })
}
