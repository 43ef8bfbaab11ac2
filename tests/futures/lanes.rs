//! Polls and timers go by their lane's priority and limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use handoff_pool::{Pool, Priority};

use crate::parts::*;
use crate::support::*;

#[test]
fn wakes_are_served_by_their_lanes_priority() {
    watched(|| {
        let (pool, log) = (Pool::new(1).unwrap(), Log::new());
        let suspend = |priority| {
            let lane = pool.lane().priority(priority).build().unwrap();
            let (trap, note) = (Trap::default(), log.task(priority));
            let woken = trap.once();
            let future = async move {
                woken.await;
                note();
            };
            drop(lane.spawn(future).unwrap());
            trap.waker()
        };
        let wakers = [Priority::Low, Priority::Normal, Priority::High].map(suspend);
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        wakers.into_iter().for_each(std::task::Waker::wake);
        gate.open();
        let order = log.await_count(3).take();
        assert_eq!(order, [Priority::High, Priority::Normal, Priority::Low]);
    });
}

#[test]
fn polls_and_timers_on_a_serial_lane_never_overlap() {
    watched(|| {
        let (pool, running) = (Pool::new(3).unwrap(), Arc::new(AtomicUsize::new(0)));
        let lane = pool.lane().max_running(1).build().unwrap();
        let alone = move || {
            assert_eq!(running.fetch_add(1, SeqCst), 0);
            std::thread::yield_now();
            running.fetch_sub(1, SeqCst);
        };
        let mut handles = Vec::new();
        for _ in 0..scaled(20) {
            handles.push(lane.submit_at(soon(), alone.clone()).unwrap());
            let (alone, sleep) = (alone.clone(), lane.sleep_until(soon()));
            let future = async move {
                alone();
                sleep.await;
                alone();
                yield_now().await;
                alone();
            };
            handles.push(lane.spawn(future).unwrap());
        }
        drop(lane);
        pool.shutdown();
        handles
            .into_iter()
            .for_each(|handle| handle.join().unwrap());
    });
}

#[test]
fn futures_on_a_serial_lane_take_turns_at_each_yield() {
    watched(|| {
        let ((pool, gate), log) = (busy(fixed(1, 0)), Log::new());
        let lane = pool.lane().max_running(1).build().unwrap();
        for name in ['a', 'b'] {
            let steps = [(); 3].map(|()| log.task(name));
            let future = async move {
                for step in steps {
                    step();
                    yield_now().await;
                }
            };
            drop(lane.spawn(future).unwrap());
        }
        gate.open();
        assert_eq!(String::from_iter(log.await_count(6).take()), "ababab");
    });
}

#[test]
fn a_poll_or_a_timer_never_expires() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let lane = pool.lane().max_wait(BRIEF / 10).build().unwrap();
        let handles = [
            lane.spawn(yield_now()).unwrap(),
            lane.submit_at(soon(), || ()).unwrap(),
        ];
        stays_true("the worker is busy", || !handles[0].is_finished());
        gate.open();
        handles
            .into_iter()
            .for_each(|handle| handle.join().unwrap());
    });
}

#[test]
fn a_lane_that_is_never_empty_starves_no_timer() {
    watched(|| {
        for limit in [1, 2] {
            let pool = Pool::new(1).unwrap();
            let lane = pool.lane().max_running(limit).build().unwrap();
            for _ in 0..2 {
                drop(lane.spawn(restless_with(())).unwrap());
            }
            pool.submit_at(soon(), || ()).unwrap().join().unwrap();
        }
    });
}

#[test]
fn the_only_worker_can_join_a_lanes_future_that_keeps_giving_way() {
    watched(|| {
        on_worker(&Pool::new(1).unwrap(), |pool| {
            let lane = pool.lane().build().unwrap();
            let future = async {
                for _ in 0..10 {
                    yield_now().await;
                }
            };
            lane.spawn(future).unwrap().join().unwrap();
        });
    });
}

#[test]
fn run_urgent_fires_a_timer_of_higher_priority() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let urgent = pool.lane().priority(Priority::High).build().unwrap();
        on_worker(&pool, move |pool| {
            let timer = urgent.submit_at(soon(), || ()).unwrap();
            eventually("the timer has run", || pool.run_urgent() == 1);
            assert!(timer.is_finished());
        });
    });
}

#[test]
fn a_loop_on_a_limited_lane_starves_none_of_its_timers() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let lane = pool.lane().max_running(1).build().unwrap();
        let start = Instant::now();
        let timer = lane.submit_at(start + 20 * BRIEF, || ()).unwrap();
        lane.for_each(0..100_000, |_| {
            if !timer.is_finished() && start.elapsed() < PATIENCE {
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        assert!(start.elapsed() < PATIENCE);
    });
}
