//! Tells a submitter in a short burst from one in a flood.

use super::micros;
use crate::sys::Moment;
use std::time::Duration;

/// A submitter that finds the spinning worker busy waits a moment for it, sooner than wake a
/// sleeper. That is best for a burst. A flood goes faster through the queue, so waits are rationed.
#[derive(Clone, Copy)]
pub(crate) struct Haste {
    window_ends: Moment,
    waits: u32,
}

impl Haste {
    pub(crate) const NONE: Self = Self {
        window_ends: Moment(0),
        waits: 0,
    };
    const WINDOW: Duration = micros(200);
    const RATION: u32 = 96;

    /// Counts a wait that is wanted at `now`, and says whether it is within the ration.
    pub(crate) fn may_wait(&mut self, now: Moment) -> bool {
        if now >= self.window_ends {
            *self = Self {
                window_ends: now + Self::WINDOW,
                waits: 0,
            };
        }
        self.waits += 1;
        self.waits <= Self::RATION
    }
}
