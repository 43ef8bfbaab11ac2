//! A submitter's side of a lane: what admission asks of it.

use super::join;
use super::runner::{TurnLane, worker_of};
use crate::queue::task_queue::Limit;
use crate::sched::lane::{Arrival, Inlet, Joined, Lane};
use crate::sched::stats::Stats;
use crate::sys::{Instant, Relaxed, lock};
use crate::task::arena::ArenaBox;
use crate::task::inline::{Job, SmallTask, Task};
use crate::task::runner::{OnWorker, Runner};
use std::sync::{Arc, Weak};

/// A task that goes straight to a worker, with a permit of its lane's.
struct Permitted<T> {
    lane: Arc<TurnLane>,
    contents: T,
}

/// One that has no times to carry, and leaves room for the lane in a mailbox.
type Small = Permitted<SmallTask>;
type Large = Permitted<ArenaBox<(Task, Arrival)>>;

impl Job for Small {
    #[inline]
    fn run(self, runner: &Runner<'_>) {
        run_permitted(
            &self.lane,
            self.contents.into(),
            Arrival::Scheduled,
            worker_of(runner),
        );
    }
}

impl Job for Large {
    fn run(self, runner: &Runner<'_>) {
        let (task, arrival) = self.contents.into_inner();
        run_permitted(&self.lane, task, arrival, worker_of(runner));
    }
}

/// Stands on the run queue for one of the lane's orphans, which a joiner may take first.
struct Orphan(Arc<TurnLane>);

impl Job for Orphan {
    fn run(self, runner: &Runner<'_>) {
        self.0.run_orphan(worker_of(runner));
    }
}

fn contents(wrapped: Task) -> (Task, Arrival) {
    if wrapped.is::<Small>() {
        (
            wrapped.into_job::<Small>().contents.into(),
            Arrival::Scheduled,
        )
    } else {
        wrapped.into_job::<Large>().contents.into_inner()
    }
}

#[inline]
fn run_permitted(lane: &TurnLane, task: Task, arrival: Arrival, worker: &OnWorker<'_>) {
    lane.run_from(task, arrival, worker);
    lane.counts.handed_off.fetch_add(1, Relaxed);
    lane.release(worker);
}

impl Lane for TurnLane {
    fn inlet(&self) -> &Inlet {
        &self.inlet
    }

    fn downgrade(&self) -> Weak<dyn Lane> {
        self.this.clone()
    }

    fn max_running(&self) -> usize {
        self.limit
    }

    fn free_permits(&self) -> usize {
        if self.is_limited() {
            self.state.free_permits()
        } else {
            usize::MAX
        }
    }

    fn try_acquire(&self) -> bool {
        self.state.try_acquire()
    }

    fn wrap(&self, mut task: Task, arrival: Arrival) -> Task {
        let lane = self.to_arc();
        if matches!(arrival, Arrival::Scheduled) || !self.inlet.queue.is_timed() {
            match task.shrink() {
                Ok(contents) => return Task::new(Permitted { lane, contents }),
                Err(large) => task = large,
            }
        }
        Task::new(Permitted {
            lane,
            contents: self.pool.arena().place((task, arrival)),
        })
    }

    fn unwrap(&self, wrapped: Task) -> Task {
        self.release_permit();
        if self.has_work() {
            self.issue_turn();
        }
        self.check_idle();
        contents(wrapped).0
    }

    fn adopt(&self, wrapped: Task) -> Task {
        lock(&self.orphans).push(contents(wrapped));
        self.lanes.stalls().clear();
        Task::new(Orphan(self.to_arc()))
    }

    fn push_scheduled(&self, task: Task) {
        let pushed = self.scheduled().push(task, Limit::None);
        debug_assert!(pushed.is_ok());
    }

    fn compact_scheduled(&self) -> Vec<Task> {
        self.scheduled().compact()
    }

    fn request_turn(&self) -> bool {
        self.issue_turn()
    }

    fn has_work(&self) -> bool {
        self.has_scheduled() || (!self.inlet.queue.is_empty() && !self.dispatcher().is_stopping())
    }

    fn is_dispatching(&self) -> bool {
        self.state.is_turn_out() && !self.dispatcher().has_turns_at(self.priority)
    }

    fn join(&self, task: &dyn Joined, worker: &OnWorker<'_>) {
        join::join(self, task, worker);
    }

    fn stats(&self, of_pool: Stats) -> Stats {
        self.inlet.outcomes.fill_in(Stats {
            queued: self.inlet.queue.len(),
            completed: self.counts.completed.load(Relaxed),
            panicked: self.counts.panicked.load(Relaxed),
            handed_off: self.counts.handed_off.load(Relaxed),
            ..of_pool
        })
    }

    fn note_sweep(&self) {
        self.check_idle();
    }

    fn wait_idle(&self, deadline: Instant) -> bool {
        let request = self.quiescence.request();
        self.check_idle();
        self.quiescence
            .wait(request, deadline, self.pool.waiters_spin())
    }
}
