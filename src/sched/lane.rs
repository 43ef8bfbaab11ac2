//! What admission needs of a lane.
//!
//! Every lane has an [`Inlet`], and tasks enter all of them by the same steps. Workers read the pool's
//! own queue directly. Any other lane implements [`Lane`], and puts one *turn* at a time on the run
//! queue, so picking the next task costs the same however many lanes there are.

use super::Scheduler;
use super::settings::OnFull;
use super::stats::{Outcomes, Stats};
use crate::queue::room::Room;
use crate::queue::task_queue::TaskQueue;
use crate::sync::latch::Latch;
use crate::sys::{CachePadded, Instant};
use crate::task::inline::Task;
use crate::task::runner::{OnWorker, Runner};
use std::sync::{Arc, Weak};

/// A lane's queue, its line for room, and what becomes of tasks that don't fit.
pub(crate) struct Inlet {
    pub(crate) queue: TaskQueue,
    pub(crate) room: CachePadded<Room>,
    pub(crate) on_full: OnFull,
    /// Those of the pool's own lane include every other's.
    pub(crate) outcomes: CachePadded<Outcomes>,
}

impl Inlet {
    pub(crate) fn new(queue: TaskQueue, on_full: OnFull) -> Self {
        Self {
            queue,
            room: CachePadded::default(),
            on_full,
            outcomes: CachePadded::default(),
        }
    }
}

/// How work came to a worker. The times are real only if its lane keeps them.
#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    /// A task that had a worker from the time given.
    Direct(Instant),
    /// A task that has been queued since then, and may have expired.
    Queued(Instant),
    /// Work that needed no admission.
    Scheduled,
}

/// A task that a worker is joining.
pub(crate) trait Joined {
    fn latch(&self) -> &Latch;
    fn is_queued(&self) -> bool;
    fn arrival(&self) -> Arrival;
    /// Runs it here if it is still queued.
    fn run(&self, runner: &Runner<'_>);
    fn expire(&self);
}

/// A lane other than the pool's own. Only `join` runs user code.
pub(crate) trait Lane: Send + Sync {
    fn inlet(&self) -> &Inlet;

    fn downgrade(&self) -> Weak<dyn Lane>;

    /// The most of its tasks that may run at once.
    fn max_running(&self) -> usize;

    /// How many more may start now.
    fn free_permits(&self) -> usize;

    /// Counts one more task as running, if the limit allows. [`wrap`](Self::wrap) comes next.
    fn try_acquire(&self) -> bool;

    /// Makes a task that any worker can run, and that gives its permit back.
    fn wrap(&self, task: Task, arrival: Arrival) -> Task;

    /// Undoes `wrap` and `try_acquire`. The caller notifies a worker, since a turn may be due.
    fn unwrap(&self, wrapped: Task) -> Task;

    /// Takes back a wrapped task whose worker never ran, and that has been accepted. It keeps its
    /// permit, so a joiner may need it. Returns what any worker can run in its place.
    fn adopt(&self, wrapped: Task) -> Task;

    /// Adds work that needs no admission.
    fn push_scheduled(&self, task: Task);

    /// Ended work that [`push_scheduled`](Self::push_scheduled) has left behind, to be dropped.
    fn compact_scheduled(&self) -> Vec<Task>;

    /// Follows each push. Puts a turn on the run queue if one is due, and says whether it did.
    fn request_turn(&self) -> bool;

    /// Whether anything waits in the lane. At its limit it has no turn out to show that.
    fn has_work(&self) -> bool;

    /// Whether a worker has the lane's turn in hand, and is about to take a task from it.
    fn is_dispatching(&self) -> bool;

    /// Returns once `task` is no longer queued, having run it if the lane allows.
    fn join(&self, task: &dyn Joined, worker: &OnWorker<'_>);

    /// The pool's stats, with the counts of tasks narrowed to this lane.
    fn stats(&self, of_pool: Stats) -> Stats;

    fn wait_idle(&self, deadline: Instant) -> bool;

    /// Follows a sweep, during which even an empty queue looks as if it had an entry.
    fn note_sweep(&self);
}

/// A pool, and the lane of it that a task is for.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) pool: &'a Arc<Scheduler>,
    /// `None` for the pool's own.
    pub(super) lane: Option<&'a dyn Lane>,
}

impl<'a> Target<'a> {
    pub(super) fn own(pool: &'a Arc<Scheduler>) -> Self {
        Self { pool, lane: None }
    }

    #[inline]
    pub(super) fn inlet(self) -> &'a Inlet {
        self.lane.map_or(&self.pool.inlet, Lane::inlet)
    }

    #[inline]
    pub(super) fn free_permits(self) -> usize {
        self.lane.map_or(usize::MAX, Lane::free_permits)
    }

    #[inline]
    pub(super) fn try_acquire(self) -> bool {
        self.lane.is_none_or(Lane::try_acquire)
    }

    pub(super) fn is_serial(self) -> bool {
        self.lane.is_some_and(|lane| lane.max_running() == 1)
    }

    #[inline]
    pub(super) fn arrival_now(self) -> Arrival {
        Arrival::Direct(self.inlet().queue.now())
    }

    #[inline]
    pub(super) fn wrap(self, task: Task, arrival: Arrival) -> Task {
        match self.lane {
            Some(lane) => lane.wrap(task, arrival),
            None => task,
        }
    }

    pub(super) fn unwrap(self, task: Task) -> Task {
        match self.lane {
            Some(lane) => lane.unwrap(task),
            None => task,
        }
    }

    /// Follows each push, and says whether there is anything new for a worker to see.
    #[inline]
    pub(super) fn request_turn(self) -> bool {
        self.lane.is_none_or(Lane::request_turn)
    }

    /// Counts an outcome for the lane, and for the pool.
    pub(super) fn count(self, count: impl Fn(&Outcomes)) {
        count(&self.pool.inlet.outcomes);
        if let Some(lane) = self.lane {
            count(&lane.inlet().outcomes);
        }
    }
}
