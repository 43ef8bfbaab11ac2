//! Model checks of the shipped source. `docs/verification.md` says how to run them deeper.

mod support;

mod admission;
mod canaries;
mod failed_starts;
mod handles;
mod handoff;
mod lookout;
mod policies;
mod quiescence;
mod resize;
mod retirement;
mod room;
mod scope;
mod shutdown;
mod sifting;

// In a whole pool, one mechanism's fence can hide another's missing order. So the two lower layers
// are compiled in again, where `mechanisms` can reach each on its own.
mod mechanisms;
#[allow(dead_code, reason = "the engine is their main user")]
#[path = "../../../src/raw/mod.rs"]
mod raw;
#[allow(dead_code, reason = "the engine is their main user")]
#[path = "../../../src/sync/mod.rs"]
mod sync;
#[allow(dead_code, unused_imports, reason = "the engine is their main user")]
#[path = "../../../src/sys/mod.rs"]
mod sys;
#[allow(dead_code, reason = "the engine is their main user")]
#[path = "../../../src/task/mod.rs"]
mod task;
