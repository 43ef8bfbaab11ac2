//! Scheduled work, by priority, and whose turn it is.
//!
//! What is scheduled has been admitted already, or needs no admission: a scope's helper, a future's
//! poll, a lane's turn. So nothing here is ever refused, evicted or taken back.

use super::task_queue::{Limit, TaskQueue};
use crate::sys::{AtomicU32, Relaxed};
use crate::task::inline::Task;

/// Which of a pool's lanes a free worker serves first. Lanes of one priority take turns, and a lower
/// priority gets at least one pick in 32, so that none starves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// For bulk work.
    Low,
    /// That of the pool's own queue.
    #[default]
    Normal,
    /// For work that somebody is waiting for.
    High,
}

impl Priority {
    pub(crate) const DESCENDING: [Self; 3] = [Self::High, Self::Normal, Self::Low];
}

/// How many picks in a row may pass over waiting work. Two priorities can come due together, and
/// the second is then served on the 32nd.
const MOST_PASSED_OVER: u8 = 30;

pub(crate) struct RunQueue {
    /// A bit for each priority that has ever been used. The others cost a worker nothing.
    used: AtomicU32,
    by_priority: [TaskQueue; 3],
}

/// One worker's memory of its picks.
#[derive(Default)]
pub(crate) struct Turns {
    passed_over: [u8; 3],
    /// Scheduled tasks to take before the pool's own queue has its next turn.
    before_own_queue: u8,
    was_scheduled: bool,
}

impl Turns {
    /// False if the latest pick came from the pool's own queue.
    #[inline]
    pub(crate) fn was_scheduled(&self) -> bool {
        self.was_scheduled
    }
}

impl RunQueue {
    pub(crate) fn new() -> Self {
        // Futures and scopes mostly run at `Normal`. The others hold one entry for each busy lane.
        Self {
            used: AtomicU32::new(0),
            by_priority: [32, 256, 32].map(TaskQueue::new),
        }
    }

    /// Adds a task, and then fences, as [`TaskQueue::push`] does.
    #[inline(always)]
    pub(crate) fn push(&self, task: Task, priority: Priority) {
        if !self.is_used(priority) {
            // Relaxed: the push's fence orders it, like the push itself.
            self.used.fetch_or(1 << priority as u32, Relaxed);
        }
        let pushed = self.by_priority[priority as usize].push(task, Limit::None);
        debug_assert!(pushed.is_ok());
    }

    /// As [`TaskQueue::compact`].
    #[inline]
    pub(crate) fn compact(&self, priority: Priority) -> Vec<Task> {
        self.by_priority[priority as usize].compact()
    }

    /// Takes the next task from here or from `own`, the pool's own queue, which is `Normal`.
    #[inline(always)]
    pub(crate) fn pop(&self, own: Option<&TaskQueue>, turns: &mut Turns) -> Option<Task> {
        let used = self.used.load(Relaxed);
        if used == 0 {
            return own?.pop_task();
        }
        turns.was_scheduled = true;
        // Spares the usual program with futures the choice, and a copy of the task.
        if used == 1 << Priority::Normal as u32 && own.is_none_or(TaskQueue::is_empty) {
            turns.before_own_queue = turns.before_own_queue.saturating_sub(1);
            return self.by_priority[Priority::Normal as usize].pop_task();
        }
        self.pop_in_turn(own, turns)
    }

    fn pop_in_turn(&self, own: Option<&TaskQueue>, turns: &mut Turns) -> Option<Task> {
        let is_overdue =
            |&priority: &Priority| turns.passed_over[priority as usize] >= MOST_PASSED_OVER;
        let overdue = Priority::DESCENDING.into_iter().find(is_overdue);
        for priority in overdue.into_iter().chain(Priority::DESCENDING) {
            turns.passed_over[priority as usize] = 0;
            let task = match priority {
                Priority::Normal => self.pop_normal(own, turns),
                _ => self.pop_at(priority),
            };
            if task.is_some() {
                self.count_passed_over(priority, own, turns);
                return task;
            }
        }
        None
    }

    /// The pool's own queue gets one turn for each round of the other `Normal` work.
    fn pop_normal(&self, own: Option<&TaskQueue>, turns: &mut Turns) -> Option<Task> {
        if turns.before_own_queue > 0 {
            turns.before_own_queue -= 1;
            if let Some(task) = self.pop_at(Priority::Normal) {
                return Some(task);
            }
        }
        let Some(task) = own.and_then(TaskQueue::pop_task) else {
            return self.pop_at(Priority::Normal);
        };
        turns.was_scheduled = false;
        turns.before_own_queue = self.len_at(Priority::Normal).min(MOST_PASSED_OVER.into()) as u8;
        Some(task)
    }

    fn count_passed_over(&self, picked: Priority, own: Option<&TaskQueue>, turns: &mut Turns) {
        for lower in Priority::DESCENDING
            .into_iter()
            .filter(|&other| other < picked)
        {
            let in_own_queue = lower == Priority::Normal && own.is_some_and(|own| !own.is_empty());
            let count = &mut turns.passed_over[lower as usize];
            *count = if in_own_queue || self.has_work_at(lower) {
                *count + 1
            } else {
                0
            };
        }
    }

    pub(crate) fn pop_at(&self, priority: Priority) -> Option<Task> {
        self.queue(priority)?.pop_task()
    }

    #[inline]
    pub(crate) fn has_work_at(&self, priority: Priority) -> bool {
        self.queue(priority).is_some_and(|queue| !queue.is_empty())
    }

    pub(crate) fn len_at(&self, priority: Priority) -> usize {
        self.queue(priority).map_or(0, TaskQueue::len)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.used.load(Relaxed) == 0 || !Priority::DESCENDING.iter().any(|&p| self.has_work_at(p))
    }

    pub(crate) fn len(&self) -> usize {
        Priority::DESCENDING
            .iter()
            .map(|&priority| self.len_at(priority))
            .sum()
    }

    #[inline]
    fn is_used(&self, priority: Priority) -> bool {
        self.used.load(Relaxed) & 1 << priority as u32 != 0
    }

    #[inline]
    fn queue(&self, priority: Priority) -> Option<&TaskQueue> {
        self.is_used(priority)
            .then(|| &self.by_priority[priority as usize])
    }
}
