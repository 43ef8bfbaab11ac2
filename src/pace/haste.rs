//! Tells a submitter in a short burst from one in a flood.

use super::micros;
use crate::sys::Instant;
use std::time::Duration;

/// A submitter that finds the spinning worker busy waits a moment for it, sooner than wake a
/// sleeper. That is best for a burst. A flood goes faster through the queue, so waits are rationed.
#[derive(Clone, Copy)]
pub(crate) struct Haste {
    window_ends: Instant,
    waits: u32,
    /// The worker that last outlasted a wait, and how often it had gone idle by then.
    last_miss: Option<(usize, u64)>,
    /// How many hiccups in a row have turned out to be something longer.
    misjudged: u32,
}

impl Haste {
    pub(crate) const NONE: Self = Self {
        window_ends: Instant(0),
        waits: 0,
        last_miss: None,
        misjudged: 0,
    };
    /// About how long an interrupt or a brief pre-emption holds a worker up.
    pub(crate) const HICCUP: Duration = micros(40);
    /// A worker that has kept up with this many tasks in a row has short ones. Each
    /// misjudgement asks for four times as many.
    const CALM: u64 = 64;
    const MOST_MISJUDGED: u32 = 5;
    const WINDOW: Duration = micros(200);
    const RATION: u32 = 96;

    /// Counts a wait that is wanted at `now`, and says whether it is within the ration.
    pub(crate) fn may_wait(&mut self, now: Instant) -> bool {
        if now >= self.window_ends {
            (self.window_ends, self.waits) = (now + Self::WINDOW, 0);
        }
        self.waits += 1;
        self.waits <= Self::RATION
    }

    /// Notes that `worker`, which has gone idle `rests` times, has outlasted a wait. Says whether
    /// that is so rare that it is more likely held up than running a long task.
    pub(crate) fn is_hiccup(&mut self, worker: usize, rests: u64) -> bool {
        let last_miss = self.last_miss.replace((worker, rests));
        let calm = Self::CALM * 4_u64.pow(self.misjudged);
        last_miss.is_some_and(|(missed, then)| missed == worker && rests >= then + calm)
    }

    pub(crate) fn sat_out_hiccup(&mut self, worker_returned: bool) {
        self.misjudged = if worker_returned {
            0
        } else {
            Self::MOST_MISJUDGED.min(self.misjudged + 1)
        };
    }
}
