//! Points in time, with arithmetic that cannot overflow.

use std::ops::{Add, Sub};
use std::time::Duration;

/// A reading of the monotonic clock, in nanoseconds. Arithmetic saturates, so any `Duration` works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Instant(pub(crate) u64);

impl Instant {
    /// The deadline of an untimed wait.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        super::backend::now()
    }

    /// The deadline of a timer that is set for `instant`.
    pub(crate) fn from_std(instant: std::time::Instant) -> Self {
        super::backend::from_std(instant)
    }

    /// A timer's `deadline`. A model has no real time, so there every timer is due soon instead.
    pub(crate) fn timer(deadline: impl FnOnce() -> Self) -> Self {
        super::backend::timer(deadline)
    }

    /// Whether the clock has reached this moment.
    pub(crate) fn has_passed(self) -> bool {
        self != Self::NEVER && Self::now() >= self
    }

    /// The time from `earlier` to this moment, or zero.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// `duration` in nanoseconds, capped at about 584 years.
    pub(crate) fn nanos(duration: Duration) -> u64 {
        duration.as_nanos().try_into().unwrap_or(u64::MAX)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(Self::nanos(duration)))
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(Self::nanos(duration)))
    }
}
