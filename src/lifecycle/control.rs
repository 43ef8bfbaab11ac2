//! The control word: the run state, the worker count, and the limits that the count must respect.
//!
//! ```text
//!  59       58..56  55..42  41..28  27..14   13..0
//!  sealed   phase   max     core    leaving  workers
//! ```
//!
//! Every change is one CAS, so a new worker can't slip past a shutdown or a resize, and any number of
//! workers can expire at once without taking the count below core. A hand-off only reads the word.
//!
//! Changes release and reads acquire. That shows a sealed pool's last tasks to the workers that
//! drain it, and all that a worker that has exited did to whoever sees it gone.

use crate::sys::{AcqRel, Acquire, AtomicU64};

const FIELD_BITS: u32 = 14;
const FIELD_MASK: u64 = (1 << FIELD_BITS) - 1;
const WORKERS: u32 = 0;
const LEAVING: u32 = FIELD_BITS;
const CORE: u32 = 2 * FIELD_BITS;
const MAX: u32 = 3 * FIELD_BITS;
const PHASE: u32 = 4 * FIELD_BITS;
const PHASE_MASK: u64 = 0b111 << PHASE;
const SEALED: u64 = 1 << (PHASE + 3);

/// The most workers that a pool may have.
pub(crate) const MAX_THREADS: usize = 10_000;
const _: () = assert!(MAX_THREADS as u64 <= FIELD_MASK);

/// The run state. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// The pool was dropped. Only its own workers may still submit.
    Closing,
    /// Nobody may submit. The queued tasks still run.
    Draining,
    /// Nobody may submit, and the queued tasks go back to the owner.
    Stopping,
    Terminated,
}

/// One reading of the control word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot(u64);

impl Snapshot {
    #[inline]
    pub(crate) fn is_running(self) -> bool {
        self.0 & PHASE_MASK == 0
    }

    #[inline]
    pub(crate) fn phase(self) -> Phase {
        match (self.0 & PHASE_MASK) >> PHASE {
            0 => Phase::Running,
            1 => Phase::Closing,
            2 => Phase::Draining,
            3 => Phase::Stopping,
            _ => Phase::Terminated,
        }
    }

    /// Whether only workers can add to the run queue any more, so that one who finds it empty may
    /// leave.
    pub(crate) fn is_sealed(self) -> bool {
        self.0 & SEALED != 0
    }

    /// Workers from their reservation to their exit: starting, busy, idle or leaving.
    pub(crate) fn workers(self) -> usize {
        self.field(WORKERS)
    }

    /// Workers that have decided to go, and still hold their place in the count.
    pub(crate) fn leaving(self) -> usize {
        self.field(LEAVING)
    }

    pub(crate) fn staying(self) -> usize {
        self.workers() - self.leaving()
    }

    /// How many workers a shrink has yet to shed.
    pub(crate) fn excess(self) -> usize {
        self.staying().saturating_sub(self.max())
    }

    /// How many more workers may be started.
    pub(crate) fn headroom(self) -> usize {
        self.max().saturating_sub(self.workers())
    }

    pub(crate) fn core(self) -> usize {
        self.field(CORE)
    }

    pub(crate) fn max(self) -> usize {
        self.field(MAX)
    }

    fn field(self, shift: u32) -> usize {
        (self.0 >> shift & FIELD_MASK) as usize
    }

    fn with(self, shift: u32, value: usize) -> Self {
        Self(self.0 & !(FIELD_MASK << shift) | (value as u64) << shift)
    }

    fn with_phase(self, phase: Phase) -> Self {
        Self(self.0 & !PHASE_MASK | (phase as u64) << PHASE)
    }
}

/// The control word, with one method for each transition.
pub(crate) struct Control(AtomicU64);

impl Control {
    pub(crate) fn new(core: usize, max: usize) -> Self {
        Self(AtomicU64::new(
            Snapshot(0).with(CORE, core).with(MAX, max).0,
        ))
    }

    #[inline]
    pub(crate) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Applies `change` unless it declines, and returns the word that it was applied to.
    fn update(&self, change: impl Fn(Snapshot) -> Option<Snapshot>) -> Option<Snapshot> {
        let change = |word| change(Snapshot(word)).map(|next| next.0);
        self.0
            .try_update(AcqRel, Acquire, change)
            .ok()
            .map(Snapshot)
    }

    /// Counts one more worker if there is headroom and it is `wanted`. Returns the word before.
    #[must_use]
    pub(crate) fn try_reserve_worker(&self, wanted: impl Fn(Snapshot) -> bool) -> Option<Snapshot> {
        self.update(|now| {
            // Guard G4: `now.headroom() > 0`.
            let allowed = now.headroom() > 0 && now.phase() < Phase::Terminated;
            (allowed && wanted(now)).then(|| now.with(WORKERS, now.workers() + 1))
        })
    }

    /// Marks one worker as leaving, if the pool `can_spare` it.
    #[must_use]
    pub(crate) fn try_begin_exit(&self, can_spare: impl Fn(Snapshot) -> bool) -> bool {
        self.update(|now| can_spare(now).then(|| now.with(LEAVING, now.leaving() + 1)))
            .is_some()
    }

    /// Undoes `try_begin_exit`, for a worker that was claimed first.
    pub(crate) fn cancel_exit(&self) {
        self.update(|now| Some(now.with(LEAVING, now.leaving() - 1)));
    }

    /// Uncounts a worker that has begun its exit.
    pub(crate) fn finish_exit(&self) {
        self.update(|now| {
            Some(
                now.with(LEAVING, now.leaving() - 1)
                    .with(WORKERS, now.workers() - 1),
            )
        });
    }

    /// Uncounts a worker that never started.
    pub(crate) fn cancel_reservation(&self) {
        self.update(|now| Some(now.with(WORKERS, now.workers() - 1)));
    }

    pub(crate) fn resize(&self, core: usize, max: usize) {
        self.update(|now| Some(now.with(CORE, core).with(MAX, max)));
    }

    /// Moves on to `phase`, unless the pool is there or beyond already.
    pub(crate) fn advance(&self, phase: Phase) {
        self.update(|now| Some(now.with_phase(phase.max(now.phase()))));
    }

    pub(crate) fn seal(&self) {
        self.update(|now| Some(Snapshot(now.0 | SEALED)));
    }

    /// Ends a sealed pool that has no workers and is `drained`. True for one caller only.
    #[must_use]
    pub(crate) fn try_terminate(&self, drained: impl Fn() -> bool) -> bool {
        self.update(|now| {
            // Guard G15: `now.is_sealed()`, `now.workers() == 0`.
            let deserted = now.is_sealed() && now.workers() == 0;
            // Guard G15: `drained()`.
            (deserted && now.phase() < Phase::Terminated && drained())
                .then(|| now.with_phase(Phase::Terminated))
        })
        .is_some()
    }
}
