//! Spinning by a thread that waits for a result or for room, before it sleeps.

use crate::sys::{Instant, MODELLED, per_thread, spin_round, thread};
use crate::tuning::{COMPANY, Contention, LONGEST_PAUSE, Patience, Ration, WAKE_COST};
use std::cell::Cell;
use std::time::Duration;

per_thread! {
    static CONTENTION: Cell<Contention> = Cell::new(Contention::NONE);
    static RATION: Cell<Ration> = Cell::new(Ration::FULL);
    static PATIENCE: Cell<Patience> = Cell::new(Patience::FRESH);
}

/// Polls for as long as spinning has lately paid on this thread, and no longer than `limit`.
#[inline]
pub(crate) fn patiently<T>(limit: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    if let Some(found) = poll() {
        return Some(found);
    }
    if limit.is_zero() {
        return None;
    }
    let patience = PATIENCE.with(Cell::get);
    let budget = patience.budget().min(limit);
    let mut found = for_time(budget.min(COMPANY), &mut poll);
    // Whoever is to answer may be waiting for this CPU. A timed wait can't afford to yield.
    for _ in 1..budget.div_duration_f32(COMPANY) as u32 {
        if found.is_some() {
            break;
        }
        if limit > LONGEST_PAUSE && give_way(|| true) == Cpu::Shared {
            // Spinning on would keep the other thread waiting for whole time slices.
            PATIENCE.with(|current| current.set(Patience::EXHAUSTED));
            return poll();
        }
        found = for_time(COMPANY, &mut poll);
    }
    PATIENCE.with(|current| current.set(patience.after(found.is_some())));
    found
}

/// Polls for one round, unless such rounds have lately taken much of this thread's time.
pub(crate) fn sparingly<T>(poll: impl FnMut() -> Option<T>) -> Option<T> {
    let (ration, before) = (RATION.with(Cell::get), Instant::now());
    if !ration.has_time(before) {
        return None;
    }
    let found = spin_round(poll);
    RATION.with(|current| current.set(ration.after(before, Instant::now())));
    found
}

/// What a yield has shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cpu {
    Own,
    Shared,
}

/// Yields to the other side of a queue, unless yields have lately given the CPU away for whole time
/// slices. A thread that sleeps instead gets it back as soon as it is woken. A slow yield
/// is held against the next only if it `was_wasted`.
pub(crate) fn give_way(was_wasted: impl FnOnce() -> bool) -> Cpu {
    let (mut contention, before) = (CONTENTION.with(Cell::get), Instant::now());
    if MODELLED || contention.is_paused(before) {
        return Cpu::Shared;
    }
    thread::yield_now();
    let now = Instant::now();
    if was_wasted() {
        contention.note(now, now.since(before));
    }
    CONTENTION.with(|current| current.set(contention));
    if now.since(before) > COMPANY {
        Cpu::Shared
    } else {
        Cpu::Own
    }
}

/// Polls for about `time`. The first round reads no clock, so a quick answer never pays for one.
#[inline]
pub(crate) fn for_time<T>(time: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    if time.is_zero() {
        return None;
    }
    let mut deadline = None;
    loop {
        if let Some(found) = spin_round(&mut poll) {
            return Some(found);
        }
        let rest = time.saturating_sub(WAKE_COST);
        if MODELLED
            || deadline
                .get_or_insert_with(|| Instant::now() + rest)
                .has_passed()
        {
            return None;
        }
    }
}
