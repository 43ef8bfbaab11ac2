//! When to spin and when to sleep.
//!
//! These types are pure: they are told the time and never touch a task, so a wrong guess can cost
//! latency or CPU and nothing else.

mod crowding;
mod flood;
mod forecast;
mod haste;
mod patience;
mod rhythm;
mod storm;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use flood::Flood;
pub(crate) use forecast::{Forecast, Plan};
pub(crate) use haste::Haste;
pub(crate) use patience::Patience;
pub(crate) use storm::{Lap, Storm};

use std::time::Duration;

const fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}
