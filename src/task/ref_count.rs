//! The count that decides who frees an allocation.

use crate::sys::{AcqRel, Acquire, AtomicUsize};

/// It is nothing but an atomic, so another thread may free it while a call is still returning.
pub(crate) struct RefCount(AtomicUsize);

impl RefCount {
    #[inline]
    pub(crate) fn new(count: usize) -> Self {
        Self(AtomicUsize::new(count))
    }

    /// Whether the caller's `count` are the only ones left.
    #[inline]
    pub(crate) fn is(&self, count: usize) -> bool {
        // Acquire, from `remove`: the others have finished with the allocation.
        self.0.load(Acquire) == count
    }

    /// Says whether these were the last.
    #[inline]
    #[must_use]
    pub(crate) fn remove(&self, count: usize) -> bool {
        // Release and acquire, between owners: the last sees all that the others did.
        self.0.fetch_sub(count, AcqRel) == count
    }
}
