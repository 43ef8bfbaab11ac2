//! A one-time event that threads and one future can wait for, with no allocation for the first.

use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{Acquire, AtomicU32, Instant, Mutex, Relaxed, Release, lock};
use std::mem;
use std::sync::Arc;
use std::task::Waker;

const SET: u32 = 1;
const WATCHED: u32 = 2;
const SETTER_SHIFT: u32 = 2;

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

/// Proof that a latch is set.
pub(crate) struct Set {
    /// The worker that set it, if a worker did.
    pub(crate) worker: Option<usize>,
}

impl Latch {
    #[inline]
    pub(crate) fn get(&self) -> Option<Set> {
        // Acquire, from `set`: what the setter wrote first is visible.
        let state = self.state.load(Acquire);
        (state & SET != 0).then(|| Set {
            worker: ((state >> SETTER_SHIFT) as usize).checked_sub(1),
        })
    }

    /// Sets the latch and wakes the waiting threads. A future's waker is user code, and is left to
    /// the caller.
    #[inline]
    #[must_use]
    pub(crate) fn set(&self, worker: Option<usize>) -> Option<Waker> {
        let setter = worker.map_or(0, |index| index as u32 + 1);
        // Release, to `get`.
        let before = self.state.swap(setter << SETTER_SHIFT | SET, Release);
        if before & WATCHED == 0 {
            None
        } else {
            self.release_watchers()
        }
    }

    #[cold]
    fn release_watchers(&self) -> Option<Waker> {
        let (mut next, mut future) = (Some(mem::take(&mut *lock(&self.watchers))), None);
        while let Some(Watchers { first, rest }) = next {
            match first {
                Some(Waiter::Future(waker)) => future = Some(waker),
                thread => thread.into_iter().for_each(Waiter::wake),
            }
            next = rest.map(|rest| *rest);
        }
        future
    }

    /// Has `waiter` woken when the latch is set. Check [`get`](Self::get) afterwards.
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

    /// Sleeps until the latch is set or `deadline` passes.
    pub(crate) fn wait_until(&self, deadline: Instant) -> Option<Set> {
        let parker = own_parker();
        self.watch(Waiter::Thread(Arc::clone(&parker)));
        loop {
            let set = self.get();
            if set.is_some() || deadline.has_passed() {
                return set;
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
