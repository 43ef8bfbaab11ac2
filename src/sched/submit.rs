//! Admission. A task goes to the first of: an idle worker; a new worker, below core; the queue; a
//! worker that the rule for waking had passed over; a new worker, below max. Or else it is refused.

use super::lane::{Arrival, Target};
use super::notify::{self, Claimed};
use super::refusal::{Admission, Refusal, RejectReason, or_if_full, refuse};
use super::schedule::Entrance;
use super::stats::Outcomes;
use super::{Scheduler, context, schedule, supervise, vacancy};
use crate::idle::mailbox::Claim;
use crate::lifecycle::control::Snapshot;
use crate::queue::task_queue::Limit;
use crate::sys::Backoff;
use crate::task::inline::Task;
use std::cell::Cell;

/// The fast path, for the pool's own lane: a few loads that hit the cache, and one CAS on the line of
/// the worker that spun last.
#[inline(always)]
pub(super) fn claim_top_spinner(pool: &Scheduler) -> Option<Claim<'_>> {
    // Guard G1: `pool.control.load().is_running()`.
    // Guard G2: `pool.inlet.room.claims() == 0`.
    // Guard G3: `pool.inlet.queue.is_empty()`.
    let is_clear = pool.idle.may_have_spinner()
        && pool.control.load().is_running()
        && pool.inlet.room.claims() == 0
        && pool.inlet.queue.is_empty();
    if is_clear {
        pool.idle.claim_top_spinner()
    } else {
        None
    }
}

/// The other common case: the queue is the first place left. The task is not
/// passed in, because copying it before the gate's CAS would stall on the stores that built it.
#[inline(never)]
pub(super) fn enter_if_all_are_busy(target: Target<'_>) -> Option<Entrance<'_>> {
    let (pool, control) = (target.pool, target.pool.control.load());
    // Guard G2: `target.inlet().room.claims() == 0`.
    let is_next = control.is_running()
        && !notify::may_hand_off(pool)
        && !pool.grows_before_queueing(control)
        && target.inlet().room.claims() == 0;
    if is_next {
        schedule::enter(target)
    } else {
        None
    }
}

#[inline(never)]
pub(super) fn enqueue_or_admit(
    target: Target<'_>,
    entrance: Entrance<'_>,
    task: Task,
) -> Admission {
    let queued = push(target, entrance, task, Limit::Capacity);
    or_if_full(queued, |task| {
        admit(target, task, target.inlet().room.claims())
    })
}

/// Admits a task without waiting for room, leaving enough for those `ahead` of it in line.
pub(super) fn admit(target: Target<'_>, task: Task, ahead: usize) -> Admission {
    let attempt = |task| {
        if_allowed(target, task, ahead, |task, control| {
            place(target, task, control)
        })
    };
    // Step S9.
    or_if_full(attempt(task), |task| {
        retry_until_settled(target, task, &attempt)
    })
}

/// Gives a task to an idle worker, or to nobody.
pub(super) fn hand_off(target: Target<'_>, task: Task) -> Admission {
    let ahead = target.inlet().room.claims();
    let attempt = |task| {
        if_allowed(target, task, ahead, |task, _| {
            place_on_any_worker(target, task, |task| refuse(task, RejectReason::Full))
        })
    };
    // Step S9.
    or_if_full(attempt(task), |task| {
        retry_until_settled(target, task, &attempt)
    })
}

#[inline(always)]
fn if_allowed(
    target: Target<'_>,
    task: Task,
    ahead: usize,
    place: impl FnOnce(Task, Snapshot) -> Admission,
) -> Admission {
    let control = target.pool.control.load();
    // Step S1.
    if !target.pool.accepts(control) {
        return refuse(task, RejectReason::ShutDown);
    }
    // Step S2.
    if ahead > 0 && vacancy::room_up_to(target, ahead + 1) <= ahead {
        // A future in line has no timer to do this by. The next attempt finds the room.
        drop_expired(target);
        return refuse(task, RejectReason::Full);
    }
    place(task, control)
}

/// One pass over the places that a task can go.
#[inline(always)]
fn place(target: Target<'_>, task: Task, control: Snapshot) -> Admission {
    let pool = target.pool;
    // Step S3.
    if pool.grows_before_queueing(control) {
        return place_while_growing(target, task);
    }
    // Guard G3: `target.inlet().queue.is_empty()`.
    let may_start = || target.inlet().queue.is_empty() && target.free_permits() > 0;
    // Step S4.
    if let Some(worker) = notify::claim_for_task(pool, may_start)
        && let Some(worker) = schedule::with_permit(target, worker)
    {
        worker.deliver(target.wrap(task, target.arrival_now()));
        return Ok(());
    }
    or_if_full(enqueue(target, task, Limit::Capacity), |task| {
        place_past_full_queue(target, task)
    })
}

/// A pool that would sooner grow than queue uses every worker that it has first.
#[cold]
fn place_while_growing(target: Target<'_>, task: Task) -> Admission {
    let pool = target.pool;
    let on_worker = place_on_any_worker(target, task, |task| refuse(task, RejectReason::Full));
    let grow = |task| grow(target, task, |control| pool.grows_before_queueing(control));
    let Err(refusal) = or_if_full(on_worker, grow) else {
        return Ok(());
    };
    if !refusal.is_failed_start() {
        let queued = enqueue(target, refusal.task, Limit::Capacity);
        return or_if_full(queued, |task| place_past_full_queue(target, task));
    }
    if pool.control.load().workers() == 0 {
        return Err(refusal);
    }
    let queued = enqueue(target, refusal.task, Limit::Capacity);
    or_if_full(queued, |task| refuse(task, RejectReason::SpawnFailed))
}

#[cold]
fn place_past_full_queue(target: Target<'_>, task: Task) -> Admission {
    let requeue = |task| enqueue(target, task, Limit::Capacity);
    // A searcher that is about to take a task will make room, and must not cost a thread.
    let before = lull(target).filter(|(_, control)| control.headroom() > 0);
    // Guard G6: `before.is_some() && lull(target) == before`.
    let is_settled = |_| before.is_some() && lull(target) == before;
    let admission = if drop_expired(target) || before.is_some() {
        requeue(task)
    } else {
        refuse(task, RejectReason::Full)
    };
    // Step S7.
    let admission = or_if_full(admission, |task| place_on_any_worker(target, task, requeue));
    // Step S8.
    or_if_full(admission, |task| grow(target, task, is_settled))
}

/// Claims workers until one takes `task`. Each takes the oldest queued task if there is one, which
/// keeps the order, and then `with_room` may use its place.
fn place_on_any_worker(
    target: Target<'_>,
    mut task: Task,
    with_room: impl Fn(Task) -> Admission,
) -> Admission {
    let (pool, queue) = (target.pool, &target.inlet().queue);
    // Guard G7.
    catch_up_with_joined(pool);
    while let Some(worker) = claim_any(target) {
        let oldest = if pool.is_real_time() && target.lane.is_none() {
            // A pop can wait for a push, and a real-time caller must not.
            if !queue.is_empty() {
                worker.release();
                break;
            }
            None
        } else {
            queue.pop()
        };
        let Some(oldest) = oldest else {
            worker.deliver(target.wrap(task, target.arrival_now()));
            return Ok(());
        };
        worker.deliver(target.wrap(oldest.task, Arrival::Queued(oldest.since)));
        match with_room(task) {
            Err(Refusal {
                task: unplaced,
                reason: RejectReason::Full,
            }) => task = unplaced,
            settled => return settled,
        }
        vacancy::room_made(target);
    }
    refuse(task, RejectReason::Full)
}

fn claim_any(target: Target<'_>) -> Option<Claimed<'_>> {
    if target.free_permits() == 0 {
        return None;
    }
    schedule::with_permit(target, notify::claim_any(target.pool)?)
}

fn grow(target: Target<'_>, task: Task, wanted: impl Fn(Snapshot) -> bool) -> Admission {
    let pool = target.pool;
    // Where tasks run one at a time, a new worker must start on those that are queued.
    let overtakes = |control: Snapshot| {
        (target.is_serial() || control.workers() == 0) && !target.inlet().queue.is_empty()
    };
    // Guard G5: `!overtakes(control)`.
    supervise::start_on_new_worker(target, task, target.arrival_now(), |control| {
        pool.accepts(control) && wanted(control) && !overtakes(control)
    })
}

pub(super) fn enqueue(target: Target<'_>, task: Task, limit: Limit) -> Admission {
    match schedule::enter(target) {
        Some(entrance) => push(target, entrance, task, limit),
        None => refuse(task, RejectReason::ShutDown),
    }
}

/// Pushes a task, and sees to it that a worker will take it.
#[inline(always)]
fn push(target: Target<'_>, entrance: Entrance<'_>, task: Task, limit: Limit) -> Admission {
    let queue = &target.inlet().queue;
    // Step S5.
    if let Err(task) = queue.push(task, limit) {
        return refuse(task, RejectReason::Full);
    }
    // Step S6.
    schedule::announce_push(target, entrance);
    if queue.has_overflow() {
        drop_dead(target);
    }
    Ok(())
}

#[cold]
fn drop_dead(target: Target<'_>) {
    let dead = target.inlet().queue.compact_counted();
    if !dead.is_empty() {
        // For a moment they counted as live.
        vacancy::room_made(target);
    }
    target.pool.settings.hooks.panics.drop_each(dead);
}

/// Says whether any entry had waited longer than the lane's `max_wait`.
pub(super) fn drop_expired(target: Target<'_>) -> bool {
    let expired = target.inlet().queue.take_expired();
    let has_any = !expired.is_empty();
    expired.into_iter().for_each(|task| expire(target, task));
    if has_any {
        vacancy::room_made(target);
    }
    if let Some(lane) = target.lane {
        lane.note_sweep();
    }
    has_any
}

/// Drops an entry that has waited too long, and has left its queue.
pub(super) fn expire(target: Target<'_>, task: Task) {
    // A cancel may come first, up to the last moment.
    let was_live = Cell::new(false);
    let on_expiry = || {
        was_live.set(true);
        target.count(Outcomes::expired);
    };
    let panics = &target.pool.settings.hooks.panics;
    panics.contain(|| task.expire(&on_expiry));
    if !was_live.get() {
        target.inlet().queue.dead().remove(1);
    }
}

/// A worker between two states has neither a task nor an open mailbox. No user code runs there, so
/// rather than refuse a task that it could have taken, a submitter waits for it.
#[cold]
fn retry_until_settled(
    target: Target<'_>,
    mut task: Task,
    attempt: &dyn Fn(Task) -> Admission,
) -> Admission {
    let mut backoff = Backoff::default();
    loop {
        let before = lull(target);
        if before.is_none() {
            backoff.snooze();
        }
        match attempt(task) {
            Err(Refusal {
                task: refused,
                reason: RejectReason::Full,
            }) => task = refused,
            settled => return settled,
        }
        // Guard G8: `lull(target) == before`.
        if before.is_some() && lull(target) == before {
            return refuse(task, RejectReason::Full);
        }
    }
}

/// `None` while a worker is between two states. It changes if one has been.
fn lull(target: Target<'_>) -> Option<(u64, Snapshot)> {
    let pool = target.pool;
    let control = pool.control.load();
    // A stop hook is user code, and its worker counts as busy.
    let is_exiting = control.leaving() > 0 && pool.settings.on_thread_stop.is_none();
    // Whoever queued that work, or was the last worker, is about to start another.
    let is_deserted = control.workers() == 0 && pool.has_work(control);
    // Guard G8: `is_exiting`, `is_deserted`.
    if is_exiting || is_deserted || target.lane.is_some_and(|lane| lane.is_dispatching()) {
        return None;
    }
    // Where no worker sleeps there is no search before every worker has had a task, and a caller
    // is promised no wait.
    let searches = if pool.is_real_time() {
        0
    } else {
        pool.searchers.lull()?
    };
    Some((searches, control))
}

/// A result is visible a moment before its worker is idle. A caller who has joined it waits that
/// moment out, rather than be refused or grow the pool.
fn catch_up_with_joined(pool: &Scheduler) {
    if context::take_joined() {
        let mut backoff = Backoff::default();
        for slot in pool.idle.slots() {
            while slot.finishing().is_set() {
                backoff.snooze();
            }
        }
        // A late notification may have sent it searching, which other pools wait out anyway.
        let is_searching_in_vain =
            || pool.searchers.lull().is_none() && !pool.has_work(pool.control.load());
        // Guard G7.
        while pool.is_real_time() && is_searching_in_vain() {
            backoff.snooze();
        }
    }
}
