//! One word that says who is helping at a site, and who is on the way.
//!
//! The rule is that whoever is *coming* will look for work after it stops being counted. A thread
//! that adds work calls, and a helper arrives, each by a read-modify-write on this word. So either
//! the caller sees that nobody is coming, and sends a request, or the helper sees the work.

#![forbid(unsafe_code)]

use crate::sys::{AcqRel, AtomicU64, Relaxed};

/// Requests on their way, and helpers that linger between two pieces of work.
const COMING: u64 = 1;
/// Helpers that have found work.
const WORKING: u64 = 1 << 16;
/// Helpers that are taking a turn, whether they work or linger. Only a hint.
const PRESENT: u64 = 1 << 32;
/// One helper is asleep for a moment, for want of a CPU. It will look as if it were coming.
const ON_STANDBY: u64 = 1 << 48;
/// Counts calls, and wraps. Helpers that linger watch it.
const CALL: u64 = 1 << 49;
const COUNT_MASK: u64 = (1 << 16) - 1;

#[derive(Default)]
pub(super) struct Staffing(AtomicU64);

#[derive(Clone, Copy)]
pub(super) struct Snapshot(u64);

impl Snapshot {
    pub(super) fn coming(self) -> usize {
        (self.0 & COUNT_MASK) as usize
    }

    pub(super) fn working(self) -> usize {
        ((self.0 / WORKING) & COUNT_MASK) as usize
    }

    /// The owner, and the helpers that are present.
    pub(super) fn threads(self) -> usize {
        1 + ((self.0 / PRESENT) & COUNT_MASK) as usize
    }

    pub(super) fn has_standby(self) -> bool {
        self.0 & ON_STANDBY != 0
    }

    pub(super) fn has_calls_since(self, earlier: Self) -> bool {
        self.0 / CALL != earlier.0 / CALL
    }
}

impl Staffing {
    #[inline]
    pub(super) fn peek(&self) -> Snapshot {
        Snapshot(self.0.load(Relaxed))
    }

    /// Announces work to all who are coming.
    #[inline]
    pub(super) fn call(&self) -> Snapshot {
        // Release, to `arrive`: it sees the work. Acquire, from `end_work`: a
        // helper that no longer counts as working is seen to have given up its place.
        Snapshot(self.0.fetch_add(CALL, AcqRel))
    }

    /// Counts one more as coming.
    #[inline]
    pub(super) fn expect(&self) -> Snapshot {
        Snapshot(self.0.fetch_add(COMING, Relaxed))
    }

    /// Coming, to about to look.
    #[inline]
    pub(super) fn arrive(&self) {
        // Acquire, from `call`.
        self.0.fetch_sub(COMING, AcqRel);
    }

    pub(super) fn begin_turn(&self) {
        self.0.fetch_add(PRESENT, Relaxed);
    }

    pub(super) fn end_turn(&self) {
        self.0.fetch_sub(PRESENT, Relaxed);
    }

    #[inline]
    pub(super) fn begin_work(&self) {
        self.0.fetch_add(WORKING, Relaxed);
    }

    /// Working, to coming.
    #[inline]
    pub(super) fn end_work(&self) -> Snapshot {
        // Release, to `call`.
        Snapshot(self.0.fetch_sub(WORKING - COMING, AcqRel))
    }

    /// Coming, to on standby. If another is on standby already, that one answers for both, and
    /// this one is no longer counted at all.
    #[must_use]
    pub(super) fn begin_standby(&self) -> bool {
        let stand_by = |word| Some((word - COMING) | ON_STANDBY);
        let (Ok(before) | Err(before)) = self.0.fetch_update(Relaxed, Relaxed, stand_by);
        !Snapshot(before).has_standby()
    }

    /// On standby, to coming.
    pub(super) fn end_standby(&self) {
        self.0.fetch_sub(ON_STANDBY - COMING, Relaxed);
    }
}
