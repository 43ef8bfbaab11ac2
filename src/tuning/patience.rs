//! How long a caller spins before it sleeps.

use super::{WAKE_COST, WAKE_LATENCY};
use crate::sys::Instant;
use std::time::Duration;

/// A spin budget that shrinks while spinning fails: behind long tasks, or on a crowded machine.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    failures: u32,
}

impl Patience {
    pub(crate) const FRESH: Self = Self { failures: 0 };
    pub(crate) const EXHAUSTED: Self = Self {
        failures: Self::HALVINGS,
    };
    /// A little more than a sleep and a wake would cost.
    const FULL: Duration = WAKE_LATENCY.saturating_mul(2);
    const HALVINGS: u32 = 6;
    /// Once out of patience, try again in full this often.
    const PROBE_EVERY: u32 = 64;

    pub(crate) fn budget(self) -> Duration {
        match self.failures % Self::PROBE_EVERY {
            0 => Self::FULL,
            _ if self.failures < Self::HALVINGS => Self::FULL / (1 << self.failures),
            _ => WAKE_COST,
        }
    }

    #[must_use]
    pub(crate) fn after(self, success: bool) -> Self {
        if success {
            Self::FRESH
        } else {
            Self {
                failures: self.failures.wrapping_add(1),
            }
        }
    }
}

/// Holds a submitter's waits for a busy worker to a quarter of its time, and one wake-up's worth at a
/// stretch. With no limit, a flood of short tasks would keep step with one worker, and wake no other.
#[derive(Clone, Copy)]
pub(crate) struct Ration {
    /// When the waits so far will have been paid for.
    paid_at: Instant,
}

impl Ration {
    pub(crate) const FULL: Self = Self {
        paid_at: Instant(0),
    };

    pub(crate) fn has_time(self, now: Instant) -> bool {
        self.paid_at.since(now) < 2 * WAKE_LATENCY
    }

    #[must_use]
    pub(crate) fn after(self, start: Instant, end: Instant) -> Self {
        // An interrupt may have stretched the wait.
        Self {
            paid_at: self.paid_at.max(start) + 4 * end.since(start).min(WAKE_LATENCY),
        }
    }
}
