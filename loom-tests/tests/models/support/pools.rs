//! Pools in the states that races start from.

use super::{Data, Probe, Signal, race};
use loom::thread::{self, JoinHandle};
use modelled_pool::{Builder, Pool, Submitter};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A time-out that fires, at a point that loom chooses.
pub const SOON: Duration = Duration::from_millis(1);

pub fn workers(core: usize, max: usize, capacity: usize) -> Builder {
    let builder = Pool::builder().core_threads(core).max_threads(max);
    builder.queue_capacity(capacity)
}

pub fn one_worker(capacity: usize) -> Builder {
    workers(1, 1, capacity)
}

/// Fails the thread starts with these numbers, counted from 0.
pub fn failing_starts(builder: Builder, failing: Range<usize>) -> Builder {
    let starts = AtomicUsize::new(0);
    builder.spawner(move |thread, worker| {
        if failing.contains(&starts.fetch_add(1, Relaxed)) {
            Err(io::Error::other("out of threads"))
        } else {
            thread.spawn(|| worker.run())
        }
    })
}

/// Uses the pool from a second thread.
pub fn beside<T: 'static>(
    pool: &Submitter,
    act: impl FnOnce(&Submitter) -> T + 'static,
) -> JoinHandle<T> {
    let pool = pool.clone();
    thread::spawn(move || act(&pool))
}

/// A worker in the middle of a task. Releasing it starts a race with its way back to being idle.
pub struct Held(Signal);

impl Held {
    pub fn worker_of(pool: &Submitter) -> Self {
        Self::before(pool, || {})
    }

    /// The task goes on to `rest` when it is released.
    pub fn before(pool: &Submitter, rest: impl FnOnce() + Send + 'static) -> Self {
        let (started, released) = (Signal::default(), Signal::default());
        let (start, block) = (started.clone(), released.blocker());
        let task = move || {
            start.raise();
            block();
            rest();
        };
        pool.try_execute(task).unwrap();
        started.wait();
        Self(released)
    }

    pub fn release(&self) {
        self.0.raise();
    }

    /// Starts the search from the worker's side. From the caller's, loom never gets the worker
    /// listed ahead of a submit's first look, which is what the fast path needs.
    pub fn release_and_yield(&self) {
        self.release();
        loom::thread::yield_now();
    }
}

/// Outside a race, loom runs another thread until it blocks before it comes back to this one.
pub fn wait_until_others_block() {
    thread::yield_now();
}

/// Submits two tasks as the pool's only worker finishes another.
pub fn two_tasks_start_in_order(pool: &Submitter) {
    let (held, turn, last) = (Held::worker_of(pool), Data::default(), Probe::default());
    let (second_turn, finish) = (turn.clone(), last.task());
    race(|| {
        held.release();
        pool.execute(move || assert_eq!(turn.bump(), 0)).unwrap();
        let second = move || {
            assert_eq!(second_turn.bump(), 1);
            finish();
        };
        pool.execute(second).unwrap();
        last.wait();
    });
}
