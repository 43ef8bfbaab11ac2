//! Keeps a flood of tiny tasks from waking one worker after another.
//!
//! A worker that was woken for next to nothing may become the *lookout*. While there is one,
//! submitters queue their tasks for the workers that are awake, and leave the sleepers be. The
//! lookout naps, and as soon as the pool has slowed it makes the wake-ups that were left out. It
//! counts as busy throughout, so `wait_idle` never returns while there is one.

use super::Engine;
use super::idlers::Slot;
use crate::pace::{Lap, Storm};
use crate::raw::control::Snapshot;
use crate::raw::mailbox::Inbox;
use crate::sys::unmodelled::AtomicUsize;
use crate::sys::{AtomicBool, CachePadded, Instant, MODELLED, Relaxed, SeqCst, fence};
use std::sync::Mutex;

#[derive(Default)]
pub(super) struct Lookout {
    posted: AtomicBool,
    /// Workers in an idle sleep. Only a hint, which loom need not explore.
    sleepers: CachePadded<AtomicUsize>,
    /// Held by the lookout. Nobody waits for it.
    storm: CachePadded<Mutex<Storm>>,
}

impl Lookout {
    pub(super) fn count_as_asleep(&self, sleep: impl FnOnce()) {
        self.sleepers.fetch_add(1, Relaxed);
        sleep();
        self.sleepers.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub(super) fn sleepers(&self) -> usize {
        self.sleepers.load(Relaxed)
    }
}

impl Engine {
    /// Whether this pool can have a lookout at all.
    #[inline]
    pub(super) fn may_have_lookout(&self, control: Snapshot) -> bool {
        control.workers() > 1 && self.backlog.is_roomy()
    }

    /// Whether sleepers are to be left asleep: there is a lookout, and another worker is awake. A
    /// pool that would sooner grow than queue spares nobody, so the lookout never owes a hire.
    #[inline]
    pub(super) fn spares_sleepers(&self, control: Snapshot) -> bool {
        self.may_have_lookout(control)
            && self.lookout.posted.load(Relaxed)
            && (1..control.workers() - 1).contains(&self.lookout.sleepers())
            && !self.grows_before_queueing(control)
    }

    /// For a worker that was `woken` and has run out of work. Keeps lookout for as long as that
    /// pays, and says whether it did.
    #[cold]
    pub(super) fn keep_lookout(&self, slot: &Slot, inbox: &Inbox<'_>, woken: Lap) -> bool {
        // A caller who has just joined this worker's result counts on finding an idle worker.
        if slot.tally.is_finishing() && self.idlers.idle().next().is_none() {
            return false;
        }
        let dry = Lap {
            at: Instant::now(),
            tasks: slot.tally.turns.get(),
        };
        let storm = Storm::was_futile(woken, dry).then(|| self.lookout.storm.try_lock().ok());
        let Some(mut storm) = storm.flatten() else {
            return false;
        };
        if !storm.is_raging(dry.at, || self.turns()) {
            return false;
        }
        slot.tally.end_finishing();
        self.lookout.posted.store(true, Relaxed);
        loop {
            // A model takes one nap, which ends at a point that loom chooses.
            let alarm = Instant::now() + Storm::NAP;
            while !alarm.has_passed() {
                inbox.sleep_until(alarm);
            }
            let lap = Lap {
                at: Instant::now(),
                tasks: self.turns(),
            };
            let control = self.control.load();
            let wanted = control.is_running() && control.excess() == 0 && !MODELLED;
            if !(storm.goes_on(lap, self.backlog.has_work(control)) && wanted) {
                break;
            }
        }
        self.lookout.posted.store(false, Relaxed);
        drop(storm);
        // Pairs with the fence in `attend_to_push`: either that sees the lookout gone, or this sees
        // the task.
        fence(SeqCst);
        let control = self.control.load();
        for _ in 0..self.backlog.len() {
            if !self.nudge_for_backlog(control) {
                break;
            }
        }
        true
    }
}
