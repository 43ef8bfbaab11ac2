//! Spinning by threads that are not idle workers: joiners, and submitters that wait for room or for
//! a spinner.

use super::idlers::Slot;
use super::settings::IdleStrategy;
use super::{Engine, context};
use crate::pace::{Flood, Haste, Patience};
use crate::raw::mailbox::{Claim, Posture, Status};
use crate::sys::{Instant, MODELLED, Placement, per_thread, spin_round, thread};
use std::cell::Cell;
use std::ptr;
use std::time::Duration;

/// About how long a round of spinning takes.
const ROUND: Duration = Duration::from_micros(2);

per_thread! {
    static PATIENCE: Cell<Patience> = Cell::new(Patience::FRESH);
    static HASTE: Cell<Haste> = Cell::new(Haste::NONE);
}

impl Engine {
    /// Whether a thread that waits on this pool may spin before it sleeps.
    #[inline]
    pub(crate) fn waiters_spin(&self) -> bool {
        !MODELLED && !self.settings.one_cpu && self.tuning.idle() != IdleStrategy::Park
    }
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

/// The first round needs no clock, so a quick answer never pays for one.
#[inline]
fn for_time<T>(time: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let mut deadline = None;
    loop {
        let found = spin_round(&mut poll);
        if found.is_some()
            || deadline
                .get_or_insert_with(|| Instant::now() + time.saturating_sub(ROUND))
                .has_passed()
        {
            return found;
        }
    }
}

/// Lets the other side of a flood get ahead, touching nothing that it writes.
pub(super) fn linger(engine: &Engine) {
    if engine.waiters_spin() && engine.settings.max_spinners != Some(0) {
        for_time(Flood::LINGER, || None::<()>);
    } else {
        thread::yield_now();
    }
}

/// Waits a moment for a worker that was spinning until just now, if the alternative is to wake a
/// sleeper, which costs the submitter several times as much.
pub(super) fn for_spinner<'a>(engine: &Engine, slot: &'a Slot) -> Option<Claim<'a>> {
    let sleepers = engine.lookout.sleepers();
    let is_caller = || context::worker_index(engine.id) == Some(slot.tally.worker);
    if sleepers == 0 || is_caller() || !with_haste(|haste| haste.may_wait(Instant::now())) {
        return None;
    }
    let is_back = || (slot.mailbox.status() != Status::Busy).then_some(());
    spin_round(is_back).or_else(|| {
        let worker = ptr::from_ref(slot).addr();
        let is_hiccup = with_haste(|haste| haste.is_hiccup(worker, slot.rests()));
        if !is_hiccup || has_cpu_for_sleeper(engine, sleepers) {
            return None;
        }
        let returned = for_time(Haste::HICCUP, is_back);
        with_haste(|haste| haste.sat_out_hiccup(returned.is_some()));
        returned
    })?;
    slot.mailbox.try_claim(Posture::Spinning)
}

/// Without one, a woken worker would only push the submitter or the spinner aside.
fn has_cpu_for_sleeper(engine: &Engine, sleepers: usize) -> bool {
    let awake = engine.control.load().workers().saturating_sub(sleepers);
    let submitters = usize::from(!matches!(engine.settings.placement, Placement::Pinned(_)));
    awake + submitters < engine.settings.worker_cpus
}

fn with_haste<T>(decide: impl FnOnce(&mut Haste) -> T) -> T {
    let mut haste = HASTE.with(Cell::get);
    let decision = decide(&mut haste);
    HASTE.with(|current| current.set(haste));
    decision
}

/// Gives the workers a moment to make room, if there is time, and says whether it did.
pub(super) fn for_room(engine: &Engine, deadline: Instant) -> bool {
    if MODELLED || deadline.has_passed() {
        return false;
    }
    let has_room = || {
        engine
            .has_room_for_more_than(engine.room.len())
            .then_some(())
    };
    if engine.settings.queue_capacity >= Flood::WORTHWHILE {
        if engine.room.len() == 0 {
            linger(engine);
        }
    } else if engine.waiters_spin() {
        // So short a queue would be long empty by the end of a linger.
        patiently(Flood::LINGER, has_room);
    }
    // With more submitters than CPUs, the worker may be waiting for this one.
    if has_room().is_none() {
        thread::yield_now();
    }
    true
}
