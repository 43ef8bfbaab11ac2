//! loom's atomics, with one blind spot closed.
//!
//! loom reorders a write only against the last access to the same atomic. A thread that loads and
//! then writes hides every other thread's load behind its own, so the order "it writes before they
//! load" is never tried, and load-then-CAS is how this pool writes most of its words. Here each
//! load leaves a footprint on an atomic of its own thread, and the next write steps on them all.

use loom::sync::atomic as modelled;
use loom::thread::{self, ThreadId};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{self, Relaxed};

/// The loads of one atomic since its last write. The std mutex is invisible to loom.
#[derive(Default)]
struct Footprints {
    by_reader: [modelled::AtomicU8; loom::MAX_THREADS],
    readers: Mutex<Vec<Reader>>,
}

struct Reader {
    thread: ThreadId,
    loaded: bool,
}

impl Footprints {
    fn leave(&self) {
        let thread = thread::current().id();
        let mut readers = self.readers.lock().unwrap();
        let known = readers.iter().position(|reader| reader.thread == thread);
        let index = known.unwrap_or_else(|| {
            readers.push(Reader {
                thread,
                loaded: false,
            });
            readers.len() - 1
        });
        drop(readers);
        self.by_reader[index].fetch_add(0, Relaxed);
        self.readers.lock().unwrap()[index].loaded = true;
    }

    fn step_on_others(&self) {
        let thread = thread::current().id();
        for (index, footprint) in self.by_reader.iter().enumerate() {
            let fresh =
                |reader: &mut Reader| reader.thread != thread && std::mem::take(&mut reader.loaded);
            let due = self
                .readers
                .lock()
                .unwrap()
                .get_mut(index)
                .is_some_and(fresh);
            if due {
                footprint.fetch_add(0, Relaxed);
            }
        }
    }
}

macro_rules! atomic {
    ($name:ident, $value:ty $(, $write:ident)*) => {
        #[derive(Default)]
        pub(crate) struct $name(modelled::$name, Footprints);

        #[allow(dead_code, reason = "not every width uses every method")]
        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                Self(modelled::$name::new(value), Footprints::default())
            }

            #[track_caller]
            pub(crate) fn load(&self, order: Ordering) -> $value {
                self.1.leave();
                self.0.load(order)
            }

            #[track_caller]
            pub(crate) fn store(&self, value: $value, order: Ordering) {
                self.1.step_on_others();
                self.0.store(value, order);
            }

            #[track_caller]
            pub(crate) fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.1.step_on_others();
                self.0.compare_exchange(current, new, success, failure)
            }

            #[track_caller]
            pub(crate) fn fetch_update(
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
                #[track_caller]
                pub(crate) fn $write(&self, value: $value, order: Ordering) -> $value {
                    self.1.step_on_others();
                    self.0.$write(value, order)
                }
            )*
        }
    };
}

atomic!(AtomicBool, bool, swap);
atomic!(AtomicU32, u32, swap, fetch_or);
atomic!(AtomicU64, u64, fetch_add, fetch_sub, fetch_or, fetch_max);
atomic!(
    AtomicUsize,
    usize,
    fetch_add,
    fetch_sub,
    fetch_or,
    fetch_max
);
