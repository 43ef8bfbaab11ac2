//! The cell that this thread is polling.

use crate::sys::per_thread;
use std::cell::Cell;
use std::task::Waker;

per_thread! { static CURRENT: Cell<Option<*const ()>> = Cell::new(None); }

/// Runs `poll`, which does not unwind, for the cell whose waker this is.
#[inline]
pub(super) fn polling<T>(waker: &Waker, poll: impl FnOnce() -> T) -> T {
    let outer = CURRENT.with(|current| current.replace(Some(waker.data())));
    let polled = poll();
    CURRENT.with(|current| current.set(outer));
    polled
}

/// Whether `waker` is that of the cell that this thread is polling. Waking one runs no user code.
pub(crate) fn is_being_polled(waker: &Waker) -> bool {
    CURRENT.with(Cell::get) == Some(waker.data())
}
