//! Mechanisms, each a small protocol behind a safe type. Nearly all the `unsafe` is here.

pub(crate) mod completion;
pub(crate) mod control;
pub(crate) mod gate;
pub(crate) mod hooks;
pub(crate) mod idle_stack;
pub(crate) mod job_set;
pub(crate) mod latch;
pub(crate) mod mailbox;
pub(crate) mod piles;
pub(crate) mod runner;
pub(crate) mod segments;
pub(crate) mod task;
pub(crate) mod wait_list;
pub(crate) mod waiter;
