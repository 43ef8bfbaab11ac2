//! A stand-in for crossbeam's `ArrayQueue`, with no more ordering than the real one gives.
//!
//! loom sees two counters. The values sit behind a std mutex that it cannot see, so the stand-in
//! has no fence and no lock to hide a missing one of the pool's own.

use super::AtomicUsize;
use crate::sys::{Acquire, Relaxed, Release};
use std::collections::VecDeque;
use std::sync::Mutex;

pub(crate) struct BoundedQueue<T> {
    capacity: usize,
    popped: AtomicUsize,
    pushed: AtomicUsize,
    values: Mutex<VecDeque<T>>,
}

impl<T> BoundedQueue<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        let (popped, pushed, values) = Default::default();
        Self {
            capacity,
            popped,
            pushed,
            values,
        }
    }

    pub(crate) fn push(&self, value: T) -> Result<(), T> {
        let advance = |pushed: usize| {
            let len = pushed.saturating_sub(self.popped.load(Acquire));
            (len < self.capacity).then_some(pushed + 1)
        };
        if self.pushed.try_update(Release, Relaxed, advance).is_err() {
            return Err(value);
        }
        // loom switches threads only before an operation, so this is one step with the CAS.
        self.values.lock().unwrap().push_back(value);
        Ok(())
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let advance = |popped| (popped < self.pushed.load(Acquire)).then_some(popped + 1);
        self.popped.try_update(Release, Acquire, advance).ok()?;
        self.values.lock().unwrap().pop_front()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(crate) fn len(&self) -> usize {
        let popped = self.popped.load(Acquire);
        self.pushed.load(Acquire).saturating_sub(popped)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
