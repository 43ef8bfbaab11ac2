//! Stand-ins that loom can see, for everything in `native`.

mod atomic;
mod queue;

use super::{Moment, Payload, lock};
use loom::sync::Condvar;
use std::cell::Cell;
use std::time::Duration;

pub(crate) use atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::Mutex;
pub(crate) use loom::sync::atomic::{fence, fence as fence_after_rmw};
pub(crate) use loom::thread;
pub(crate) use queue::{BoundedQueue, UnboundedQueue};

/// Whether this build runs inside a loom model.
pub(crate) const MODELLED: bool = true;

/// A wait this short times out at a point that loom chooses. A longer one never does.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(1);

/// Declares thread-locals with constant initial values.
macro_rules! per_thread {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {
        loom::thread_local! { $($(#[$doc])* static $name: $type = $initial;)* }
    };
}
pub(crate) use per_thread;

per_thread! {
    /// Each thread has its own time, which moves only when one of its waits times out.
    static CLOCK: Cell<Moment> = Cell::new(Moment(0));
}

pub(super) fn now() -> Moment {
    CLOCK.with(Cell::get)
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
    pub(crate) fn snooze(&mut self) {
        thread::yield_now();
    }
}

/// Puts one thread to sleep until another calls [`unpark`](Self::unpark).
#[derive(Default)]
pub(crate) struct Parker {
    notified: Mutex<bool>,
    changed: Condvar,
}

impl Parker {
    pub(crate) fn park_until(&self, deadline: Moment) {
        let mut notified = self.notified.lock().unwrap();
        if !*notified && deadline.since(now()) <= LONGEST_TIMEOUT {
            return CLOCK.with(|clock| clock.set(deadline.max(clock.get())));
        }
        while !*notified {
            notified = self.changed.wait(notified).unwrap();
        }
        *notified = false;
    }

    pub(crate) fn unpark(&self) {
        *lock(&self.notified) = true;
        self.changed.notify_one();
    }
}

/// loom can't tell, and a model has too few threads for it to matter.
pub(crate) fn has_ended(_thread: &thread::JoinHandle<()>) -> bool {
    false
}
