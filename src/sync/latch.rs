//! A one-time event that threads and one future can wait for, with no allocation for the first.

use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{Acquire, AtomicU32, Instant, Mutex, Relaxed, Release, lock};
use std::mem;
use std::sync::Arc;

const SET: u32 = 1;
const WATCHED: u32 = 2;

/// Setting and watching are read-modify-writes on one word, so either the setter sees the watcher
/// or the watcher sees the latch set. If nobody sleeps, nobody locks.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Latch {
    state: AtomicU32,
    watchers: Mutex<Watchers>,
}

/// A list with its first entry in place, and small: every task with a result carries one.
#[derive(Default)]
struct Watchers {
    first: Option<Waiter>,
    rest: Option<Box<Watchers>>,
}

impl Latch {
    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        // Acquire, from `set`: what the setter wrote first is visible.
        self.state.load(Acquire) & SET != 0
    }

    /// Sets the latch, and gives `wake` each waiter, outside the lock.
    #[inline]
    pub(crate) fn set(&self, wake: impl Fn(Waiter)) {
        // Release, to `is_set`.
        if self.state.swap(SET, Release) & WATCHED != 0 {
            self.release_watchers(&wake);
        }
    }

    #[cold]
    fn release_watchers(&self, wake: &dyn Fn(Waiter)) {
        let mut next = Some(mem::take(&mut *lock(&self.watchers)));
        while let Some(Watchers { first, rest }) = next {
            first.into_iter().for_each(wake);
            next = rest.map(|rest| *rest);
        }
    }

    /// Has `waiter` woken when the latch is set. Check [`is_set`](Self::is_set) afterwards.
    pub(crate) fn watch(&self, waiter: Waiter) {
        let mut watchers = lock(&self.watchers);
        // The lock orders this before `release_watchers`, if that is still to come.
        let pending = self.state.fetch_or(WATCHED, Relaxed) & SET == 0;
        let unused = if pending {
            watchers.add(waiter)
        } else {
            Some(waiter)
        };
        drop(watchers);
        drop(unused);
    }

    /// Sleeps until the latch is set or `deadline` passes, and says whether it is set.
    pub(crate) fn wait_until(&self, deadline: Instant) -> bool {
        let parker = own_parker();
        self.watch(Waiter::Thread(Arc::clone(&parker)));
        loop {
            let is_set = self.is_set();
            if is_set || deadline.has_passed() {
                return is_set;
            }
            parker.park_until(deadline);
        }
    }
}

impl Watchers {
    /// Returns the entry that `new` replaces: the future's last waker, or this thread, which stays
    /// listed when it times out.
    fn add(&mut self, new: Waiter) -> Option<Waiter> {
        let is_replaced = |old: &Waiter| match (old, &new) {
            (Waiter::Future(_), Waiter::Future(_)) => true,
            (Waiter::Thread(old), Waiter::Thread(new)) => Arc::ptr_eq(old, new),
            _ => false,
        };
        let mut entry = self;
        while !entry.first.as_ref().is_none_or(is_replaced) {
            entry = entry.rest.get_or_insert_default();
        }
        entry.first.replace(new)
    }
}
