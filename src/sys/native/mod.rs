//! The primitives of a real machine.

mod futex;
mod parker;

use super::{Instant, Payload};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;

pub(crate) use crossbeam_queue::ArrayQueue as BoundedQueue;
pub(crate) use parker::Parker;
pub(crate) use std::sync::Mutex;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub(crate) use std::thread;

/// Whether this build runs inside a loom model.
pub(crate) const MODELLED: bool = false;

/// Whether a model is unwinding from its failure.
pub(crate) const fn has_failed() -> bool {
    false
}

/// Declares thread-locals with constant initial values.
macro_rules! per_thread {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {
        std::thread_local! { $($(#[$doc])* static $name: $type = const { $initial };)* }
    };
}
pub(crate) use per_thread;

/// A fence that follows a read-modify-write, with no write in between that it has to order. On x86
/// every read-modify-write is a full barrier, and only the compiler needs telling.
#[inline]
pub(crate) fn fence_after_rmw(order: Ordering) {
    if cfg!(all(
        any(target_arch = "x86", target_arch = "x86_64"),
        not(miri)
    )) {
        compiler_fence(order);
    } else {
        fence(order);
    }
}

static EPOCH: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);

#[inline]
pub(super) fn now() -> Instant {
    Instant::default() + EPOCH.elapsed()
}

pub(super) fn from_std(instant: std::time::Instant) -> Instant {
    Instant::default() + instant.saturating_duration_since(*EPOCH)
}

pub(super) fn timer(deadline: impl FnOnce() -> Instant) -> Instant {
    deadline()
}

/// How many threads can run at once, given the caller's affinity and any cgroup quota.
pub(crate) fn parallelism() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

#[inline]
pub(crate) fn catch_panic<T>(call: impl FnOnce() -> T) -> Result<T, Payload> {
    catch_unwind(AssertUnwindSafe(call))
}

/// Waits out a few instructions of another thread.
#[derive(Default)]
pub(crate) struct Backoff(crossbeam_utils::Backoff);

impl Backoff {
    /// A much shorter sleep can be over before its thread has left the CPU, as a real-time thread's
    /// timers have no slack.
    const SLEEP: Duration = Duration::from_micros(50);

    /// Spins for longer each time, after losing a race. It makes no system call.
    pub(crate) fn spin(&mut self) {
        self.0.spin();
    }

    /// Spins, then yields, then sleeps: a yield never reaches a thread of lower real-time priority.
    pub(crate) fn snooze(&mut self) {
        if self.0.is_completed() {
            thread::sleep(Self::SLEEP);
        } else {
            self.0.snooze();
        }
    }
}

/// `std::cell::UnsafeCell` in loom's shape, where every access is a call that loom can watch.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

pub(crate) fn has_ended(thread: &thread::JoinHandle<()>) -> bool {
    thread.is_finished()
}
