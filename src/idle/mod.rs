//! Workers with nothing to do: their mailboxes, how a submitter finds one, who is searching, and
//! who may spin.

pub(crate) mod alarm;
pub(crate) mod mailbox;
pub(crate) mod permits;
pub(crate) mod searchers;
pub(crate) mod segments;
pub(crate) mod stack;
pub(crate) mod workers;
