//! Notices that other threads want this CPU.

use super::micros;
use crate::sys::Instant;
use std::time::Duration;

/// A spinner that loses its CPU is worse than a sleeper: it is handed tasks that it can't start, and
/// gets no wake-up boost. So each loss in a row pauses spinning for four times as long.
#[derive(Default)]
pub(super) struct Crowding {
    strikes: u32,
    undisturbed: Duration,
    paused_until: Instant,
}

impl Crowding {
    /// Spinning this long without a loss takes back one strike.
    const FORGIVENESS: Duration = micros(2_000);
    const MAX_STRIKES: u32 = 8;
    const LONGEST_PAUSE: Duration = Duration::from_secs(1);

    pub(super) fn is_paused(&self, now: Instant) -> bool {
        now < self.paused_until
    }

    pub(super) fn spun(&mut self, time: Duration) {
        self.undisturbed += time;
        if self.undisturbed >= Self::FORGIVENESS {
            self.undisturbed = Duration::ZERO;
            self.forgive();
        }
    }

    pub(super) fn forgive(&mut self) {
        self.strikes = self.strikes.saturating_sub(1);
    }

    pub(super) fn lost_cpu(&mut self, now: Instant, time: Duration) {
        // The first strike is free: any machine has the odd interruption.
        let pause = time.saturating_mul(4_u32.pow(self.strikes) - 1);
        self.paused_until = now + pause.min(Self::LONGEST_PAUSE);
        self.strikes = Self::MAX_STRIKES.min(self.strikes + 1);
        self.undisturbed = Duration::ZERO;
    }
}
