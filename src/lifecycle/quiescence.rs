//! Requests to hear of a moment when no task is queued or running.
//!
//! A waiter takes a number. Whoever then finds the pool idle serves every number that was taken
//! before it began to look, so a waiter returns even if the pool is busy again when it wakes.

use crate::sync::spin;
use crate::sync::wait_list::WaitList;
use crate::sys::{Acquire, AtomicU64, Instant, Relaxed, Release, SeqCst, fence};
use crate::task::hooks::PanicSink;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Quiescence {
    requested: AtomicU64,
    served: AtomicU64,
    waiters: WaitList,
}

/// A request, and all those before it.
#[derive(Clone, Copy)]
pub(crate) struct Request(u64);

impl Quiescence {
    /// The caller then looks for itself, since the pool may be idle already.
    #[must_use]
    pub(crate) fn request(&self) -> Request {
        // Release, to `pending`: whoever serves this request sees this thread's submits.
        let number = self.requested.fetch_add(1, Release) + 1;
        // Pairs with the fence of a worker that goes idle or exits.
        fence(SeqCst);
        Request(number)
    }

    /// The latest request, unless it has been served.
    #[inline]
    pub(crate) fn pending(&self) -> Option<Request> {
        // Acquire, from `request`.
        let requested = self.requested.load(Acquire);
        (requested > self.served.load(Relaxed)).then_some(Request(requested))
    }

    pub(crate) fn serve(&self, request: Request) {
        // Release, to `is_served`.
        self.served.fetch_max(request.0, Release);
        // Only threads wait here, so no user code runs.
        self.waiters.wake_all(&PanicSink::default());
    }

    pub(crate) fn is_served(&self, request: Request) -> bool {
        // Acquire, from `serve`: all that the tasks did is visible.
        self.served.load(Acquire) >= request.0
    }

    /// Says whether `request` was served by `deadline`.
    pub(crate) fn wait(&self, request: Request, deadline: Instant, may_spin: bool) -> bool {
        let is_served = || self.is_served(request);
        let limit = if may_spin {
            deadline.since(Instant::now())
        } else {
            Duration::ZERO
        };
        spin::patiently(limit, || is_served().then_some(())).is_some()
            || self.waiters.block_until(deadline, is_served)
    }
}
