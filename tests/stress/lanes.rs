//! Lanes with random settings, which watch their own limit and order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use handoff_pool::{OnFull, Priority, Submitter};

use crate::chaos::{random_duration, random_queue};
use crate::ledger::Ledger;

pub struct Lane {
    pub submitter: Submitter,
    pub limit: usize,
    pub evicts: bool,
    /// It runs tasks past the limit and out of order, as is its right.
    has_handler: bool,
    running: AtomicUsize,
    is_broken: AtomicBool,
}

/// One client's closures on one lane, in the order of their submission.
#[derive(Default)]
pub struct Stream {
    submitted: u64,
    last_started: Arc<AtomicU64>,
}

impl Lane {
    pub fn new(submitter: Submitter, limit: usize, policy: &OnFull) -> Arc<Self> {
        Arc::new(Self {
            submitter,
            limit,
            evicts: matches!(policy, OnFull::DropOldest),
            has_handler: matches!(policy, OnFull::Handler { .. }),
            running: AtomicUsize::new(0),
            is_broken: AtomicBool::new(false),
        })
    }

    pub fn random(pool: &Submitter, rng: &mut Rng, ledger: &Arc<Ledger>) -> Arc<Self> {
        let (capacity, policy) = random_queue(rng, ledger);
        let limit = rng.choice([1, 2, usize::MAX]).unwrap();
        let priorities = [Priority::High, Priority::Normal, Priority::Low];
        let mut builder = (pool.lane().priority(rng.choice(priorities).unwrap()))
            .queue_capacity(capacity)
            .on_full(policy.clone())
            .max_running(limit);
        if rng.u8(..3) == 0 {
            builder = builder.max_wait(random_duration(rng));
        }
        Self::new(builder.build().unwrap(), limit, &policy)
    }

    /// Counts `work`, which does not unwind, against the limit.
    pub fn within_limit<T>(&self, work: impl FnOnce() -> T) -> T {
        if !self.is_on_duty() {
            return work();
        }
        self.require(self.running.fetch_add(1, Relaxed) < self.limit);
        let done = work();
        self.running.fetch_sub(1, Relaxed);
        done
    }

    /// For the next closure of `stream` to call when it starts.
    pub fn turn_in(self: &Arc<Self>, stream: &mut Stream) -> impl FnOnce() + Send + use<> {
        stream.submitted += 1;
        let (lane, number, last) = (self.clone(), stream.submitted, stream.last_started.clone());
        move || {
            if lane.limit == 1 && lane.is_on_duty() {
                lane.require(last.swap(number, Relaxed) < number);
            }
        }
    }

    pub fn audit(&self) {
        assert!(
            !self.is_broken.load(Relaxed),
            "past a limit or out of order"
        );
        assert_eq!(self.submitter.stats().queued, 0);
    }

    fn is_on_duty(&self) -> bool {
        !self.has_handler && self.submitter.current_thread_index().is_some()
    }

    /// The pool would contain a panic.
    fn require(&self, condition: bool) {
        self.is_broken.fetch_or(!condition, Relaxed);
    }
}
