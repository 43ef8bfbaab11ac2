//! Ways to wait, built on `sys`.

#![forbid(unsafe_code)]

pub(crate) mod latch;
pub(crate) mod spin;
pub(crate) mod wait_list;
pub(crate) mod waiter;
