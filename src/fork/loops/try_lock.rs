//! A lock that nobody waits for.

use crate::sys::{Acquire, AtomicBool, Relaxed, Release, UnsafeCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub(super) struct TryLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: as for a mutex: one thread at a time has the value.
unsafe impl<T: Send> Sync for TryLock<T> {}

pub(super) struct Guard<'a, T> {
    lock: &'a TryLock<T>,
    /// Shares a guard only as far as its value can be shared.
    lends: PhantomData<&'a mut T>,
}

impl<T> TryLock<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(super) fn is_locked(&self) -> bool {
        self.locked.load(Relaxed)
    }

    #[inline]
    pub(super) fn try_lock(&self) -> Option<Guard<'_, T>> {
        // Acquire, from the last guard's drop.
        (self.locked.compare_exchange(false, true, Acquire, Relaxed)).ok()?;
        Some(Guard {
            lock: self,
            lends: PhantomData,
        })
    }

    #[inline]
    pub(super) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        self.lock.value.with_mut(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock, and is borrowed exclusively.
        self.lock.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release, to `try_lock`.
        self.lock.locked.store(false, Release);
    }
}
