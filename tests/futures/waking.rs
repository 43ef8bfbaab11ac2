//! A wake is never lost, and never polls on the waking thread.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use handoff_pool::Pool;

use crate::parts::*;
use crate::support::*;

#[test]
fn no_wake_is_lost_among_several_wakers() {
    watched(|| {
        for strategy in STRATEGIES {
            let pool = fixed(2, 0).idle(strategy).build().unwrap();
            let (trap, count) = (Trap::default(), Arc::new(AtomicUsize::new(0)));
            let (caught, seen, each) = (trap.once(), count.clone(), scaled(5000));
            let handle = pool.spawn(async move {
                caught.await;
                poll_fn(|_| match seen.load(Relaxed) == 3 * each {
                    true => Poll::Ready(()),
                    false => Poll::Pending,
                })
                .await;
            });
            let waker = trap.waker();
            thread::scope(|threads| {
                for _ in 0..3 {
                    threads.spawn(|| {
                        for _ in 0..each {
                            count.fetch_add(1, Relaxed);
                            waker.wake_by_ref();
                        }
                    });
                }
            });
            handle.unwrap().join().unwrap();
        }
    });
}

#[test]
fn a_wake_starts_a_worker_after_the_last_has_retired() {
    watched(|| {
        let pool = elastic(0, 1, 1).keep_alive(Duration::ZERO).build().unwrap();
        let trap = Trap::default();
        let handle = pool.spawn(trap.once()).unwrap();
        let waker = trap.waker();
        await_threads(&pool, 0);
        waker.wake();
        handle.join().unwrap();
    });
}

#[test]
fn a_wake_that_can_start_no_thread_waits_for_the_next_submit_or_the_pools_end() {
    watched(|| {
        for ends in [false, true] {
            let starts = Starts::failing_after(1, Fault::Error);
            let builder = elastic(0, 1, 1).keep_alive(Duration::ZERO);
            let pool = builder.spawner(starts.spawner()).build().unwrap();
            let trap = Trap::default();
            let handle = pool.spawn(trap.once()).unwrap();
            let waker = trap.waker();
            await_threads(&pool, 0);
            waker.wake();
            assert!(!handle.is_finished(), "polled on the waking thread");
            if ends {
                drop(pool);
                handle.join().unwrap();
            } else {
                starts.mend();
                pool.execute(|| ()).unwrap();
                handle.join().unwrap();
            }
        }
    });
}

#[test]
fn a_wake_is_harmless_after_the_future_or_the_pool_has_ended() {
    watched(|| {
        let (pool, trap) = (Pool::new(1).unwrap(), Trap::default());
        let finished = pool.spawn(own_waker()).unwrap().join().unwrap();
        finished.wake_by_ref();
        let handle = pool.spawn(trap.once()).unwrap();
        let cancelled = trap.waker();
        let watcher = pool.submitter();
        drop(pool);
        finished.wake();
        cancelled.wake();
        assert!(handle.join().unwrap_err().is_cancelled());
        assert_eq!(watcher.stats().completed, 1);
    });
}

#[test]
fn a_future_that_keeps_waking_itself_starves_nothing() {
    watched(|| {
        for (capacity, restless) in [(4, 1), (4, 100), (0, 1), (0, 3)] {
            let pool = fixed(1, capacity).build().unwrap();
            for _ in 0..restless {
                drop(pool.spawn(restless_with(())).unwrap());
            }
            for number in 0..10 {
                let closure = pool.submit(move || number).unwrap();
                let future = pool.spawn(async move { number }).unwrap();
                assert_eq!(closure.join().unwrap(), future.join().unwrap());
            }
        }
    });
}

#[test]
fn restless_futures_let_a_pool_shrink() {
    watched(|| {
        let pool = fixed(2, 4).build().unwrap();
        for _ in 0..2 {
            drop(pool.spawn(restless_with(())).unwrap());
        }
        pool.resize(1, 1).unwrap();
        await_threads(&pool, 1);
    });
}

#[test]
fn a_future_woken_by_a_poll_that_then_blocks_runs_elsewhere() {
    watched(|| {
        let (pool, trap) = (Pool::new(2).unwrap(), Trap::default());
        let woken = pool.spawn(trap.once()).unwrap();
        let waker = trap.waker();
        pool.wait_idle();
        let blocker = pool.spawn(async move {
            waker.wake();
            woken.wait_timeout(PATIENCE)
        });
        assert!(blocker.unwrap().join().unwrap());
    });
}
