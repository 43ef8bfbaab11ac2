//! Mechanisms, each a small protocol behind a safe type.

pub(crate) mod control;
pub(crate) mod gate;
pub(crate) mod idle_stack;
pub(crate) mod mailbox;
pub(crate) mod segments;
