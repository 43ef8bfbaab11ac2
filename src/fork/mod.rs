//! Work that borrows from its caller.

mod handfuls;
pub(crate) mod invitation;
pub(crate) mod job_set;
pub(crate) mod piles;
pub(crate) mod scoped_job;
