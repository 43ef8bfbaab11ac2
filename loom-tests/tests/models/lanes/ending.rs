//! A task that a lane has accepted runs or comes back, whichever way the pool ends.

use super::serial;
use crate::support::{Data, Held, Search, beside, one_worker, race, wait_until_others_block};
use modelled_pool::{Pool, RejectReason, Task};
use std::time::Duration;

fn shutdown(pool: Pool) {
    pool.shutdown();
}

fn shutdown_now(pool: Pool) {
    pool.shutdown_now().into_iter().for_each(Task::run);
}

/// The lane's turn is not out, so the submitter has that to push too.
fn against_a_submit(end: fn(Pool)) {
    Search::preempting(1)
        .reading_stale(1)
        .expect([false, true], move || {
            let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
            let (lane, held, task) = (serial(&pool, 1), Held::worker_of(&pool), runs.task());
            let is_accepted = race(|| {
                let submitter = beside(&lane, |lane| lane.try_execute(task).is_ok());
                held.release();
                end(pool);
                submitter.join().unwrap()
            });
            assert_eq!(runs.get(), usize::from(is_accepted));
            is_accepted
        });
}

#[test]
fn shutdown_against_a_submit() {
    against_a_submit(shutdown);
}

#[test]
fn shutdown_now_against_a_submit() {
    against_a_submit(shutdown_now);
}

#[test]
fn drop_against_a_submit() {
    against_a_submit(drop);
}

#[test]
fn drop_finishes_what_a_serial_task_submits() {
    Search::preempting(2).reading_stale(1).check(|| {
        let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
        let lane = serial(&pool, 1);
        let (inner, child) = (lane.clone(), runs.task());
        let held = Held::before(&lane, move || inner.execute(child).unwrap());
        race(|| {
            held.release();
            drop(pool);
        });
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn shutdown_against_a_submitter_that_waits_for_room() {
    Search::preempting(3).check(|| {
        let pool = one_worker(0).build().unwrap();
        let (lane, held) = (serial(&pool, 0), Held::worker_of(&pool));
        race(|| {
            let waiter = beside(&lane, |lane| lane.execute(|| {}).unwrap_err().reason());
            pool.shutdown();
            assert_eq!(waiter.join().unwrap(), RejectReason::ShutDown);
        });
        held.release();
    });
}

#[test]
fn shutdown_now_against_a_lanes_wait_idle() {
    Search::preempting(2).check(|| {
        let pool = one_worker(0).build().unwrap();
        let lane = serial(&pool, 1);
        let held = Held::worker_of(&lane);
        lane.execute(|| {}).unwrap();
        let waiter = beside(&lane, |lane| lane.wait_idle());
        wait_until_others_block();
        race(|| {
            held.release();
            drop(pool.shutdown_now());
            waiter.join().unwrap();
        });
        assert!(pool.wait_terminated(Duration::MAX));
    });
}
