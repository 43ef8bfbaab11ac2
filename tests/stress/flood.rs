//! Very many tasks, as cheap as they can be while still being accounted for.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;

use crate::support::*;

/// The sum of the weights of the tasks that have run. Weights are random, so
/// a lost task and a repeated one don't cancel out.
static CHECKSUM: AtomicU64 = AtomicU64::new(0);

struct Weight {
    value: u64,
    ran: bool,
}

impl Weight {
    fn run(mut self) {
        self.ran = true;
    }
}

// Added on drop, so that one sum covers both the run and the drop.
impl Drop for Weight {
    fn drop(&mut self) {
        CHECKSUM.fetch_add(if self.ran { self.value } else { 1 }, Relaxed);
    }
}

pub fn flood_one_pool(mut rng: Rng, tasks: u64) {
    let max = rng.usize(1..=3);
    let builder = elastic(rng.usize(..=max), max, scaled(rng.usize(1000..20_000)));
    let pool = builder
        .idle(rng.choice(STRATEGIES).unwrap())
        .build()
        .unwrap();
    let submit = |mut rng: Rng, count| {
        (0..count).fold(0, |sum: u64, _| {
            let value = rng.u64(..);
            let weight = Weight { value, ran: false };
            pool.execute(move || weight.run()).unwrap();
            sum.wrapping_add(value)
        })
    };

    let submitters = rng.u64(1..=3);
    let expected = thread::scope(|threads| {
        let share = |index| {
            let (rng, count) = (rng.fork(), (tasks + index) / submitters);
            threads.spawn(move || submit(rng, count))
        };
        let shares: Vec<_> = (0..submitters).map(share).collect();
        shares
            .into_iter()
            .map(|share| share.join().unwrap())
            .fold(0, u64::wrapping_add)
    });
    pool.wait_idle();
    assert_eq!(CHECKSUM.swap(0, Relaxed), expected);
    assert_eq!(pool.stats().completed, tasks);
}
