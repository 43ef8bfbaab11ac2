//! Where tasks wait for a worker, and submitters wait for room.

#![forbid(unsafe_code)]

pub(crate) mod gate;
mod preemption;
mod ring;
pub(crate) mod room;
pub(crate) mod run_queue;
pub(crate) mod task_queue;
