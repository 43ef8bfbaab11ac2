//! Neighbouring items that one thread works through, and that others may take from under it.
//!
//! The slots from `next` to `end` hold items. Only the batch's holder moves `end`, and whoever moves
//! `next` past a slot owns its item. The holder does that with no lock. A thief holds `buffer`'s lock
//! until it has moved its items out, which keeps the holder from starting the buffer afresh.

use super::try_lock::{Guard, TryLock};
use crate::sys::{Acquire, AtomicU32, Mutex, Relaxed, Release, UnsafeCell, lock, unmodelled};
use std::mem::MaybeUninit;

type Slot<T> = UnsafeCell<MaybeUninit<T>>;

/// `S` is state that goes with the batch from one holder to the next. Items that are left in a batch
/// are leaked.
pub(super) struct Batch<T, S> {
    next: AtomicU32,
    end: AtomicU32,
    /// The position in the loop of the item in slot 0. Written only while the batch is empty, and
    /// published with `end`.
    first: unmodelled::AtomicUsize,
    /// Only its capacity is used.
    buffer: Mutex<Vec<Slot<T>>>,
    state: TryLock<S>,
}

/// The one thread that may fill a batch.
pub(super) struct Holder<'a, T, S> {
    batch: &'a Batch<T, S>,
    slots: *mut Slot<T>,
    capacity: u32,
    first: usize,
    /// No more than the batch's `next`.
    next: u32,
    end: u32,
    pub(super) state: Guard<'a, S>,
}

/// # Safety
///
/// The slot holds an item, which is the caller's.
#[inline]
unsafe fn take<T>(slot: *mut Slot<T>) -> T {
    // SAFETY: the caller's promise.
    unsafe { (*slot).with_mut(|item| item.read().assume_init()) }
}

/// # Safety
///
/// The slot is inside a buffer, and no other thread may use it.
#[inline]
unsafe fn put<T>(slot: *mut Slot<T>, item: T) {
    // SAFETY: the caller's promise.
    unsafe { slot.write(UnsafeCell::new(MaybeUninit::new(item))) }
}

impl<T, S> Batch<T, S> {
    /// A batch of up to `limit` of `items`, the first of which is at position `first`.
    #[inline]
    pub(super) fn new(
        state: S,
        first: usize,
        limit: u32,
        mut items: impl FnMut() -> Option<T>,
    ) -> Self {
        let mut buffer: Vec<Slot<T>> = Vec::with_capacity(limit as usize);
        let mut end = 0;
        while end < limit {
            let Some(item) = items() else { break };
            // SAFETY: the slot is within the capacity.
            unsafe { put(buffer.as_mut_ptr().add(end as usize), item) };
            end += 1;
        }
        Self {
            next: AtomicU32::new(0),
            end: AtomicU32::new(end),
            first: first.into(),
            buffer: Mutex::new(buffer),
            state: TryLock::new(state),
        }
    }

    /// How many items wait here. Only a hint, unless the batch is at rest.
    #[inline]
    pub(super) fn len(&self) -> u32 {
        (self.end.load(Relaxed)).saturating_sub(self.next.load(Relaxed))
    }

    #[inline]
    pub(super) fn state_mut(&mut self) -> &mut S {
        self.state.get_mut()
    }

    #[inline]
    pub(super) fn try_hold(&self) -> Option<Holder<'_, T, S>> {
        let state = self.state.try_lock()?;
        let mut buffer = lock(&self.buffer);
        Some(Holder {
            batch: self,
            slots: buffer.as_mut_ptr(),
            capacity: 0,
            first: self.first.load(Relaxed),
            next: self.next.load(Relaxed),
            end: self.end.load(Relaxed),
            state,
        })
    }
}

impl<T, S> Holder<'_, T, S> {
    /// Takes the next item, with its position.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(usize, T)> {
        if self.next >= self.end {
            return None;
        }
        // Relaxed: a holder has seen every slot written.
        let index = self.batch.next.fetch_add(1, Relaxed);
        self.next = index + 1;
        if index >= self.end {
            // `next` is now past `end`, so nothing may be pushed before a reset.
            self.capacity = 0;
            return None;
        }
        // SAFETY: this thread moved `next` past the slot, which is below `end`.
        let item = unsafe { take(self.slots.add(index as usize)) };
        Some((self.first.wrapping_add(index as usize), item))
    }

    /// Starts afresh, with room for `capacity` items from position `first` on.
    pub(super) fn reset(&mut self, first: usize, capacity: u32) {
        assert!(self.next >= self.end, "only an empty batch is refilled");
        let mut buffer = lock(&self.batch.buffer);
        buffer.reserve(capacity as usize);
        self.batch.end.store(0, Relaxed);
        self.batch.next.store(0, Relaxed);
        (self.slots, self.capacity) = (buffer.as_mut_ptr(), capacity);
        (self.next, self.end) = (0, 0);
        self.set_first(first);
    }

    fn set_first(&mut self, first: usize) {
        self.first = first;
        self.batch.first.store(first, Relaxed);
    }

    /// Adds an item, which others can take at once.
    #[inline]
    pub(super) fn push(&mut self, item: T) {
        assert!(self.end < self.capacity, "`reset` makes the room");
        // SAFETY: the slot is within the capacity, and nobody reads one at or past `end`.
        unsafe { put(self.slots.add(self.end as usize), item) };
        self.end += 1;
        // Release, to `steal`: the item and `first` are visible.
        self.batch.end.store(self.end, Release);
    }

    /// Takes half of `victim`'s items. It returns the first, and keeps the others in this batch,
    /// which must be empty.
    pub(super) fn steal(&mut self, victim: &Batch<T, S>) -> Option<(usize, T)> {
        let most = victim.len().div_ceil(2);
        if most == 0 {
            return None;
        }
        // Before the victim's lock is taken, so that no thread holds two.
        if most > 1 {
            self.reset(0, most - 1);
        }
        let mut buffer = lock(&victim.buffer);
        // Acquire, from `push`.
        let end = victim.end.load(Acquire);
        let after = |next: u32| end.min(next + most);
        let claim = |next| (next < end).then(|| after(next));
        let start = victim.next.try_update(Relaxed, Relaxed, claim).ok()?;
        let position = victim.first.load(Relaxed).wrapping_add(start as usize);
        if most > 1 {
            self.set_first(position.wrapping_add(1));
        }
        // SAFETY: this thread moved `next` past these slots, which are below `end`. Each is taken
        // once, and the lock keeps them from being reused or freed.
        let mut take = |index: u32| unsafe { take(buffer.as_mut_ptr().add(index as usize)) };
        for index in start + 1..after(start) {
            self.push(take(index));
        }
        Some((position, take(start)))
    }

    /// Whether items may be left.
    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.end.saturating_sub(self.next)
    }
}
