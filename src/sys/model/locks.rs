//! Stand-ins for the primitives that block.

use super::{CLOCK, has_failed, now};
use crate::sys::{Instant, lock};
use loom::sync::mpsc::{Receiver, Sender, channel};
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{self, LockResult, TryLockError};
use std::time::Duration;

/// A wait this short times out at a point that loom chooses. A longer one never does.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(1);

/// Something of loom's that calls loom when it is dropped, and so is leaked after a failure.
struct Tracked<T>(Option<T>);

impl<T> Drop for Tracked<T> {
    fn drop(&mut self) {
        mem::forget(self.0.take_if(|_| has_failed()));
    }
}

#[derive(Default)]
pub(crate) struct Mutex<T> {
    value: sync::Mutex<T>,
    turn: loom::sync::Mutex<()>,
}

pub(crate) struct Guard<'a, T> {
    value: sync::MutexGuard<'a, T>,
    _turn: Tracked<loom::sync::MutexGuard<'a, ()>>,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            value: value.into(),
            turn: loom::sync::Mutex::new(()),
        }
    }

    pub(crate) fn lock(&self) -> LockResult<Guard<'_, T>> {
        let _turn = Tracked((!has_failed()).then(|| self.turn.lock().unwrap()));
        let value = match self.value.try_lock() {
            Ok(value) => value,
            Err(TryLockError::Poisoned(value)) => value.into_inner(),
            Err(TryLockError::WouldBlock) => panic!("the model failed while this lock was held"),
        };
        Ok(Guard { value, _turn })
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[derive(Default, PartialEq)]
enum Sleeper {
    #[default]
    Awake,
    Notified,
    Asleep,
}

/// Puts one thread to sleep until another calls [`unpark`](Self::unpark). It sleeps on a channel,
/// because a condvar would hold one of loom's guards.
pub(crate) struct Parker {
    sleeper: Mutex<Sleeper>,
    alarm: Sender<()>,
    bed: sync::Mutex<Tracked<Receiver<()>>>,
}

impl Default for Parker {
    fn default() -> Self {
        let (alarm, bed) = channel();
        Self {
            sleeper: Mutex::default(),
            alarm,
            bed: Tracked(Some(bed)).into(),
        }
    }
}

impl Parker {
    pub(crate) fn park_until(&self, deadline: Instant) {
        let mut sleeper = lock(&self.sleeper);
        if mem::take(&mut *sleeper) == Sleeper::Notified {
            return;
        }
        if deadline.since(now()) <= LONGEST_TIMEOUT {
            return CLOCK.with(|clock| clock.set(deadline.max(clock.get())));
        }
        *sleeper = Sleeper::Asleep;
        drop(sleeper);
        self.bed
            .lock()
            .unwrap()
            .0
            .iter()
            .for_each(|bed| bed.recv().unwrap());
    }

    pub(crate) fn unpark(&self) {
        let mut sleeper = lock(&self.sleeper);
        let is_asleep = *sleeper == Sleeper::Asleep;
        *sleeper = if is_asleep {
            Sleeper::Awake
        } else {
            Sleeper::Notified
        };
        drop(sleeper);
        if is_asleep && !has_failed() {
            self.alarm.send(()).unwrap();
        }
    }
}
