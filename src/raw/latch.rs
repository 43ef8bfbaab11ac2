//! A one-time event that threads and one future can wait for, with no allocation for the first.

use super::waiter::{Waiter, own_parker};
use crate::sys::{Acquire, AtomicU32, Moment, Mutex, Parker, Relaxed, Release, lock};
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

#[derive(Default)]
struct Watchers {
    future: Option<Waker>,
    thread: Option<Arc<Parker>>,
    more_threads: Vec<Arc<Parker>>,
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
        let watchers = mem::take(&mut *lock(&self.watchers));
        watchers
            .thread
            .iter()
            .chain(&watchers.more_threads)
            .for_each(|parker| parker.unpark());
        watchers.future
    }

    /// Has `waiter` woken when the latch is set. Check [`get`](Self::get) afterwards.
    pub(crate) fn watch(&self, waiter: Waiter) {
        let mut watchers = lock(&self.watchers);
        // The lock orders this before `release_watchers`, if that is still to come.
        let pending = self.state.fetch_or(WATCHED, Relaxed) & SET == 0;
        let unused = match waiter {
            Waiter::Future(waker) if pending => watchers.future.replace(waker).map(Waiter::Future),
            Waiter::Thread(parker) if pending => {
                watchers.add_thread(parker);
                None
            }
            late => Some(late),
        };
        drop(watchers);
        drop(unused);
    }

    /// Sleeps until the latch is set or `deadline` passes.
    pub(crate) fn wait_until(&self, deadline: Moment) -> Option<Set> {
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
    fn add_thread(&mut self, parker: Arc<Parker>) {
        // A thread that times out stays listed, so it may be here already.
        if !self
            .thread
            .iter()
            .chain(&self.more_threads)
            .any(|known| Arc::ptr_eq(known, &parker))
        {
            self.more_threads.extend(self.thread.replace(parker));
        }
    }
}
