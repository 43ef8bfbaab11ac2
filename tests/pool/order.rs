//! The order in which tasks start, and what they and their callers can see.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use handoff_pool::OnFull;

use crate::support::*;

#[test]
fn one_worker_keeps_each_submitters_order() {
    watched(|| {
        for idle in STRATEGIES {
            for (capacity, policy) in [
                (0, OnFull::Block),
                (64, OnFull::Block),
                (0, OnFull::Spill),
                (2, OnFull::Spill),
                (2, OnFull::DropOldest),
            ] {
                let settings = format!("{idle:?}, {policy:?}, capacity {capacity}");
                let pool = fixed(1, capacity)
                    .idle(idle)
                    .on_full(policy)
                    .build()
                    .unwrap();
                let logs = [Log::new(), Log::new()];
                thread::scope(|threads| {
                    for log in &logs {
                        threads.spawn(|| {
                            for task in 0..scaled(1000) {
                                pool.execute(log.task(task)).unwrap();
                                // Lets the worker catch up, so that hand-offs and queueing alternate.
                                if task % 23 == 0 {
                                    thread::yield_now();
                                }
                            }
                        });
                    }
                });
                drop(pool);
                assert!(logs.iter().all(|log| log.take().is_sorted()), "{settings}");
            }
        }
    });
}

#[test]
fn a_handoff_never_overtakes_a_queued_task() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = fixed(1, 4).idle(idle).build().unwrap();
            let log = Log::new();
            for round in 0..scaled(5000) {
                let _ = pool.try_execute(log.task(2 * round));
                let _ = pool.try_handoff(log.task(2 * round + 1));
            }
            drop(pool);
            assert!(log.take().is_sorted(), "{idle:?}");
        }
    });
}

#[test]
fn order_survives_the_only_worker_retiring() {
    watched(|| {
        let builder = elastic(0, 1, 4).keep_alive(std::time::Duration::ZERO);
        let (pool, log, tasks) = (builder.build().unwrap(), Log::new(), scaled(1000));
        (0..tasks).for_each(|task| pool.execute(log.task(task)).unwrap());
        assert_eq!(log.await_count(tasks).take(), Vec::from_iter(0..tasks));
    });
}

// All accesses are relaxed, so only the pool orders them.
#[test]
fn writes_are_visible_to_the_task_and_after_every_wait() {
    watched(|| {
        let cell = Arc::new(AtomicUsize::new(0));
        let doubler = |input| {
            cell.store(input, Relaxed);
            let cell = cell.clone();
            move || cell.store(2 * cell.load(Relaxed), Relaxed)
        };
        let pool = fixed(2, 4).build().unwrap();
        for input in 1..scaled(1000) {
            pool.submit(doubler(input)).unwrap().join().unwrap();
            assert_eq!(cell.load(Relaxed), 2 * input);
            pool.execute(doubler(input)).unwrap();
            pool.wait_idle();
            assert_eq!(cell.load(Relaxed), 2 * input);
            pool.scope(|scope| _ = scope.spawn(doubler(input)));
            assert_eq!(cell.load(Relaxed), 2 * input);
        }
        pool.execute(doubler(21)).unwrap();
        pool.shutdown();
        assert!(pool.wait_terminated(PATIENCE));
        assert_eq!(cell.load(Relaxed), 42);
    });
}
