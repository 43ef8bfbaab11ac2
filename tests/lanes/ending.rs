//! Lanes at a shutdown, and after their last submitter.

use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, RejectReason, Task};

use crate::limited;
use crate::support::*;

#[test]
fn accepted_tasks_outlive_the_submitter_and_then_the_lane_is_freed() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let (tally, lane_itself) = (Tally::new(), Tally::new());
        let token = lane_itself.token();
        let lane = pool
            .lane()
            .on_full(OnFull::handler(move |_| _ = &token))
            .build()
            .unwrap();
        (0..3).for_each(|_| lane.execute(tally.task()).unwrap());
        drop(lane);
        assert_eq!((lane_itself.drops(), pool.stats().queued), (0, 3));
        gate.open();
        pool.wait_idle();
        assert_eq!((tally.runs(), lane_itself.drops()), (3, 1));
    });
}

#[test]
fn shutdown_finishes_every_lane_and_drop_what_their_tasks_submit() {
    watched(|| {
        for drops in [false, true] {
            let (pool, tally) = (Pool::new(2).unwrap(), Tally::new());
            let (serial, other) = (limited(&pool, 1), limited(&pool, 2));
            let gate = occupy(&serial, 1);
            for _ in 0..5 {
                let (other, child) = (other.clone(), tally.task());
                serial.execute(move || drop(other.execute(child))).unwrap();
            }
            let watcher = pool.submitter();
            if !drops {
                pool.shutdown();
            }
            pool.detach();
            assert_eq!(refusal(serial.execute(|| ())), RejectReason::ShutDown);
            gate.open();
            eventually("it terminates", || {
                watcher.state() == handoff_pool::PoolState::Terminated
            });
            assert_eq!(tally.runs_and_drops(), (if drops { 5 } else { 0 }, 5));
            assert_eq!(serial.stats().completed, 6);
        }
    });
}

#[test]
fn shutdown_now_returns_the_live_tasks_of_every_lane() {
    watched(|| {
        let ((pool, gate), log) = (busy(fixed(1, 1)), Log::new());
        let (first, second) = (
            limited(&pool, 1),
            pool.lane().max_wait(PATIENCE).build().unwrap(),
        );
        pool.execute(log.task(1)).unwrap();
        first.execute(log.task(2)).unwrap();
        assert!(first.submit(log.task(0)).unwrap().cancel());
        let handle = second.submit(log.task(3)).unwrap();
        drop(first);
        let tasks = pool.shutdown_now();
        gate.open();
        assert!(pool.wait_terminated(PATIENCE));
        second.wait_idle();
        assert_eq!((log.count(), tasks.len()), (0, 3));
        tasks.into_iter().for_each(Task::run);
        handle.join().unwrap();
        assert_eq!(log.take(), [1, 2, 3]);
    });
}

#[test]
fn every_kind_of_shutdown_releases_a_lanes_waiters() {
    watched(|| {
        let endings: [fn(&Pool); 3] = [Pool::shutdown, |pool| drop(pool.shutdown_now()), |_| ()];
        for end in endings {
            let (pool, gate) = busy(fixed(1, 0));
            let lane = pool.lane().queue_capacity(0).build().unwrap();
            let future = waiting(lane.execute_async(|| ()));
            thread::scope(|threads| {
                let waiters = [
                    threads.spawn(|| refusal(lane.execute(|| ()))),
                    threads.spawn(|| refusal(block_on(future))),
                ];
                stays_true("they wait", || {
                    !waiters.iter().any(|waiter| waiter.is_finished())
                });
                end(&pool);
                pool.detach();
                assert_eq!(
                    waiters.map(|waiter| waiter.join().unwrap()),
                    [RejectReason::ShutDown; 2]
                );
            });
            gate.open();
        }
    });
}

#[test]
fn shutdown_now_returns_the_tasks_of_a_lane_that_only_its_turn_kept() {
    watched(|| {
        let ((pool, gate), tally) = (busy(fixed(1, 0)), Tally::new());
        limited(&pool, 1).execute(tally.task()).unwrap();
        // It runs inside `shutdown_now`, and has the worker spend the turn there.
        let watcher = pool.submitter();
        let waker = waker_calling(move || {
            gate.open();
            eventually("the worker is idle", || watcher.stats().idle_threads == 1);
        });
        let _waiter = waiting_with(pool.execute_async(|| ()), &waker);
        let tasks = pool.shutdown_now();
        assert_eq!((tasks.len(), tally.runs_and_drops()), (1, (0, 0)));
    });
}
