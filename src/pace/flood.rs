//! Tells a flood of tiny tasks from ordinary traffic.

use super::micros;
use std::time::Duration;

/// A worker that keeps up with a flood is slow: it reads each queue slot as it is written, and the
/// line bounces. So on finding the queue dry in a flood it lingers, and lets the producer get ahead.
#[derive(Default)]
pub(crate) struct Flood {
    evidence: i32,
}

impl Flood {
    pub(crate) const LINGER: Duration = micros(6);
    /// A linger that gathers fewer tasks than this only added latency.
    pub(crate) const WORTHWHILE: usize = 12;
    const PROOF: i32 = 16;
    /// What gathers during a needless linger must not pass for the next flood.
    const DOUBT: i32 = -64;

    pub(crate) fn is_on(&self) -> bool {
        self.evidence >= Self::PROOF
    }

    #[inline]
    pub(crate) fn took_from_backlog(&mut self) {
        self.evidence = Self::PROOF.min(self.evidence + 2);
    }

    #[inline]
    pub(crate) fn took_hand_off(&mut self) {
        self.evidence = Self::DOUBT.max(self.evidence - 1);
    }

    pub(crate) fn lingered(&mut self, gathered: usize) {
        if gathered < Self::WORTHWHILE {
            self.evidence = Self::DOUBT;
        }
    }
}
