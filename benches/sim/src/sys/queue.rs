//! A queue that touches what `ArrayQueue` does, in the same order: a padded head and tail, each advanced
//! by a CAS with back-off, and a state in each slot. So it also waits where that waits.

use super::{Acquire, AtomicUsize, Backoff, CachePadded, Relaxed, Release, SeqCst, fence};
use crate::machine::cpu;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize as Uncharged;

struct Slot<T> {
    /// Twice the position that it next serves, plus one while it holds that position's value.
    turn: AtomicUsize,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: only the thread that won the slot's position touches the value, until it moves `turn` on.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    fn new(position: usize) -> Self {
        Self {
            turn: AtomicUsize::new(2 * position),
            value: UnsafeCell::new(None),
        }
    }

    /// Swaps the value, and moves on to `turn`.
    ///
    /// # Safety
    ///
    /// The caller has won the slot's present turn.
    #[track_caller]
    unsafe fn pass_on(&self, value: Option<T>, turn: usize) -> Option<T> {
        // SAFETY: nobody else has this turn.
        let old = unsafe { self.value.get().replace(value) };
        self.turn.store(turn, Release);
        old
    }
}

/// A queue's head or tail.
#[derive(Default)]
struct End {
    position: AtomicUsize,
    /// The CPU that last advanced it.
    last_cpu: Uncharged,
}

impl End {
    /// On failure, returns the new position after backing off.
    #[track_caller]
    fn advance(&self, from: usize, backoff: &mut Backoff) -> Result<(), usize> {
        if let Err(moved) = self
            .position
            .compare_exchange(from, from + 1, SeqCst, Relaxed)
        {
            backoff.spin();
            return Err(moved);
        }
        self.last_cpu.store(cpu::id(), Relaxed);
        Ok(())
    }

    /// A CPU that takes slot after slot has them fetched ahead.
    fn prefetch<T>(&self, slot: &Slot<T>) {
        if self.last_cpu.load(Relaxed) == cpu::id() {
            cpu::prefetch(slot);
        }
    }
}

pub(crate) struct BoundedQueue<T> {
    head: CachePadded<End>,
    tail: CachePadded<End>,
    slots: Box<[Slot<T>]>,
}

impl<T> BoundedQueue<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            head: CachePadded::default(),
            tail: CachePadded::default(),
            slots: (0..capacity).map(Slot::new).collect(),
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn push(&self, value: T) -> Result<(), T> {
        let Self { head, tail, .. } = self;
        let mut backoff = Backoff::default();
        let mut position = tail.position.load(Relaxed);
        loop {
            let slot = &self.slots[position % self.capacity()];
            if slot.turn.peek() == 2 * position {
                tail.prefetch(slot);
            }
            let turn = slot.turn.load(Acquire);
            if turn == 2 * position {
                if let Err(moved) = tail.advance(position, &mut backoff) {
                    position = moved;
                    continue;
                }
                // SAFETY: the CAS won this turn.
                unsafe { slot.pass_on(Some(value), turn + 1) };
                return Ok(());
            }
            if turn + 2 * self.capacity() == 2 * position + 1 {
                fence(SeqCst);
                if head.position.load(Relaxed) + self.capacity() == position {
                    return Err(value);
                }
                backoff.spin();
            } else {
                backoff.spin_or_yield();
            }
            position = tail.position.load(Relaxed);
        }
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let Self { head, tail, .. } = self;
        let mut backoff = Backoff::default();
        let mut position = head.position.load(Relaxed);
        loop {
            let slot = &self.slots[position % self.capacity()];
            if slot.turn.peek() == 2 * position + 1 {
                head.prefetch(slot);
            }
            let turn = slot.turn.load(Acquire);
            if turn == 2 * position + 1 {
                if let Err(moved) = head.advance(position, &mut backoff) {
                    position = moved;
                    continue;
                }
                // SAFETY: the CAS won this turn.
                return unsafe { slot.pass_on(None, 2 * (position + self.capacity())) };
            }
            if turn == 2 * position {
                fence(SeqCst);
                if tail.position.load(Relaxed) == position {
                    return None;
                }
                backoff.spin();
            } else {
                backoff.spin_or_yield();
            }
            position = head.position.load(Relaxed);
        }
    }

    #[track_caller]
    pub(crate) fn len(&self) -> usize {
        loop {
            let tail = self.tail.position.load(SeqCst);
            let head = self.head.position.load(SeqCst);
            if self.tail.position.load(SeqCst) == tail {
                return tail - head;
            }
        }
    }

    #[track_caller]
    pub(crate) fn is_empty(&self) -> bool {
        self.head.position.load(SeqCst) == self.tail.position.load(SeqCst)
    }
}
