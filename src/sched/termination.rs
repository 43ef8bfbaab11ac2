//! Noticing that the pool is idle, and ending it: close, seal, terminate.
//!
//! There is no shared count of tasks, which would cost every hand-off a second cache line. Instead,
//! while somebody wants to know, each worker that goes idle or exits takes a census of the others.

use super::Scheduler;
use crate::lifecycle::control::Phase;

/// Serves `wait_idle`, and closes a dropped pool, if no task is queued or running. The caller has
/// fenced since it went idle, exited or asked. Runs no user code while the pool has a worker.
#[inline]
pub(super) fn check_idle(pool: &Scheduler) {
    let request = pool.quiescence.pending();
    let is_closing = pool.control.load().phase() == Phase::Closing && !pool.holds.is_closed();
    if (request.is_some() || is_closing) && is_idle(pool) {
        if let Some(request) = request {
            pool.quiescence.serve(request);
        }
        if is_closing {
            close(pool);
        }
    }
}

/// One census is no snapshot: a worker further on may hand a task to one already counted. Two that
/// agree show that every worker was idle while the queues were empty.
#[cold]
fn is_idle(pool: &Scheduler) -> bool {
    let census = || {
        let census = pool.idle.census()?;
        // A worker that is starting or exiting is counted, but has no mailbox. One in excess is
        // about to exit, and must not be there to take a task once the pool is idle.
        let control = pool.control.load();
        // Guard G13: `census.idle == control.workers()`, `control.excess() == 0`.
        (census.idle == control.workers() && control.excess() == 0).then_some(census)
    };
    let first = census();
    // Guard G14: `is_drained(pool)`, `census() == first`.
    first.is_some() && is_drained(pool) && census() == first
}

fn is_drained(pool: &Scheduler) -> bool {
    pool.inlet.queue.is_empty() && pool.run_queue.is_empty()
}

/// Waits out the pushes in flight, and seals the pool unless something holds it open.
pub(super) fn close(pool: &Scheduler) {
    // Step D3.
    pool.gate.close();
    // Step D4.
    if pool.holds.close() {
        seal(pool);
    }
}

/// Lets workers exit when they run out of work.
pub(super) fn seal(pool: &Scheduler) {
    // Step D4.
    pool.control.seal();
    // Step D5.
    pool.idle.interrupt_all();
    // Step D6.
    try_terminate(pool);
}

pub(super) fn try_terminate(pool: &Scheduler) {
    if pool.control.try_terminate(|| is_drained(pool)) {
        pool.terminated.wake_all(&pool.settings.hooks.panics);
    }
}
