//! How long a caller spins before it sleeps.

use super::WAKE_LATENCY;
use std::time::Duration;

/// A spin budget that shrinks while spinning fails: behind long tasks, or on a crowded machine.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    failures: u32,
}

impl Patience {
    pub(crate) const FRESH: Self = Self { failures: 0 };
    /// A little more than a sleep and a wake would cost.
    const FULL: Duration = WAKE_LATENCY.saturating_mul(2);
    const HALVINGS: u32 = 6;
    /// Once out of patience, try again in full this often.
    const PROBE_EVERY: u32 = 64;

    pub(crate) fn budget(self) -> Duration {
        match self.failures % Self::PROBE_EVERY {
            0 => Self::FULL,
            _ if self.failures < Self::HALVINGS => Self::FULL / (1 << self.failures),
            _ => Duration::ZERO,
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
