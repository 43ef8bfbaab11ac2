//! Workers with nothing to do: their mailboxes, how a submitter finds one, who is searching, and
//! who may spin.

pub(crate) mod mailbox;
pub(crate) mod permits;
pub(crate) mod searchers;
mod segments;
pub(crate) mod stack;
pub(crate) mod workers;
