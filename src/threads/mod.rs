//! A pool's threads: their indices, starting them through the spawner, and joining them.

#![forbid(unsafe_code)]

pub(crate) mod handover;
pub(crate) mod registry;
