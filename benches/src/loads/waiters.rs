//! Many futures that wait for room in a full pool.

use std::task::{Context, Waker};

use futures::executor::block_on;
use futures::stream::{FuturesUnordered, StreamExt};
use handoff_pool::Pool;

use crate::harness::block::Sample;
use crate::harness::clock::now;
use crate::harness::work::{tallied, tally};

const WAITS: usize = 26_000;

/// Its one worker is busy until the sender is dropped.
fn full_pool() -> (Pool, crossbeam_channel::Sender<()>) {
    let pool = Pool::builder().threads(1).queue_capacity(8).build();
    let pool = pool.expect("the settings are valid");
    let (release, released) = crossbeam_channel::bounded(0);
    let blocker = pool.execute(move || released.iter().for_each(drop));
    blocker.expect("the pool accepts the task");
    for _ in 0..pool.queue_capacity() {
        pool.execute(|| ()).expect("the pool accepts the task");
    }
    (pool, release)
}

/// The time to let each waiter in.
pub fn served(waiters: usize) -> Sample {
    let (rounds, before) = (WAITS / waiters, tallied());
    let round = |_| {
        let (pool, release) = full_pool();
        let mut waiting: FuturesUnordered<_> = (0..waiters)
            .map(|_| pool.execute_async(|| tally(1)))
            .collect();
        block_on(async {
            assert!(futures::poll!(waiting.next()).is_pending());
            let started = now();
            drop(release);
            while let Some(outcome) = waiting.next().await {
                outcome.expect("the pool accepts the task");
            }
            now() - started
        })
    };
    let elapsed = (0..rounds).map(round).sum();
    let tasks = (rounds * waiters) as u64;
    assert_eq!(tallied() - before, tasks);
    Sample::of_batch(elapsed, tasks)
}

/// The time for each waiter to begin its wait, and to give it up in no particular order.
pub fn giving_up(waiters: usize) -> Sample {
    let (pool, _release) = full_pool();
    let mut context = Context::from_waker(Waker::noop());
    let rounds = WAITS.div_ceil(waiters);
    let started = now();
    for _ in 0..rounds {
        let mut waiting: Vec<_> = (0..waiters)
            .map(|_| Box::pin(pool.execute_async(|| ())))
            .collect();
        for waiter in &mut waiting {
            assert!(waiter.as_mut().poll(&mut context).is_pending());
        }
        fastrand::shuffle(&mut waiting);
    }
    Sample::of_batch(now() - started, (rounds * waiters) as u64)
}
