//! loom's atomics, with one blind spot closed.
//!
//! loom reorders a write only against the last access to the same atomic. A thread that loads and
//! then writes hides every other thread's load behind its own, so the order "it writes before they
//! load" is never tried, and load-then-CAS is how this pool writes most of its words. Here each
//! load leaves a footprint, and the next write steps on those that loom would overlook.
//!
//! That makes a search several times larger, so only the pool's own models turn it on.

use super::{has_failed, per_thread, stale_reads};
use loom::sync::{Condvar, atomic as modelled};
use loom::thread::{self, ThreadId};
use std::sync::Mutex;
use std::sync::atomic::{self as plain, Ordering};

per_thread! {
    static THREAD: ThreadId = thread::current().id();
}

/// Two threads that touch one footprint are tried in both orders, and learn nothing from each
/// other: notifying a condvar that has no waiter is a step for loom, but orders no memory.
struct Footprint {
    reader: ThreadId,
    mark: Condvar,
}

/// The readers of one atomic since its last write, the latest last. loom can't see the std mutex.
#[derive(Default)]
struct Footprints(Mutex<Vec<Footprint>>);

impl Footprints {
    fn take(&self, wanted: impl Fn(&Footprint) -> bool) -> Option<Footprint> {
        let mut footprints = self.0.lock().unwrap();
        let position = footprints.iter().position(wanted)?;
        Some(footprints.remove(position))
    }

    fn around_load<T>(&self, load: impl FnOnce() -> T) -> T {
        if !cfg!(loom_footprints) {
            return load();
        }
        let reader = THREAD.with(|id| *id);
        let own = self.take(|footprint| footprint.reader == reader);
        let mark = own.map_or_else(Condvar::new, |footprint| footprint.mark);
        mark.notify_one();
        let value = load();
        self.0.lock().unwrap().push(Footprint { reader, mark });
        value
    }

    fn before_write(&self) {
        let mut hidden = std::mem::take(&mut *self.0.lock().unwrap());
        // loom sees the latest load for itself.
        hidden.pop();
        for footprint in hidden {
            if THREAD.with(|writer| *writer != footprint.reader) {
                footprint.mark.notify_one();
            }
        }
    }
}

macro_rules! atomic {
    ($name:ident, $value:ty $(, $write:ident)*) => {
        #[derive(Default)]
        pub(crate) struct $name {
            modelled: modelled::$name,
            footprints: Footprints,
            latest: plain::$name,
        }

        #[allow(dead_code, reason = "not every width uses every method")]
        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                Self {
                    modelled: modelled::$name::new(value),
                    footprints: Footprints::default(),
                    latest: value.into(),
                }
            }

            /// Makes the same write in loom and outside it.
            fn write<T>(
                &self,
                modelled: impl FnOnce(&modelled::$name) -> T,
                plain: impl FnOnce(&plain::$name) -> T,
            ) -> T {
                let seen = (!has_failed()).then(|| {
                    self.footprints.before_write();
                    modelled(&self.modelled)
                });
                seen.unwrap_or(plain(&self.latest))
            }

            pub(crate) fn load(&self, order: Ordering) -> $value {
                if has_failed() {
                    return self.latest.load(order);
                }
                let value = self.footprints.around_load(|| self.modelled.load(order));
                if value != self.latest.load(Ordering::Relaxed) {
                    stale_reads::count();
                }
                value
            }

            pub(crate) fn store(&self, value: $value, order: Ordering) {
                self.write(|word| word.store(value, order), |word| word.store(value, order));
            }

            pub(crate) fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.write(
                    |word| word.compare_exchange(current, new, success, failure),
                    |word| word.compare_exchange(current, new, success, failure),
                )
            }

            pub(crate) fn try_update(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut seen = self.load(fetch);
                while let Some(next) = update(seen) {
                    match self.compare_exchange(seen, next, set, fetch) {
                        Ok(_) => return Ok(seen),
                        Err(newer) => seen = newer,
                    }
                }
                Err(seen)
            }

            $(
                pub(crate) fn $write(&self, value: $value, order: Ordering) -> $value {
                    self.write(|word| word.$write(value, order), |word| word.$write(value, order))
                }
            )*
        }
    };
}

atomic!(AtomicBool, bool, swap);
atomic!(AtomicU16, u16, swap);
atomic!(AtomicU32, u32, swap, fetch_add, fetch_sub, fetch_or);
atomic!(AtomicU64, u64, fetch_add, fetch_sub, fetch_or, fetch_max);
atomic!(
    AtomicUsize,
    usize,
    fetch_add,
    fetch_sub,
    fetch_or,
    fetch_max
);
