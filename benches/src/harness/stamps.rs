//! Open-loop timing from send to start, shared by the floor and the contestants.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::block::{Latencies, Sample};
use super::clock::{MICROSECOND, now, sleep_until, spin_until, wait_until};
use super::schedule::Schedule;
use super::threads::CpuMeter;

/// When each task started, or zero. The sender reads these only after its last send.
static STARTS: [AtomicU64; 1 << 16] = [const { AtomicU64::new(0) }; 1 << 16];

/// The whole of a timed task. It reads the clock before it touches any memory.
#[inline]
pub fn stamp(index: usize) {
    let started = now();
    STARTS[index].store(started, Relaxed);
}

/// How the sender waits for a task to be due.
#[derive(Clone, Copy)]
pub enum Pacing {
    /// Latency counts from the due time, so a slow submit delays and is charged to later tasks.
    Spin,
    /// Latency counts from the sender's waking, as its own oversleep is no pool's doing.
    Sleep,
}

/// Where paced tasks go.
pub trait Target {
    /// Causes `stamp(index)` on another thread.
    fn send(&mut self, index: usize);

    /// How many of the tasks sent will never be stamped.
    fn lost(&self) -> usize {
        0
    }
}

pub fn time_starts(schedule: &Schedule, pacing: Pacing, target: &mut impl Target) -> Sample {
    let starts = &STARTS[..schedule.due.len()];
    starts.iter().for_each(|start| start.store(0, Relaxed));
    let mut sent = schedule.due.clone();
    let mut meter = CpuMeter::start();
    // Inside the lead-in, so that reading the CPU clocks makes no measured task late.
    let meter_from = schedule.lead_in * 7 / 8;

    let origin = now() + 5 * MICROSECOND;
    for (index, sent) in sent.iter_mut().enumerate() {
        *sent += origin;
        match pacing {
            Pacing::Spin => spin_until(*sent),
            Pacing::Sleep => {
                sleep_until(*sent);
                *sent = now();
            }
        }
        target.send(index);
        if index == meter_from {
            meter.restart();
        }
    }
    let stamped = || {
        starts
            .iter()
            .filter(|start| start.load(Relaxed) != 0)
            .count()
    };
    wait_until(|| stamped() + target.lost() == starts.len());
    let cpu = meter.stop();

    let measured = starts.iter().zip(sent).skip(schedule.lead_in);
    let latencies: Latencies = measured
        .filter_map(|(start, sent)| start.load(Relaxed).checked_sub(sent))
        .collect();
    Sample::of_latencies(latencies, cpu)
}
