//! The loads, compiled once for the real machine and once for the simulated one. Each returns
//! nanoseconds.

use super::{AtomicU64, IdleStrategy, Pool, now, spin_until, wait_for};
use crossbeam_utils::CachePadded;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

type Line = &'static CachePadded<AtomicU64>;

pub fn line() -> Line {
    Box::leak(Box::default())
}

pub fn median(count: u64, sample: impl FnMut(u64) -> u64) -> f64 {
    let mut samples: Vec<_> = (1..=count).map(sample).collect();
    samples.sort_unstable();
    samples[samples.len() / 2] as f64
}

pub struct Loads(Pool);

impl Loads {
    pub fn new() -> Self {
        Self(Pool::new(1).unwrap())
    }

    /// From a store until the worker, spinning on its line, has read the clock.
    pub fn floor(&self) -> f64 {
        const COUNT: u64 = 1000;
        let (sent, seen) = (line(), line());
        let follow = move || {
            for count in 1..=COUNT {
                wait_for(|| sent.load(Acquire) == count);
                seen.store(now(), Release);
            }
        };
        self.0.execute(follow).unwrap();
        median(COUNT, |count| {
            one_way(seen, 2_000, || sent.store(count, Release)).0
        })
    }

    /// From `execute` until the task has read the clock, and until `execute` returns.
    fn execute(&self, gap: u64) -> impl FnMut() -> (u64, u64) {
        let seen = line();
        move || {
            one_way(seen, gap, || {
                self.0.execute(move || seen.store(now(), Release)).unwrap()
            })
        }
    }

    pub fn dispatch(&self) -> f64 {
        let mut execute = self.execute(5_000);
        median(1000, |_| execute().0)
    }

    pub fn round_trip(&self) -> f64 {
        median(5000, |count| {
            let start = now();
            assert_eq!(self.0.submit(move || count).unwrap().join().unwrap(), count);
            now() - start
        })
    }

    pub fn flood(&self) -> f64 {
        const COUNT: u64 = 100_000;
        let done = line();
        let start = now();
        for _ in 0..COUNT {
            let count = move || done.store(done.load(Relaxed) + 1, Relaxed);
            self.0.execute(count).unwrap();
        }
        self.0.wait_idle();
        assert_eq!(done.load(Relaxed), COUNT);
        (now() - start) as f64 / COUNT as f64
    }

    /// A sleeping worker's start, and what waking it costs the submitter.
    pub fn wake_up(&self) -> [f64; 2] {
        self.0.set_idle(IdleStrategy::Park);
        let mut execute = self.execute(100_000);
        let medians = [median(50, |_| execute().0), median(50, |_| execute().1)];
        self.0.set_idle(IdleStrategy::Adaptive);
        medians
    }

    pub fn all(&self) -> [f64; 5] {
        let [wake_up, wake_call] = self.wake_up();
        [
            self.dispatch(),
            self.round_trip(),
            self.flood(),
            wake_up,
            wake_call,
        ]
    }
}

/// Waits for `gap`, and sends. Returns the times until `seen` is stamped and until `send` returns.
pub fn one_way(seen: Line, gap: u64, send: impl FnOnce()) -> (u64, u64) {
    spin_until(now() + gap);
    let start = now();
    send();
    let sent = now();
    wait_for(|| seen.load(Acquire) > start);
    (seen.load(Acquire) - start, sent - start)
}
