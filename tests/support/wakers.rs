//! Polling futures by hand.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

struct Callback<F>(F);

impl<F: Fn()> Wake for Callback<F> {
    fn wake(self: Arc<Self>) {
        (self.0)();
    }
}

pub fn waker_calling(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(Callback(on_wake)).into()
}

pub fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// Polls `future` once, so that it is known to be waiting with `waker`.
#[track_caller]
pub fn waiting_with<F: Future>(future: F, waker: &Waker) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    let pending = poll_with(&mut future, waker).is_pending();
    assert!(pending, "the future should have to wait");
    future
}

#[track_caller]
pub fn waiting<F: Future>(future: F) -> Pin<Box<F>> {
    waiting_with(future, Waker::noop())
}
