//! Classes of tasks with queues of their own, on one pool's workers. `docs/lanes.md` has the protocol.

#![forbid(unsafe_code)]

mod frames;
mod join;
mod lane;
pub(crate) mod registry;
pub(crate) mod runner;
pub(crate) mod settings;
mod stalls;
mod state;
pub(crate) mod urgent;
