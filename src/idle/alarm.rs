//! A pool's earliest deadline, and the one idle worker that sleeps no longer than that: the *keeper*.
//! `sched/alarm.rs` has the rule that this serves.
//!
//! A write that others must hear of is followed by a fence and a look at the other words, so that of
//! two threads that race, one sees what the other did.

#![forbid(unsafe_code)]

use crate::sys::{
    AcqRel, Acquire, AtomicU64, AtomicUsize, Instant, Relaxed, Release, SeqCst, fence,
};

const NOBODY: usize = usize::MAX;

pub(crate) struct Alarm {
    due: AtomicU64,
    keeper: AtomicUsize,
    /// The deadline that the keeper has planned for.
    planned: AtomicU64,
}

impl Alarm {
    pub(crate) fn new() -> Self {
        Self {
            due: AtomicU64::new(Instant::NEVER.0),
            keeper: AtomicUsize::new(NOBODY),
            planned: AtomicU64::new(Instant::NEVER.0),
        }
    }

    /// `NEVER` if the alarm is not set.
    #[inline]
    pub(crate) fn due(&self) -> Instant {
        Instant(self.due.load(Relaxed))
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.due() != Instant::NEVER
    }

    /// Callers take turns. One who must be heard fences afterwards.
    pub(crate) fn set(&self, due: Instant) {
        self.due.store(due.0, Relaxed);
    }

    #[inline]
    pub(crate) fn keeper(&self) -> Option<usize> {
        // Acquire, from `try_keep`: the keeper's slot is visible.
        let keeper = self.keeper.load(Acquire);
        (keeper != NOBODY).then_some(keeper)
    }

    #[inline]
    pub(crate) fn needs_keeper(&self) -> bool {
        self.is_set() && self.keeper().is_none()
    }

    /// Whether it is due, with no idle worker to ring it. Reads the clock only if there is none.
    #[inline]
    pub(crate) fn is_overdue(&self) -> bool {
        self.needs_keeper() && self.due().has_passed()
    }

    /// Whether the keeper may sleep past `due`.
    pub(crate) fn is_unplanned(&self, due: Instant) -> bool {
        due.0 < self.planned.load(Relaxed)
    }

    /// Makes `worker` the keeper if there is none. It then [plans](Self::plan).
    #[must_use]
    pub(crate) fn try_keep(&self, worker: usize) -> bool {
        let take = |keeper| (keeper == NOBODY).then_some(worker);
        // Release, to `keeper`. Acquire, from `resign`: the last keeper's plan comes before this one's.
        self.keeper.try_update(AcqRel, Relaxed, take).is_ok()
    }

    /// Only the keeper calls this, and it reads the deadline again before it sleeps.
    pub(crate) fn plan(&self, due: Instant) {
        self.planned.store(due.0, Relaxed);
        // Pairs with the fence in `sched::alarm::announce`.
        fence(SeqCst);
    }

    /// Only the keeper calls this, and it then sees to a successor.
    pub(crate) fn resign(&self) {
        // Release, to `try_keep`.
        self.keeper.store(NOBODY, Release);
        // Pairs with the fences in `sched::alarm::announce` and `IdleWorkers::link`.
        fence(SeqCst);
    }
}
