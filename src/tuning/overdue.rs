//! Notices a searcher that is not getting a CPU.

use super::{Glances, WAKE_LATENCY};
use crate::sys::Instant;

/// The kernel may queue a woken worker behind its submitter, and leave it there until the next tick
/// though another CPU falls idle. A second wake-up finds that CPU.
#[derive(Clone, Copy)]
pub(crate) struct Overdue {
    glances: Glances,
    search: u64,
    since: Instant,
}

impl Overdue {
    pub(crate) const NONE: Self = Self {
        glances: Glances::FRESH,
        search: u64::MAX,
        since: Instant(0),
    };

    /// Notes a task that is left to `search`, and says whether to stop counting on that alone.
    #[inline]
    pub(crate) fn left_to(&mut self, search: u64, clock: impl FnOnce() -> Instant) -> bool {
        if self.glances.skip() {
            return false;
        }
        let now = clock();
        self.glances.looked(now);
        let is_overdue = search == self.search && now.since(self.since) > 2 * WAKE_LATENCY;
        if is_overdue || search != self.search {
            (self.search, self.since) = (search, now);
        }
        is_overdue
    }
}
