//! The rule for waking: a sleeper that is spared while a worker searches is woken in the end.

use crate::support::{
    Held, Probe, Search, Signal, assert_whole, beside, one_worker, race, wait_until_others_block,
    workers,
};
use modelled_pool::{IdleStrategy, OnFull, Pool};
use std::time::Duration;

/// Spins as `Spin` does in a model, but makes no promise to real-time callers.
const SPIN_FIRST: IdleStrategy = IdleStrategy::SpinFor(Duration::from_secs(1));

/// Submits a task that blocks its worker, and another that must start all the same.
fn both_start(pool: &Pool, begin: impl FnOnce()) {
    let (end, probe) = (Signal::default(), Probe::default());
    race(|| {
        begin();
        pool.execute(end.blocker()).unwrap();
        pool.execute(probe.task()).unwrap();
        probe.wait();
    });
    end.raise();
}

/// A pool of two: one worker is asleep, and the other will keep searching when it is released.
fn with_searcher(capacity: usize) -> (Pool, Held) {
    let builder = workers(2, 2, capacity).on_full(OnFull::Spill);
    let pool = builder.build().unwrap();
    let (sleeper, searcher) = (Held::worker_of(&pool), Held::after_a_flood(&pool));
    sleeper.release();
    wait_until_others_block();
    (pool, searcher)
}

#[test]
fn a_worker_that_is_woken_by_a_task_wakes_the_next() {
    Search::preempting(2).check(|| both_start(&workers(2, 2, 2).build().unwrap(), || {}));
}

#[test]
fn a_searcher_that_finds_a_task_wakes_the_next() {
    Search::preempting(1).check(|| {
        let (pool, searcher) = with_searcher(2);
        both_start(&pool, || searcher.release_and_yield());
    });
}

#[test]
fn a_searcher_that_is_claimed_wakes_the_next() {
    Search::preempting(1).check(|| {
        let (pool, searcher) = with_searcher(1);
        both_start(&pool, || searcher.release_and_yield());
        assert_whole(&pool);
    });
}

#[test]
fn a_hand_off_against_the_end_of_a_search() {
    Search::preempting(2).expect([false, true], || {
        let builder = one_worker(1).on_full(OnFull::Spill).idle(SPIN_FIRST);
        let (pool, probe) = (builder.build().unwrap(), Probe::default());
        let searcher = Held::after_a_flood(&pool);
        let is_taken = race(|| {
            searcher.release_and_yield();
            let is_taken = pool.try_handoff(probe.task()).is_ok();
            if is_taken {
                probe.wait();
            }
            is_taken
        });
        assert_whole(&pool);
        is_taken
    });
}

#[test]
fn a_lone_caller_can_claim_a_worker_that_keeps_searching() {
    Search::preempting(2).check(|| {
        let pool = one_worker(0).on_full(OnFull::Spill).build().unwrap();
        let searcher = Held::after_a_flood(&pool);
        let handle = pool.submit(|| {}).unwrap();
        race(|| {
            searcher.release();
            handle.join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
    });
}

/// The spinner is busy, but still on its stack, so each submitter counts a searcher in vain.
#[test]
fn a_task_left_to_a_searcher_that_was_never_found_still_starts() {
    Search::preempting(1).reading_stale(0).check(|| {
        let pool = workers(2, 2, 2).idle(SPIN_FIRST).build().unwrap();
        let (busy, spare) = (Held::worker_of(&pool), Held::worker_of(&pool));
        let (first, second) = (Probe::default(), Probe::default());
        pool.execute(first.task()).unwrap();
        let task = second.task();
        race(|| {
            spare.release();
            let other = beside(&pool, |pool| pool.execute(task).unwrap());
            pool.execute(|| {}).unwrap();
            first.wait();
            second.wait();
            other.join().unwrap();
        });
        busy.release();
    });
}

#[test]
fn a_worker_that_is_notified_as_it_resumes_is_counted_once() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).idle(SPIN_FIRST).build().unwrap();
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        race(|| {
            held.release();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        assert_whole(&pool);
    });
}

#[test]
fn wait_idle_outlasts_a_search() {
    Search::preempting(1).check(|| {
        let ((pool, searcher), end) = (with_searcher(0), Signal::default());
        race(|| {
            searcher.release();
            pool.wait_idle();
            (0..2).for_each(|_| pool.try_handoff(end.blocker()).unwrap());
        });
        end.raise();
    });
}

#[test]
fn the_worker_that_a_lone_caller_joined_can_be_claimed() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, 2).build().unwrap();
        let busy = Held::worker_of(&pool);
        race(|| {
            pool.submit(|| {}).unwrap().join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
        busy.release();
    });
}

/// Only one of the two workers has been started, and it is woken for the scope.
#[test]
fn scheduled_work_does_not_lose_its_searcher_to_a_task() {
    Search::preempting(1).check(|| {
        let pool = workers(2, 2, 1).prestart(false).build().unwrap();
        pool.execute(|| {}).unwrap();
        pool.wait_idle();
        let met = Signal::default();
        pool.scope(|scope| {
            race(|| {
                scope.spawn(|| met.raise());
                pool.execute(met.blocker()).unwrap();
                met.wait();
            });
        });
    });
}
