//! Where a pool is in its life: the control word, requests to hear when it is idle, and holds that
//! delay its end.

#![forbid(unsafe_code)]

pub(crate) mod control;
pub(crate) mod holds;
pub(crate) mod quiescence;
