//! A deterministic multiprocessor in virtual time.
//!
//! Each thread is a coroutine. Before it touches anything shared it pays for that, and gives way to
//! any thread whose clock is now behind its own. So operations happen one at a time, in the order of
//! their virtual times, and a run depends only on its program, its [`Machine`] and its seed.

mod cache;
mod costs;
pub(crate) mod cpu;
mod heap;
mod kernel;
pub(crate) mod os;
mod run;
mod samples;

pub(crate) use cache::Access;
pub use cache::HotSpot;
pub use costs::Costs;
pub use cpu::{now, read_clock, spin_until, work};
pub use os::{Usage, take_hot_spots, usage};
pub use run::Failure;
pub use samples::Samples;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A microsecond. Virtual time is counted in nanoseconds.
pub const US: u64 = 1_000;
/// A millisecond.
pub const MS: u64 = 1_000_000;

/// What stands for a virtual time in the pool's API.
pub fn instant_at(time: u64) -> Instant {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    *EPOCH + Duration::from_nanos(time)
}

/// What to simulate.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// From 1 to 128.
    pub cpus: usize,
    pub costs: Costs,
    /// Timed sleeps end on a multiple of this.
    pub timer_granularity: u64,
    /// Decides the noise in each transfer, and the injected pre-emptions.
    pub seed: u64,
    /// About one step in this many stalls its thread, for anything from 64 ns to 2 ms.
    pub preempt_one_in: Option<u32>,
    /// A run that takes more steps than this has failed.
    pub step_limit: u64,
}

impl Machine {
    /// A quiet machine with precise timers.
    pub fn with_cpus(cpus: usize) -> Self {
        Self {
            cpus,
            costs: Costs::default(),
            timer_granularity: 1,
            seed: 0,
            preempt_one_in: None,
            step_limit: 500_000_000,
        }
    }

    /// Runs `main` and every thread that it starts to their ends. Panics if the run fails.
    #[track_caller]
    pub fn run<T: 'static>(self, main: impl FnOnce() -> T + 'static) -> T {
        match self.try_run(main) {
            Ok(value) => value,
            Err(failure) => panic!("{failure}"),
        }
    }
}
