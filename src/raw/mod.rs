//! Mechanisms, each a small protocol behind a safe type. Nearly all the `unsafe` is here.

pub(crate) mod arena;
pub(crate) mod completion;
pub(crate) mod control;
pub(crate) mod gate;
mod half;
mod handfuls;
pub(crate) mod hooks;
pub(crate) mod idle_stack;
pub(crate) mod job_set;
pub(crate) mod latch;
pub(crate) mod mailbox;
pub(crate) mod owners;
pub(crate) mod piles;
pub(crate) mod runner;
pub(crate) mod scoped_job;
pub(crate) mod segments;
pub(crate) mod task;
pub(crate) mod wait_list;
pub(crate) mod waiter;
