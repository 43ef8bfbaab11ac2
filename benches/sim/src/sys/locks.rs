//! A mutex, a condition variable and a parker, on futexes as they are on Linux.

use super::{AcqRel, Acquire, AtomicU32, Instant, Relaxed, Release, spin_round};
use crate::machine::os::{futex_wait, futex_wake};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{LockResult, TryLockError, TryLockResult};

const FREE: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;

/// Spins briefly, then sleeps. It is never poisoned.
#[derive(Default)]
pub struct Mutex<T> {
    state: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: only the one guard reaches the value.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self {
            state: AtomicU32::new(FREE),
            value: UnsafeCell::new(value),
        }
    }

    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        match self.state.compare_exchange(FREE, HELD, Acquire, Relaxed) {
            Ok(_) => Ok(MutexGuard(self, PhantomData)),
            Err(_) => Err(TryLockError::WouldBlock),
        }
    }

    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        if let Ok(guard) = self.try_lock() {
            return Ok(guard);
        }
        let spin = || spin_round(|| Some(self.state.load(Relaxed)).filter(|&state| state != HELD));
        if spin() == Some(FREE)
            && let Ok(guard) = self.try_lock()
        {
            return Ok(guard);
        }
        while self.state.swap(AWAITED, Acquire) != FREE {
            futex_wait(&self.state, u64::MAX, || self.state.peek() == AWAITED);
            spin();
        }
        Ok(MutexGuard(self, PhantomData))
    }

    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        Ok(self.value.get_mut())
    }

    pub fn into_inner(self) -> LockResult<T> {
        Ok(self.value.into_inner())
    }
}

pub struct MutexGuard<'a, T>(&'a Mutex<T>, PhantomData<&'a mut T>);

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        if self.0.state.swap(FREE, Release) == AWAITED {
            futex_wake(&self.0.state, 1);
        }
    }
}

/// For the pool that ours is compared with.
#[derive(Default)]
pub struct Condvar(AtomicU32);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let (mutex, notices) = (guard.0, self.0.load(Relaxed));
        drop(guard);
        futex_wait(&self.0, u64::MAX, || self.0.peek() == notices);
        mutex.lock()
    }

    pub fn notify_one(&self) {
        self.0.fetch_add(1, Relaxed);
        futex_wake(&self.0, 1);
    }

    pub fn notify_all(&self) {
        self.0.fetch_add(1, Relaxed);
        futex_wake(&self.0, u64::MAX);
    }
}

const AWAKE: u32 = 0;
const NOTIFIED: u32 = 1;
const ASLEEP: u32 = 2;

/// Puts one thread to sleep until another calls `unpark`. An early `unpark` is remembered.
#[derive(Default)]
pub(crate) struct Parker(AtomicU32);

impl Parker {
    pub(crate) fn park_until(&self, deadline: Instant) {
        if self
            .0
            .compare_exchange(AWAKE, ASLEEP, Release, Relaxed)
            .is_ok()
        {
            futex_wait(&self.0, deadline.0, || self.0.peek() == ASLEEP);
        }
        self.0.swap(AWAKE, Acquire);
    }

    pub(crate) fn unpark(&self) {
        if self.0.swap(NOTIFIED, AcqRel) == ASLEEP {
            futex_wake(&self.0, 1);
        }
    }
}
