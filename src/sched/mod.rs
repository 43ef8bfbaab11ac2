//! The steps that cross components: where a task goes, what a worker does next, and when the pool
//! grows, shrinks and ends. `docs/protocol.md` says why they lose no task.
//!
//! [`Scheduler`] only holds the components. The steps are free functions, so each file's `use` lines
//! show whom it calls, and calls go only down this list:
//!
//! | Files | Job |
//! |---|---|
//! | `executor`, `deputy`, `dispatch`, `resume`, `owner` | What features and the API may do with a pool |
//! | `on_full`, `wait_for_room` | A task that does not fit |
//! | `submit` | Admission, which may refuse |
//! | `schedule` | Scheduling, which does not |
//! | `supervise` | Starting workers, and replacing those that exit |
//! | `worker`, `idle_period`, `pacer`, `throttle` | A worker's loop, its wait, whether it spins, and when it pops |
//! | `vacancy`, `termination`, `notify`, `alarm` | Who must hear of room, of an idle pool, of work, and of a deadline |
//! | `lane`, `context`, `settings`, `stats`, `refusal`, `wait_graph` | What the steps share |

#![forbid(unsafe_code)]

mod alarm;
mod context;
mod deputy;
pub(crate) mod dispatch;
mod executor;
mod idle_period;
pub(crate) mod lane;
mod notify;
mod on_full;
pub(crate) mod owner;
mod pacer;
pub(crate) mod refusal;
mod resume;
mod schedule;
pub(crate) mod settings;
pub(crate) mod stats;
mod submit;
mod supervise;
mod termination;
mod throttle;
mod vacancy;
mod wait_for_room;
mod wait_graph;
mod worker;

pub(crate) use alarm::Bell;
pub(crate) use context::note_joined;
pub(crate) use executor::{Executor, Hold};

use crate::idle::alarm::Alarm;
use crate::idle::permits::SpinPermits;
use crate::idle::searchers::Searchers;
use crate::idle::workers::IdleWorkers;
use crate::lifecycle::control::{Control, Phase, Snapshot};
use crate::lifecycle::holds::Holds;
use crate::lifecycle::quiescence::Quiescence;
use crate::queue::gate::Gate;
use crate::queue::run_queue::RunQueue;
use crate::queue::task_queue::TaskQueue;
use crate::sync::wait_list::WaitList;
use crate::sys::CachePadded;
use crate::task::arena::SharedArena;
use crate::threads::registry::Threads;
use context::PoolId;
use lane::Inlet;
use settings::{LiveSettings, Settings};
use stats::ThreadCounts;
use std::sync::{OnceLock, Weak};
use throttle::Throttle;

/// What a pool's threads share. A steady stream of hand-offs writes none of the unpadded fields, so
/// they stay in every cache.
pub(crate) struct Scheduler {
    id: PoolId,
    settings: Settings,
    live: LiveSettings,

    control: Control,
    quiescence: CachePadded<Quiescence>,
    holds: CachePadded<Holds>,
    terminated: WaitList,

    /// The pool's own lane.
    inlet: Inlet,
    revisits: vacancy::Revisits,
    run_queue: RunQueue,
    gate: Gate,
    throttle: Throttle,
    /// For closures that are too large for a task.
    arena: SharedArena,

    idle: IdleWorkers,
    searchers: Searchers,
    /// `None` if `max_spinners` sets no cap of its own.
    spin_permits: Option<SpinPermits>,
    /// One fewer than the workers' CPUs.
    default_spin_permits: SpinPermits,
    alarm: CachePadded<Alarm>,
    /// Set before the first worker starts.
    bell: OnceLock<Weak<dyn Bell>>,

    threads: Threads,
    thread_counts: ThreadCounts,
}

impl Scheduler {
    /// Whether the calling thread may submit.
    #[inline]
    fn accepts(&self, control: Snapshot) -> bool {
        control.is_running() || (control.phase() == Phase::Closing && context::is_on_duty(self.id))
    }

    /// The pool's own queue, unless `shutdown_now` has a right to its tasks.
    #[inline]
    fn own_queue(&self, control: Snapshot) -> Option<&TaskQueue> {
        (control.phase() != Phase::Stopping).then_some(&self.inlet.queue)
    }

    /// Whether a worker has anything to take.
    #[inline]
    fn has_work(&self, control: Snapshot) -> bool {
        self.own_queue(control)
            .is_some_and(|queue| !queue.is_empty())
            || !self.run_queue.is_empty()
    }

    /// How much work waits for a worker.
    fn backlog(&self) -> usize {
        self.inlet.queue.len() + self.run_queue.len()
    }

    /// Whether a task with no idle worker gets a new one sooner than a place in the queue.
    #[inline]
    fn grows_before_queueing(&self, control: Snapshot) -> bool {
        let limit = if self.settings.grow_first {
            control.max()
        } else {
            control.core().max(1)
        };
        control.workers() < limit
    }

    /// How many workers stay however long they are idle, if the alarm is not set.
    fn kept_workers(&self, control: Snapshot) -> usize {
        if self.settings.retire_core_threads {
            0
        } else {
            control.core()
        }
    }

    /// Whether a thread that waits on this pool may spin before it sleeps.
    #[inline]
    fn waiters_spin(&self) -> bool {
        !self.settings.one_cpu && self.live.idle() != settings::IdleStrategy::Park
    }

    /// Only a hint.
    fn awake_workers(&self) -> usize {
        self.control
            .load()
            .workers()
            .saturating_sub(self.idle.asleep())
    }

    /// Whether no worker ever sleeps, which is where real-time callers are promised no system call.
    fn is_real_time(&self) -> bool {
        self.live.idle() == settings::IdleStrategy::Spin && self.spin_permits.is_none()
    }
}
