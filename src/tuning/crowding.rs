//! Notices that other threads want a spinner's CPU.

use super::{COMPANY, LONGEST_PAUSE, LONGEST_SPIN, PREEMPTED, WAKE_COST};
use crate::sys::Instant;
use std::time::Duration;

/// A thread that spins or yields on a crowded machine loses its CPU for whole time slices, and gets no
/// wake-up boost as a sleeper would. So each such loss in a row makes it pause both for longer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contention {
    /// The pause that the next loss brings. Undisturbed time wears it down.
    penalty: Duration,
    paused_until: Instant,
}

impl Contention {
    pub(crate) const NONE: Self = Self {
        penalty: Duration::ZERO,
        paused_until: Instant(0),
    };

    #[inline]
    pub(crate) fn is_paused(&self, now: Instant) -> bool {
        now < self.paused_until
    }

    /// Notes how long a yield or a round of spinning took.
    pub(crate) fn note(&mut self, now: Instant, step: Duration) {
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

/// When an idle spinner yields. A thread that is woken on its CPU may wait for that, so it yields
/// often after any sign of company, and ever more seldom without one, since each yield delays a task
/// that it meets.
#[derive(Default)]
pub(crate) struct Crowding {
    yield_interval: Duration,
    next_yield: Instant,
    contention: Contention,
}

impl Crowding {
    #[inline]
    pub(crate) fn is_paused(&self, now: Instant) -> bool {
        self.contention.is_paused(now)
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
        self.contention.note(now, round);
        if round > COMPANY {
            // One alone may have been an interrupt.
            self.yield_interval /= 4;
            self.next_yield = self.next_yield.min(now + self.yield_interval);
        }
        now >= self.next_yield
    }

    pub(crate) fn yielded(&mut self, now: Instant, away: Duration) {
        self.contention.note(now, away);
        self.yield_interval = if away > COMPANY {
            Duration::ZERO
        } else {
            (self.yield_interval + self.yield_interval / 8).clamp(WAKE_COST, LONGEST_SPIN)
        };
        self.begin_spin(now);
    }
}
