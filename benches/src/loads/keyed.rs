//! Tasks that must run in order for each key.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use handoff_pool::Priority;

use crate::contestants::{Channel, Contestant, Handoff, Lane};
use crate::harness::block::Sample;
use crate::harness::clock::{now, wait_until};
use crate::harness::schedule::Schedule;
use crate::harness::stamps::{Pacing, Target, stamp, time_starts};
use crate::harness::work::{churn, tallied, tally};

const MOST_KEYS: usize = 10_000;

/// How many tasks of each key have run. Only that key's tasks touch a count.
static RAN: [CachePadded<AtomicU64>; MOST_KEYS] =
    [const { CachePadded::new(AtomicU64::new(0)) }; MOST_KEYS];

/// Serial queues, over which keys are spread.
pub struct Shards<C>(Vec<C>);

impl Shards<Lane> {
    pub fn lanes(count: usize, workers: usize) -> Self {
        let pool = Handoff::start(workers);
        let lane = |_| Lane::of(&pool, Priority::Normal, Some(1));
        Self((0..count).map(lane).collect())
    }
}

impl Shards<Channel> {
    pub fn channels(count: usize) -> Self {
        Self((0..count).map(|_| Channel::start(1)).collect())
    }
}

impl<C: Contestant> Shards<C> {
    fn of(&mut self, key: usize) -> &mut C {
        let shard = key % self.0.len();
        &mut self.0[shard]
    }
}

/// The key of each task, in the order that they are sent.
pub struct Keyed {
    keys: Vec<usize>,
    rounds: u64,
}

impl Keyed {
    pub fn new(keys: usize, tasks: usize, rounds: u64) -> Self {
        assert!(keys <= MOST_KEYS);
        Self {
            keys: (0..tasks).map(|_| fastrand::usize(..keys)).collect(),
            rounds,
        }
    }

    pub fn flood(&self, mut shards: Shards<impl Contestant>) -> Sample {
        let mut sent: Vec<u64> = RAN.iter().map(|ran| ran.load(Relaxed)).collect();
        let mut time = |keys: &[usize]| {
            let (expected, started) = (tallied() + keys.len() as u64, now());
            for &key in keys {
                let (number, rounds) = (sent[key], self.rounds);
                sent[key] += 1;
                shards.of(key).execute(move || {
                    assert_eq!(RAN[key].load(Relaxed), number, "a key's order was broken");
                    churn(rounds);
                    RAN[key].store(number + 1, Relaxed);
                    tally(1);
                });
            }
            // Sleep through most of the backlog, as polling would take a CPU from it.
            shards.of(keys[keys.len() - 1]).call(|| 0);
            wait_until(|| tallied() == expected);
            now() - started
        };
        time(&self.keys[..self.keys.len() / 4]);
        Sample::of_batch(time(&self.keys), self.keys.len() as u64)
    }

    pub fn paced(&self, shards: Shards<impl Contestant>, schedule: &Schedule) -> Sample {
        struct ByKey<'a, C>(&'a [usize], Shards<C>);

        impl<C: Contestant> Target for ByKey<'_, C> {
            fn send(&mut self, index: usize) {
                self.1.of(self.0[index]).execute(move || stamp(index));
            }
        }

        time_starts(schedule, Pacing::Spin, &mut ByKey(&self.keys, shards))
    }
}
