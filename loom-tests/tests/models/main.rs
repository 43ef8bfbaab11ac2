//! Model checks of the shipped source. `docs/verification.md` says how to run them deeper.

mod support;

mod admission;
mod canaries;
mod cycles;
mod dead_entries;
mod exits;
mod failed_starts;
mod fork;
mod futures;
mod handles;
mod handoff;
mod lanes;
mod policies;
mod quiescence;
mod resize;
mod retirement;
mod room;
mod scope;
mod second_search;
mod shutdown;
mod timers;
mod waking;

// In a whole pool, one mechanism's fence can hide another's missing order. So the lower layers are
// compiled in again, where `mechanisms` can reach each on its own.
mod mechanisms;

#[allow(dead_code, unused_imports, reason = "the scheduler is their main user")]
#[path = "../../../src"]
mod lower_layers {
    pub mod idle;
    pub mod lifecycle;
    pub mod queue;
    pub mod sync;
    pub mod sys;
    pub mod task;
    pub mod tuning;
}
use lower_layers::{idle, lifecycle, queue, sync, sys, task, tuning};
