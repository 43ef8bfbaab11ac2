//! handoff-pool's own source, on a simulated machine. `docs/simulator.md` says what that models.
//!
//! The shipped folders take every primitive from `crate::sys`. Here that module is built on
//! [`machine`], so a [`Pool`] made inside [`machine::Machine::run`] has virtual threads and time.

pub mod machine;
// It has all of a primitive's methods, whichever of them the pool uses today.
#[allow(dead_code, unused_imports)]
mod sys;

#[path = "../../../src/api/mod.rs"]
mod api;
#[path = "../../../src/fork/mod.rs"]
mod fork;
#[path = "../../../src/future/mod.rs"]
mod future;
#[path = "../../../src/idle/mod.rs"]
mod idle;
#[path = "../../../src/lanes/mod.rs"]
mod lanes;
#[path = "../../../src/lifecycle/mod.rs"]
mod lifecycle;
#[path = "../../../src/queue/mod.rs"]
mod queue;
#[path = "../../../src/resumable/mod.rs"]
mod resumable;
#[path = "../../../src/sched/mod.rs"]
mod sched;
#[path = "../../../src/sync/mod.rs"]
mod sync;
#[path = "../../../src/task/mod.rs"]
mod task;
#[path = "../../../src/threads/mod.rs"]
mod threads;
#[path = "../../../src/timer/mod.rs"]
mod timer;
#[path = "../../../src/tuning/mod.rs"]
mod tuning;

pub use api::exports::*;

/// What a simulated program uses in place of std's threads, atomics and locks.
pub mod primitives {
    pub use crate::machine::cpu::spin_round;
    pub use crate::sys::atomic::AtomicU64;
    pub use crate::sys::locks::{Condvar, Mutex};
    pub use crate::sys::thread;
}
