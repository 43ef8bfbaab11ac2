//! What becomes of a task that does not fit, while the worker makes room.

use crate::support::{Data, Held, Probe, Search, beside, one_worker, race};
use modelled_pool::{OnFull, Pool};

fn with_policy(capacity: usize, policy: OnFull) -> (Pool, Held) {
    let pool = one_worker(capacity).on_full(policy).build().unwrap();
    let held = Held::worker_of(&pool);
    (pool, held)
}

#[test]
fn eviction_against_a_pop() {
    Search::preempting(2).expect([false, true], || {
        let (pool, held) = with_policy(1, OnFull::DropOldest);
        let (runs, newest) = (Data::default(), Probe::default());
        let oldest = pool.submit(runs.task()).unwrap();
        race(|| {
            held.release();
            pool.execute(newest.task()).unwrap();
            newest.wait();
        });
        let evicted = oldest.join().is_err();
        assert_eq!(runs.get(), usize::from(!evicted));
        evicted
    });
}

#[test]
fn eviction_against_shutdown_now() {
    Search::preempting(3).expect([false, true], || {
        let (pool, held) = with_policy(1, OnFull::DropOldest);
        let oldest = pool.submit(|| {}).unwrap();
        let (accepted, taken_back) = race(|| {
            let submitter = beside(&pool, |pool| pool.execute(|| {}).is_ok());
            let taken_back = pool.shutdown_now();
            (submitter.join().unwrap(), taken_back)
        });
        let evicted = oldest.is_finished();
        assert_eq!(
            taken_back.len() + usize::from(evicted),
            1 + usize::from(accepted)
        );
        held.release();
        accepted
    });
}

/// Submits `before` tasks to a held worker and `during` more as it runs them.
fn spilled_tasks_keep_their_order(capacity: usize, before: usize, during: usize) {
    let (pool, held) = with_policy(capacity, OnFull::Spill);
    let (turn, last) = (Data::default(), Probe::default());
    let submit = |number: usize| {
        let turn = turn.clone();
        let finish = (number + 1 == before + during).then(|| last.task());
        let task = move || {
            assert_eq!(turn.bump(), number);
            finish.into_iter().for_each(|finish| finish());
        };
        pool.execute(task).unwrap();
    };
    (0..before).for_each(submit);
    race(|| {
        held.release();
        (before..before + during).for_each(submit);
        last.wait();
    });
}

#[test]
fn a_spilled_task_does_not_overtake_the_queue() {
    Search::preempting(2)
        .reading_stale(0)
        .check(|| spilled_tasks_keep_their_order(1, 0, 2));
}

#[test]
fn a_new_task_does_not_overtake_the_spill() {
    Search::preempting(2)
        .reading_stale(1)
        .check(|| spilled_tasks_keep_their_order(1, 2, 1));
}

#[test]
fn a_hand_off_does_not_overtake_the_spill() {
    Search::preempting(2)
        .reading_stale(0)
        .check(|| spilled_tasks_keep_their_order(0, 0, 2));
}

#[test]
fn the_caller_or_the_worker_runs_a_task() {
    Search::preempting(3).expect([0, 1], || {
        let ((pool, held), probe) = (with_policy(0, OnFull::CallerRuns), Probe::default());
        race(|| {
            held.release();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        pool.stats().rejected
    });
}

#[test]
fn a_worker_spills_into_its_own_full_pool() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = one_worker(0).build().unwrap();
        let (inner, child, outside) = (pool.submitter(), Probe::default(), Probe::default());
        let task = child.task();
        let held = Held::before(&pool, move || inner.execute(task).unwrap());
        race(|| {
            held.release();
            pool.execute(outside.task()).unwrap();
            child.wait();
            outside.wait();
        });
    });
}
