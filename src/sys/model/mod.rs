//! Stand-ins that loom can see, for everything in `native`.
//!
//! When a model fails, its other threads are unwound after loom has gone, and a destructor that
//! called loom would turn the test's failure into an abort. So each stand-in keeps its value outside
//! loom, and leaves loom alone once [`has_failed`].

mod atomic;
mod locks;
mod queue;
pub(super) mod stale_reads;

use super::{Instant, Payload};
use std::cell::Cell;
use std::sync::atomic::Ordering;

pub(crate) use atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};
pub(crate) use fence as fence_after_rmw;
pub(crate) use locks::{Mutex, Parker};
pub(crate) use loom::thread;
pub(crate) use queue::BoundedQueue;

/// Whether this build runs inside a loom model.
pub(crate) const MODELLED: bool = true;

/// Whether a model is unwinding from its failure.
pub(crate) fn has_failed() -> bool {
    std::thread::panicking()
}

pub(crate) fn fence(order: Ordering) {
    if !has_failed() {
        loom::sync::atomic::fence(order);
    }
}

/// Declares thread-locals with constant initial values.
macro_rules! per_thread {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {
        loom::thread_local! { $($(#[$doc])* static $name: $type = $initial;)* }
    };
}
pub(crate) use per_thread;

per_thread! {
    /// Each thread has its own time, which moves only when one of its waits times out.
    static CLOCK: Cell<Instant> = Cell::new(Instant(0));
}

pub(super) fn now() -> Instant {
    CLOCK.with(Cell::get)
}

/// The deadline of every timer: a sleep until then times out, on any thread. Real times would differ
/// from one run of a model to the next.
const SOON: Instant = Instant(1);

pub(super) fn from_std(_instant: std::time::Instant) -> Instant {
    SOON
}

pub(super) fn timer(_deadline: impl FnOnce() -> Instant) -> Instant {
    SOON
}

pub(crate) fn parallelism() -> usize {
    1
}

/// Catches nothing: loom's reports and a model's assertions are panics, and must fail the model.
pub(crate) fn catch_panic<T>(call: impl FnOnce() -> T) -> Result<T, Payload> {
    Ok(call())
}

/// Waits out a few instructions of another thread.
#[derive(Default)]
pub(crate) struct Backoff(());

impl Backoff {
    pub(crate) fn spin(&mut self) {}

    pub(crate) fn snooze(&mut self) {
        thread::yield_now();
    }
}

/// On the heap, because a pool is built on the stack and loom gives a thread only 32 KiB.
#[derive(Default)]
pub(crate) struct CachePadded<T>(Box<T>);

impl<T> CachePadded<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Box::new(value))
    }
}

impl<T> From<T> for CachePadded<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T> std::ops::Deref for CachePadded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> std::ops::DerefMut for CachePadded<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// A cell whose every access loom checks for a race.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>, loom::cell::UnsafeCell<()>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into(), loom::cell::UnsafeCell::new(()))
    }

    #[track_caller]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        if !has_failed() {
            self.1.with_mut(|_| ());
        }
        access(self.0.get())
    }

    #[track_caller]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.with_mut(|_| ());
        self.0.get_mut()
    }
}

/// loom can't tell, and a model has too few threads for it to matter.
pub(crate) fn has_ended(_thread: &thread::JoinHandle<()>) -> bool {
    false
}
