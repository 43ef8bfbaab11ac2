//! Threads and futures that wait for the same event.
//!
//! A waiter registers and then checks its condition; a notifier changes the condition and then wakes
//! the list. Both take the list's lock, so no wake is lost.

use super::waiter::{Waiter, own_parker};
use crate::sys::{Instant, Mutex, lock};
use crate::task::hooks::PanicSink;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::Poll;

#[derive(Default)]
pub(crate) struct WaitList(Mutex<Waiters>);

#[derive(Default)]
struct Waiters {
    by_key: BTreeMap<u64, Waiter>,
    next_key: u64,
}

/// One waiter's entry, removed on drop.
struct Registration<'a> {
    list: &'a WaitList,
    key: Option<u64>,
}

impl WaitList {
    /// Wakes every waiter, outside the lock.
    pub(crate) fn wake_all(&self, panics: &PanicSink) {
        let waiters = mem::take(&mut lock(&self.0).by_key);
        for waiter in waiters.into_values() {
            panics.contain(|| waiter.wake());
        }
    }

    /// Sleeps until `done`, whose every change is followed by [`wake_all`](Self::wake_all), or
    /// until `deadline`. Returns `done`.
    pub(crate) fn block_until(&self, deadline: Instant, done: impl Fn() -> bool) -> bool {
        let parker = own_parker();
        let mut registration = self.registration();
        loop {
            registration.renew(Waiter::Thread(Arc::clone(&parker)));
            let done = done();
            if done || deadline.has_passed() {
                return done;
            }
            parker.park_until(deadline);
        }
    }

    /// Like [`block_until`](Self::block_until), for a future.
    pub(crate) async fn wait_until(&self, done: impl Fn() -> bool) {
        let mut registration = self.registration();
        poll_fn(move |cx| {
            registration.renew(Waiter::Future(cx.waker().clone()));
            if done() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }

    fn registration(&self) -> Registration<'_> {
        Registration {
            list: self,
            key: None,
        }
    }
}

impl Registration<'_> {
    fn renew(&mut self, waiter: Waiter) {
        let mut waiters = lock(&self.list.0);
        waiters.next_key += 1;
        let key = *self.key.get_or_insert(waiters.next_key);
        let replaced = waiters.by_key.insert(key, waiter);
        // Dropping a waker runs user code.
        drop(waiters);
        drop(replaced);
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            let removed = lock(&self.list.0).by_key.remove(&key);
            drop(removed);
        }
    }
}
