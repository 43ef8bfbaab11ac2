//! Making work runnable. It needs no room and meets no policy, and takes the same hand-off as a task.

use super::lane::{Arrival, Target};
use super::notify::{self, Claimed};
use super::supervise;
use crate::queue::gate::Pass;
use crate::queue::run_queue::Priority;
use crate::task::inline::Task;

/// The right to push: a pass, or none for a thread that the pool can't end without.
pub(super) struct Entrance<'a> {
    pub(super) _pass: Option<Pass<'a>>,
}

/// `None` if the pool refuses this thread.
#[inline]
pub(super) fn enter(target: Target<'_>) -> Option<Entrance<'_>> {
    let pool = target.pool;
    let pass = pool.gate.enter();
    // A worker of a dropped pool needs no pass: it looks at the queues before it exits.
    (pass.is_some() || pool.accepts(pool.control.load())).then_some(Entrance { _pass: pass })
}

/// Claims a spinning worker that the lane may use. Deliver what `target.wrap` makes.
#[inline]
pub(super) fn claim_spinner(target: Target<'_>) -> Option<Claimed<'_>> {
    if !target.pool.idle.may_have_spinner() || target.free_permits() == 0 {
        return None;
    }
    if target
        .lane
        .is_some_and(|lane| !lane.inlet().queue.is_empty())
    {
        return None;
    }
    with_permit(target, notify::claim_spinner(target.pool)?)
}

/// The worker comes first. A claimed worker can't exit, so the pool outlives a permit that is held.
#[inline]
pub(super) fn with_permit<'a>(target: Target<'a>, worker: Claimed<'a>) -> Option<Claimed<'a>> {
    if target.try_acquire() {
        return Some(worker);
    }
    worker.release();
    None
}

/// Fails if the pool refuses this thread, or has no worker and can start none.
#[inline]
pub(super) fn try_schedule(target: Target<'_>, task: Task) -> Result<(), Task> {
    let pool = target.pool;
    let control = pool.control.load();
    if !pool.accepts(control) {
        return Err(task);
    }
    if control.workers() == 0 {
        return schedule_on_first_worker(target, task);
    }
    if let Some(worker) = claim_spinner_in_order(target) {
        worker.deliver(target.wrap(task, Arrival::Scheduled));
        return Ok(());
    }
    let Some(entrance) = enter(target) else {
        return Err(task);
    };
    push(target, task, entrance);
    Ok(())
}

/// For a caller that keeps the pool from being sealed.
#[inline(always)]
pub(super) fn schedule_held(target: Target<'_>, task: Task) {
    if let Some(worker) = claim_spinner_in_order(target) {
        return worker.deliver(target.wrap(task, Arrival::Scheduled));
    }
    // The pass is for `wait_idle`, since others may leave their tasks to this push's turn.
    let _pass = target.lane.and_then(|_| target.pool.gate.enter());
    push(target, task, Entrance { _pass });
}

/// `None` if a hand-off would overtake scheduled work.
#[inline(always)]
fn claim_spinner_in_order(target: Target<'_>) -> Option<Claimed<'_>> {
    let pool = target.pool;
    if !pool.idle.may_have_spinner() || !pool.run_queue.is_empty() {
        return None;
    }
    claim_spinner(target)
}

#[cold]
fn schedule_on_first_worker(target: Target<'_>, task: Task) -> Result<(), Task> {
    let pool = target.pool;
    let is_wanted = |control| pool.accepts(control) && control.workers() == 0;
    let task = match supervise::start_on_new_worker(target, task, Arrival::Scheduled, is_wanted) {
        Ok(()) => return Ok(()),
        Err(refusal) if refusal.is_failed_start() && pool.control.load().workers() == 0 => {
            return Err(refusal.task);
        }
        Err(refusal) => refusal.task,
    };
    let Some(entrance) = enter(target) else {
        return Err(task);
    };
    push(target, task, entrance);
    Ok(())
}

#[inline(always)]
fn push(target: Target<'_>, task: Task, entrance: Entrance<'_>) {
    let pool = target.pool;
    match target.lane {
        Some(lane) => lane.push_scheduled(task),
        None => pool.run_queue.push(task, Priority::Normal),
    }
    announce_push(target, entrance);
    let spent = match target.lane {
        Some(lane) => lane.compact_scheduled(),
        None => pool.run_queue.compact(Priority::Normal),
    };
    if !spent.is_empty() {
        pool.settings.hooks.panics.drop_each(spent);
    }
}

/// Follows each push, and lets go of the gate before any user code can run.
#[inline(always)]
pub(super) fn announce_push(target: Target<'_>, entrance: Entrance<'_>) {
    let is_news = target.request_turn();
    drop(entrance);
    if is_news {
        supervise::attend_to_push(target.pool);
    }
}
