//! What users touch: typed, documented wrappers that each make one call down.

pub(crate) mod builder;
mod drivers;
pub(crate) mod error;
pub(crate) mod exports;
pub(crate) mod handle;
mod iter;
mod join;
mod lane;
pub(crate) mod map_iter;
pub(crate) mod pool;
pub(crate) mod scope;
mod spawn;
pub(crate) mod submitter;
mod timers;
pub(crate) mod watch;
