//! A lock-free stack of workers that may be idle.
//!
//! It is a Treiber stack of slot indices, cleaned lazily. A claimed worker stays on it, and is
//! unlinked only when a later submitter finds it busy. So a steady stream of tasks to one worker
//! never writes the head, and a hand-off moves one cache line: the mailbox.
//!
//! # No idle worker is left off
//!
//! A worker opens its mailbox, fences, and links itself unless it is still linked. A submitter that
//! unlinks a worker marks it so, fences, and tries the mailbox once more. One of the two sees
//! the other's write, so the worker is linked again, or is claimed by the thread that unlinked it.

use crate::sys::{
    Acquire, AtomicU16, AtomicU64, Backoff, Relaxed, Release, SeqCst, fence_after_rmw,
};

const NONE: u16 = u16::MAX;

/// The top index, under a 48-bit tag that changes with every write and so rules out ABA.
#[derive(Clone, Copy)]
struct Head(u64);

impl Head {
    #[inline]
    fn top(self) -> u16 {
        self.0 as u16
    }

    #[inline]
    fn worker(self) -> Option<usize> {
        (self.top() != NONE).then_some(self.top() as usize)
    }

    fn replaced_by(self, top: u16) -> u64 {
        // Guard G11: `wrapping_add`.
        (self.0 & !u64::from(NONE)).wrapping_add(1 << u16::BITS) | u64::from(top)
    }
}

/// A worker's place in one stack.
#[derive(Default)]
pub(crate) struct Link {
    below: AtomicU16,
    state: AtomicU16,
}

const UNLINKED: u16 = 0;
const LINKING: u16 = 1;
const LINKED: u16 = 2;

impl Link {
    /// Whether a submitter that walks the stack now will come to this worker.
    pub(crate) fn is_linked(&self) -> bool {
        // Acquire, from `IdleStack::push`: the push is visible.
        self.state.load(Acquire) == LINKED
    }
}

pub(crate) struct IdleStack(AtomicU64);

impl IdleStack {
    pub(crate) fn new() -> Self {
        Self(AtomicU64::new(NONE.into()))
    }

    #[inline]
    fn head(&self) -> Head {
        // Acquire, from `push`: the top worker's slot and link are visible.
        Head(self.0.load(Acquire))
    }

    #[inline]
    pub(crate) fn top(&self) -> Option<usize> {
        self.head().worker()
    }

    /// Links `worker` unless it is linked, and says whether it did. Only the worker itself calls
    /// this, after opening its mailbox and a fence.
    #[inline]
    pub(crate) fn push(&self, worker: usize, link: &Link) -> bool {
        // Acquire, from `claim`: the unlinking is over before `below` is written again.
        if link.state.load(Acquire) != UNLINKED {
            return false;
        }
        link.state.store(LINKING, Relaxed);
        let on_top = |head| {
            link.below.store(Head(head).top(), Relaxed);
            Some(Head(head).replaced_by(worker as u16))
        };
        // Release, to `head`.
        let _ = self.0.try_update(Release, Relaxed, on_top);
        // Release, to `is_linked`. It fails if a submitter has unlinked the worker already.
        let _ = (link.state).compare_exchange(LINKING, LINKED, Release, Relaxed);
        true
    }

    /// Returns the first worker that `try_claim` gets, from the top down, unlinking the others.
    pub(crate) fn claim<'a, C>(
        &self,
        link_of: impl Fn(usize) -> &'a Link,
        mut try_claim: impl FnMut(usize) -> Option<C>,
    ) -> Option<C> {
        let mut backoff = Backoff::default();
        loop {
            let head = self.head();
            let worker = head.worker()?;
            if let Some(claim) = try_claim(worker) {
                return Some(claim);
            }
            let link = link_of(worker);
            let popped = head.replaced_by(link.below.load(Relaxed));
            // Release, to `head`: whoever misses the worker sees why it was not idle.
            let unlinked = self.0.compare_exchange(head.0, popped, Release, Relaxed);
            if unlinked.is_err() {
                // Submitters that retry at once all meet again, on the next worker.
                backoff.spin();
                continue;
            }
            // Release, to `push`.
            link.state.swap(UNLINKED, Release);
            // Pairs with the fence before `push`.
            fence_after_rmw(SeqCst);
            // Guard G10.
            if let Some(claim) = try_claim(worker) {
                return Some(claim);
            }
        }
    }
}
