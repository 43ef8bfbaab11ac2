//! One search ends and another begins, both within a single hand-off.
//!
//! The only worker searches first to ring the alarm, and then for a future that a third thread spawns.
//! Trying every order would take far too long, so the spawn is one step, and comes between the two.

use crate::support::{Probe, Search, Signal, beside, one_worker, poll_once, race, workers};
use loom::sync::atomic::fence;
use loom::thread::yield_now;
use modelled_pool::Pool;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

/// Says whether `task` was taken, and whether the future was spawned meanwhile. If it was, it must run.
fn hand_off(pool: &Pool, task: impl FnOnce() + Send + 'static, after_spawn: fn()) -> (bool, bool) {
    // loom prefers the thread that has yielded least. After the spawn that must be the submitter.
    pool.execute(|| (0..16).for_each(|_| yield_now())).unwrap();
    pool.wait_idle();
    let (probe, is_inside) = (Probe::default(), Arc::<AtomicBool>::default());
    let (sleep, finish) = (pool.sleep_until(Instant::now()), probe.task());
    let seen = Arc::clone(&is_inside);
    let spawner = beside(pool, move |pool| {
        loom::stop_exploring();
        // Or it may not see that the worker is idle again.
        fence(SeqCst);
        let has_rung = poll_once(pin!(sleep)).is_ready();
        if !(seen.load(Relaxed) && has_rung && pool.stats().idle_threads == 1) {
            loom::skip_branch();
            return false;
        }
        drop(pool.spawn(async { finish() }).unwrap());
        loom::explore();
        after_spawn();
        true
    });
    let is_taken = race(|| {
        yield_now();
        // The hand-off must begin during the first search.
        if pool.stats().idle_threads == 1 {
            loom::skip_branch();
        }
        is_inside.store(true, Relaxed);
        let is_taken = pool.try_handoff(task).is_ok();
        is_inside.store(false, Relaxed);
        loom::skip_branch();
        is_taken
    });
    let is_spawned = spawner.join().unwrap();
    if is_spawned {
        probe.wait();
    }
    (is_taken, is_spawned)
}

#[test]
fn a_second_search_causes_no_refusal() {
    Search::preempting(3)
        .reading_stale(0)
        .expect([false, true], || {
            let pool = one_worker(0).build().unwrap();
            // A worker that was pre-empted while it had the future would be a fair reason to refuse.
            let (is_taken, is_spawned) = hand_off(&pool, || {}, loom::skip_branch);
            assert!(is_taken);
            is_spawned
        });
}

/// The pool is below core, but starts no worker for a future that it has notified one of.
#[test]
fn a_searcher_that_was_notified_just_now_is_left_to_scheduled_work() {
    Search::preempting(2)
        .reading_stale(0)
        .expect([false, true], || {
            let pool = workers(2, 2, 1).prestart(false).build().unwrap();
            let end = Signal::default();
            let (_, is_spawned) = hand_off(&pool, end.blocker(), || {});
            end.raise();
            is_spawned
        });
}
