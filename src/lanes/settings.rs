//! What a lane's builder decided.

use crate::queue::run_queue::Priority;
use crate::sched::settings::OnFull;
use std::sync::Arc;
use std::time::Duration;

/// How long one task took, as given to [`time_tasks`](crate::LaneBuilder::time_tasks).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TaskTimes {
    /// From when the task was accepted until a worker took it.
    pub waited: Duration,
    /// From then until it ended, with the task hooks and whatever it ran in place.
    pub ran: Duration,
}

pub(crate) type TimesHook = Arc<dyn Fn(TaskTimes) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct LaneSettings {
    pub(crate) priority: Priority,
    pub(crate) queue_capacity: usize,
    pub(crate) on_full: OnFull,
    /// `usize::MAX` for no limit.
    pub(crate) max_running: usize,
    pub(crate) max_wait: Option<Duration>,
    pub(crate) time_tasks: Option<TimesHook>,
}

impl LaneSettings {
    pub(crate) fn new(queue_capacity: usize, on_full: OnFull) -> Self {
        Self {
            priority: Priority::Normal,
            queue_capacity,
            on_full,
            max_running: usize::MAX,
            max_wait: None,
            time_tasks: None,
        }
    }

    /// Whether the lane reads the clock.
    pub(crate) fn is_timed(&self) -> bool {
        self.max_wait.is_some() || self.time_tasks.is_some()
    }
}
