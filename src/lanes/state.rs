//! How many of a lane's tasks are running, and whether its turn is out.
//!
//! A lane has at most one turn, on the run queue or in a worker's hand. While it has work and is below
//! its limit, the turn is out or somebody is about to put it out: a submitter pushes, fences and reads
//! this word, while a worker writes it, fences and reads the queue.

use crate::sys::{Acquire, AtomicU64, Relaxed, Release, SeqCst, fence_after_rmw};

const TURN_IS_OUT: u64 = 1;
const RUNNING: u64 = 2;
/// The top half counts the permits that have been given back, and wraps.
const RELEASED: u64 = 1 << 32;

fn running(word: u64) -> usize {
    (word % RELEASED / RUNNING) as usize
}

pub(super) struct LaneState {
    word: AtomicU64,
    limit: usize,
}

impl LaneState {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            word: AtomicU64::new(0),
            limit,
        }
    }

    pub(super) fn free_permits(&self) -> usize {
        self.limit - running(self.word.load(Relaxed))
    }

    /// Counts one more task as running, if the limit allows.
    #[must_use]
    pub(super) fn try_acquire(&self) -> bool {
        // Both acquire, from `release`: each task of a serial lane sees the last one's writes.
        if self.limit == usize::MAX {
            self.word.fetch_add(RUNNING, Acquire);
            return true;
        }
        let acquire = |word| (running(word) < self.limit).then_some(word + RUNNING);
        self.word.try_update(Acquire, Relaxed, acquire).is_ok()
    }

    /// The caller looks at the queue afterwards.
    pub(super) fn release(&self) {
        // Release, to `try_acquire` and `is_idle`.
        self.word.fetch_add(RELEASED - RUNNING, Release);
        // Pairs with the fence in `TaskQueue::push`.
        fence_after_rmw(SeqCst);
    }

    /// Says whether the caller is to put the turn out.
    #[must_use]
    pub(super) fn try_issue_turn(&self) -> bool {
        let issue = |word| {
            (word & TURN_IS_OUT == 0 && running(word) < self.limit).then_some(word | TURN_IS_OUT)
        };
        // Release and acquire, with each other: whoever finds the turn out sees its issuer's pass.
        self.word.try_update(Release, Acquire, issue).is_ok()
    }

    /// The caller looks at the queue afterwards.
    pub(super) fn return_turn(&self) {
        // Release, to `is_turn_out`: the pop that went with the turn is visible.
        self.word.fetch_sub(TURN_IS_OUT, Release);
        // Pairs with the fence in `TaskQueue::push`.
        fence_after_rmw(SeqCst);
    }

    pub(super) fn is_turn_out(&self) -> bool {
        // Acquire, from `return_turn`.
        self.word.load(Acquire) & TURN_IS_OUT != 0
    }

    /// Whether no permit was held for as long as it took to find that the queue `is_empty`. One look
    /// at each would miss a task that queues another and ends in between.
    pub(super) fn is_idle(&self, is_empty: impl FnOnce() -> bool) -> bool {
        // Acquire, from `release`: all that the tasks did is visible.
        let permits = || self.word.load(Acquire) & !TURN_IS_OUT;
        let before = permits();
        running(before) == 0 && is_empty() && permits() == before
    }
}
