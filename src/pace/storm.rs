//! Tells when waking more workers only slows a pool down.
//!
//! A wake-up costs its submitter microseconds. If tasks are far shorter than that, each woken worker
//! finds nothing left, sleeps and is woken again, and the pool runs at the speed of the system call.

use super::micros;
use crate::sys::Instant;
use std::time::Duration;

/// A count of the tasks that workers have taken, and when it was read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lap {
    pub(crate) at: Instant,
    pub(crate) tasks: u64,
}

impl Lap {
    /// Whether the tasks since `start` came at least once in each `pace`, give or take `slack`.
    fn kept_pace(self, start: Self, pace: Duration, slack: Duration) -> bool {
        let tasks = u32::try_from(self.tasks.saturating_sub(start.tasks)).unwrap_or(u32::MAX);
        self.at.since(start.at) <= pace * tasks + slack
    }
}

/// What a pool knows about its rate of tasks.
#[derive(Default)]
pub(crate) struct Storm {
    sample: Lap,
    next_sample: Instant,
    stalls: u32,
}

impl Storm {
    /// How long the lookout sleeps, and so about the most that it can delay a task.
    pub(crate) const NAP: Duration = micros(200);
    /// At this pace the queue is the limit, and more workers would only contend for it.
    const TINY: Duration = Duration::from_nanos(300);
    /// The pace of a submitter that does nothing but wake workers.
    const WAKE_BOUND: Duration = micros(12);
    const SAMPLE_EVERY: Duration = micros(50);
    /// A rate taken over longer than this says little about the present.
    const STALE: Duration = micros(5_000);
    /// After each nap in a row that held tasks up, the next is put off four times as long, up to
    /// this many times. So few tasks ever meet one.
    const MOST_STALLS: u32 = 5;

    /// Whether a worker that was `woken`, and is `dry` again, did less than its wake-up cost.
    pub(crate) fn was_futile(woken: Lap, dry: Lap) -> bool {
        dry.kept_pace(woken, Self::TINY, micros(3))
    }

    /// Called after a futile wake-up. `total` counts the whole pool's tasks.
    pub(crate) fn is_raging(&mut self, now: Instant, total: impl FnOnce() -> u64) -> bool {
        let is_recent = now.since(self.sample.at) <= Self::STALE;
        now >= self.next_sample
            && self.resample(
                Lap {
                    at: now,
                    tasks: total(),
                },
                Self::WAKE_BOUND,
            )
            && is_recent
    }

    /// Called after a nap. Says whether the workers that are awake still run as fast as any could.
    pub(crate) fn goes_on(&mut self, lap: Lap, tasks_wait: bool) -> bool {
        let stalled = tasks_wait && !lap.kept_pace(self.sample, Self::WAKE_BOUND, Duration::ZERO);
        let goes_on = self.resample(lap, Self::TINY);
        self.stalls = if stalled {
            Self::MOST_STALLS.min(self.stalls + 1)
        } else {
            0
        };
        self.next_sample = lap.at + Self::SAMPLE_EVERY * 4_u32.pow(self.stalls);
        goes_on
    }

    fn resample(&mut self, lap: Lap, pace: Duration) -> bool {
        self.next_sample = lap.at + Self::SAMPLE_EVERY;
        lap.kept_pace(
            std::mem::replace(&mut self.sample, lap),
            pace,
            Duration::ZERO,
        )
    }
}
