//! Scheduling for work that the pool has accepted already, and that has been suspended.

use super::lane::Inlet;
use super::refusal::RejectReason;
use super::{Executor, schedule, supervise};
use crate::task::inline::Task;

impl Executor {
    /// Never fails, and never runs `task` on this thread. The caller is one of the pool's workers, or
    /// a [`Hold`](super::Hold) lasts until `task` has been run.
    #[inline]
    pub(crate) fn resume(&self, task: Task) {
        supervise::without_borrowing(|| schedule::schedule_held(self.target(), task));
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

    /// Whether the pool takes new work from this thread.
    pub(crate) fn accepts_caller(&self) -> bool {
        self.pool.accepts(self.control())
    }

    /// Counts a refusal to [`schedule`](Self::schedule), and says why it came.
    #[cold]
    pub(crate) fn count_refusal(&self) -> RejectReason {
        self.count_rejection();
        if self.accepts_caller() {
            RejectReason::SpawnFailed
        } else {
            RejectReason::ShutDown
        }
    }
}
