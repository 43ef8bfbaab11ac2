//! A worker's side of a lane: taking its turn, running its tasks, and giving the permit back.

use super::frames::{self, Frame, LaneId};
use super::registry::Lanes;
use super::settings::{LaneSettings, TaskTimes, TimesHook};
use super::state::LaneState;
use crate::lifecycle::quiescence::Quiescence;
use crate::queue::run_queue::Priority;
use crate::queue::task_queue::TaskQueue;
use crate::sched::Executor;
use crate::sched::dispatch::Dispatcher;
use crate::sched::lane::{Arrival, Inlet, Lane};
use crate::sys::{CachePadded, Instant, MODELLED, Mutex, Relaxed, lock, unmodelled};
use crate::task::inline::{Job, Task};
use crate::task::runner::{OnWorker, Origin, Runner};
use crate::tuning::BATCH;
use std::sync::{Arc, OnceLock, Weak};

/// A lane other than the pool's own.
pub(crate) struct TurnLane {
    pub(super) id: LaneId,
    pub(super) this: Weak<Self>,
    /// The pool's own lane.
    pub(super) pool: Executor,
    pub(super) lanes: Arc<Lanes>,
    pub(super) priority: Priority,
    pub(super) limit: usize,
    pub(super) time_tasks: Option<TimesHook>,

    pub(super) inlet: Inlet,
    /// Scopes' helpers and futures' polls. Most lanes never have any.
    scheduled: OnceLock<Box<TaskQueue>>,
    pub(super) state: CachePadded<LaneState>,
    pub(super) counts: CachePadded<Counts>,
    pub(super) quiescence: Quiescence,
    /// Tasks that have a permit, and whose worker failed to start.
    pub(super) orphans: Mutex<Vec<(Task, Arrival)>>,
}

/// Only workers write these.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) completed: unmodelled::AtomicU64,
    pub(super) panicked: unmodelled::AtomicU64,
    pub(super) handed_off: unmodelled::AtomicU64,
    /// Picks at which there was scheduled work.
    mixed_picks: unmodelled::AtomicU64,
}

/// The lane's place on the run queue.
struct Turn(Arc<TurnLane>);

impl Job for Turn {
    fn run(self, runner: &Runner<'_>) {
        let (lane, worker) = (&*self.0, worker_of(runner));
        let has_permit = lane.state.try_acquire();
        let first = if has_permit { lane.pop() } else { None };
        // The turn goes to the back before the task starts, since that may block.
        lane.state.return_turn();
        // Re-check: a submitter may have seen the turn out. And if this worker is taken, one that
        // waits needs the turn to hear of another.
        if lane.has_work() || (first.is_some() && lane.awaits_worker()) {
            lane.send_turn(worker);
        }
        if !has_permit {
            return lane.check_idle();
        }
        if let Some((task, arrival)) = first {
            lane.dispatcher().room_made();
            lane.run_from(task, arrival, worker);
        }
        lane.release(worker);
    }
}

pub(super) fn worker_of<'a>(runner: &Runner<'a>) -> &'a OnWorker<'a> {
    runner
        .worker()
        .expect("a lane's wrappers never leave the pool")
}

impl TurnLane {
    pub(crate) fn new(pool: &Executor, lanes: &Arc<Lanes>, settings: LaneSettings) -> Arc<Self> {
        let queue = TaskQueue::with_times(
            settings.queue_capacity,
            settings.is_timed(),
            settings.max_wait,
        );
        let lane = Arc::new_cyclic(|this: &Weak<Self>| Self {
            id: lanes.add(this.clone()),
            this: this.clone(),
            pool: pool.on_lane(None),
            lanes: Arc::clone(lanes),
            priority: settings.priority,
            limit: settings.max_running,
            time_tasks: settings.time_tasks,
            inlet: Inlet::new(queue, settings.on_full),
            scheduled: OnceLock::new(),
            state: LaneState::new(settings.max_running).into(),
            counts: CachePadded::default(),
            quiescence: Quiescence::default(),
            orphans: Mutex::default(),
        });
        lanes.keep_if_stopping(lane.clone());
        // loom can't see a `OnceLock` publish its value.
        if MODELLED {
            lane.scheduled();
        }
        lane
    }

    pub(super) fn scheduled(&self) -> &TaskQueue {
        self.scheduled
            .get_or_init(|| Box::new(TaskQueue::new(4 * BATCH as usize)))
    }

    pub(super) fn dispatcher(&self) -> Dispatcher<'_> {
        self.pool.dispatcher(self as &dyn Lane)
    }

    pub(super) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("the caller has the lane")
    }

    pub(super) fn is_limited(&self) -> bool {
        self.limit != usize::MAX
    }

    /// Puts the turn on the run queue unless it is out or of no use, and says whether it did.
    pub(super) fn issue_turn(&self) -> bool {
        let is_due = self.state.try_issue_turn();
        if is_due {
            self.dispatcher()
                .push_turn(Task::new(Turn(self.to_arc())), self.priority);
        }
        is_due
    }

    pub(super) fn reissue_turn(&self, worker: &OnWorker<'_>) {
        // Re-check: a submitter may have seen the turn out, or the lane at its limit.
        if self.has_work() {
            self.send_turn(worker);
        }
    }

    fn send_turn(&self, worker: &OnWorker<'_>) {
        if self.issue_turn() {
            worker.end_finishing();
            self.dispatcher().announce();
        }
    }

    pub(super) fn has_scheduled(&self) -> bool {
        self.scheduled.get().is_some_and(|queue| !queue.is_empty())
    }

    /// Scheduled work and queued tasks take turns. The caller holds a permit.
    #[inline(always)]
    fn pop(&self) -> Option<(Task, Arrival)> {
        let queue = &self.inlet.queue;
        let pop_queued = || {
            if self.dispatcher().is_stopping() {
                return None;
            }
            let (task, since) = queue.pop_with_time()?;
            Some((task, Arrival::Queued(since)))
        };
        if !self.has_scheduled() {
            return pop_queued();
        }
        let pop_scheduled = || Some((self.scheduled().pop_task()?, Arrival::Scheduled));
        if self.counts.mixed_picks.fetch_add(1, Relaxed) % 2 == 1 {
            pop_scheduled().or_else(pop_queued)
        } else {
            pop_queued().or_else(pop_scheduled)
        }
    }

    /// Runs `task`, and then more of the lane's on the same permit for as long as that is fair.
    pub(super) fn run_from(&self, mut task: Task, mut arrival: Arrival, worker: &OnWorker<'_>) {
        let is_urgent = frames::current().is_urgent;
        // Inside `run_urgent`, only what waits now: the task outside must get to go on.
        let backlog =
            || self.inlet.queue.len() + self.scheduled.get().map_or(0, |queue| queue.len());
        let most = if is_urgent { 1 + backlog() } else { usize::MAX };
        for run in 1..=most {
            self.run_task(task, arrival, worker);
            if run == most || !(is_urgent || self.may_keep_worker(run)) {
                return;
            }
            let Some(next) = self.pop() else { return };
            (task, arrival) = next;
            worker.note_queued_task();
            worker.end_finishing();
            self.dispatcher().room_made();
        }
    }

    /// A lane keeps its worker while nothing else wants it. A serial lane also keeps it for a few tasks
    /// against its equals, since it has one worker at most and its state is in this one's cache.
    fn may_keep_worker(&self, tasks_run: usize) -> bool {
        let own_turn = usize::from(self.state.is_turn_out());
        let is_short_run = self.limit == 1 && tasks_run < BATCH as usize;
        let rivals = self.dispatcher().rivals(self.priority);
        rivals.is_some_and(|rivals| rivals <= own_turn || is_short_run) && !self.awaits_worker()
    }

    /// Whether submitters wait for a worker, because the lane has no queue.
    fn awaits_worker(&self) -> bool {
        let Inlet { queue, room, .. } = &self.inlet;
        queue.capacity() == 0 && room.has_sleepers() && queue.is_empty()
    }

    /// Runs a task whose worker failed to start, and says whether there was one.
    pub(super) fn run_orphan(&self, worker: &OnWorker<'_>) -> bool {
        let Some((task, arrival)) = lock(&self.orphans).pop() else {
            return false;
        };
        self.run_task(task, arrival, worker);
        worker.end_finishing();
        self.release(worker);
        true
    }

    pub(super) fn run_task(&self, task: Task, arrival: Arrival, worker: &OnWorker<'_>) {
        match self.start(arrival) {
            Some(started) => self.in_frame(arrival, started, worker, |runner| task.run_as(runner)),
            None => self.dispatcher().expire(task),
        }
    }

    /// The time now if the lane is timed, or `None` if the task has waited too long.
    pub(super) fn start(&self, arrival: Arrival) -> Option<Instant> {
        let queue = &self.inlet.queue;
        match arrival {
            Arrival::Scheduled => Some(Instant::default()),
            Arrival::Direct(_) => Some(queue.now()),
            Arrival::Queued(since) => {
                Some(queue.now()).filter(|&now| !queue.is_expired(since, now))
            }
        }
    }

    /// Gives `run` a runner that counts and times a task as this lane's.
    pub(super) fn in_frame(
        &self,
        arrival: Arrival,
        started: Instant,
        worker: &OnWorker<'_>,
        run: impl FnOnce(&Runner<'_>),
    ) {
        let observe = |has_panicked: bool| {
            self.counts.completed.fetch_add(1, Relaxed);
            if has_panicked {
                self.counts.panicked.fetch_add(1, Relaxed);
            }
            if let (Some(hook), Arrival::Direct(since) | Arrival::Queued(since)) =
                (&self.time_tasks, arrival)
            {
                let times = TaskTimes {
                    waited: started.since(since),
                    ran: Instant::now().since(started),
                };
                self.pool.panics().contain(|| hook(times));
            }
        };
        let origin = Origin {
            dead: self.inlet.queue.dead(),
            observer: Some(&observe),
        };
        let frame = Frame {
            priority: self.priority,
            is_urgent: false,
        };
        frames::enter(frame, self.is_limited().then_some(self.id), || {
            run(&Runner::Worker(worker, origin))
        });
    }

    /// Gives back a worker's permit, and looks after whatever was waiting for it.
    pub(super) fn release(&self, worker: &OnWorker<'_>) {
        self.release_permit();
        self.reissue_turn(worker);
        self.check_idle();
        // Re-check: a submitter may be waiting for the permit, or for a worker.
        if self.inlet.room.is_in_use()
            && self.inlet.queue.is_empty()
            && self.state.free_permits() > 0
        {
            worker.end_finishing();
            self.dispatcher().offer_worker();
        }
        // Lanes with work leave no worker idle for those that wait at a pool with no queue.
        if self.pool.inlet().room.has_sleepers() {
            worker.end_finishing();
            self.pool.note_suspension();
        }
    }

    pub(super) fn release_permit(&self) {
        if !self.is_limited() {
            return self.state.release();
        }
        self.lanes.stalls().clear();
        self.state.release();
        self.lanes.stalls().clear();
    }

    /// Serves `wait_idle` if none of the lane's tasks is queued or running.
    pub(super) fn check_idle(&self) {
        let Some(request) = self.quiescence.pending() else {
            return;
        };
        // A task that has left the queue holds a permit, and whoever gives one back looks again.
        if self.state.is_idle(|| !self.has_work()) {
            self.quiescence.serve(request);
        }
    }
}

impl Drop for TurnLane {
    fn drop(&mut self) {
        self.lanes.remove(self.id);
        // The last reference may be a worker's, and these are the user's.
        let hooks = (
            self.time_tasks.take(),
            std::mem::take(&mut self.inlet.on_full),
        );
        self.pool.panics().contain(|| drop(hooks));
    }
}
