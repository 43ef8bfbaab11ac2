//! Ringing the alarm on time, with no thread of its own.
//!
//! **A worker that spins, or is between tasks, looks at the alarm itself. While it is set and any
//! worker sleeps, one idle worker is its keeper, and is awake by the deadline.**
//!
//! A worker becomes the keeper on its way to sleep, if there is none. So a distant deadline is left
//! to a sleeper, and a spinner with a stream of tasks does not pass it to and fro. Whoever leaves the
//! alarm with no keeper interrupts a sleeper: a thread that sets it, a keeper that takes a task, and
//! a worker that may have been interrupted for this, and takes a task instead.

use super::Scheduler;
use crate::sys::{Instant, SeqCst, fence};
use crate::task::runner::OnWorker;
use crate::tuning::{EARLY_RING, Glances};
use std::mem;
use std::sync::Weak;

/// Whoever sets a pool's alarm. Neither method unwinds.
pub(crate) trait Bell: Send + Sync {
    /// Wakes what is due by `time`, and moves the alarm on. Calls `before_delay` ahead of any user
    /// code or long work.
    fn ring(&self, time: Instant, before_delay: &mut dyn FnMut());

    /// The pool has no idle worker to keep the alarm, and may start one.
    fn start_keeper(&self);
}

pub(super) fn with_bell(pool: &Scheduler, call: impl FnOnce(&dyn Bell)) {
    if let Some(bell) = pool.bell.get().and_then(Weak::upgrade) {
        call(&*bell);
    }
}

/// Follows a change that brought the alarm forward, or cleared it. Says whether there is an idle
/// worker that has heard of it, or no need of one.
pub(super) fn announce(pool: &Scheduler) -> bool {
    // Pairs with the fences in `Alarm` and `IdleWorkers::link`, and that of a worker that exits.
    fence(SeqCst);
    let due = pool.alarm.due();
    let Some(keeper) = pool.alarm.keeper() else {
        return due == Instant::NEVER || pool.idle.interrupt_sleeper();
    };
    let control = pool.control.load();
    let may_now_retire = due == Instant::NEVER && control.staying() > pool.kept_workers(control);
    if may_now_retire || pool.alarm.is_unplanned(due) {
        pool.idle.interrupt(keeper);
    }
    true
}

/// One worker's part in the rule.
pub(super) struct Watch<'a> {
    pool: &'a Scheduler,
    worker: usize,
    is_keeper: bool,
    /// It has been listed as a sleeper since its last task, so others may count on it.
    has_slept: bool,
    /// Why it has stopped being idle.
    ring_for: Option<Instant>,
    glances: Glances,
}

impl<'a> Watch<'a> {
    pub(super) fn new(pool: &'a Scheduler, worker: usize) -> Self {
        Self {
            pool,
            worker,
            is_keeper: false,
            has_slept: false,
            ring_for: None,
            glances: Glances::FRESH,
        }
    }

    #[inline]
    pub(super) fn note_sleep(&mut self) {
        self.has_slept = true;
    }

    /// For a worker that would sleep. Returns when it must be awake.
    pub(super) fn keep(&mut self, due: Instant) -> Instant {
        let alarm = &self.pool.alarm;
        self.note_sleep();
        if !self.is_keeper && due != Instant::NEVER {
            self.is_keeper = alarm.try_keep(self.worker);
        }
        if !self.is_keeper {
            return Instant::NEVER;
        }
        alarm.plan(due);
        due
    }

    /// Whether the worker must stay, since all the others may be in long tasks.
    pub(super) fn is_needed_for(&self, due: Instant) -> bool {
        self.is_keeper && due != Instant::NEVER
    }

    /// Whether an idle worker should go and ring. A spinner rings early, so that the way from here
    /// to the timer's task, and the wake-up of the next keeper, are over by the deadline.
    #[inline]
    pub(super) fn is_due(&mut self, due: Instant, now: Instant, is_spinning: bool) -> bool {
        let time = if is_spinning { now + EARLY_RING } else { now };
        if time >= due {
            self.ring_for = Some(time);
        }
        time >= due
    }

    /// For a worker between tasks: the time to ring for, if it should.
    #[inline]
    pub(super) fn time_to_ring(&mut self) -> Option<Instant> {
        let alarm = &self.pool.alarm;
        if !alarm.is_set() {
            return None;
        }
        if self.ring_for.is_some() {
            return self.ring_for.take();
        }
        if alarm.keeper().is_some() || self.glances.skip() {
            return None;
        }
        let now = Instant::now();
        self.glances.looked(now);
        (now >= alarm.due()).then_some(now)
    }

    /// Comes before any user code, and before an exit. A worker that has slept has fenced since.
    #[inline]
    pub(super) fn hand_over(&mut self, on_worker: &OnWorker<'_>) {
        let has_slept = mem::take(&mut self.has_slept);
        if has_slept && mem::take(&mut self.is_keeper) {
            self.pool.alarm.resign();
        }
        if self.pool.alarm.needs_keeper() {
            self.find_keeper(has_slept, on_worker);
        }
    }

    #[cold]
    fn find_keeper(&self, has_slept: bool, on_worker: &OnWorker<'_>) {
        let pool = self.pool;
        if has_slept && pool.idle.interrupt_sleeper() {
            return;
        }
        if pool.grows_before_queueing(pool.control.load()) {
            on_worker.end_finishing();
            with_bell(pool, |bell| bell.start_keeper());
        }
    }
}
