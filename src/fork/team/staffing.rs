//! One word that says who is at a site, and who is on the way.
//!
//! A helper is *coming* from its request until it enters, *inside* while it looks for work and does
//! it, and then coming again. It stops being counted only if nobody has called since it last entered.
//! A thread that adds work calls. Each step is a read-modify-write on this word, so either the caller
//! sees that nobody is counted, and sends a request, or a helper looks after the call.

#![forbid(unsafe_code)]

use crate::sys::{Acquire, AtomicU64, Relaxed, Release};

const COMING: u64 = 1;
const INSIDE: u64 = 1 << 16;
/// Helpers that enter may use what the owner has lent. Only a [`Gate`](super::Gate) opens.
const OPEN: u64 = 1 << 32;
/// One helper is asleep for a moment, for want of a CPU. It will come afterwards.
const ON_STANDBY: u64 = 1 << 33;
/// Counts calls, and wraps.
const CALL: u64 = 1 << 34;
/// Several times the most workers that a pool can have.
const COUNT_MASK: u64 = (1 << 16) - 1;

#[derive(Default)]
pub(crate) struct Staffing(AtomicU64);

#[derive(Clone, Copy)]
pub(crate) struct Snapshot(u64);

impl Snapshot {
    #[inline]
    pub(crate) fn coming(self) -> usize {
        (self.0 & COUNT_MASK) as usize
    }

    #[inline]
    pub(crate) fn inside(self) -> usize {
        ((self.0 / INSIDE) & COUNT_MASK) as usize
    }

    #[inline]
    pub(crate) fn is_open(self) -> bool {
        self.0 & OPEN != 0
    }

    #[inline]
    pub(crate) fn has_standby(self) -> bool {
        self.0 & ON_STANDBY != 0
    }
}

/// Each method that returns a snapshot returns the one from just before it.
impl Staffing {
    #[inline]
    pub(crate) fn peek(&self) -> Snapshot {
        Snapshot(self.0.load(Relaxed))
    }

    /// Announces work to all who are counted.
    #[inline]
    pub(crate) fn call(&self) -> Snapshot {
        // Release, to `enter` and `uncount`: they see the work.
        Snapshot(self.0.fetch_add(CALL, Release))
    }

    /// Counts one more as coming.
    #[inline]
    pub(crate) fn expect(&self) {
        self.0.fetch_add(COMING, Relaxed);
    }

    /// Undoes `expect`, whatever the calls. Unless the pool has refused the request or the site is
    /// abandoned, the helper must then look for work, or call.
    #[inline]
    pub(crate) fn uncount(&self) -> Snapshot {
        // Acquire, from `call`.
        Snapshot(self.0.fetch_sub(COMING, Acquire))
    }

    /// Coming, to inside.
    #[inline]
    pub(crate) fn enter(&self) -> Snapshot {
        // Acquire, from `call` and `open`.
        Snapshot(self.0.fetch_add(INSIDE - COMING, Acquire))
    }

    /// Inside, to coming.
    #[inline]
    pub(crate) fn leave(&self) -> Snapshot {
        // Release, to `try_close`: the owner sees all that the helper did.
        Snapshot(self.0.fetch_sub(INSIDE - COMING, Release))
    }

    /// Coming, to not counted, unless there has been a call since the helper `entered`.
    #[must_use]
    pub(crate) fn try_depart(&self, entered: Snapshot) -> bool {
        let depart = |word| (word / CALL == entered.0 / CALL).then(|| word - COMING);
        self.0.try_update(Relaxed, Relaxed, depart).is_ok()
    }

    #[inline]
    pub(crate) fn open(&self) {
        // Release, to `enter`: the helper sees what is lent.
        self.0.fetch_or(OPEN, Release);
    }

    /// Fails if a helper is inside.
    #[inline]
    #[must_use]
    pub(crate) fn try_close(&self) -> bool {
        let close = |word| (Snapshot(word).inside() == 0).then_some(word & !OPEN);
        // Acquire, from `leave`.
        self.0.try_update(Acquire, Relaxed, close).is_ok()
    }

    /// Coming, to on standby. If another is on standby already, that one answers for both, and
    /// this one is no longer counted at all.
    #[must_use]
    pub(crate) fn begin_standby(&self) -> bool {
        let stand_by = |word| Some((word - COMING) | ON_STANDBY);
        let (Ok(before) | Err(before)) = self.0.try_update(Relaxed, Relaxed, stand_by);
        !Snapshot(before).has_standby()
    }

    /// On standby, to coming.
    pub(crate) fn end_standby(&self) {
        self.0.fetch_sub(ON_STANDBY - COMING, Relaxed);
    }
}
