//! The hardware's floor: a store to a cache line that another thread spins on.
//!
//! The other thread is the contestant's own worker, so the floor is that of the same two CPUs.

use std::hint::spin_loop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;

use super::block::{Latencies, Sample, time_calls};
use super::clock::{MICROSECOND, MILLISECOND, now, wait_until};
use super::schedule::Schedule;
use super::stamps::{Pacing, Target, stamp, time_starts};
use crate::contestants::Contestant;

/// Beyond this gap, a floor paced like its block would take too long to stay close to it.
const LONGEST_GAP: u64 = 200 * MICROSECOND;
const STOP: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub enum Floor {
    OneWay { gap: u64 },
    RoundTrip,
}

impl Floor {
    /// For loads that have no gap, where the floor only tells which blocks may be compared.
    pub const BRIEF: Self = Self::OneWay { gap: MICROSECOND };

    /// A short measurement, to go on either side of a block.
    pub fn measure(self, pool: &mut impl Contestant) -> Latencies {
        let sample = match self {
            Self::RoundTrip => Self::round_trips(MILLISECOND, pool),
            Self::OneWay { gap } => {
                let gap = gap.min(LONGEST_GAP);
                let tasks = (2 * MILLISECOND / gap).clamp(32, 1000);
                let due = (1..=tasks).map(|tick| tick * gap).collect();
                let lead_in = tasks as usize / 8;
                Self::one_way(&Schedule { due, lead_in, gap }, pool)
            }
        };
        sample.latencies
    }

    pub fn round_trips(duration: u64, pool: &mut impl Contestant) -> Sample {
        with_sender(pool, |sender| time_calls(duration, |_| sender.ping()))
    }

    pub fn one_way(schedule: &Schedule, pool: &mut impl Contestant) -> Sample {
        with_sender(pool, |sender| {
            sender.lines.ping.store(STOP, Release);
            time_starts(schedule, Pacing::Spin, sender)
        })
    }
}

fn with_sender(pool: &mut impl Contestant, send: impl FnOnce(&mut Sender<'_>) -> Sample) -> Sample {
    let lines = Arc::new(Lines::default());
    let theirs = Arc::clone(&lines);
    pool.execute(move || theirs.serve());
    let mut sender = Sender {
        lines: &lines,
        pings: 0,
    };
    sender.settle();
    let sample = send(&mut sender);
    lines.ping.store(STOP, Release);
    lines.sent.store(STOP, Release);
    wait_until(|| lines.pong.load(Acquire) == STOP);
    sample
}

#[derive(Default)]
struct Lines {
    ping: CachePadded<AtomicU64>,
    pong: CachePadded<AtomicU64>,
    /// How many one-way tasks have been sent.
    sent: CachePadded<AtomicU64>,
}

impl Lines {
    /// The worker's side: echoes pings, then stamps one-way tasks.
    fn serve(&self) {
        follow(&self.ping, |ping| self.pong.store(ping + 1, Release));
        follow(&self.sent, |index| stamp(index as usize));
        self.pong.store(STOP, Release);
    }
}

/// Spins on a counter, and calls `react` with each value that it passes.
#[inline]
fn follow(counter: &AtomicU64, react: impl Fn(u64)) {
    let mut seen = 0;
    loop {
        match counter.load(Acquire) {
            STOP => return,
            count if count == seen => spin_loop(),
            count => {
                (seen..count).for_each(&react);
                seen = count;
            }
        }
    }
}

struct Sender<'a> {
    lines: &'a Lines,
    pings: u64,
}

impl Sender<'_> {
    #[inline]
    fn ping(&mut self) {
        self.pings += 1;
        self.lines.ping.store(self.pings, Release);
        wait_until(|| self.lines.pong.load(Acquire) == self.pings);
    }

    /// Waits for the worker to have a CPU to itself: the kernel may have woken it on ours.
    fn settle(&mut self) {
        let deadline = now() + 50 * MILLISECOND;
        let mut prompt_replies = 0;
        while prompt_replies < 64 && now() < deadline {
            let sent = now();
            self.ping();
            prompt_replies = if now() - sent < 5 * MICROSECOND {
                prompt_replies + 1
            } else {
                0
            };
        }
    }
}

impl Target for Sender<'_> {
    #[inline]
    fn send(&mut self, index: usize) {
        self.lines.sent.store(index as u64 + 1, Release);
    }
}
