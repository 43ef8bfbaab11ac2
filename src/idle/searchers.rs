//! Counts the workers that will look at the queues without being told. `sched/notify.rs` has the
//! rule that the count serves.
//!
//! A worker is *searching* from when it is notified, or decides to look again, until it has a task
//! or is idle. One that was woken by a task in its mailbox is *waking*: it looks before it starts
//! that task, but takes nothing.

#![forbid(unsafe_code)]

use crate::sys::{Acquire, AtomicU64, CachePadded, Relaxed, Release, SeqCst, fence_after_rmw};

const SEARCHING: u64 = 1;
const WAKING: u64 = 1 << 16;
/// The bits from here up count searches that have ended, and wrap.
const ENDED: u64 = 1 << 32;

#[derive(Default)]
pub(crate) struct Searchers(CachePadded<AtomicU64>);

#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Role {
    Searching = SEARCHING,
    Waking = WAKING,
}

impl Searchers {
    /// How many are searching or waking.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        let word = self.0.load(Relaxed);
        (word % WAKING + word % ENDED / WAKING) as usize
    }

    /// Whether none is searching, and at most `waking` are waking.
    #[inline]
    pub(crate) fn are_only_waking(&self, waking: usize) -> bool {
        let word = self.0.load(Relaxed);
        word.is_multiple_of(WAKING) && (word % ENDED / WAKING) as usize <= waking
    }

    /// `None` while a worker is about to take a task or go idle. If two calls return the same
    /// `Some`, none was at any time between them.
    pub(crate) fn lull(&self) -> Option<u64> {
        // Acquire, from `remove`: a worker that has stopped is seen with its task, or idle.
        let word = self.0.load(Acquire);
        word.is_multiple_of(WAKING).then_some(word / ENDED)
    }

    /// Stays the same until some search ends. Only a hint.
    #[inline]
    pub(crate) fn ended(&self) -> u64 {
        self.0.load(Relaxed) / ENDED
    }

    pub(crate) fn add(&self, role: Role) {
        self.0.fetch_add(role as u64, Relaxed);
    }

    /// Counts a worker that was `from` as `to`.
    pub(crate) fn change(&self, from: Role, to: Role) {
        self.0
            .fetch_add((to as u64).wrapping_sub(from as u64), Relaxed);
    }

    /// Uncounts a worker, and then fences. Submitters may have left it a task, so the caller must
    /// look at the queues afterwards.
    pub(crate) fn remove(&self, role: Role) {
        // Release, to `lull`.
        self.0.fetch_add(ENDED - role as u64, Release);
        // Pairs with the fence in `TaskQueue::push`.
        fence_after_rmw(SeqCst);
    }
}
