//! The items of a `map_iter` that have been taken and not yet yielded.
//!
//! A slot passes from the consumer, who pushes an item, to whoever claims that item, and back to the
//! consumer once it is marked done. Items are pushed, claimed and popped in one order.

use crate::sync::waiter::own_parker;
use crate::sys::{
    AcqRel, Acquire, AtomicU32, AtomicU64, CachePadded, Instant, Mutex, Parker, Relaxed, Release,
    UnsafeCell, lock,
};
use crate::task::hooks::PanicSink;
use std::mem;
use std::sync::Arc;

/// Tasks that have been spawned to work on the ring, and have not retired.
const DRIVER: u64 = 1;
/// Items that nobody has claimed.
const READY: u64 = 1 << 20;
/// Counts claims, and wraps.
const CLAIM: u64 = 1 << 40;
const COUNT_MASK: u64 = (1 << 20) - 1;

/// A power of two that the counts above can hold.
pub(super) const LARGEST_RING: usize = 1 << 16;

const PENDING: u32 = 0;
/// Pending, and the consumer sleeps on it.
const AWAITED: u32 = 1;
const DONE: u32 = 2;

enum Stage<I, O> {
    Empty,
    Item(I),
    Output(O),
}

struct Slot<I, O> {
    status: AtomicU32,
    stage: UnsafeCell<Stage<I, O>>,
}

impl<I, O> Slot<I, O> {
    /// # Safety
    ///
    /// The slot is the caller's: see the module's docs.
    #[inline]
    unsafe fn replace(&self, stage: Stage<I, O>) -> Stage<I, O> {
        // SAFETY: the caller's promise.
        self.stage.with_mut(|slot| unsafe { slot.replace(stage) })
    }
}

/// The side that any thread may use.
pub(super) struct Ring<'a, I, O> {
    /// All three counts change together, so a driver never retires as an item arrives.
    counts: CachePadded<AtomicU64>,
    slots: Box<[CachePadded<Slot<I, O>>]>,
    consumer: Mutex<Option<Arc<Parker>>>,
    panics: &'a PanicSink,
}

// SAFETY: one thread at a time has a slot, and only to move a value in or out.
unsafe impl<I: Send, O: Send> Sync for Ring<'_, I, O> {}

impl<I, O> Ring<'_, I, O> {
    #[inline]
    fn slot(&self, count: usize) -> &Slot<I, O> {
        &self.slots[count & (self.slots.len() - 1)]
    }

    #[inline]
    fn claim(&self) -> Option<(&Slot<I, O>, I)> {
        let claim = |counts: u64| (ready(counts) > 0).then(|| counts.wrapping_add(CLAIM - READY));
        // Acquire, from `push`: the item is visible.
        let before = self.counts.try_update(Acquire, Relaxed, claim).ok()?;
        let slot = self.slot((before / CLAIM) as usize);
        // SAFETY: this thread has claimed the slot.
        match unsafe { slot.replace(Stage::Empty) } {
            Stage::Item(item) => Some((slot, item)),
            Stage::Empty | Stage::Output(_) => unreachable!("only pushed items are claimed"),
        }
    }

    /// Maps the oldest item that has not started, by `f`, which does not unwind. False if there is
    /// none.
    #[inline]
    pub(super) fn run_one(&self, f: impl FnOnce(I) -> O) -> bool {
        let Some((slot, item)) = self.claim() else {
            return false;
        };
        let output = Stage::Output(f(item));
        // SAFETY: the slot is this thread's until it is marked done.
        mem::forget(unsafe { slot.replace(output) });
        // Release, to `is_front_done`: the output is visible. Acquire, from `sleep_on_front`.
        if slot.status.swap(DONE, AcqRel) == AWAITED {
            // Not taken: by now it may be there for a later item.
            let consumer = lock(&self.consumer).clone();
            consumer.iter().for_each(|consumer| consumer.unpark());
        }
        true
    }

    /// A mark for [`claims_since`](Self::claims_since).
    pub(super) fn claims(&self) -> u32 {
        (self.counts.load(Relaxed) / CLAIM) as u32
    }

    pub(super) fn claims_since(&self, mark: u32) -> u32 {
        self.claims().wrapping_sub(mark) & (u64::MAX / CLAIM) as u32
    }

    /// Uncounts a driver, unless an item is ready.
    #[must_use]
    pub(super) fn try_retire(&self) -> bool {
        let retire = |counts| (ready(counts) == 0).then(|| counts - DRIVER);
        self.counts.try_update(Relaxed, Relaxed, retire).is_ok()
    }
}

#[inline]
fn ready(counts: u64) -> u64 {
    (counts / READY) & COUNT_MASK
}

impl<I, O> Drop for Ring<'_, I, O> {
    fn drop(&mut self) {
        // Acquire, from `Ends::drop` and then from `run_one`. The `Arc` has done that already, but a
        // model can't see it.
        self.counts.fetch_add(0, Acquire);
        for slot in &mut self.slots {
            slot.status.swap(PENDING, Acquire);
            let left = mem::replace(slot.stage.get_mut(), Stage::Empty);
            self.panics.contain(|| drop(left));
        }
    }
}

/// The consumer's side. Dropping it drops the items that have not started.
pub(super) struct Ends<'a, I, O> {
    ring: Arc<Ring<'a, I, O>>,
    pushed: usize,
    popped: usize,
}

impl<'a, I, O> Ends<'a, I, O> {
    /// Has room for at least `capacity` items, or [`LARGEST_RING`].
    pub(super) fn new(capacity: usize, panics: &'a PanicSink) -> Self {
        let slot = |_| {
            CachePadded::new(Slot {
                status: AtomicU32::new(PENDING),
                stage: UnsafeCell::new(Stage::Empty),
            })
        };
        let capacity = capacity.min(LARGEST_RING).next_power_of_two();
        let ring = Ring {
            counts: CachePadded::default(),
            slots: (0..capacity).map(slot).collect(),
            consumer: Mutex::new(None),
            panics,
        };
        Self {
            ring: Arc::new(ring),
            pushed: 0,
            popped: 0,
        }
    }

    #[inline]
    pub(super) fn ring(&self) -> &Arc<Ring<'a, I, O>> {
        &self.ring
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.pushed.wrapping_sub(self.popped)
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.ring.slots.len()
    }

    /// Adds an item. If that leaves fewer drivers than items, and than `most_drivers`, it counts one
    /// more and returns true: the caller must spawn it.
    #[inline]
    #[must_use]
    pub(super) fn push(&mut self, item: I, most_drivers: usize) -> bool {
        assert!(self.len() < self.capacity(), "a full ring gets no item");
        let slot = self.ring.slot(self.pushed);
        // SAFETY: the slot has been popped, or was never used.
        mem::forget(unsafe { slot.replace(Stage::Item(item)) });
        slot.status.store(PENDING, Relaxed);
        self.pushed = self.pushed.wrapping_add(1);
        // Release, to `claim`.
        let drivers = self.ring.counts.fetch_add(READY, Release) & COUNT_MASK;
        let needs_driver = (drivers as usize) < most_drivers.min(self.len());
        if needs_driver {
            self.ring.counts.fetch_add(DRIVER, Relaxed);
        }
        needs_driver
    }

    #[inline]
    pub(super) fn is_front_done(&self) -> bool {
        // Acquire, from `run_one`.
        self.len() > 0 && self.ring.slot(self.popped).status.load(Acquire) == DONE
    }

    /// Sleeps until the oldest item, which another thread has claimed, is done.
    #[cold]
    pub(super) fn sleep_on_front(&mut self) {
        let parker = own_parker();
        *lock(&self.ring.consumer) = Some(Arc::clone(&parker));
        let status = &self.ring.slot(self.popped).status;
        // Release, to `run_one`, which then finds the parker.
        _ = status.compare_exchange(PENDING, AWAITED, Release, Relaxed);
        while !self.is_front_done() {
            parker.park_until(Instant::NEVER);
        }
    }

    /// The oldest item's output, if that is done.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<O> {
        if !self.is_front_done() {
            return None;
        }
        // SAFETY: the slot has been pushed and marked done, and not popped since.
        let stage = unsafe { self.ring.slot(self.popped).replace(Stage::Empty) };
        self.popped = self.popped.wrapping_add(1);
        match stage {
            Stage::Output(output) => Some(output),
            Stage::Empty | Stage::Item(_) => unreachable!("a slot that is done has an output"),
        }
    }
}

impl<I, O> Drop for Ends<'_, I, O> {
    fn drop(&mut self) {
        // All at once, and before any destructor. The items stay in their slots, and go with the ring.
        let withdraw = |counts| Some(counts - ready(counts) * READY);
        // Release, to `Ring::drop`.
        _ = self.ring.counts.try_update(Release, Relaxed, withdraw);
    }
}
