//! Changing the worker counts of a live pool.

use std::thread;

use futures::executor::block_on;

use crate::support::*;

#[test]
fn a_pool_grows_far_past_the_max_it_was_built_with() {
    watched(|| {
        let pool = fixed(1, 2).build().unwrap();
        for max in [3, scaled(150)] {
            pool.resize(2, max).unwrap();
            assert_eq!((pool.core_threads(), pool.max_threads()), (2, max));
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn bad_counts_are_named_and_change_nothing() {
    watched(|| {
        let pool = elastic(1, 2, 1).build().unwrap();
        for (core, max, setting) in [
            (0, 0, "max_threads"),
            (1, 10_001, "max_threads"),
            (3, 2, "core_threads"),
        ] {
            let error = pool.resize(core, max).unwrap_err();
            assert!(error.to_string().contains(setting), "{error}");
        }
        assert_eq!((pool.core_threads(), pool.max_threads()), (1, 2));
    });
}

#[test]
fn a_higher_core_count_starts_workers_for_the_backlog() {
    watched(|| {
        for prestart in [true, false] {
            let (pool, gate) = busy(fixed(1, 4).prestart(prestart));
            assert_eq!(fill(&pool, &gate), 4);
            pool.resize(3, 3).unwrap();
            gate.await_arrivals(3);
            gate.open();
        }
    });
}

#[test]
fn a_higher_max_makes_room_for_a_waiter() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let waiter = waiting(pool.submit_async(|| 42));
        pool.resize(1, 2).unwrap();
        assert_eq!(block_on(waiter).unwrap().join().unwrap(), 42);
        gate.open();
    });
}

#[test]
fn a_lower_max_removes_idle_workers_without_a_keep_alive() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(4, 4, 1).idle(idle).build().unwrap();
            pool.resize(1, 2).unwrap();
            await_threads(&pool, 2);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn admission_follows_a_lower_max_after_wait_idle() {
    watched(|| {
        for _ in 0..scaled(50) {
            let pool = fixed(4, 1).build().unwrap();
            pool.resize(1, 1).unwrap();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_lower_core_count_lets_sleeping_workers_retire() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = fixed(3, 1).idle(idle).keep_alive(BRIEF).build().unwrap();
            stays_true("core workers stay", || pool.stats().threads == 3);
            pool.resize(1, 3).unwrap();
            await_threads(&pool, 1);
        }
    });
}

#[test]
fn a_shrink_waits_for_running_tasks_but_not_for_the_backlog() {
    watched(|| {
        let (pool, running) = busy(fixed(3, 5));
        let backlog = Gate::new();
        assert_eq!(fill(&pool, &backlog), 5);
        pool.resize(1, 1).unwrap();
        assert_eq!(pool.stats().threads, 3);
        running.open();
        await_threads(&pool, 1);
        backlog.await_arrivals(1);
        assert_eq!(pool.stats().queued, 4);
        backlog.open();
        pool.wait_idle();
        assert_eq!(pool.stats().completed, 8);
    });
}

#[test]
fn resizing_under_load_loses_nothing() {
    watched(|| {
        let pool = fixed(2, 2).build().unwrap();
        let (tally, tasks) = (Tally::new(), scaled(3000));
        thread::scope(|threads| {
            threads.spawn(|| (0..tasks).for_each(|_| pool.execute(tally.task()).unwrap()));
            let sizes = [(0, 1), (4, 4), (1, 3), (1, 1)].into_iter().cycle();
            for (core, max) in sizes.take_while(|_| tally.runs() < tasks) {
                pool.resize(core, max).unwrap();
                thread::yield_now();
            }
        });
        assert!(pool.stats().peak_threads <= 4);
        assert_full_capacity(&pool);
    });
}

#[test]
fn a_resize_does_not_revive_a_terminated_pool() {
    watched(|| {
        let pool = fixed(1, 1).build().unwrap();
        pool.shutdown();
        assert!(pool.wait_terminated(PATIENCE));
        let _ = pool.resize(3, 3);
        assert_eq!(
            (pool.state(), pool.stats().threads),
            (handoff_pool::PoolState::Terminated, 0)
        );
    });
}
