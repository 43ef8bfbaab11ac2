//! The crate's public names.

pub use super::builder::Builder;
pub use super::error::{ConfigError, JoinError, Rejected};
pub use super::handle::JoinHandle;
pub use super::lane::LaneBuilder;
pub use super::map_iter::MapIter;
pub use super::pool::Pool;
pub use super::scope::{Scope, ScopedJoinHandle};
pub use super::submitter::Submitter;
pub use super::watch::PoolState;
pub use crate::lanes::settings::TaskTimes;
pub use crate::queue::run_queue::Priority;
pub use crate::sched::refusal::RejectReason;
pub use crate::sched::settings::{IdleStrategy, OnFull};
pub use crate::sched::stats::Stats;
pub use crate::task::inline::{Task, fits_inline};
pub use crate::threads::handover::Worker;
