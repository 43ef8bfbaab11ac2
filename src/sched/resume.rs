//! Scheduling for work that the pool has accepted already, and that has been suspended: how it is
//! resumed, and the alarm that resumes it at a deadline.

use super::lane::Inlet;
use super::refusal::RejectReason;
use super::{Bell, Executor, alarm, context, schedule, supervise};
use crate::sys::Instant;
use crate::task::inline::{Job, Task};
use std::sync::Weak;

impl Executor {
    /// Never fails, and never runs `job` on this thread. The caller is one of the pool's workers, or
    /// a [`Hold`](super::Hold) lasts until `job` has been run.
    ///
    /// The task is built where it is stored, since each copy of it would stall on the last.
    #[inline(never)]
    pub(crate) fn resume(&self, job: impl Job + 'static) {
        supervise::without_borrowing(|| schedule::schedule_held(self.target(), Task::new(job)));
    }

    /// Looks after work that was resumed while no thread could be started. If there is still none,
    /// that work runs on this thread.
    pub(crate) fn rescue_resumed(&self) {
        if self.control().workers() == 0 {
            supervise::grow_for_backlog(&self.pool);
        }
    }

    /// Whether a task that could go on should give its worker back to the pool.
    #[inline]
    pub(crate) fn needs_worker(&self) -> bool {
        self.has_waiting_tasks() || self.control().excess() > 0 || self.pool.inlet.room.claims() > 0
    }

    /// Follows each suspension. In a pool with no queue, submitters wait for an idle worker, and tasks
    /// that keep resuming each other leave none. So those count as spills, which let a waiter in.
    #[inline]
    pub(crate) fn note_suspension(&self) {
        let Inlet { queue, room, .. } = &self.pool.inlet;
        if queue.capacity() == 0 && room.has_sleepers() && queue.is_empty() {
            let resumed = self.pool.run_queue.len();
            if resumed > 0 {
                room.note_spill(resumed, self.panics());
            }
        }
    }

    /// Runs `work`, which does not unwind, and which the pool can't end without.
    pub(crate) fn holding_up<T>(&self, work: impl FnOnce() -> T) -> T {
        context::holding_up(self.pool.id, work)
    }

    /// Whether the pool takes new work from this thread.
    pub(crate) fn accepts_caller(&self) -> bool {
        self.pool.accepts(self.control())
    }

    /// Why work that needs no room has just been refused.
    #[cold]
    pub(crate) fn refusal(&self) -> RejectReason {
        if self.accepts_caller() {
            RejectReason::SpawnFailed
        } else {
            RejectReason::ShutDown
        }
    }
}

/// The alarm. Whoever sets it has a [`Hold`](super::Hold) until it is cleared.
impl Executor {
    /// Comes once, before the first worker starts.
    pub(crate) fn install_bell(&self, bell: Weak<dyn Bell>) {
        let installed = self.pool.bell.set(bell);
        debug_assert!(installed.is_ok());
    }

    /// `NEVER` if it is not set.
    pub(crate) fn alarm(&self) -> Instant {
        self.pool.alarm.due()
    }

    /// For a worker in a long task, which may be the only one that can.
    #[inline]
    pub(crate) fn ring_alarm_if_overdue(&self) {
        if self.pool.alarm.is_overdue() && self.worker_index().is_some() {
            self.ring_alarm();
        }
    }

    /// Wakes whatever is due, for a worker that is blocked in a task.
    pub(crate) fn ring_alarm(&self) {
        alarm::with_bell(&self.pool, |bell| bell.ring(Instant::now(), &mut || ()));
    }

    /// Callers take turns. `NEVER` clears the alarm.
    pub(crate) fn set_alarm(&self, due: Instant) {
        self.pool.alarm.set(due);
    }

    /// Follows a change that brought the alarm forward, or cleared it. If no worker is idle, the
    /// alarm gets a new one wherever a task would sooner than queue.
    pub(crate) fn announce_alarm(&self) {
        let pool = &self.pool;
        if !alarm::announce(pool) {
            // One that is leaving has been idle for its keep-alive, and is replaced if it is the last.
            supervise::grow_for_alarm(pool, |control| {
                pool.grows_before_queueing(control)
                    && control.leaving() == 0
                    && pool.idle.count_open(1) == 0
            });
        }
    }

    /// Tries again if the alarm has no worker because none could be started. False if that has
    /// failed too.
    pub(crate) fn ensure_worker_for_alarm(&self) -> bool {
        supervise::grow_for_alarm(&self.pool, |control| control.workers() == 0)
    }
}
