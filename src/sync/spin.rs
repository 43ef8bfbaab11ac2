//! Spinning by a thread that waits for a result or for room, before it sleeps.

use crate::sys::{Instant, per_thread, spin_round};
use crate::tuning::{Patience, WAKE_COST};
use std::cell::Cell;
use std::time::Duration;

per_thread! {
    static PATIENCE: Cell<Patience> = Cell::new(Patience::FRESH);
}

/// Polls for as long as spinning has lately paid on this thread, and no longer than `limit`.
#[inline]
pub(crate) fn patiently<T>(limit: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    if let Some(found) = poll() {
        return Some(found);
    }
    let patience = PATIENCE.with(Cell::get);
    let budget = patience.budget().min(limit);
    let found = if budget.is_zero() {
        None
    } else {
        for_time(budget, poll)
    };
    PATIENCE.with(|current| current.set(patience.after(found.is_some())));
    found
}

/// Polls for about `time`. The first round reads no clock, so a quick answer never pays for one.
#[inline]
pub(crate) fn for_time<T>(time: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let mut deadline = None;
    loop {
        if let Some(found) = spin_round(&mut poll) {
            return Some(found);
        }
        let rest = time.saturating_sub(WAKE_COST);
        if crate::sys::MODELLED
            || deadline
                .get_or_insert_with(|| Instant::now() + rest)
                .has_passed()
        {
            return None;
        }
    }
}
