//! The pools under test, behind one generic interface so that the harness boxes no closure.

mod bare;
mod barrier;
mod executor;
mod handoff;
mod lane;
mod looper;
mod offload;
mod plain;
mod sleeping;
mod spinning;
mod spread;
mod timer;

pub use bare::BareThreads;
pub use barrier::SpinBarrier;
pub use executor::{Executor, TOKIO};
pub use handoff::{Call, Handoff, Variant};
pub use lane::{Classes, Lane};
pub use looper::Looper;
pub use offload::{Inline, Offload};
pub use plain::{AnyHandle, AnyPool, Kind};
pub use sleeping::{Channel, Rayon, SpawnBlocking};
pub use spread::{ForEach, InPlaceScope, Map, Scope, Spawns, Spread, Step};
pub use timer::{NamedTimers, SCHEDULED, Timers};

use crate::harness::host;

/// A running pool. Each producer takes a clone, and dropping the last one stops the workers.
pub trait Contestant: Clone + Send + 'static {
    /// Runs `task` on a worker, without waiting for it.
    fn execute(&mut self, task: impl FnOnce() + Send + 'static);

    /// Runs `task` on a worker and waits for its result.
    ///
    /// Pools with no result handle reply through a channel that spins briefly before it sleeps.
    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        let (reply, result) = crossbeam_channel::bounded(1);
        self.execute(move || reply.send(task()).expect("the caller waits"));
        result.recv().expect("the task replies")
    }

    /// How many tasks the pool has dropped unrun because it was told to.
    fn discarded(&self) -> u64 {
        0
    }
}

/// Something to do with any contestant, compiled once for each.
pub trait Trial {
    type Output;

    /// `start` makes a fresh pool each time it is called.
    fn run<C: Contestant>(&self, start: impl Fn() -> C) -> Self::Output;
}

/// Names a contestant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrant {
    Handoff,
    Rayon,
    SpawnBlocking,
    Threadpool,
    RustyPool,
    Threadfin,
    Channel,
    Micropool,
    Disruptor,
    ArrayQueue,
}

impl Entrant {
    pub const ALL: &[Self] = &[
        Self::Handoff,
        Self::Rayon,
        Self::SpawnBlocking,
        Self::Threadpool,
        Self::RustyPool,
        Self::Threadfin,
        Self::Channel,
        Self::Micropool,
        Self::Disruptor,
        Self::ArrayQueue,
    ];

    /// Everyone but the peers that spin for ever, which come last in [`Self::ALL`].
    pub const SLEEPING: &[Self] = Self::ALL.split_at(Self::ALL.len() - 2).0;

    /// For slow loads. Peers that sleep all pay for the same wake-up, so a few stand for the rest.
    pub const FEW_SLEEPING: &[Self] = &[Self::Handoff, Self::Rayon, Self::Channel, Self::Micropool];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Handoff => "handoff-pool",
            Self::Rayon => "rayon",
            Self::SpawnBlocking => "spawn_blocking",
            Self::Threadpool => "threadpool",
            Self::RustyPool => "rusty_pool",
            Self::Threadfin => "threadfin",
            Self::Channel => "crossbeam-channel",
            Self::Micropool => "micropool",
            Self::Disruptor => "disruptor",
            Self::ArrayQueue => "array-queue",
        }
    }

    /// Runs `trial` on this entrant's pool of `workers` threads.
    pub fn enter<T: Trial>(self, workers: usize, trial: &T) -> T::Output {
        match self {
            Self::Handoff => trial.run(|| Handoff::start(workers)),
            Self::Rayon => trial.run(|| Rayon::start(workers)),
            Self::SpawnBlocking => trial.run(|| SpawnBlocking::start(workers)),
            Self::Threadpool => trial.run(|| threadpool::ThreadPool::new(workers)),
            Self::RustyPool => trial.run(|| sleeping::RustyPool::start(workers)),
            Self::Threadfin => trial.run(|| sleeping::Threadfin::start(workers)),
            Self::Channel => trial.run(|| sleeping::Channel::start(workers)),
            Self::Micropool => trial.run(|| sleeping::Micropool::start(workers)),
            Self::Disruptor => trial.run(spinning::Disruptor::start),
            Self::ArrayQueue => {
                // More spinners than spare CPUs would only fight the producer.
                let spinners = workers.min(host::cpus() - 1).max(1);
                trial.run(|| spinning::PolledQueue::start(spinners))
            }
        }
    }
}

type BoxedTask = Box<dyn FnOnce() + Send>;
