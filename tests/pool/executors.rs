//! The pool's futures under real executors.

use futures::future::join_all;
use handoff_pool::{PoolState, Submitter};
use tokio::runtime::{Builder, Runtime};

use crate::support::*;

fn tokio_runtimes() -> [Runtime; 2] {
    let mut multi_thread = Builder::new_multi_thread();
    multi_thread.worker_threads(2);
    [Builder::new_current_thread(), multi_thread]
        .map(|mut builder| builder.enable_time().build().unwrap())
}

async fn square(pool: Submitter, number: usize) -> usize {
    let handle = pool.submit_async(move || number * number).await.unwrap();
    handle.await.unwrap()
}

fn squares(count: usize) -> Vec<usize> {
    (0..count).map(|number| number * number).collect()
}

#[test]
fn tokio_tasks_share_a_small_pool() {
    watched(|| {
        for runtime in tokio_runtimes() {
            for capacity in [0, 2] {
                let (pool, count) = (fixed(2, capacity).build().unwrap(), scaled(500));
                let tasks =
                    (0..count).map(|number| runtime.spawn(square(pool.submitter(), number)));
                let results = runtime.block_on(join_all(tasks));
                assert!(results.into_iter().map(Result::unwrap).eq(squares(count)));
            }
        }
    });
}

#[test]
fn the_futures_executor_shares_a_small_pool() {
    watched(|| {
        let (pool, count) = (fixed(2, 1).build().unwrap(), scaled(500));
        let tasks = (0..count).map(|number| square(pool.submitter(), number));
        assert_eq!(futures::executor::block_on(join_all(tasks)), squares(count));
    });
}

#[test]
fn waiting_does_not_block_the_executor() {
    watched(|| {
        for runtime in tokio_runtimes() {
            let (pool, gate) = busy(fixed(1, 0));
            // The gate opens only if the first future gives the thread back.
            let both = futures::future::join(square(pool.submitter(), 7), async { gate.open() });
            assert_eq!(runtime.block_on(both).0, 49);
        }
    });
}

#[test]
fn a_tokio_timeout_withdraws_the_task() {
    watched(|| {
        for runtime in tokio_runtimes() {
            let (pool, gate) = busy(fixed(1, 1));
            let tally = Tally::new();
            runtime.block_on(async {
                let queued = pool.submit(tally.task()).unwrap().cancel_on_drop();
                let unadmitted = pool.execute_async(tally.task());
                assert!(tokio::time::timeout(BRIEF, unadmitted).await.is_err());
                assert!(tokio::time::timeout(BRIEF, queued).await.is_err());
            });
            gate.open();
            assert_full_capacity(&pool);
            assert_eq!(tally.runs_and_drops(), (0, 2));
        }
    });
}

#[test]
fn a_panic_reaches_the_awaiting_task() {
    watched(|| {
        for runtime in tokio_runtimes() {
            let pool = fixed(1, 1).build().unwrap();
            let awaiting = runtime.spawn(pool.submit(|| boom("task")).unwrap());
            let error = runtime.block_on(awaiting).unwrap().unwrap_err();
            assert_eq!(message_of(error.into_panic()), "task");
        }
    });
}

#[test]
fn termination_can_be_awaited_by_many() {
    watched(|| {
        for runtime in tokio_runtimes() {
            let (pool, gate) = busy(fixed(2, 0));
            let waiters = [(); 3].map(|()| waiting(pool.terminated()));
            drop(waiting(pool.terminated()));
            pool.shutdown();
            runtime.block_on(futures::future::join(join_all(waiters), async {
                gate.open()
            }));
            assert_eq!(pool.state(), PoolState::Terminated);
            runtime.block_on(pool.terminated());
        }
    });
}
