//! Helpers come, give way and go, and the owner outlasts them.

use crate::support::{Data, Probe, Search, Signal, one_worker, race};

#[test]
fn a_helper_that_comes_late_for_one_job_may_enter_the_next() {
    Search::preempting(2).reading_stale(1).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (runs, met) = (Data::default(), Signal::default());
        race(|| {
            pool.scope(|scope| drop(scope.spawn(runs.task())));
            assert_eq!(runs.get(), 1);
            pool.scope(|scope| {
                scope.spawn(|| met.raise());
                met.wait();
            });
        });
    });
}

#[test]
fn work_that_a_helper_leaves_behind_ends_inside_the_scope() {
    Search::preempting(1).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (runs, other) = (Data::default(), Probe::default());
        pool.scope(|scope| {
            scope.spawn(|| {
                scope.spawn(runs.task());
                pool.execute(other.task()).unwrap();
            });
            loom::explore();
        });
        loom::stop_exploring();
        assert_eq!(runs.get(), 1);
        other.wait();
    });
}

#[test]
fn a_helper_that_gives_way_comes_back() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (met, other) = (Signal::default(), Probe::default());
        race(|| {
            pool.scope(|scope| {
                scope.spawn(|| pool.execute(other.task()).unwrap());
                scope.spawn(|| met.raise());
                met.wait();
            });
            other.wait();
        });
    });
}

/// The only helper waits for the task that it has spawned.
#[test]
fn new_work_against_an_owner_going_to_sleep() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = one_worker(1).build().unwrap();
        let [started, go_on, met] = <[Signal; 3]>::default();
        pool.scope(|scope| {
            scope.spawn(|| {
                started.raise();
                go_on.wait();
                scope.spawn(|| met.raise());
                met.wait();
            });
            started.wait();
            loom::explore();
            go_on.raise();
        });
        loom::stop_exploring();
    });
}
