//! Limits how many workers of a large pool pop at once.
//!
//! A pop is a race for one cache line, and each loser delays the winner. With a few dozen racers the
//! queue yields less the more there are, which keeps them all racing. So each takes a permit. It is not
//! a lock: nothing rests on one, and a worker that has waited long enough goes without.

use crate::idle::permits::{SpinPermit, SpinPermits};
use crate::sys::Backoff;
use crate::tuning::{FREE_RACERS, POP_PERMITS, TRIES_FOR_PERMIT};

pub(super) struct Throttle(SpinPermits);

impl Throttle {
    pub(super) fn new() -> Self {
        Self(SpinPermits::new(POP_PERMITS))
    }

    /// Hold the result during the pop. `racers` is how many workers can run at once.
    #[inline]
    pub(super) fn try_enter(&self, racers: usize, worker: usize) -> Option<SpinPermit<'_>> {
        if racers <= FREE_RACERS {
            return None;
        }
        let (mut backoff, mut first) = (Backoff::default(), worker % POP_PERMITS);
        for _ in 0..TRIES_FOR_PERMIT {
            if let Some(permit) = self.0.try_take(&mut first) {
                return Some(permit);
            }
            backoff.spin();
        }
        None
    }
}
