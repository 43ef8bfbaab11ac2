//! `wait_idle` returns, and not before the tasks are done.

use crate::support::{Data, Held, SOON, Search, beside, one_worker, race, workers};
use modelled_pool::Builder;

fn wait_against_finishing(builder: Builder) {
    let (pool, runs) = (builder.build().unwrap(), Data::default());
    let held = Held::before(&pool, runs.task());
    race(|| {
        held.release();
        pool.wait_idle();
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn waiting_against_going_idle() {
    Search::preempting(3).check(|| wait_against_finishing(one_worker(1)));
}

#[test]
fn waiting_against_retirement() {
    Search::preempting(2).check(|| wait_against_finishing(workers(0, 1, 1).keep_alive(SOON)));
}

#[test]
fn waiting_covers_a_task_that_was_just_submitted() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            pool.execute(runs.task()).unwrap();
            pool.wait_idle();
            assert_eq!(runs.get(), 1);
        });
    });
}

#[test]
fn waiting_against_another_threads_submit() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        race(|| {
            let submitter = beside(&pool, |pool| pool.execute(|| {}).unwrap());
            pool.wait_idle();
            submitter.join().unwrap();
        });
    });
}

#[test]
fn one_waiters_look_does_not_release_a_later_one() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let other = beside(&pool, |pool| pool.wait_idle());
        race(|| {
            pool.execute(runs.task()).unwrap();
            pool.wait_idle();
            assert_eq!(runs.get(), 1);
        });
        other.join().unwrap();
    });
}

#[test]
fn a_task_passed_to_a_worker_already_scanned_is_waited_for() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (workers(2, 2, 1).build().unwrap(), Data::default());
        let (inner, child) = (pool.submitter(), runs.task());
        let held = Held::before(&pool, move || inner.execute(child).unwrap());
        race(|| {
            held.release();
            pool.wait_idle();
            assert_eq!(runs.get(), 1);
        });
    });
}

#[test]
fn build_returns_with_its_worker_started_and_idle() {
    Search::preempting(2).check(|| {
        let starts = Data::default();
        let counted = starts.clone();
        let builder = one_worker(0).on_thread_start(move |_| assert_eq!(counted.bump(), 0));
        let _pool = race(|| {
            let pool = builder.build().unwrap();
            assert_eq!(starts.get(), 1);
            pool.try_handoff(|| {}).unwrap();
            pool
        });
    });
}
