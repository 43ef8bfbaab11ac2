//! What each way of ending a pool does to its futures.

use std::sync::Arc;

use futures::channel::oneshot;
use handoff_pool::{Pool, PoolState};

use crate::parts::*;
use crate::support::*;

/// The ways to end a pool that cancel what waits.
pub const STOPS: [fn(Pool); 3] = [drop, Pool::detach, |pool| {
    assert!(pool.shutdown_now().is_empty());
    assert!(pool.wait_terminated(PATIENCE));
}];

#[test]
fn shutdown_lets_futures_finish_even_those_not_yet_polled() {
    watched(|| {
        let (pool, traps) = (Pool::new(1).unwrap(), [Trap::default(), Trap::default()]);
        let suspended = pool.spawn(traps[0].once()).unwrap();
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        let unpolled = pool.spawn(traps[1].once()).unwrap();
        pool.shutdown();
        gate.open();
        for (trap, handle) in traps.iter().zip([suspended, unpolled]) {
            let waker = trap.waker();
            assert!(!pool.wait_terminated(BRIEF));
            waker.wake();
            handle.join().unwrap();
        }
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn cancelling_the_last_future_ends_a_pool_that_is_shut_down() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.spawn(stuck_with(())).unwrap();
        pool.shutdown();
        assert!(handle.cancel() && pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn stopping_cancels_suspended_and_restless_futures() {
    watched(|| {
        for (stop, is_shut_down) in STOPS
            .into_iter()
            .flat_map(|stop| [(stop, false), (stop, true)])
        {
            let (pool, tally) = (Pool::new(2).unwrap(), Tally::new());
            let stuck = pool.spawn(stuck_with(tally.token())).unwrap();
            let restless = pool.spawn(restless_with(tally.token())).unwrap();
            if is_shut_down {
                pool.shutdown();
            }
            stop(pool);
            assert!(stuck.join().unwrap_err().is_cancelled());
            assert!(restless.join().unwrap_err().is_cancelled());
            assert_eq!(tally.drops(), 2);
        }
    });
}

#[test]
fn a_future_that_was_woken_before_a_drop_gets_its_poll() {
    watched(|| {
        let (pool, trap) = (Pool::new(1).unwrap(), Trap::default());
        let handle = pool.spawn(trap.once()).unwrap();
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        trap.waker().wake();
        pool.detach();
        gate.open();
        handle.join().unwrap();
    });
}

#[test]
fn cancelling_one_future_at_a_drop_does_not_wake_another_into_a_poll() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (sender, receiver) = oneshot::channel::<()>();
        let watcher = pool.submitter();
        let then_waits = on_drop(move || watcher.wait_idle());
        drop(pool.spawn(stuck_with((sender, then_waits))).unwrap());
        let listener = pool.spawn(receiver).unwrap();
        pool.wait_idle();
        drop(pool);
        assert!(listener.join().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_dropped_pools_task_may_spawn_and_its_future_runs_until_it_is_pending() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let inside = pool.submitter();
        let parent = pool.submit(move || {
            eventually("the pool is dropped", || {
                inside.state() != PoolState::Running
            });
            (inside.spawn(async { 42 }), inside.spawn(stuck_with(())))
        });
        drop(pool);
        let (ready, stuck) = parent.unwrap().join().unwrap();
        assert_eq!(ready.unwrap().join().unwrap(), 42);
        assert!(stuck.unwrap().join().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_future_may_drop_its_own_pool() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let watcher = pool.submitter();
        let handle = watcher.spawn(async move {
            yield_now().await;
            drop(pool);
            yield_now().await;
        });
        assert!(handle.unwrap().join().unwrap_err().is_cancelled());
        eventually("the pool ends", || watcher.state() == PoolState::Terminated);
    });
}

#[test]
fn a_cancel_may_drop_a_future_that_owns_its_pool() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let watcher = pool.submitter();
        let handle = watcher.spawn(stuck_with(pool)).unwrap();
        watcher.wait_idle();
        assert!(handle.cancel());
        eventually("the pool ends", || watcher.state() == PoolState::Terminated);
    });
}

#[test]
fn a_future_that_holds_its_own_waker_and_a_submitter_leaks_nothing() {
    watched(|| {
        for stop in STOPS {
            let of_pool = Arc::new(());
            let kept = of_pool.clone();
            let builder = fixed(1, 1).on_panic(move |_| drop(kept.clone()));
            let pool = builder.build().unwrap();
            let submitter = pool.submitter();
            let cyclic = async { stuck_with((own_waker().await, submitter)).await };
            drop(pool.spawn(cyclic).unwrap());
            stop(pool);
            eventually("the pool is freed", || Arc::strong_count(&of_pool) == 1);
        }
    });
}
