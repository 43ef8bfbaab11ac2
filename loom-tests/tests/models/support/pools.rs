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

/// Enough queued tasks in a row to convince a worker of a flood.
const FLOOD: usize = 9;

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
        Self::by(|task| pool.try_execute(task).unwrap(), rest)
    }

    /// A worker at the end of a flood, which will keep searching when it runs dry. It must be the
    /// only idle one, in a pool that spills.
    pub fn after_a_flood(pool: &Submitter) -> Self {
        let first = Self::worker_of(pool);
        (0..FLOOD).for_each(|_| pool.execute(|| {}).unwrap());
        let submit = |last| {
            pool.execute(last).unwrap();
            first.release();
        };
        Self::by(submit, || {})
    }

    fn by(
        submit: impl FnOnce(Box<dyn FnOnce() + Send>),
        rest: impl FnOnce() + Send + 'static,
    ) -> Self {
        let (started, released) = (Signal::default(), Signal::default());
        let (start, block) = (started.clone(), released.blocker());
        submit(Box::new(move || {
            start.raise();
            block();
            rest();
        }));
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

/// Checks that a race has left no trace: with every task blocked, an idle pool starts one on each
/// worker, fills its queue, and refuses the next.
pub fn assert_whole(pool: &Submitter) {
    pool.wait_idle();
    let held = Vec::from_iter((0..pool.max_threads()).map(|_| Held::worker_of(pool)));
    (0..pool.queue_capacity()).for_each(|_| pool.try_execute(|| {}).unwrap());
    assert!(pool.try_execute(|| {}).is_err());
    held.iter().for_each(Held::release);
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
