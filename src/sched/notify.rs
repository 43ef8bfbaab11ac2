//! The one rule for waking.
//!
//! **A spinning worker is always told of work. A sleeping one is woken only if no worker is
//! searching; and a searcher that finds a task wakes others for the work that is left.**
//!
//! No task is stranded, because a submitter pushes, fences and then reads the count of searchers,
//! while a searcher uncounts itself, fences and then reads the queues. No timer is involved, and a
//! submitter in a flood has one wake-up in flight, unless that is overdue.
//!
//! Waking a worker for every task would run a flood at the speed of the system call. Leaving tasks to
//! the workers that are awake would strand them behind one that blocks, unless a timer rescued them.

use super::{Scheduler, context};
use crate::idle::mailbox::{Claim, Mode};
use crate::idle::searchers::Role;
use crate::idle::workers::IdleWorkers;
use crate::sync::spin;
use crate::sys::{Instant, MODELLED, per_thread};
use crate::task::inline::Task;
use crate::tuning::{Overdue, WAKES_PER_SEARCHER};
use std::cell::Cell;

/// An idle worker that has been claimed, and is counted as the rule needs.
#[must_use = "the worker waits to be delivered to or released"]
pub(super) struct Claimed<'a> {
    pool: &'a Scheduler,
    claim: Claim<'a>,
}

impl Claimed<'_> {
    #[inline]
    pub(super) fn deliver(self, task: Task) {
        match self.claim.mode() {
            Mode::Spinning => {}
            Mode::Sleeping => {
                self.pool.idle.note_waker();
                self.pool.searchers.add(Role::Waking);
            }
            Mode::Searching => self.pool.searchers.change(Role::Searching, Role::Waking),
        }
        self.claim.deliver(task);
    }

    /// Sends the worker to look at the queues instead.
    pub(super) fn release(self) {
        if self.claim.mode() != Mode::Searching {
            self.pool.searchers.add(Role::Searching);
        }
        self.claim.notify();
    }
}

/// False if the rule sends a new task to the queue.
#[inline]
pub(super) fn may_hand_off(pool: &Scheduler) -> bool {
    pool.idle.may_have_spinner() || needs_sleeper(pool)
}

/// The worker that the rule gives a new task to, if the queue that it would overtake `is_empty`.
#[inline]
pub(super) fn claim_for_task(pool: &Scheduler, is_empty: impl Fn() -> bool) -> Option<Claimed<'_>> {
    if pool.idle.may_have_spinner()
        && is_empty()
        && let Some(claimed) = claim_spinner(pool)
    {
        return Some(claimed);
    }
    // Behind a waking worker it queues instead, or a submitter would wake a burst's workers one by one.
    let is_first = pool.idle.may_have_one() && pool.searchers.count() == 0;
    if is_first && !may_be_taken_soon(pool) && is_empty() {
        return claim_listed(pool);
    }
    None
}

pub(super) fn claim_spinner(pool: &Scheduler) -> Option<Claimed<'_>> {
    pool.idle
        .claim_spinner()
        .map(|claim| Claimed { pool, claim })
}

/// A worker that spins or sleeps.
pub(super) fn claim_listed(pool: &Scheduler) -> Option<Claimed<'_>> {
    pool.idle.claim_any().map(|claim| Claimed { pool, claim })
}

/// Any worker that has no task, for a task that can't wait in a queue.
pub(super) fn claim_any(pool: &Scheduler) -> Option<Claimed<'_>> {
    let mut claim = pool.idle.claim_spinner();
    // A searcher in a pool that has just shrunk may have been sent to exit.
    if claim.is_none() && pool.searchers.lull().is_none() && pool.control.load().excess() == 0 {
        claim = claim_spare_searcher(pool);
    }
    claim
        .or_else(|| pool.idle.claim_any())
        .map(|claim| Claimed { pool, claim })
}

/// Scheduled work keeps its searcher, since a pool that is short of workers has started none for it.
fn claim_spare_searcher(pool: &Scheduler) -> Option<Claim<'_>> {
    // Guard G12: `pool.run_queue.is_empty()`.
    let is_spare = || pool.run_queue.is_empty();
    if !is_spare() {
        return None;
    }
    let claim = pool.idle.claim_searcher()?;
    // Re-check: the worker may have been notified only just now.
    if !is_spare() {
        claim.notify();
        return None;
    }
    Some(claim)
}

/// The submitter's half of the rule, after a push and its fence.
#[inline(always)]
pub(super) fn work_queued(pool: &Scheduler) {
    if may_hand_off(pool) {
        notify_for_push(pool);
    } else if !MODELLED && pool.idle.may_have_one() {
        back_up_overdue_searcher(pool);
    }
}

/// Only saves time: the searcher would get to the task in the end.
#[inline(never)]
fn back_up_overdue_searcher(pool: &Scheduler) {
    per_thread! { static OVERDUE: Cell<Overdue> = Cell::new(Overdue::NONE); }
    let mut overdue = OVERDUE.with(Cell::get);
    let is_overdue = overdue.left_to(pool.searchers.ended(), Instant::now);
    OVERDUE.with(|current| current.set(overdue));
    if is_overdue {
        pool.idle.note_waker();
        notify_one(pool);
    }
}

#[cold]
fn notify_for_push(pool: &Scheduler) {
    if pool.idle.may_have_spinner() && add_searcher(pool, IdleWorkers::notify_spinner) {
        return;
    }
    let is_needed = || needs_sleeper(pool) && pool.has_work(pool.control.load());
    // Waiting as long as the wake-up would cost at most doubles that cost, and often saves it.
    if may_be_taken_soon(pool) && spin::sparingly(|| (!is_needed()).then_some(())).is_some() {
        return;
    }
    pool.idle.note_waker();
    // Re-check: others may have relied on a searcher that this thread counted and did not find.
    while is_needed() && !add_searcher(pool, IdleWorkers::notify_any) {}
}

/// The searcher's half of the rule. It has a task, or is about to exit.
pub(super) fn search_ended(pool: &Scheduler, role: Role) {
    pool.searchers.remove(role);
    // Re-check: submitters left their tasks to this worker.
    if pool.idle.may_have_one() && pool.has_work(pool.control.load()) {
        // More searchers than CPUs could not run, but two keep a burst spreading.
        let wanted = pool.backlog().clamp(1, pool.settings.worker_cpus.max(2));
        let missing = wanted.saturating_sub(pool.searchers.count());
        for _ in 0..missing.min(WAKES_PER_SEARCHER) {
            if !notify_one(pool) {
                break;
            }
        }
    }
}

/// Makes a searcher of an idle worker, whether or not there are others. False if none is idle, or
/// there is no work.
pub(super) fn notify_one(pool: &Scheduler) -> bool {
    let notify = |idle: &IdleWorkers| idle.notify_spinner() || idle.notify_any();
    // Re-check: as in `notify_for_push`.
    while pool.idle.may_have_one() && pool.has_work(pool.control.load()) {
        if add_searcher(pool, notify) {
            return true;
        }
    }
    false
}

/// The count comes first, so that a worker is never seen as neither idle nor searching.
fn add_searcher(pool: &Scheduler, notify: impl Fn(&IdleWorkers) -> bool) -> bool {
    pool.searchers.add(Role::Searching);
    let is_notified = notify(&pool.idle);
    if !is_notified {
        pool.searchers.remove(Role::Searching);
    }
    is_notified
}

/// A waking worker has a task of its own, and will only pass the wake-up on. That is worth waiting for
/// only if there is no CPU for another beside it and the submitter.
#[inline]
fn needs_sleeper(pool: &Scheduler) -> bool {
    let spare_cpus = pool.settings.worker_cpus.saturating_sub(2);
    pool.idle.may_have_one() && pool.searchers.are_only_waking(spare_cpus)
}

/// Whether another worker is awake, on a CPU of its own, and so may be back for the task before a
/// sleeper could be woken.
fn may_be_taken_soon(pool: &Scheduler) -> bool {
    let caller = usize::from(context::worker_index(pool.id).is_some());
    !MODELLED && pool.waiters_spin() && pool.awake_workers() > caller
}
