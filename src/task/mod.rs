//! A task and its result: the inline closure, the result cell, arenas and hooks.

pub(crate) mod arena;
pub(crate) mod cell;
pub(crate) mod hooks;
pub(crate) mod inline;
pub(crate) mod join_side;
mod pair;
pub(crate) mod ref_count;
pub(crate) mod runner;
