//! Any `Duration` works, and no timed wait ends early.

use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::{IdleStrategy, RejectReason};

use crate::support::*;

const EXTREMES: [Duration; 4] = [
    Duration::ZERO,
    Duration::from_nanos(1),
    // Just too long for a count of nanoseconds in 64 bits.
    Duration::from_secs(u64::MAX / 1_000_000_000 + 1),
    Duration::MAX,
];

#[test]
fn timed_waits_never_end_early_even_with_a_stray_unpark() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let handle = pool.submit(|| ()).unwrap();
        let waits: [&dyn Fn(Duration) -> bool; 4] = [
            &|limit| refusal(pool.execute_timeout(|| (), limit)) == RejectReason::TimedOut,
            &|limit| refusal(pool.submit_timeout(|| (), limit)) == RejectReason::TimedOut,
            &|limit| !handle.wait_timeout(limit),
            &|limit| !pool.wait_terminated(limit),
        ];
        for times_out in waits {
            for limit in [0, 1, 70, 1500, 20_000].map(Duration::from_micros) {
                thread::current().unpark();
                let start = Instant::now();
                assert!(times_out(limit));
                assert!(start.elapsed() >= limit);
            }
        }
        gate.open();
    });
}

#[test]
fn a_wait_that_need_not_wait_succeeds_with_any_limit() {
    watched(|| {
        for limit in EXTREMES {
            let pool = fixed(1, 2).build().unwrap();
            pool.execute_timeout(|| (), limit).unwrap();
            let handle = pool.submit_timeout(|| (), limit).unwrap();
            pool.shutdown();
            assert!(pool.wait_terminated(PATIENCE));
            assert!(handle.wait_timeout(limit) && pool.wait_terminated(limit));
        }
    });
}

#[test]
fn the_longest_limit_really_waits() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let handle = pool.submit(|| ()).unwrap();
        thread::scope(|threads| {
            let termination = threads.spawn(|| pool.wait_terminated(Duration::MAX));
            let waiters = [
                threads.spawn(|| pool.execute_timeout(|| (), Duration::MAX).is_ok()),
                threads.spawn(|| handle.wait_timeout(Duration::MAX)),
            ];
            stays_true("they wait", || {
                !waiters.iter().any(|waiter| waiter.is_finished())
            });
            gate.open();
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [true; 2]);
            pool.shutdown();
            assert!(termination.join().unwrap());
        });
    });
}

#[test]
fn settings_take_any_duration() {
    watched(|| {
        for keep_alive in EXTREMES {
            for spin in EXTREMES {
                let builder = elastic(0, 2, 1).keep_alive(keep_alive);
                let pool = builder.idle(IdleStrategy::SpinFor(spin)).build().unwrap();
                assert_eq!(on_worker(&pool, |_| 1), 1);
                pool.keep_hot(spin);
                pool.set_keep_alive(spin);
                pool.set_idle(IdleStrategy::SpinFor(keep_alive));
                assert_eq!(on_worker(&pool, |_| 2), 2);
            }
        }
    });
}
