//! A block: one short measurement of one contestant, between two measurements of the floor.

use std::thread;

use hdrhistogram::Histogram;

use super::clock::now;
use super::floor::Floor;
use super::threads::{CpuMeter, CpuUse, isolated};
use crate::contestants::{Channel, Contestant};

/// Per-task times in nanoseconds.
#[derive(Clone)]
pub struct Latencies(Histogram<u64>);

impl Latencies {
    /// NaN if there are no samples.
    pub fn quantile(&self, quantile: f64) -> f64 {
        if self.0.is_empty() {
            f64::NAN
        } else {
            self.0.value_at_quantile(quantile) as f64
        }
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.0.add(&part.0).expect("the histogram grows");
        }
        all
    }
}

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are supported"))
    }
}

impl FromIterator<u64> for Latencies {
    fn from_iter<I: IntoIterator<Item = u64>>(times: I) -> Self {
        let mut all = Self::default();
        for time in times {
            all.0.record(time).expect("the histogram grows");
        }
        all
    }
}

/// What one load measured.
pub struct Sample {
    /// Empty for a load that is timed only as a whole.
    pub latencies: Latencies,
    /// Wall-clock nanoseconds for each task.
    pub cost: f64,
    pub cpu: CpuUse,
}

impl Sample {
    pub fn of_latencies(latencies: Latencies, cpu: CpuUse) -> Self {
        Self {
            cost: cpu.elapsed as f64 / latencies.count() as f64,
            latencies,
            cpu,
        }
    }

    pub fn of_batch(elapsed: u64, tasks: u64) -> Self {
        let cost = elapsed as f64 / tasks as f64;
        Self {
            latencies: Latencies::default(),
            cost,
            cpu: CpuUse::default(),
        }
    }
}

/// Collects the times of back-to-back calls, after a lead-in of a quarter as long again.
pub struct CallTimer {
    measure_from: u64,
    end: u64,
    times: Vec<u64>,
    meter: CpuMeter,
}

impl CallTimer {
    pub fn start(duration: u64) -> Self {
        // Written once, so that no page fault falls between two calls.
        let mut times = vec![1; 1 << 16];
        times.clear();
        let meter = CpuMeter::start();
        let measure_from = now() + duration / 4;
        Self {
            measure_from,
            end: measure_from + duration,
            times,
            meter,
        }
    }

    /// Notes a call that has just returned, and says whether to make another.
    #[inline]
    pub fn lap(&mut self, started: u64) -> bool {
        let finished = now();
        if started < self.measure_from {
            return true;
        }
        self.times.push(finished - started);
        finished < self.end && self.times.len() < self.times.capacity()
    }

    pub fn finish(self) -> Sample {
        let cpu = self.meter.stop();
        let cost = self.times.iter().sum::<u64>() as f64 / self.times.len() as f64;
        Sample {
            latencies: self.times.into_iter().collect(),
            cost,
            cpu,
        }
    }
}

/// Times each of a run of calls, which are numbered from zero.
#[inline]
pub fn time_calls(duration: u64, mut call: impl FnMut(u64)) -> Sample {
    let mut timer = CallTimer::start(duration);
    for number in 0.. {
        let started = now();
        call(number);
        if !timer.lap(started) {
            break;
        }
    }
    timer.finish()
}

pub struct Block {
    pub sample: Sample,
    /// Before and after. `None` where there are not two free CPUs to measure a floor between.
    pub floors: Option<[Latencies; 2]>,
}

impl From<Sample> for Block {
    fn from(sample: Sample) -> Self {
        Self {
            sample,
            floors: None,
        }
    }
}

impl Block {
    /// For a `load` that starts and stops its own threads. The floors are taken on a spare one.
    pub fn between_floors(load: impl FnOnce() -> Sample) -> Self {
        let floor = || isolated(|| Floor::BRIEF.measure(&mut Channel::start(1)));
        let (before, sample, after) = (floor(), isolated(load), floor());
        Self {
            sample,
            floors: Some([before, after]),
        }
    }

    /// Warms `pool` up, runs `load` on it between two floors, and stops it.
    pub fn measure<C: Contestant>(
        mut pool: C,
        floor: Option<Floor>,
        load: impl FnOnce(&mut C) -> Sample,
    ) -> Self {
        warm_up(&mut pool);
        let before = floor.map(|floor| floor.measure(&mut pool));
        let sample = load(&mut pool);
        let after = floor.map(|floor| floor.measure(&mut pool));
        Self {
            sample,
            floors: before.zip(after).map(Into::into),
        }
    }
}

/// Starts lazy threads, and checks that tasks really do leave the calling thread.
pub fn warm_up(pool: &mut impl Contestant) {
    let caller = thread::current().id();
    for _ in 0..16 {
        let ran_here = pool.call(move || u64::from(thread::current().id() == caller));
        assert_eq!(ran_here, 0, "a task ran on the thread that submitted it");
    }
}
