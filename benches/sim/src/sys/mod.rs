//! The shipped `sys` module's exports, over the simulated machine.

pub(crate) mod atomic;
#[path = "../../../../src/sys/instant.rs"]
mod instant;
pub(crate) mod locks;
mod placement;
#[path = "../../../../src/sys/process.rs"]
mod process;
mod queue;
pub mod thread;

use crate::machine::cpu;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub(crate) use crate::machine::cpu::{count as parallelism, spin_round};
/// Statistics and hints move cache lines like anything else.
pub(crate) use atomic as unmodelled;
pub(crate) use atomic::*;
pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use instant::Instant;
pub(crate) use locks::{Mutex, MutexGuard, Parker};
pub(crate) use placement::{CpuSet, Placement, current_cpu};
pub(crate) use process::Process;
pub(crate) use queue::BoundedQueue;
pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// The pool spins and reads the clock, as it does on real hardware.
pub(crate) const MODELLED: bool = false;

pub(crate) type Payload = Box<dyn std::any::Any + Send>;

macro_rules! per_thread {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {$(
        $(#[$doc])*
        static $name: $crate::sys::thread::LocalKey<$type> =
            $crate::sys::thread::LocalKey(|| $initial);
    )*};
}
pub(crate) use per_thread;

/// Each run is a process of its own.
macro_rules! per_process {
    ($(#[$doc:meta])* $vis:vis fn $name:ident() -> &$type:ty = $initial:expr;) => {
        $(#[$doc])*
        $vis fn $name() -> &'static $type {
            static KEY: u8 = 0;
            $crate::machine::os::variable(None, &KEY, || $initial)
        }
    };
}
pub(crate) use per_process;

mod backend {
    pub(super) fn now() -> super::Instant {
        super::Instant(super::cpu::read_clock())
    }

    pub(super) fn from_std(instant: std::time::Instant) -> super::Instant {
        super::Instant(0) + instant.saturating_duration_since(crate::machine::instant_at(0))
    }

    pub(super) fn timer(deadline: impl FnOnce() -> super::Instant) -> super::Instant {
        deadline()
    }
}

#[track_caller]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub(crate) fn catch_panic<T>(call: impl FnOnce() -> T) -> Result<T, Payload> {
    catch_unwind(AssertUnwindSafe(call))
}

pub(crate) const fn model_has_failed() -> bool {
    false
}

pub(crate) fn has_ended(thread: &thread::JoinHandle<()>) -> bool {
    thread.is_finished()
}

/// Waits for longer each time, by the same steps as crossbeam's.
#[derive(Default)]
pub(crate) struct Backoff(u32);

impl Backoff {
    const LAST_SPIN: u32 = 6;
    const LAST_YIELD: u32 = 10;

    pub(crate) fn spin(&mut self) {
        cpu::step(|costs| costs.pause << self.0.min(Self::LAST_SPIN));
        self.0 += u32::from(self.0 <= Self::LAST_SPIN);
    }

    fn spin_or_yield(&mut self) {
        if self.0 <= Self::LAST_SPIN {
            return self.spin();
        }
        thread::yield_now();
        self.0 += 1;
    }

    pub(crate) fn snooze(&mut self) {
        if self.0 <= Self::LAST_YIELD {
            return self.spin_or_yield();
        }
        thread::sleep(Duration::from_micros(50));
    }
}
