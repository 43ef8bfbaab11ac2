//! How many of a lane's tasks are running, and whether its turn is out.
//!
//! A lane has at most one turn, on the run queue or in a worker's hand. While it has work and is below
//! its limit, the turn is out or somebody is about to put it out: a submitter pushes, fences and reads
//! this word, while a worker writes it, fences and reads the queue.

use crate::sys::{Acquire, AtomicUsize, Relaxed, Release, SeqCst, fence_after_rmw};

const TURN_IS_OUT: usize = 1;
const RUNNING: usize = 2;

pub(super) struct LaneState {
    word: AtomicUsize,
    limit: usize,
}

impl LaneState {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            word: AtomicUsize::new(0),
            limit,
        }
    }

    pub(super) fn free_permits(&self) -> usize {
        self.limit - self.word.load(Relaxed) / RUNNING
    }

    /// Counts one more task as running, if the limit allows.
    #[must_use]
    pub(super) fn try_acquire(&self) -> bool {
        // Guessing that the lane is idle fetches the line once, where a load first would twice.
        let mut seen = 0;
        while seen / RUNNING < self.limit {
            // Acquire, from `release`: each task of a serial lane sees the last one's writes.
            match self
                .word
                .compare_exchange(seen, seen + RUNNING, Acquire, Relaxed)
            {
                Ok(_) => return true,
                Err(word) => seen = word,
            }
        }
        false
    }

    /// The caller looks at the queue afterwards.
    pub(super) fn release(&self) {
        // Release, to `try_acquire` and `is_any_running`.
        self.word.fetch_sub(RUNNING, Release);
        // Pairs with the fence in `TaskQueue::push`.
        fence_after_rmw(SeqCst);
    }

    /// Says whether the caller is to put the turn out.
    #[must_use]
    pub(super) fn try_issue_turn(&self) -> bool {
        let issue = |word| {
            (word & TURN_IS_OUT == 0 && word / RUNNING < self.limit).then_some(word | TURN_IS_OUT)
        };
        self.word.fetch_update(Relaxed, Relaxed, issue).is_ok()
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

    pub(super) fn is_any_running(&self) -> bool {
        // Acquire, from `release`: all that the tasks did is visible.
        self.word.load(Acquire) >= RUNNING
    }
}
