//! How many workers the pool has: starting one, rolling back a failed start, and exits.

use super::lane::{Arrival, Lane, Target};
use super::refusal::{Admission, RejectReason, refuse};
use super::worker::{self, ThreadKind};
use super::{Scheduler, context, notify, termination, vacancy};
use crate::lifecycle::control::Snapshot;
use crate::queue::run_queue::Priority;
use crate::sys::{CpuSet, SeqCst, fence, per_thread};
use crate::task::inline::{Job, Task};
use crate::task::runner::Runner;
use crate::threads::handover::Launch;
use crate::threads::registry::StartError;
use std::cell::Cell;
use std::sync::{Arc, Weak};

per_thread! { static MAY_BORROW: Cell<bool> = Cell::new(true); }

/// Runs `schedule`, which does not unwind, on a thread that must not be borrowed. If no worker can
/// be started, its work stays queued for the next attempt.
#[inline]
pub(super) fn without_borrowing<T>(schedule: impl FnOnce() -> T) -> T {
    let outer = MAY_BORROW.with(|may_borrow| may_borrow.replace(false));
    let done = schedule();
    MAY_BORROW.with(|may_borrow| may_borrow.set(outer));
    done
}

/// A worker that the control word counts, and that is not running yet.
#[must_use = "a reservation must be started or rolled back"]
struct Reservation {
    pool: Arc<Scheduler>,
    index: usize,
    first_task: Option<Task>,
    /// The lane that has wrapped that task.
    lane: Option<Weak<dyn Lane>>,
    /// It stands in for one that failed to start.
    is_retry: bool,
    /// It takes the pool past its core.
    is_surplus: bool,
}

/// Counts one more worker if there is headroom and it is `wanted`.
fn reserve(pool: &Arc<Scheduler>, wanted: impl Fn(Snapshot) -> bool) -> Option<Reservation> {
    let before = pool.control.try_reserve_worker(wanted)?;
    Some(Reservation {
        pool: Arc::clone(pool),
        index: pool.threads.take_index(|| pool.idle.add_slot()),
        first_task: None,
        lane: None,
        is_retry: false,
        is_surplus: before.workers() >= before.core(),
    })
}

/// Starts a worker with `task` as its first, if one more is `wanted` and the lane may use it.
pub(super) fn start_on_new_worker(
    target: Target<'_>,
    task: Task,
    arrival: Arrival,
    wanted: impl Fn(Snapshot) -> bool,
) -> Admission {
    let is_wanted = |control| target.free_permits() > 0 && wanted(control);
    let Some(mut worker) = reserve(target.pool, is_wanted) else {
        return refuse(task, RejectReason::Full);
    };
    if !target.try_acquire() {
        drop(worker.start());
        return refuse(task, RejectReason::Full);
    }
    worker.first_task = Some(target.wrap(task, arrival));
    worker.lane = target.lane.map(Lane::downgrade);
    let Err((mut worker, _error)) = worker.spawn() else {
        return Ok(());
    };
    let task = worker
        .first_task
        .take()
        .expect("a worker that never ran keeps its task");
    let task = target.unwrap(task);
    worker.roll_back();
    refuse(task, RejectReason::SpawnFailed)
}

impl Reservation {
    /// Starts the worker, or else rolls it back.
    fn start(self) -> Result<(), StartError> {
        self.spawn().map_err(|(reservation, error)| {
            reservation.roll_back();
            error
        })
    }

    fn spawn(self) -> Result<(), (Self, StartError)> {
        let (pool, is_surplus) = (Arc::clone(&self.pool), self.is_surplus);
        context::holding_up(pool.id, || pool.threads.spawn(self.index, self))?;
        if is_surplus {
            // Pairs with the fence in `IdleWorkers::link`.
            fence(SeqCst);
            // A worker that went idle just before saw no surplus, and set no timer.
            if pool.idle.may_have_one() {
                pool.idle.interrupt_all();
            }
        }
        Ok(())
    }

    /// Uncounts a worker whose thread never ran, and looks after the tasks that counted on it.
    ///
    /// They get one more attempt at a thread. If that fails too and the pool has no worker, the
    /// calling thread runs them: they were accepted, and there is nobody to give them back to.
    #[cold]
    fn roll_back(self) {
        let Self {
            pool,
            index,
            first_task,
            lane,
            is_retry,
            ..
        } = self;
        pool.thread_counts.note_failed_start();
        let has_orphan = first_task.is_some();
        if let Some(task) = first_task {
            let orphan = match lane.as_ref().and_then(Weak::upgrade) {
                Some(lane) => lane.adopt(task),
                None => Task::new(Orphan(Box::new(task))),
            };
            pool.run_queue.push(orphan, Priority::Normal);
        }
        pool.threads.release_index(index);
        pool.control.cancel_reservation();
        // Pairs with the fences in `TaskQueue::push` and `IdleWorkers::link`.
        fence(SeqCst);
        let may_go_on = !is_retry || MAY_BORROW.with(Cell::get);
        let is_needed = |control: Snapshot| {
            let is_short = control.workers() == 0 || (has_orphan && !is_retry);
            may_go_on && is_short && (pool.has_work(control) || (!is_retry && pool.alarm.is_set()))
        };
        if !notify::notify_one(&pool) {
            match reserve(&pool, is_needed) {
                Some(last_resort) if is_retry => last_resort.work(ThreadKind::Borrowed),
                Some(retry) => drop(
                    Self {
                        is_retry: true,
                        ..retry
                    }
                    .start(),
                ),
                None => {}
            }
        }
        announce_vacancy(&pool);
        if is_deserted(&pool) {
            pool.terminated.wake_all(&pool.settings.hooks.panics);
        }
    }

    /// Runs the worker on this thread. Then uncounts it, and replaces it if it turns out to be needed.
    fn work(self, kind: ThreadKind) {
        let Self {
            pool,
            index,
            first_task,
            ..
        } = self;
        context::as_worker(pool.id, index, || {
            worker::run(&pool, index, kind, first_task)
        });
        // Step X4. The index goes first, so that indices stay below the maximum.
        pool.threads.release_index(index);
        // Step X5.
        pool.control.finish_exit();
        // Pairs with the fence in `TaskQueue::push`: either that sees the worker gone, or this sees
        // the task.
        fence(SeqCst);
        // Step X6.
        grow_for_backlog(&pool);
        // Step X7.
        if kind == ThreadKind::Own {
            grow_for_alarm(&pool, |control| control.workers() == 0);
            top_up_core(&pool, 1);
        }
        // Step X8.
        announce_vacancy(&pool);
    }
}

impl Launch for Reservation {
    fn run(self, inherited_cpus: Option<CpuSet>) {
        let pool = Arc::clone(&self.pool);
        context::make_home(pool.id);
        if pool
            .settings
            .placement
            .enter(self.index, inherited_cpus)
            .is_err()
        {
            return self.abandon();
        }
        self.work(ThreadKind::Own);
        reap(&pool);
    }

    fn abandon(self) {
        let pool = Arc::clone(&self.pool);
        self.roll_back();
        reap(&pool);
    }
}

/// After a shutdown, whoever waits for termination joins the threads.
fn reap(pool: &Scheduler) {
    if pool.control.load().is_running() {
        pool.threads.reap();
    }
}

/// The first task of a worker that never ran. Only a worker may find it dead, since its own lane
/// keeps count of that, so it never looks spent.
struct Orphan(Box<Task>);

impl Job for Orphan {
    fn run(self, runner: &Runner<'_>) {
        self.0.run_as(runner);
    }
}

/// Sees to it that a worker will take what was just pushed: an idle one, or else a new one if the
/// pool is short of workers.
#[inline(always)]
pub(super) fn attend_to_push(pool: &Arc<Scheduler>) {
    let control = pool.control.load();
    if !is_short_of_workers(pool, control) {
        notify::work_queued(pool);
    } else if !notify::notify_one(pool) {
        // Searchers wake others but start none, so no task is left to them here.
        grow_for_backlog(pool);
    }
}

#[inline]
fn is_short_of_workers(pool: &Scheduler, control: Snapshot) -> bool {
    let queue = &pool.inlet.queue;
    let is_over_capacity = || {
        (queue.has_overflow() || !pool.run_queue.is_empty())
            && pool.backlog() > pool.settings.queue_capacity
    };
    control.headroom() > 0 && (pool.grows_before_queueing(control) || is_over_capacity())
}

/// Starts a worker if there is work and too few workers. Says whether it did.
#[cold]
pub(super) fn grow_for_backlog(pool: &Arc<Scheduler>) -> bool {
    let is_wanted = |control| is_short_of_workers(pool, control) && pool.has_work(control);
    reserve(pool, is_wanted).is_some_and(|worker| worker.start().is_ok())
}

/// Starts a worker to keep the alarm, if that is set and one is `wanted`. False if the start
/// failed, and left the pool with no worker.
pub(super) fn grow_for_alarm(pool: &Arc<Scheduler>, wanted: impl Fn(Snapshot) -> bool) -> bool {
    let Some(worker) = reserve(pool, |control| pool.alarm.is_set() && wanted(control)) else {
        return true;
    };
    without_borrowing(|| worker.start().is_ok()) || pool.control.load().workers() > 0
}

/// Starts workers until the pool has its core, but no more than `most`, because they may fail or
/// retire as fast as they are started.
pub(super) fn start_core(pool: &Arc<Scheduler>, most: usize) -> Result<(), StartError> {
    let is_wanted = |control: Snapshot| control.is_running() && control.workers() < control.core();
    for _ in 0..most {
        let Some(worker) = reserve(pool, is_wanted) else {
            break;
        };
        worker.start()?;
    }
    Ok(())
}

/// Starts workers that a raised core count calls for. If a start fails, the next submit tries again.
pub(super) fn top_up_core(pool: &Arc<Scheduler>, most: usize) {
    if pool.settings.prestart && !pool.settings.retire_core_threads {
        drop(start_core(pool, most));
    }
}

/// Whether a pool that is ending has a poll or a timer left, for which no thread could be started.
pub(super) fn is_deserted(pool: &Scheduler) -> bool {
    let control = pool.control.load();
    let has_any = || !pool.run_queue.is_empty() || pool.alarm.is_set();
    !control.is_running() && control.workers() == 0 && has_any()
}

fn announce_vacancy(pool: &Arc<Scheduler>) {
    // Step X8.
    if pool.inlet.room.is_in_use() {
        vacancy::call_waiters(Target::own(pool), 0);
    }
    // Step X8.
    termination::check_idle(pool);
    // Step X8.
    termination::try_terminate(pool);
}
