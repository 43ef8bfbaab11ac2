//! How often a busy thread reads the clock.

use super::WAKE_COST;
use crate::sys::Instant;

/// A reading costs as much as a few tiny tasks, so it is left out between those, and only those.
#[derive(Clone, Copy)]
pub(crate) struct Glances {
    last: Instant,
    stride: u8,
    skipped: u8,
}

impl Glances {
    pub(crate) const FRESH: Self = Self {
        last: Instant(0),
        stride: 0,
        skipped: 0,
    };
    /// A reading then costs a flood about a tenth. If the next tasks turn out long, a timer waits for
    /// up to this many of them, once.
    const LONGEST_STRIDE: u8 = 15;

    #[inline]
    pub(crate) fn skip(&mut self) -> bool {
        self.skipped += 1;
        self.skipped <= self.stride
    }

    pub(crate) fn looked(&mut self, now: Instant) {
        self.stride = if now.since(self.last) < WAKE_COST {
            (2 * self.stride + 1).min(Self::LONGEST_STRIDE)
        } else {
            0
        };
        (self.last, self.skipped) = (now, 0);
    }
}
