//! Locks on to a periodic stream of arrivals.

use super::micros;
use crate::sys::Instant;
use std::ops::Range;
use std::time::Duration;

/// An alpha-beta filter over tick times. Each tick pulls the phase and the period part of the way
/// towards it, which follows drift and averages out jitter.
#[derive(Default)]
pub(super) struct Rhythm {
    /// When the latest tick was due, by the filter's estimate.
    beat: Instant,
    period: Duration,
    /// The mean distance of a tick from its forecast.
    jitter: Duration,
    /// Rises with each tick that fits, and falls faster with each that does not.
    confidence: u32,
}

impl Rhythm {
    const LOCKED: u32 = 3;
    const CERTAIN: u32 = 12;
    const LONGEST_PERIOD: Duration = micros(40_000);
    /// After this many silent periods the stream has stopped, and so do the timers.
    const LOOKAHEAD: u32 = 3;

    pub(super) fn tick(&mut self, at: Instant) {
        let Some((periods, due)) = self.nearest_beat(at) else {
            return self.misfit(at);
        };
        let distance = at.since(due).max(due.since(at));
        // One tick that was held up must not drag the estimate with it.
        let pull = distance.min(3 * self.jitter + micros(20));
        // A young estimate moves fast, and a settled one slowly.
        let (phase_pull, period_pull) = match self.confidence {
            ..Self::LOCKED => (distance, distance / (self.confidence + 2) / periods),
            _ => (pull / 2, pull / 8 / periods),
        };
        (self.beat, self.period) = if at > due {
            (due + phase_pull, self.period + period_pull)
        } else {
            (due - phase_pull, self.period - period_pull)
        };
        self.jitter = (7 * self.jitter + pull) / 8;
        self.confidence = Self::CERTAIN.min(self.confidence + 1);
    }

    /// The beat that `at` falls on, if any, and how many periods on it is.
    fn nearest_beat(&self, at: Instant) -> Option<(u32, Instant)> {
        // Until the lock, a missed tick can't be told from chance.
        let reach = if self.confidence < Self::LOCKED {
            1
        } else {
            2 * Self::LOOKAHEAD
        };
        let tolerance = self.period / 8 + micros(20).min(self.period / 8);
        let mut beats = (1..=reach).map(|periods| (periods, self.beat + self.period * periods));
        beats.find(|&(_, due)| (due - tolerance..due + tolerance).contains(&at))
    }

    fn misfit(&mut self, at: Instant) {
        self.confidence = self.confidence.saturating_sub(3);
        if self.confidence < Self::LOCKED {
            let period = at.since(self.beat);
            let period = if period <= Self::LONGEST_PERIOD {
                period
            } else {
                Duration::ZERO
            };
            *self = Self {
                beat: at,
                period,
                jitter: micros(15),
                confidence: 0,
            };
        }
    }

    /// When to be awake for the next tick. The cap on its width bounds the CPU that it costs.
    pub(super) fn next_window(&self, now: Instant) -> Option<Range<Instant>> {
        let margin = (2 * self.jitter + micros(10)).min(micros(40) + self.period / 50);
        (1..=Self::LOOKAHEAD)
            .filter(|_| self.confidence >= Self::LOCKED)
            .map(|periods| self.beat + self.period * periods)
            .map(|due| due - margin..due + 2 * margin)
            .find(|window| now < window.end)
    }
}
