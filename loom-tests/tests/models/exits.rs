//! A pool's only worker is exiting, and whoever counted on it must not be forgotten.

use crate::support::{Data, Probe, SOON, Search, Signal, beside, block_on, race, workers};
use modelled_pool::Pool;

/// The worker is in its stop hook until the signal is raised. Its successor stays.
fn with_exiting_worker(capacity: usize) -> (Pool, Signal) {
    let (stopping, released) = (Signal::default(), Signal::default());
    let (tell, resume) = (stopping.clone(), released.clone());
    let on_stop = move |_| {
        tell.raise();
        resume.wait();
    };
    let builder = workers(0, 1, capacity).keep_alive(SOON);
    let pool = builder.on_thread_stop(on_stop).build().unwrap();
    pool.execute(|| {}).unwrap();
    stopping.wait();
    pool.set_keep_alive(std::time::Duration::MAX);
    (pool, released)
}

#[test]
fn an_exit_admits_a_waiter() {
    Search::preempting(1).reading_stale(1).check(|| {
        let ((pool, exit), probe) = (with_exiting_worker(0), Probe::default());
        race(|| {
            exit.raise();
            pool.execute(probe.task()).unwrap();
        });
        probe.wait();
    });
}

#[test]
fn a_successor_starts_on_the_task_that_was_queued_for_its_predecessor() {
    Search::preempting(1).reading_stale(1).check(|| {
        let ((pool, exit), turn) = (with_exiting_worker(2), Data::default());
        let submit = |number| {
            let turn = turn.clone();
            pool.execute(move || assert_eq!(turn.bump(), number))
                .unwrap();
        };
        submit(0);
        race(|| {
            exit.raise();
            loom::thread::yield_now();
            submit(1);
        });
    });
}

/// Were the pool sealed before its gate is closed, it could terminate with the push still to land.
#[test]
fn a_push_against_the_exit_that_closes_a_dropped_pool() {
    Search::preempting(1)
        .reading_stale(1)
        .expect([false, true], || {
            let ((pool, exit), runs) = (with_exiting_worker(1), Data::default());
            let (task, terminated) = (runs.task(), pool.terminated());
            let submitter = race(|| {
                let submitter = beside(&pool, |pool| pool.execute(task).is_ok());
                loom::thread::yield_now();
                pool.detach();
                exit.raise();
                block_on(terminated);
                submitter
            });
            let has_run = runs.get() == 1;
            assert_eq!(submitter.join().unwrap(), has_run);
            has_run
        });
}
