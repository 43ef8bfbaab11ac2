//! The decisions of [`IdleStrategy::Adaptive`](crate::IdleStrategy::Adaptive).

use super::crowding::Crowding;
use super::micros;
use super::rhythm::Rhythm;
use crate::sys::Instant;
use std::time::Duration;

/// What an idle worker should do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    Spin,
    SleepUntil(Instant),
}

/// What one worker has learned about the arrival of its tasks.
pub(crate) struct Forecast {
    /// The latest idle gaps, newest first.
    gaps: [Duration; 8],
    /// When the latest gap that was not short ended.
    stream_since: Instant,
    rhythm: Rhythm,
    crowding: Crowding,
    /// The same back-off, for giving way: a submitter that never blocks would keep the CPU.
    courtesy: Crowding,
    /// How late a timed sleep ends, at about its 90th percentile.
    oversleep: Duration,
    /// How many sleeps in a row have ended on the CPU of the submitter that ended them. Spinning
    /// there would only keep that submitter from sending the next task.
    wakes_beside_submitter: u32,
}

impl Forecast {
    /// A worker that is off its CPU for longer was pre-empted or throttled, not just interrupted.
    pub(crate) const LONG_ABSENCE: Duration = micros(500);
    /// The longest gap that is worth spinning through.
    const SHORT_GAP: Duration = micros(300);
    /// Always worth it: a wake-up costs the submitter more than this.
    const BRIEF_SPIN: Duration = micros(5);
    /// An arrival after a shorter gap is part of a burst, not the start of a tick.
    const BURST_GAP: Duration = micros(150);
    /// The longest stall of a submitter that a stream can earn the right to spin through.
    const LONGEST_STALL: Duration = micros(2_000);
    const SHORTEST_NAP: Duration = micros(20);
    const LONGEST_OVERSLEEP: Duration = micros(500);

    pub(crate) fn new() -> Self {
        let (rhythm, crowding, courtesy) = Default::default();
        Self {
            gaps: [Duration::MAX; 8],
            stream_since: Instant::NEVER,
            rhythm,
            crowding,
            courtesy,
            oversleep: micros(80),
            wakes_beside_submitter: 0,
        }
    }

    pub(crate) fn plan(&self, idle_since: Instant, now: Instant) -> Plan {
        if self.crowding.is_paused(now) {
            return Plan::SleepUntil(Instant::NEVER);
        }
        if self.wakes_beside_submitter == 0 && now.since(idle_since) < self.spin_budget(idle_since)
        {
            return Plan::Spin;
        }
        match self
            .rhythm
            .next_window(now)
            .map(|window| window.start - self.oversleep)
        {
            Some(alarm) if alarm.since(now) < Self::SHORTEST_NAP => Plan::Spin,
            alarm => Plan::SleepUntil(alarm.unwrap_or(Instant::NEVER)),
        }
    }

    pub(crate) fn allows_spinning(&self, now: Instant) -> bool {
        self.wakes_beside_submitter == 0 && !self.crowding.is_paused(now)
    }

    /// Whether to move to another CPU: spinning would pay, and the kernel keeps waking the worker
    /// where it can't.
    #[inline]
    pub(crate) fn wants_own_cpu(&self, now: Instant) -> bool {
        self.wakes_beside_submitter >= 4
            && !self.crowding.is_paused(now)
            && self.spin_budget(now) > Self::BRIEF_SPIN
    }

    /// Whether to yield to the submitter: the worker shares its CPU, and has no other to go to.
    #[inline]
    pub(crate) fn should_give_way(&self, now: Instant) -> bool {
        self.wakes_beside_submitter > 0
            && self.crowding.is_paused(now)
            && !self.courtesy.is_paused(now)
    }

    pub(crate) fn gave_way(&mut self, now: Instant, time: Duration, gathered_tasks: bool) {
        if time > Self::LONG_ABSENCE {
            self.courtesy.lost_cpu(now, time);
        } else if gathered_tasks {
            self.courtesy.forgive();
        }
    }

    pub(crate) fn tried_to_move(&mut self, moved: bool) {
        self.wakes_beside_submitter = u32::from(!moved);
    }

    pub(crate) fn woke(&mut self, beside_submitter: bool) {
        let streak = self.wakes_beside_submitter.saturating_add(1);
        self.wakes_beside_submitter = if beside_submitter { streak } else { 0 };
    }

    /// Long enough to cover the recent short gaps, if short gaps are the rule. A long stream of them
    /// earns more, an eighth of its own length, so that a hiccup does not cost it a wake-up.
    fn spin_budget(&self, idle_since: Instant) -> Duration {
        let is_short = |gap: &&Duration| **gap <= Self::SHORT_GAP;
        let short = || self.gaps.iter().filter(is_short);
        let pays = 2 * short().count() >= self.gaps.len()
            || self.gaps[..2].iter().all(|gap| is_short(&gap));
        match short().max() {
            Some(&longest) if pays => {
                let usual = (2 * longest + 4 * Self::BRIEF_SPIN).min(Self::SHORT_GAP + micros(50));
                usual.max((idle_since.since(self.stream_since) / 8).min(Self::LONGEST_STALL))
            }
            _ => Self::BRIEF_SPIN,
        }
    }

    /// A task came before the worker had read the clock.
    #[inline]
    pub(crate) fn arrived_at_once(&mut self) {
        self.remember(Duration::ZERO);
    }

    pub(crate) fn arrived(&mut self, idle_since: Instant, at: Instant) {
        let gap = at.since(idle_since);
        self.remember(gap);
        if gap > Self::SHORT_GAP || self.stream_since == Instant::NEVER {
            self.stream_since = at;
        }
        if gap > Self::BURST_GAP {
            self.rhythm.tick(at);
        }
    }

    #[inline]
    fn remember(&mut self, gap: Duration) {
        self.gaps.copy_within(..7, 1);
        self.gaps[0] = gap;
    }

    /// A timed sleep ended this long after its alarm.
    pub(crate) fn overslept(&mut self, late: Duration) {
        // Nine steps down for one step up settle where one sleep in ten is later.
        let step = self.oversleep / 128;
        self.oversleep = if late > self.oversleep {
            self.oversleep + 9 * step
        } else {
            self.oversleep - step
        };
        self.oversleep = self.oversleep.clamp(micros(1), Self::LONGEST_OVERSLEEP);
    }

    pub(crate) fn spun(&mut self, time: Duration) {
        self.crowding.spun(time);
    }

    pub(crate) fn lost_cpu(&mut self, now: Instant, time: Duration) {
        self.crowding.lost_cpu(now, time);
    }
}
