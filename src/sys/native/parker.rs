//! One way to sleep, with or without a deadline.

use super::futex;
use crate::sys::{AcqRel, Acquire, AtomicU32, Instant, Mutex, Relaxed, Release, lock};
use std::thread::{self, Thread};

const AWAKE: u32 = 0;
const NOTIFIED: u32 = 1;
const IN_FUTEX: u32 = 2;
const IN_PARK: u32 = 3;

/// Puts one thread to sleep until another calls [`unpark`](Self::unpark). An early `unpark` is
/// remembered, and a sleep may end for no reason, so callers loop on their own condition.
///
/// Both sides use a read-modify-write on `state`, so either the sleeper sees the notification or
/// the waker sees the sleeper. `unpark` releases and the swap that ends a sleep acquires, which
/// shows the sleeper all that its waker wrote.
#[derive(Default)]
pub(crate) struct Parker {
    state: AtomicU32,
    /// Who is in std's park, which serves for a deadline, and wherever there is no futex.
    sleeper: Mutex<Option<Thread>>,
}

impl Parker {
    pub(crate) fn park_until(&self, deadline: Instant) {
        if futex::EXISTS && deadline == Instant::NEVER {
            if self.announce(IN_FUTEX) {
                futex::wait(&self.state, IN_FUTEX);
            }
        } else {
            *lock(&self.sleeper) = Some(thread::current());
            if self.announce(IN_PARK) {
                thread::park_timeout(deadline.since(Instant::now()));
            }
        }
        self.state.swap(AWAKE, Acquire);
    }

    fn announce(&self, sleep: u32) -> bool {
        // Release: `unpark`'s swap finds `sleeper` filled in.
        self.state
            .compare_exchange(AWAKE, sleep, Release, Relaxed)
            .is_ok()
    }

    pub(crate) fn unpark(&self) {
        match self.state.swap(NOTIFIED, AcqRel) {
            IN_FUTEX => futex::wake_one(&self.state),
            IN_PARK => {
                // Cloned, so that the woken thread never meets the lock.
                let sleeper = lock(&self.sleeper).clone();
                sleeper.iter().for_each(Thread::unpark);
            }
            _ => {}
        }
    }
}
