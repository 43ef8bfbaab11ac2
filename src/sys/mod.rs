//! The only layer that names std's or loom's primitives, the clock, the queues and the OS.
//!
//! `native` and `model` export the same names, so every layer above is written once and loom checks
//! the code that ships.

mod cpus;
mod instant;
mod process;

#[cfg_attr(all(loom, feature = "loom"), path = "model/mod.rs")]
#[cfg_attr(not(all(loom, feature = "loom")), path = "native/mod.rs")]
mod backend;

#[cfg(all(loom, feature = "loom"))]
pub(crate) use backend::CachePadded;
#[cfg(loom_footprints)]
pub use backend::stale_reads::limit_stale_reads;
pub(crate) use backend::{
    AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Backoff, BoundedQueue, MODELLED,
    Mutex, Parker, UnsafeCell, catch_panic, fence, fence_after_rmw, has_ended,
    has_failed as model_has_failed, parallelism, per_thread, thread,
};
pub(crate) use cpus::{CpuSet, Placement, current_cpu};
#[cfg(not(all(loom, feature = "loom")))]
pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use instant::Instant;
pub(crate) use process::Process;
pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// Atomics for statistics and hints. No protocol rests on one, so loom need not explore them.
pub(crate) mod unmodelled {
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};
}

/// Declares a function that returns the process's one value of a type, made on first use.
macro_rules! per_process {
    ($(#[$doc:meta])* $vis:vis fn $name:ident() -> &$type:ty = $initial:expr;) => {
        $(#[$doc])*
        #[inline]
        $vis fn $name() -> &'static $type {
            static VALUE: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $initial);
            &VALUE
        }
    };
}
pub(crate) use per_process;

/// What a panic carries.
pub(crate) type Payload = Box<dyn std::any::Any + Send>;

/// Locks `mutex`. No lock of the pool guards state that a panic could leave half-written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> impl std::ops::DerefMut<Target = T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Polls for a microsecond or two, which is long enough to hide the cost of a clock reading
/// between rounds. A model polls once.
#[inline]
pub(crate) fn spin_round<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    for _ in 0..if MODELLED { 1 } else { 64 } {
        if let Some(found) = poll() {
            return Some(found);
        }
        std::hint::spin_loop();
    }
    None
}
