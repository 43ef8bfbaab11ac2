//! How much room a lane has, and telling the submitters that wait for it.

use super::lane::Target;
use crate::queue::room::Vacancy;

/// How many more tasks would be admitted now, counted no further than needed to reach `enough`.
pub(super) fn room_up_to(target: Target<'_>, enough: usize) -> usize {
    let queue = &target.inlet().queue;
    let wanted = (enough + queue.len()).saturating_sub(queue.capacity());
    (queue.capacity() + free_workers(target, wanted)).saturating_sub(queue.len())
}

/// Workers that are idle or could be started, and that the lane may use.
fn free_workers(target: Target<'_>, enough: usize) -> usize {
    let (pool, permits) = (target.pool, target.free_permits());
    let control = pool.control.load();
    // A serial lane can't give a new worker a task ahead of those that it has queued.
    let is_serial = target.lane.is_some_and(|lane| lane.max_running() == 1);
    let mut free = if is_serial && !target.inlet().queue.is_empty() {
        0
    } else {
        control.headroom()
    };
    if free < enough.min(permits) && pool.idle.may_have_one() {
        free += pool.idle.count_open(enough.min(permits) - free);
    }
    free.min(permits)
}

/// Wakes the waiters that there is room for. The caller has fenced since it made that room.
#[inline]
pub(super) fn room_made(target: Target<'_>) {
    if target.inlet().room.has_sleepers() {
        call_waiters(target, 0);
    }
}

/// For a worker that has found the lane's queue empty. It can't be claimed while it runs wakers, so
/// if there is no queue, it offers to take a task past the capacity. Says whether it did.
#[cold]
pub(super) fn offer_worker(target: Target<'_>) -> bool {
    let inlet = target.inlet();
    let has_offered = inlet.queue.capacity() == 0 && inlet.room.has_sleepers();
    if has_offered {
        inlet.room.set_offer(true);
    }
    call_waiters(target, 1);
    has_offered
}

/// Whether a worker that has just gone idle must go back and call waiters.
#[inline]
pub(super) fn needs_worker(target: Target<'_>) -> bool {
    let room = &target.inlet().room;
    room.claims() > 0 && room.needs_idle_worker(room_up_to(target, room.claims()))
}

/// `offering` workers are free, besides those that are idle.
#[cold]
pub(super) fn call_waiters(target: Target<'_>, offering: usize) {
    let inlet = target.inlet();
    let vacancy = || Vacancy {
        tasks: room_up_to(target, inlet.room.claims()) + offering,
        is_idle: inlet.queue.is_empty() && (offering > 0 || has_idle_worker(target)),
    };
    inlet.room.call(vacancy, &target.pool.settings.hooks.panics);
}

/// A pool with no worker at all is idle too.
fn has_idle_worker(target: Target<'_>) -> bool {
    let pool = target.pool;
    let is_deserted = pool.control.load().workers() == 0;
    target.free_permits() > 0
        && (is_deserted || (pool.idle.may_have_one() && pool.idle.count_open(1) > 0))
}
