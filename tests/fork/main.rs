//! Fork-join: `join`, the loops, `map_iter`, and what they share with `scope`.

#[path = "../support/mod.rs"]
mod support;

mod fairness;
mod join;
mod layouts;
mod loops;
mod map_iter;
mod memory;
mod random;
mod unwinding;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

#[global_allocator]
static ALLOCATOR: support::allocator::Counting = support::allocator::Counting;

/// The allocator's counters are global, so the tests take turns.
fn alone(test: fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    support::watched(test);
}

/// A meeting of threads, which fails if too few come.
struct Meeting {
    expected: usize,
    arrived: AtomicUsize,
}

impl Meeting {
    fn of(expected: usize) -> Self {
        let arrived = AtomicUsize::new(0);
        Self { expected, arrived }
    }

    #[track_caller]
    fn attend(&self) {
        self.arrived.fetch_add(1, SeqCst);
        let is_complete = || self.arrived.load(SeqCst) >= self.expected;
        support::eventually("all have come to the meeting", is_complete);
    }
}
