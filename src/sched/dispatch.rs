//! What a lane other than the pool's own needs of the scheduler, to get its tasks to workers.

use super::lane::{Lane, Target};
use super::{Executor, submit, supervise, vacancy};
use crate::lifecycle::control::Phase;
use crate::queue::run_queue::Priority;
use crate::sys::Instant;
use crate::task::inline::Task;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) struct Dispatcher<'a>(Target<'a>);

impl Executor {
    /// Another lane of the same pool.
    pub(crate) fn on_lane(&self, lane: Option<Arc<dyn Lane>>) -> Self {
        Self {
            pool: Arc::clone(&self.pool),
            lane,
        }
    }

    /// For `lane`, which is one of this pool's.
    #[inline]
    pub(crate) fn dispatcher<'a>(&'a self, lane: &'a dyn Lane) -> Dispatcher<'a> {
        Dispatcher(Target {
            pool: &self.pool,
            lane: Some(lane),
        })
    }

    /// A task may have been left to a turn that another submitter has yet to push, where no census
    /// would see it. Says whether every such turn is on the run queue by `deadline`.
    pub(crate) fn await_turns(&self, deadline: Instant) -> bool {
        self.pool.gate.await_pushes(|| deadline.has_passed())
    }

    /// Wakes the lane's waiters after a change to the pool: a shutdown, or a resize.
    pub(crate) fn call_waiters(&self) {
        if self.inlet().room.has_sleepers() {
            vacancy::call_or_release(self.target());
        }
    }

    /// Empties the lane's queue after `shutdown_now`, and returns its live tasks, oldest first.
    pub(crate) fn take_back(&self) -> Vec<Task> {
        let mut dead = Vec::new();
        let tasks = std::iter::from_fn(|| self.inlet().queue.withdraw_oldest(&mut dead)).collect();
        self.panics().drop_each(dead);
        tasks
    }

    /// Whether anything waits at `priority`, in any lane.
    #[inline]
    pub(crate) fn has_work_at(&self, priority: Priority) -> bool {
        let own_queue = || {
            self.pool
                .own_queue(self.control())
                .is_some_and(|queue| !queue.is_empty())
        };
        self.pool.run_queue.has_work_at(priority) || (priority == Priority::Normal && own_queue())
    }

    /// Gives `run` what waits at `priority` now, for as long as no other worker has taken it.
    pub(crate) fn take_waiting(&self, priority: Priority, mut run: impl FnMut(Task)) {
        let pool = &self.pool;
        let in_own_queue = if priority == Priority::Normal {
            pool.inlet.queue.len()
        } else {
            0
        };
        for _ in 0..pool.run_queue.len_at(priority) {
            let Some(task) = pool.run_queue.pop_at(priority) else {
                break;
            };
            run(task);
        }
        for _ in 0..in_own_queue {
            let Some(task) = pool
                .own_queue(self.control())
                .and_then(|queue| queue.pop_task())
            else {
                break;
            };
            vacancy::room_made(Target::own(pool));
            run(task);
        }
    }
}

impl Dispatcher<'_> {
    /// The caller is a worker, or is inside a push. [`announce`](Self::announce) or its like follows.
    pub(crate) fn push_turn(self, turn: Task, priority: Priority) {
        self.0.pool.run_queue.push(turn, priority);
    }

    /// Sees to it that a worker takes the turn. It may call the spawner.
    pub(crate) fn announce(self) {
        supervise::attend_to_push(self.0.pool);
    }

    pub(crate) fn has_turns_at(self, priority: Priority) -> bool {
        self.0.pool.run_queue.has_work_at(priority)
    }

    /// Whether `shutdown_now` has a right to the queued tasks.
    pub(crate) fn is_stopping(self) -> bool {
        self.0.pool.control.load().phase() >= Phase::Stopping
    }

    /// How many turns and other tasks wait at `priority`, or `None` if the pool needs this worker
    /// back for something else.
    pub(crate) fn rivals(self, priority: Priority) -> Option<usize> {
        let pool = self.0.pool;
        let in_own_queue = !pool.inlet.queue.is_empty() || pool.inlet.room.has_sleepers();
        let is_other = |other| other != priority && pool.run_queue.has_work_at(other);
        let has_others = Priority::DESCENDING.into_iter().any(is_other)
            || (in_own_queue && priority != Priority::Normal);
        if has_others || pool.control.load().excess() > 0 || pool.alarm.is_overdue() {
            return None;
        }
        Some(pool.run_queue.len_at(priority) + usize::from(in_own_queue))
    }

    /// Follows a pop. It may run wakers.
    pub(crate) fn room_made(self) {
        vacancy::room_made(self.0);
    }

    /// For a worker that has found the lane's queue empty. It may run wakers.
    pub(crate) fn offer_worker(self) {
        vacancy::offer_worker(self.0);
    }

    /// Drops a task that has waited too long, and has left the queue.
    pub(crate) fn expire(self, task: Task) {
        submit::expire(self.0, task);
    }
}
