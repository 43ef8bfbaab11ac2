//! The one clock behind every sample, in nanoseconds, and ways of waiting on it.

use std::hint::spin_loop;
use std::thread;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

/// How long work may stay undone before the run fails rather than hangs.
pub const GIVE_UP_AFTER: u64 = 60 * SECOND;

#[inline]
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

#[inline]
pub fn spin_until(due: u64) {
    while now() < due {}
}

pub fn sleep_until(due: u64) {
    thread::sleep(Duration::from_nanos(due.saturating_sub(now())));
}

/// Spins until `done`, yielding now and then in case the other thread needs this CPU.
#[inline]
#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let mut deadline = None;
    loop {
        for _ in 0..128 {
            if done() {
                return;
            }
            spin_loop();
        }
        let deadline = *deadline.get_or_insert_with(|| now() + GIVE_UP_AFTER);
        assert!(now() < deadline, "the work was never done");
        thread::yield_now();
    }
}
