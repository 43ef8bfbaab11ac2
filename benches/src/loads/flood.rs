//! Tasks sent as fast as the pool takes them, timed until the last has run.

use std::hint::black_box;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use super::Load;
use crate::contestants::Contestant;
use crate::harness::block::Sample;
use crate::harness::clock::{GIVE_UP_AFTER, MILLISECOND, now, wait_until};
use crate::harness::floor::Floor;
use crate::harness::work::{churn, rounds_lasting, tallied, tally};

/// Each task captures `WORDS` words of eight bytes, at least two.
#[derive(Clone, Copy)]
pub struct Flood<const WORDS: usize = 3> {
    pub producers: u64,
    pub tasks: u64,
    rounds: u64,
}

impl Flood {
    /// Tasks that capture 24 bytes and only count themselves.
    pub const TINY: Self = Self {
        producers: 1,
        tasks: 100_000,
        rounds: 0,
    };

    /// Tasks that each compute for `nanoseconds`.
    pub fn lasting(nanoseconds: u64) -> Self {
        let tasks = (20 * MILLISECOND / nanoseconds).min(Self::TINY.tasks);
        Self {
            producers: 1,
            tasks,
            rounds: rounds_lasting(nanoseconds),
        }
    }

    pub fn capturing<const WORDS: usize>(self) -> Flood<WORDS> {
        Flood {
            producers: self.producers,
            tasks: self.tasks,
            rounds: self.rounds,
        }
    }
}

impl<const WORDS: usize> Flood<WORDS> {
    pub fn with_producers(self, producers: u64) -> Self {
        Self { producers, ..self }
    }

    pub fn with_tasks(self, tasks: u64) -> Self {
        Self { tasks, ..self }
    }

    /// Runs the flood once, and returns the nanoseconds that it took.
    pub fn time(&self, pool: &mut impl Contestant) -> u64 {
        assert_eq!(
            self.tasks % self.producers,
            0,
            "producers take equal shares"
        );
        let expected = tallied() + pool.discarded() + self.tasks;
        let start_line = Barrier::new(self.producers as usize);
        let producer = |mut pool| {
            start_line.wait();
            let started = now();
            self.produce(&mut pool);
            started
        };
        // This thread is a producer too, as it is the one that the floor was measured from.
        let started = thread::scope(|scope| {
            let spawn = |pool| scope.spawn(|| producer(pool));
            let others: Vec<_> = (1..self.producers).map(|_| spawn(pool.clone())).collect();
            let started = producer(pool.clone());
            let others = others
                .into_iter()
                .map(|other| other.join().expect("the producer ends"));
            others.fold(started, u64::min)
        });
        wait_until(|| tallied() + pool.discarded() == expected);
        now() - started
    }

    fn produce(&self, pool: &mut impl Contestant) {
        let mut capture = [1; WORDS];
        capture[1] = self.rounds;
        // Opaque, so that the closure really carries every word.
        let capture = black_box(capture);
        for _ in 0..self.tasks / self.producers {
            pool.execute(move || {
                let capture = black_box(capture);
                if capture[1] > 0 {
                    churn(capture[1]);
                }
                tally(capture[0]);
            });
        }
        // Sleep through the backlog: polling the tally would take a CPU and a cache line from it.
        let (last_task, drained) = mpsc::sync_channel::<()>(1);
        pool.execute(move || drop(last_task));
        let _ = drained.recv_timeout(Duration::from_nanos(GIVE_UP_AFTER));
    }
}

impl<const WORDS: usize> Load for Flood<WORDS> {
    fn floor(&self) -> Floor {
        Floor::BRIEF
    }

    fn apply(&self, pool: &mut impl Contestant) -> Sample {
        // A lead-in, which fills the allocator's caches for the pools that box.
        self.with_tasks(self.tasks / self.producers / 8 * self.producers)
            .time(pool);
        Sample::of_batch(self.time(pool), self.tasks)
    }
}
