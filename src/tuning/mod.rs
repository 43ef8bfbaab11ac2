//! When to spin and when to sleep, and every constant that was chosen by measurement.
//!
//! The policies are pure: they are told the time and never touch a task, so a wrong guess can cost
//! latency or CPU and nothing else.

#![forbid(unsafe_code)]

mod crowding;
mod flood;
mod forecast;
pub(crate) mod fork;
mod glances;
mod overdue;
mod patience;
mod rhythm;
#[cfg(all(test, not(loom)))]
mod tests;

pub(crate) use crowding::{Contention, Crowding};
pub(crate) use flood::Flood;
pub(crate) use forecast::{Forecast, Plan};
pub(crate) use glances::Glances;
pub(crate) use overdue::Overdue;
pub(crate) use patience::{Patience, Ration};

use std::time::Duration;

/// What a wake-up costs the waker, and about the length of a round of spinning. A wait of no more
/// than this is always worth spinning through.
pub(crate) const WAKE_COST: Duration = Duration::from_micros(2);

/// What a wake-up costs the sleeper: from the system call until it runs on a CPU that was idle.
const WAKE_LATENCY: Duration = Duration::from_micros(32);

/// The most sleepers that a searcher wakes before it starts its own task. Four reach 64 workers in
/// three steps, and delay that task by a quarter of a wake-up.
pub(crate) const WAKES_PER_SEARCHER: usize = 4;

/// Up to this many workers pop as fast without permits as with.
pub(crate) const FREE_RACERS: usize = 16;

/// How many workers of a larger pool pop at once. One leaves the queue unused a third of the time.
pub(crate) const POP_PERMITS: usize = 2;

/// With back-off, this many tries take about a wake-up. A permit's holder may have been pre-empted.
pub(crate) const TRIES_FOR_PERMIT: usize = 30;

/// How often a submitter looks for room before it sleeps. With one look, ten producers on two CPUs
/// soon all sleep, and each task then costs a wake-up.
pub(crate) const TRIES_BEFORE_SLEEP: usize = 4;

/// How long before a deadline a spinner rings the alarm. It covers a round of spinning, the way to the
/// timer's task on cold caches, and a system call to wake the next keeper. The task spins out the rest.
pub(crate) const EARLY_RING: Duration = Duration::from_micros(12);

/// The most polls in a row of a future that wakes itself, when nothing else wants its worker. Then it
/// is scheduled afresh, which may cost a wake-up: a few percent of this many empty polls.
pub(crate) const POLLS_IN_A_ROW: u32 = 4096;

/// The longest gap between tasks that `Adaptive` spins through: it buys a start that is ten wake-ups
/// shorter than the gap.
const LONGEST_SPIN: Duration = Duration::from_micros(300);

/// A round of spinning or a yield that takes longer than this has let another thread run.
pub(crate) const COMPANY: Duration = Duration::from_micros(8);

/// A spinner that is off its CPU for longer has lost a time slice, not just served an interrupt.
pub(crate) const PREEMPTED: Duration = Duration::from_micros(500);

/// The longest that a crowded machine stops a worker from spinning, so that it recovers soon after.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The longest period that a worker wakes ahead of. It covers 25 frames a second.
const LONGEST_PERIOD: Duration = Duration::from_millis(40);

/// This many ticks on the beat make a stream periodic, and this many missed end it.
const TICKS: u32 = 3;

/// A worker wakes at most this fraction of a period ahead of a tick, which bounds its CPU use.
const PERIODS_PER_MARGIN: u32 = 50;

/// The fewest queued tasks in a row that show a flood, and that make waiting for more worthwhile.
pub(crate) const BATCH: u32 = 16;
