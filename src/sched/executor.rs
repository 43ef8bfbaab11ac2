//! A pool and one lane of it, as the API and the features see it. Nothing outside `sched` reaches
//! the protocol any other way.

use super::lane::{Arrival, Inlet, Joined, Lane, Target};
use super::refusal::{Admission, Refusal, RejectReason, or_if_full};
use super::stats::{self, Outcomes, Stats};
use super::{Scheduler, context, on_full, schedule, submit, termination, vacancy, wait_for_room};
use crate::idle::mailbox::Claim;
use crate::lifecycle::control::Snapshot;
use crate::sync::latch::Latch;
use crate::sys::{Instant, MODELLED, SeqCst, fence};
use crate::task::arena::SharedArena;
use crate::task::cell::{Failure, JoinSide};
use crate::task::hooks::PanicSink;
use crate::task::inline::Task;
use crate::task::runner::{OnWorker, Origin, Runner};
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Executor {
    pub(super) pool: Arc<Scheduler>,
    /// `None` for the pool's own.
    pub(super) lane: Option<Arc<dyn Lane>>,
}

/// Admission, which may refuse.
impl Executor {
    /// A spinning worker that a new task may go to with no more ado.
    #[inline(always)]
    pub(crate) fn claim_top_spinner(&self) -> Option<Claim<'_>> {
        if self.lane.is_some() {
            None
        } else {
            submit::claim_top_spinner(&self.pool)
        }
    }

    /// Admits a task, or applies the lane's policy to it.
    #[inline(always)]
    pub(crate) fn execute(&self, task: Task) -> Admission {
        self.offer(task)
            .or_else(|refusal| on_full::apply(self.target(), refusal))
    }

    /// Admits a task without waiting for room.
    ///
    /// The task stays where it is until its way is known. Copying it any earlier would stall on the
    /// stores that have just built it.
    #[inline(always)]
    pub(crate) fn offer(&self, task: Task) -> Admission {
        if let Some(worker) = self.claim_top_spinner() {
            worker.deliver(task);
            return Ok(());
        }
        let target = self.target();
        match submit::enter_if_all_are_busy(target) {
            Some(entrance) => submit::enqueue_or_admit(target, entrance, task),
            None => submit::admit(target, task, target.inlet().room.claims()),
        }
    }

    /// Admits a task, blocking for room until `deadline`, which is asked for only if it is needed.
    #[inline]
    pub(crate) fn offer_until(&self, task: Task, deadline: impl FnOnce() -> Instant) -> Admission {
        or_if_full(self.offer(task), |task| {
            wait_for_room::block(self.target(), task, deadline())
        })
    }

    /// Admits a task, or else returns the future that waits for room for it. That is boxed so that
    /// the caller's own future stays small, and is cheap to move when there is no wait.
    #[inline]
    pub(crate) fn offer_async(
        &self,
        task: Task,
    ) -> ControlFlow<Admission, Pin<Box<impl Future<Output = Admission>>>> {
        match self.offer(task) {
            Err(Refusal {
                task,
                reason: RejectReason::Full,
            }) => Continue(Box::pin(wait_for_room::wait(self.target(), task))),
            settled => Break(settled),
        }
    }

    /// Gives a task to an idle worker, or to nobody.
    #[inline]
    pub(crate) fn hand_off(&self, task: Task) -> Admission {
        match self.claim_top_spinner() {
            Some(worker) => {
                worker.deliver(task);
                Ok(())
            }
            None => submit::hand_off(self.target(), task),
        }
    }

    pub(crate) fn count_rejection(&self) {
        self.target().count(Outcomes::rejected);
    }

    /// Cancels an admitted task unless it has started, which frees its room.
    pub(crate) fn cancel<T>(&self, task: &JoinSide<'_, T>) -> bool {
        let is_cancelled = task.abort(Failure::Cancelled, &|| self.free_room());
        if is_cancelled {
            self.target().count(Outcomes::cancelled);
        }
        is_cancelled
    }

    /// Runs a task here if it is still queued, this is one of the pool's workers or a deputy, and its
    /// lane allows.
    /// The task was admitted at `since`, if its lane keeps times.
    #[inline]
    pub(crate) fn run_in_place<T>(&self, task: &JoinSide<'_, T>, since: Instant) {
        let run = |runner: &Runner<'_>| {
            let joined = JoinedTask {
                executor: self,
                task,
                since,
            };
            match (&self.lane, runner.worker()) {
                (Some(lane), Some(worker)) => lane.join(&joined, worker),
                _ => joined.run(runner),
            }
        };
        if self.as_worker(run).is_none() && context::is_deputy(self.pool.id) {
            self.as_deputy(run);
        }
    }

    /// If this is one of the pool's workers, lets `work` run tasks on it, inside the present one.
    #[inline]
    pub(crate) fn as_worker<T>(&self, work: impl FnOnce(&Runner<'_>) -> T) -> Option<T> {
        let slot = self.pool.idle.slot(self.worker_index()?);
        let worker = OnWorker::new(&self.pool.settings.hooks, slot.metrics(), slot.finishing());
        let origin = Origin {
            dead: self.pool.inlet.queue.dead(),
            observer: None,
        };
        Some(work(&Runner::Worker(&worker, origin)))
    }

    /// For a task that has been taken from under its entry in the queue.
    fn free_room(&self) {
        // Guard G18.
        self.inlet().queue.dead().add();
        // Pairs with the fence in `Ticket::sleep`.
        fence(SeqCst);
        vacancy::room_made(self.target());
    }
}

struct JoinedTask<'a, 's, T> {
    executor: &'a Executor,
    task: &'a JoinSide<'s, T>,
    since: Instant,
}

impl<T> Joined for JoinedTask<'_, '_, T> {
    fn latch(&self) -> &Latch {
        self.task.latch()
    }

    fn is_queued(&self) -> bool {
        self.task.is_queued()
    }

    fn arrival(&self) -> Arrival {
        if self.task.takes_room() {
            Arrival::Queued(self.since)
        } else {
            Arrival::Scheduled
        }
    }

    #[inline]
    fn run(&self, runner: &Runner<'_>) {
        self.task
            .run_in_place(runner, &|| self.executor.free_room());
    }

    fn expire(&self) {
        if self
            .task
            .abort(Failure::Expired, &|| self.executor.free_room())
        {
            self.executor.target().count(Outcomes::expired);
        }
    }
}

/// Scheduling: for work that takes no room, meets no policy, and is never taken back. A scheduled
/// task whose job [is spent](crate::task::inline::Job::is_spent) may be dropped unrun.
impl Executor {
    /// Gives what `make` returns to a spinning worker, if there is one. Never queues or wakes.
    #[inline]
    pub(crate) fn try_hand_off(&self, make: impl FnOnce() -> Task) -> bool {
        let target = self.target();
        if !self.pool.accepts(self.control()) {
            return false;
        }
        let Some(worker) = schedule::claim_spinner(target) else {
            return false;
        };
        worker.deliver(target.wrap(make(), Arrival::Scheduled));
        true
    }

    /// Fails only if the pool refuses this thread, or has no worker and can start none.
    #[inline]
    pub(crate) fn schedule(&self, task: Task) -> Result<(), Task> {
        schedule::try_schedule(self.target(), task)
    }

    /// Keeps the pool's workers on after a shutdown. `None` if the pool refuses this thread.
    pub(crate) fn hold(&self) -> Option<Hold> {
        let is_held = self.pool.accepts(self.control()) && self.pool.holds.try_acquire();
        is_held.then(|| Hold(self.clone()))
    }

    /// Whether other work waits for a worker.
    #[inline]
    pub(crate) fn has_waiting_tasks(&self) -> bool {
        self.pool.has_work(self.control())
            || self.pool.alarm.is_overdue()
            || self.lane.as_deref().is_some_and(Lane::has_work)
    }
}

/// Looking at the pool.
impl Executor {
    #[inline]
    pub(crate) fn control(&self) -> Snapshot {
        self.pool.control.load()
    }

    /// Tells the lane from every other that is alive. Never 0.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        match &self.lane {
            Some(lane) => Arc::as_ptr(lane).addr(),
            None => Arc::as_ptr(&self.pool).addr(),
        }
    }

    /// The most workers that the lane can have at once.
    #[inline]
    pub(crate) fn max_running(&self) -> usize {
        self.control().max().min(
            self.lane
                .as_ref()
                .map_or(usize::MAX, |lane| lane.max_running()),
        )
    }

    /// How many CPUs the workers have between them.
    pub(crate) fn cpus(&self) -> usize {
        self.pool.settings.worker_cpus
    }

    #[inline]
    pub(crate) fn worker_index(&self) -> Option<usize> {
        context::worker_index(self.pool.id)
    }

    /// Whether waiting on this thread for the pool to go idle or to end would never return.
    pub(crate) fn is_held_up_by_caller(&self) -> bool {
        context::holds_up(self.pool.id)
    }

    /// Whether a thread that waits on this pool may spin before it sleeps.
    #[inline]
    pub(crate) fn waiters_spin(&self) -> bool {
        !MODELLED && self.pool.waiters_spin()
    }

    #[inline]
    pub(crate) fn panics(&self) -> &PanicSink {
        &self.pool.settings.hooks.panics
    }

    #[inline]
    pub(crate) fn arena(&self) -> &SharedArena {
        &self.pool.arena
    }

    #[inline]
    pub(crate) fn inlet(&self) -> &Inlet {
        self.target().inlet()
    }

    /// For the pool's own lane these are the whole pool's, except for `queued`.
    pub(crate) fn stats(&self) -> Stats {
        let of_pool = stats::read(&self.pool);
        self.lane
            .as_ref()
            .map_or(of_pool, |lane| lane.stats(of_pool))
    }

    /// Says whether no task was queued or running at some moment before `deadline`. For the pool's
    /// own lane, that goes for the whole pool.
    pub(crate) fn wait_idle(&self, deadline: Instant) -> bool {
        if let Some(lane) = &self.lane {
            return lane.wait_idle(deadline);
        }
        let request = self.pool.quiescence.request();
        termination::check_idle(&self.pool);
        self.pool
            .quiescence
            .wait(request, deadline, self.waiters_spin())
    }

    /// Has idle workers spin until `until`, as far as the strategy and the permits allow.
    pub(crate) fn keep_hot(&self, until: Instant) {
        self.pool.live.stay_hot_until(until);
        self.pool.idle.interrupt_all();
    }

    #[inline]
    pub(super) fn target(&self) -> Target<'_> {
        Target {
            pool: &self.pool,
            lane: self.lane.as_deref(),
        }
    }
}

/// Keeps a pool from being sealed, so that scheduling on it can't fail.
pub(crate) struct Hold(Executor);

impl Drop for Hold {
    fn drop(&mut self) {
        if self.0.pool.holds.release() {
            termination::seal(&self.0.pool);
        }
    }
}
