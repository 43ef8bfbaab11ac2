//! A future that has been polled stays where it is until it has been dropped, however it ends.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use handoff_pool::{JoinHandle, Pool};

use crate::support::*;

const POLLS: usize = 3;

/// Logs its address at each of its polls, and when it is dropped.
#[repr(align(256))]
struct Witness {
    addresses: Log<usize>,
    last_poll: fn() -> Poll<()>,
    _pinned: PhantomPinned,
}

impl Witness {
    fn log_address(&self) {
        self.addresses.push(std::ptr::from_ref(self).addr());
    }
}

impl Future for Witness {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.log_address();
        if self.addresses.count() == POLLS {
            return (self.last_poll)();
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.log_address();
    }
}

#[track_caller]
fn assert_stays_put(last_poll: fn() -> Poll<()>, end: fn(Pool, JoinHandle<()>)) {
    let (pool, addresses) = (Pool::new(2).unwrap(), Log::new());
    let handle = pool.spawn(Witness {
        addresses: addresses.clone(),
        last_poll,
        _pinned: PhantomPinned,
    });
    addresses.await_count(POLLS);
    end(pool, handle.unwrap());
    let addresses = addresses.await_count(POLLS + 1).take();
    assert_eq!(addresses, [addresses[0]; POLLS + 1]);
    assert_eq!(addresses[0] % align_of::<Witness>(), 0);
}

#[test]
fn a_future_that_ends_is_dropped_where_it_was_polled() {
    watched(|| {
        let panic = || {
            boom("the last poll");
            Poll::Pending
        };
        assert_stays_put(|| Poll::Ready(()), |_, handle| handle.join().unwrap());
        assert_stays_put(panic, |_, handle| assert!(handle.join().is_err()));
    });
}

#[test]
fn a_future_that_is_cancelled_is_dropped_where_it_was_polled() {
    watched(|| {
        let pending = || Poll::Pending;
        assert_stays_put(pending, |_, handle| assert!(handle.cancel()));
        assert_stays_put(pending, |pool, _| drop(pool.shutdown_now()));
        assert_stays_put(pending, |pool, handle| drop((handle, pool)));
    });
}
