//! The decisions of [`IdleStrategy::Adaptive`](crate::IdleStrategy::Adaptive).

use super::rhythm::Rhythm;
use super::{LONGEST_SPIN, PREEMPTED, WAKE_COST, WAKE_LATENCY};
use crate::sys::Instant;
use std::time::Duration;

/// What an idle worker should do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    Spin,
    SleepUntil(Instant),
}

impl Plan {
    pub(crate) const SLEEP: Self = Self::SleepUntil(Instant::NEVER);
}

/// What one worker has learned about the arrival of its tasks.
pub(crate) struct Forecast {
    /// About the longest of the recent short gaps, in nanoseconds. Long ones wear it down fast.
    gap: u32,
    /// What a stream has earned towards spinning through a stall of its submitter, in nanoseconds.
    credit: u32,
    rhythm: Rhythm,
    /// How late a timed sleep ends, at about its 90th percentile.
    oversleep: Duration,
}

impl Default for Forecast {
    fn default() -> Self {
        Self {
            gap: 0,
            credit: 0,
            rhythm: Rhythm::default(),
            oversleep: 3 * WAKE_LATENCY,
        }
    }
}

impl Forecast {
    pub(crate) fn plan(&self, idle_since: Instant, now: Instant) -> Plan {
        if now.since(idle_since) < self.spin_budget() {
            return Plan::Spin;
        }
        self.rhythm
            .next_window(now)
            .map_or(Plan::SLEEP, |start| self.plan_for(start, now))
    }

    /// How to be awake at `time`.
    pub(crate) fn plan_for(&self, time: Instant, now: Instant) -> Plan {
        let alarm = time - self.oversleep;
        if alarm.since(now) < WAKE_LATENCY / 2 {
            Plan::Spin
        } else {
            Plan::SleepUntil(alarm)
        }
    }

    fn spin_budget(&self) -> Duration {
        let gap = Duration::from_nanos(self.gap.into());
        (2 * gap + 2 * WAKE_COST).min(LONGEST_SPIN + WAKE_LATENCY)
            + Duration::from_nanos(self.credit.into())
    }

    /// A task came before the worker had read the clock.
    #[inline]
    pub(crate) fn arrived_at_once(&mut self) {
        self.gap -= self.gap / 64;
        self.earn(WAKE_COST / 2);
    }

    pub(crate) fn arrived(&mut self, idle_since: Instant, at: Instant) {
        let gap = at.since(idle_since);
        if gap <= LONGEST_SPIN {
            self.gap = (self.gap - self.gap / 16).max(gap.subsec_nanos());
            self.earn(gap);
        } else {
            self.gap /= 4;
            self.credit /= 4;
        }
        // An arrival after a shorter gap is part of a burst, not the start of a tick.
        if gap > LONGEST_SPIN / 2 {
            self.rhythm.tick(at);
        }
    }

    #[inline]
    fn earn(&mut self, gap: Duration) {
        self.credit = (self.credit + gap.subsec_nanos() / 8).min(PREEMPTED.subsec_nanos());
    }

    /// A timed sleep ended this long after its alarm.
    pub(crate) fn overslept(&mut self, late: Duration) {
        // Nine steps down for one step up settle where one sleep in ten is later.
        let step = self.oversleep / 128;
        let estimate = if late > self.oversleep {
            self.oversleep + 9 * step
        } else {
            self.oversleep - step
        };
        self.oversleep = estimate.clamp(WAKE_COST, PREEMPTED);
    }
}
