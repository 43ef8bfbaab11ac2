//! How much room a lane has, and telling the submitters that wait for it.

use super::Scheduler;
use super::lane::{Lane, Target};
use crate::sys::{AtomicU64, Instant, Mutex, Relaxed, lock};
use crate::tuning::PREEMPTED;
use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Weak};

/// The lanes whose line may be stuck behind futures that nobody polls. An idle worker looks again.
pub(super) struct Revisits {
    /// By address. `None` is the pool's own.
    lanes: Mutex<BTreeMap<usize, Option<Weak<dyn Lane>>>>,
    due: AtomicU64,
}

impl Revisits {
    pub(super) fn new() -> Self {
        Self {
            lanes: Mutex::default(),
            due: AtomicU64::new(Instant::NEVER.0),
        }
    }

    #[inline]
    pub(super) fn due(&self) -> Instant {
        Instant(self.due.load(Relaxed))
    }
}

/// How many more tasks would be admitted now, counted no further than needed to reach `enough`.
pub(super) fn room_up_to(target: Target<'_>, enough: usize) -> usize {
    let queue = &target.inlet().queue;
    let (capacity, len) = (queue.capacity(), queue.len());
    (capacity + free_workers(target, (enough + len).saturating_sub(capacity))).saturating_sub(len)
}

/// Workers that are idle or could be started, and that the lane may use.
fn free_workers(target: Target<'_>, enough: usize) -> usize {
    let (pool, permits) = (target.pool, target.free_permits());
    // A serial lane can't give a new worker a task ahead of those that it has queued.
    let may_grow = !target.is_serial() || target.inlet().queue.is_empty();
    let mut free = if may_grow {
        pool.control.load().headroom()
    } else {
        0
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

/// Wakes the waiters that there is room for, or all of them after a shutdown.
pub(super) fn call_or_release(target: Target<'_>) {
    // Guard G20: `target.pool.control.load().is_running()`.
    if target.pool.control.load().is_running() {
        call_waiters(target, 0);
    } else {
        let panics = &target.pool.settings.hooks.panics;
        target.inlet().room.call(usize::MAX, panics);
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
    room.is_in_use() && room.needs_idle_worker(room_up_to(target, room.claims() + room.sleepers()))
}

/// `offering` workers are free, besides those that are idle.
#[cold]
pub(super) fn call_waiters(target: Target<'_>, offering: usize) {
    let (pool, inlet) = (target.pool, target.inlet());
    let room = room_up_to(target, inlet.room.claims() + inlet.room.sleepers()) + offering;
    inlet.room.call(room, &pool.settings.hooks.panics);
    // Guard G21.
    if inlet.queue.is_empty() && (offering > 0 || has_idle_worker(target)) && inlet.room.note_idle()
    {
        revisit_later(target);
    } else {
        cancel_needless_revisit(target);
    }
}

/// A pool with no worker at all is idle too.
fn has_idle_worker(target: Target<'_>) -> bool {
    let pool = target.pool;
    let has_one = || pool.idle.may_have_one() && pool.idle.count_open(1) > 0;
    target.free_permits() > 0 && (pool.control.load().workers() == 0 || has_one())
}

fn revisit_later(target: Target<'_>) {
    let pool = target.pool;
    let mut lanes = lock(&pool.revisits.lanes);
    // Under the lock, or this could come after the last sleeper has cancelled it.
    if !target.inlet().room.has_sleepers() {
        return;
    }
    let is_first = lanes.is_empty();
    lanes.insert(address(target), target.lane.map(Lane::downgrade));
    if is_first {
        // A future that takes longer to answer has lost its executor's CPU, or its executor.
        pool.revisits
            .due
            .store((Instant::now() + PREEMPTED).0, Relaxed);
        drop(lanes);
        // Guard G21.
        pool.idle.interrupt_all();
    }
}

/// A worker can't be claimed during a revisit, so one for nobody would make an idle pool look full.
pub(super) fn cancel_needless_revisit(target: Target<'_>) {
    let (revisits, room) = (&target.pool.revisits, &target.inlet().room);
    if room.has_sleepers() {
        return;
    }
    let mut lanes = lock(&revisits.lanes);
    if !room.has_sleepers() && lanes.remove(&address(target)).is_some() && lanes.is_empty() {
        revisits.due.store(Instant::NEVER.0, Relaxed);
    }
}

fn address(target: Target<'_>) -> usize {
    std::ptr::from_ref(target.inlet()).addr()
}

/// For a worker with nothing to do, once [`Revisits::due`] has passed.
#[cold]
pub(super) fn revisit(pool: &Arc<Scheduler>) {
    let mut listed = lock(&pool.revisits.lanes);
    let lanes = mem::take(&mut *listed);
    pool.revisits.due.store(Instant::NEVER.0, Relaxed);
    drop(listed);
    for lane in lanes.into_values() {
        let lane = match lane.map(|lane| lane.upgrade()) {
            Some(None) => continue,
            lane => lane.flatten(),
        };
        let target = Target {
            pool,
            lane: lane.as_deref(),
        };
        // Guard G21.
        target.inlet().room.lapse();
        call_waiters(target, target.free_permits().min(1));
    }
}
