//! `max_wait` and `time_tasks`.

use std::task::Waker;
use std::time::{Duration, Instant};

use handoff_pool::{Pool, RejectReason, Submitter};

use crate::support::*;

fn outlast(time: Duration) {
    let start = Instant::now();
    eventually("the time has passed", || start.elapsed() > time);
}

/// A blocked pool of one, and a queue of two with this `max_wait`: its own, or a lane's.
fn expiring(is_own: bool, max_wait: Duration) -> (Pool, Submitter, Gate) {
    let (pool, gate) = busy(if is_own {
        fixed(1, 2).max_wait(max_wait)
    } else {
        fixed(1, 2)
    });
    let lane = pool
        .lane()
        .queue_capacity(2)
        .max_wait(max_wait)
        .build()
        .unwrap();
    let queue = if is_own { pool.submitter() } else { lane };
    (pool, queue, gate)
}

#[test]
fn a_stale_task_is_dropped_when_a_worker_reaches_it() {
    watched(|| {
        for is_own in [true, false] {
            let ((pool, queue, gate), tally) = (expiring(is_own, BRIEF), Tally::new());
            let handle = queue.submit(tally.task()).unwrap();
            queue.execute(tally.task()).unwrap();
            outlast(BRIEF);
            gate.open();
            let error = handle.join().unwrap_err();
            assert!(error.is_expired() && !error.is_cancelled() && !error.is_panic());
            queue.wait_idle();
            assert_eq!(
                (
                    tally.runs_and_drops(),
                    queue.stats().expired,
                    pool.stats().expired
                ),
                ((0, 2), 2, 2)
            );
        }
    });
}

#[test]
fn stale_and_cancelled_tasks_take_no_room_from_fresh_ones() {
    watched(|| {
        for is_own in [true, false] {
            let (_pool, queue, gate) = expiring(is_own, BRIEF);
            for _ in 0..3 {
                let [cancelled, stale] = [(); 2].map(|()| queue.try_submit(|| ()).unwrap());
                cancelled.cancel();
                outlast(BRIEF);
                (0..2).for_each(|_| queue.try_execute(|| ()).unwrap());
                assert!(stale.join().unwrap_err().is_expired());
                assert!(queue.stats().queued <= 2);
                outlast(BRIEF);
            }
            gate.open();
        }
    });
}

#[test]
fn a_blocked_submitter_gets_the_room_of_a_task_that_expires() {
    watched(|| {
        let (_pool, queue, gate) = expiring(false, BRIEF);
        (0..5).for_each(|_| queue.execute(|| ()).unwrap());
        assert!(queue.stats().expired >= 3);
        gate.open();
    });
}

#[test]
fn fresh_tasks_keep_their_room_and_their_order() {
    watched(|| {
        let ((_pool, queue, gate), log) = (expiring(false, Duration::MAX), Log::new());
        queue.execute(log.task(1)).unwrap();
        let cancelled = queue.submit(log.task(0)).unwrap();
        assert_eq!(refusal(queue.try_execute(|| ())), RejectReason::Full);
        assert!(cancelled.cancel());
        queue.try_execute(log.task(2)).unwrap();
        assert_eq!(refusal(queue.try_execute(|| ())), RejectReason::Full);
        gate.open();
        (3..scaled(500)).for_each(|number| queue.execute(log.task(number)).unwrap());
        queue.wait_idle();
        assert_eq!(log.take(), Vec::from_iter(1..scaled(500)));
    });
}

#[test]
fn a_task_with_an_idle_worker_never_expires_and_nor_does_a_future() {
    watched(|| {
        let pool = fixed(1, 2).max_wait(Duration::ZERO).build().unwrap();
        assert_eq!(
            pool.try_handoff(|| ()).map_err(|error| error.reason()),
            Ok(())
        );
        pool.wait_idle();
        let gate = Gate::new();
        pool.try_handoff(gate.task()).unwrap();
        let future = pool.spawn(async { 42 }).unwrap();
        outlast(BRIEF);
        gate.open();
        assert_eq!((future.join().unwrap(), pool.stats().expired), (42, 0));
    });
}

#[test]
fn a_joiner_does_not_run_a_stale_child() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        for limit in [1, usize::MAX] {
            let lane = pool
                .lane()
                .max_running(limit)
                .max_wait(BRIEF)
                .build()
                .unwrap();
            let error = on_worker(&pool, move |_| {
                let child = lane.submit(|| ()).unwrap();
                outlast(BRIEF);
                child.join().unwrap_err()
            });
            assert!(error.is_expired());
        }
    });
}

#[test]
fn times_reach_the_lanes_hook_or_else_the_pools_before_the_handle_resolves() {
    watched(|| {
        let (of_pool, of_lane) = (Log::new(), Log::new());
        let pool = fixed(1, 2).time_tasks(of_pool.sink()).build().unwrap();
        let (heir, own) = (
            pool.lane().build().unwrap(),
            pool.lane().time_tasks(of_lane.sink()).build().unwrap(),
        );
        let (start, gate) = (Instant::now(), occupy(&pool, 1));
        let handles = [heir.submit(|| ()).unwrap(), own.submit(|| ()).unwrap()];
        outlast(BRIEF);
        gate.open();
        handles
            .into_iter()
            .for_each(|handle| handle.join().unwrap());
        let ([blocker, inherited], [own]) = (
            <[_; 2]>::try_from(of_pool.take()).unwrap(),
            <[_; 1]>::try_from(of_lane.take()).unwrap(),
        );
        assert!(blocker.ran >= BRIEF && inherited.waited >= BRIEF && own.waited >= BRIEF);
        assert!(
            [blocker, inherited, own]
                .iter()
                .all(|times| times.waited + times.ran <= start.elapsed())
        );
    });
}

#[test]
fn a_panic_in_the_hook_is_contained() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 2).time_tasks(|_| boom("hook")));
        assert_eq!(pool.submit(|| 42).unwrap().join().unwrap(), 42);
        assert_eq!(panics.take(), ["hook"]);
        assert_full_capacity(&pool);
    });
}

#[test]
fn stale_tasks_take_no_room_from_a_fresh_one_behind_a_waiting_future() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let lane = pool.lane().queue_capacity(2).max_wait(10 * BRIEF);
        let lane = lane.build().unwrap();
        let offer = || Box::pin(lane.execute_async(|| ()));
        let mut waiter = offer();
        while poll_with(&mut waiter, Waker::noop()).is_ready() {
            waiter = offer();
        }
        outlast(10 * BRIEF);
        let fresh = lane.try_execute(|| ());
        gate.open();
        fresh.unwrap();
    });
}
