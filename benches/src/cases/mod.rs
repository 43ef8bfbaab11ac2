//! The named cases: which loads run on which contestants, and the targets that they must meet.

mod cliffs;
mod crowded;
mod dispatch;
mod fan_out;
mod flood;
mod frame_loop;
mod futures;
mod hash_tree;
mod join;
mod lanes;
mod loops;
mod memory;
mod mixes;
mod quiet;
mod rhythm;
mod round_trip;
mod scaling;
mod service;
mod stream;
mod timers;
mod variants;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::harness::runner::Runner;
use crate::report::Report;

/// A variant's comment heads its page of results.
#[derive(Clone, Copy, ValueEnum)]
pub enum Case {
    /// Submit to start, at gaps of 1 to 200 µs, with 1, 2 and 8 workers
    Dispatch,
    /// Latency and CPU use at gaps from 1 µs to 10 ms
    GapSweep,
    /// Submit and join
    RoundTrip,
    /// Submit and await, from a task on a current-thread tokio runtime
    Await,
    /// Periodic tasks, with jitter, drift, missed ticks and bursts
    Periodic,
    /// Random gaps with a mean of 5 ms
    Sparse,
    /// Throughput, by threads, capture size and task length
    Flood,
    /// `scope`, `map` and `for_each` over 8 to 10,000 items
    FanOut,
    /// Recursive `join` over a tree
    Join,
    /// `for_each` and `fold` over chunks, in loops of 0.3 to 200 µs
    Loops,
    /// `map_iter` and `for_each` over an iterator of unknown length
    Stream,
    /// Urgent tasks while long ones fill the pool, and what a lane costs
    Lanes,
    /// A serial lane for each of 1,000 keys
    Keyed,
    /// Spawn to poll, wake to poll, and floods, with 1 to 10,000 live futures
    Futures,
    /// How late timers fire, and what setting and cancelling them costs
    Timers,
    /// One CPU, busy CPUs, and a second pool
    Crowded,
    /// Traffic on which a clever pool can fall far behind a plain one
    Cliffs,
    /// A seeded search for more such traffic
    Mixes,
    /// What a pool costs once its tasks have stopped
    Quiet,
    /// Allocations and heap growth
    Memory,
    /// What happens to each cost at ten times the size
    Scaling,
    /// Each way to submit, each policy, each idle strategy, hooks and `stats`
    Variants,
    /// A tokio service on loopback under open-loop load
    Service,
    /// The same service beside bulk compression
    MixedService,
    /// A particle simulation at 240 frames a second
    FrameLoop,
    /// Checksums of the files in a source tree
    HashTree,
    /// A chain of small matrix-vector products, as in token-by-token inference
    Matvec,
    /// Compressing blocks in order, in bounded memory
    Compress,
}

impl Case {
    fn value(self) -> PossibleValue {
        self.to_possible_value().expect("no case is hidden")
    }

    pub fn name(self) -> String {
        self.value().get_name().into()
    }

    pub fn description(self) -> String {
        self.value()
            .get_help()
            .expect("each case has a comment")
            .to_string()
    }

    pub fn run(self, runner: &Runner) -> Result<Report> {
        Ok(match self {
            Self::Dispatch => dispatch::at_target_gaps(runner),
            Self::GapSweep => dispatch::gap_sweep(runner),
            Self::Flood => flood::run(runner),
            Self::RoundTrip => round_trip::joined(runner),
            Self::Await => round_trip::awaited(runner),
            Self::FanOut => fan_out::run(runner),
            Self::Periodic => rhythm::periodic(runner),
            Self::Sparse => rhythm::sparse(runner),
            Self::Lanes => lanes::run(runner),
            Self::Keyed => lanes::keyed(runner),
            Self::MixedService => lanes::mixed_service(runner),
            Self::Crowded => crowded::run(runner),
            Self::Cliffs => cliffs::run(runner),
            Self::Mixes => mixes::run(runner),
            Self::Join => join::run(runner),
            Self::Loops => loops::run(runner),
            Self::Matvec => loops::matvec(runner),
            Self::Stream => stream::run(runner),
            Self::Compress => stream::compress(runner),
            Self::Quiet => quiet::run(runner),
            Self::Futures => futures::run(runner),
            Self::Timers => timers::run(runner),
            Self::Memory => memory::run(runner),
            Self::Scaling => scaling::run(runner),
            Self::Variants => variants::run(runner),
            Self::Service => service::run(runner),
            Self::FrameLoop => frame_loop::run(runner),
            Self::HashTree => hash_tree::run(runner)?,
        })
    }
}
