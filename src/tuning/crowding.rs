//! Notices that other threads want a spinner's CPU.

use super::{LONGEST_PAUSE, LONGEST_SPIN, PREEMPTED, WAKE_COST};
use crate::sys::Instant;
use std::time::Duration;

/// A thread that is woken on a spinner's CPU may wait for it to yield, so a spinner yields: often
/// after any sign of company, and ever more seldom without one, since each yield delays a task that
/// it meets.
///
/// A spinner that loses its CPU for a time slice is worse than a sleeper: it is handed tasks that it
/// can't start, and gets no wake-up boost. So each such loss in a row pauses spinning for longer.
#[derive(Default)]
pub(crate) struct Crowding {
    yield_interval: Duration,
    next_yield: Instant,
    /// The pause that the next loss brings. Undisturbed spinning wears it down.
    penalty: Duration,
    paused_until: Instant,
}

impl Crowding {
    /// A round or a yield that takes longer than this probably let another thread run.
    const COMPANY: Duration = WAKE_COST.saturating_mul(4);

    #[inline]
    pub(crate) fn is_paused(&self, now: Instant) -> bool {
        now < self.paused_until
    }

    pub(crate) fn begin_spin(&mut self, now: Instant) {
        self.next_yield = now + self.yield_interval;
    }

    /// The waker may be waiting for this CPU.
    pub(crate) fn woken(&mut self) {
        self.yield_interval = Duration::ZERO;
    }

    /// Notes a round of spinning, and says whether to yield.
    pub(crate) fn spun(&mut self, now: Instant, round: Duration) -> bool {
        self.note(now, round);
        if round > Self::COMPANY {
            // One alone may have been an interrupt.
            self.yield_interval /= 4;
            self.next_yield = self.next_yield.min(now + self.yield_interval);
        }
        now >= self.next_yield
    }

    pub(crate) fn yielded(&mut self, now: Instant, away: Duration) {
        self.note(now, away);
        self.yield_interval = if away > Self::COMPANY {
            Duration::ZERO
        } else {
            (self.yield_interval + self.yield_interval / 8).clamp(WAKE_COST, LONGEST_SPIN)
        };
        self.begin_spin(now);
    }

    fn note(&mut self, now: Instant, step: Duration) {
        if step > PREEMPTED {
            // The first loss is free: any machine has the odd one.
            self.paused_until = now + self.penalty;
            self.penalty = (4 * (self.penalty + step)).min(LONGEST_PAUSE);
        } else if !self.penalty.is_zero() {
            let worn = self.penalty.mul_f32(step.div_duration_f32(4 * PREEMPTED));
            self.penalty = self.penalty.saturating_sub(worn + step);
        }
    }
}
