//! Locks on to a periodic stream of arrivals.

use super::{LONGEST_PERIOD, PERIODS_PER_MARGIN, TICKS, WAKE_LATENCY};
use crate::sys::Instant;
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
    pub(super) fn tick(&mut self, at: Instant) {
        let Some((periods, due)) = self.nearest_beat(at) else {
            return self.misfit(at);
        };
        let distance = at.since(due).max(due.since(at));
        // One tick that was held up must not drag the estimate with it.
        let pull = distance.min(3 * self.jitter + WAKE_LATENCY);
        // A young estimate moves fast, and a settled one slowly.
        let (phase_pull, period_pull) = match self.confidence {
            ..TICKS => (distance, distance / (self.confidence + 2) / periods),
            _ => (pull / 2, pull / 8 / periods),
        };
        (self.beat, self.period) = if at > due {
            (due + phase_pull, self.period + period_pull)
        } else {
            (due - phase_pull, self.period - period_pull)
        };
        self.jitter = (7 * self.jitter + pull) / 8;
        self.confidence = (self.confidence + 1).min(4 * TICKS);
    }

    /// The beat that `at` falls on, if any, and how many periods on it is.
    fn nearest_beat(&self, at: Instant) -> Option<(u32, Instant)> {
        // Until the lock, a missed tick can't be told from chance.
        let reach = if self.confidence < TICKS {
            1
        } else {
            2 * TICKS
        };
        let tolerance = self.period / 8 + WAKE_LATENCY.min(self.period / 8);
        let mut beats = (1..=reach).map(|periods| (periods, self.beat + self.period * periods));
        beats.find(|&(_, due)| (due - tolerance..due + tolerance).contains(&at))
    }

    fn misfit(&mut self, at: Instant) {
        self.confidence = self.confidence.saturating_sub(TICKS);
        if self.confidence < TICKS {
            let period = at.since(self.beat);
            let period = if period <= LONGEST_PERIOD {
                period
            } else {
                Duration::ZERO
            };
            *self = Self {
                beat: at,
                period,
                jitter: WAKE_LATENCY / 2,
                confidence: 0,
            };
        }
    }

    /// From when to be awake for the next tick, which may be before `now`.
    pub(super) fn next_window(&self, now: Instant) -> Option<Instant> {
        if self.confidence < TICKS {
            return None;
        }
        let widest = WAKE_LATENCY + self.period / PERIODS_PER_MARGIN;
        let margin = (2 * self.jitter + WAKE_LATENCY / 4).min(widest);
        let mut beats = (1..=TICKS).map(|periods| self.beat + self.period * periods);
        beats
            .find(|&due| now < due + 2 * margin)
            .map(|due| due - margin)
    }
}
