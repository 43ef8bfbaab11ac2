//! Memory follows live work, never the count of items or tasks that have ended.
#![cfg(not(miri))]

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use handoff_pool::{IdleStrategy, Pool};

use crate::join::tree;
use crate::support::allocator::{allocations_during, count_this_thread, live_bytes};
use crate::support::*;
use crate::{Meeting, alone};

/// Each test would leak several times this at 8 bytes a step.
const STEPS: usize = 200_000;
const LIMIT_BYTES: usize = 256 << 10;

/// Checks the heap at each call of what it gives to `work`.
#[track_caller]
fn assert_flat(work: impl FnOnce(&(dyn Fn() + Sync))) {
    let (before, peak) = (live_bytes(), AtomicUsize::new(0));
    work(&|| _ = peak.fetch_max(live_bytes(), Relaxed));
    let grown = peak.into_inner().saturating_sub(before);
    assert!(grown <= LIMIT_BYTES, "the heap grew by {grown} bytes");
}

#[test]
fn join_allocates_nothing_after_a_threads_first() {
    alone(|| {
        for idle in [IdleStrategy::Adaptive, IdleStrategy::Park] {
            let builder = fixed(1, 4)
                .idle(idle)
                .on_thread_start(|_| count_this_thread());
            let (pool, meeting) = (builder.build().unwrap(), Meeting::of(2));
            pool.join(|| meeting.attend(), || meeting.attend());
            // The helper puts its deque by for next time only after the join has returned.
            pool.wait_idle();
            let forks = || (0..500).for_each(|_| _ = tree(&pool, 64, &black_box));
            assert_eq!(allocations_during(forks), 0);
            let gate = {
                pool.wait_idle();
                occupy(&pool, 1)
            };
            assert_eq!(allocations_during(forks), 0);
            gate.open();
        }
    });
}

#[test]
fn loops_are_flat_over_any_iterator() {
    alone(|| {
        let (pool, filtered) = (Pool::new(3).unwrap(), || (0..STEPS).filter(|_| true));
        assert_flat(|check| pool.for_each(0..STEPS, |_| check()));
        assert_flat(|check| pool.for_each(filtered(), |_| check()));
        assert_flat(|check| drop(pool.map(filtered(), |_| check())));
        assert_flat(|check| {
            let (sender, items) = mpsc::sync_channel(64);
            thread::spawn(move || (0..STEPS).try_for_each(|item| sender.send(item)));
            pool.for_each(items, |_| check());
        });
        let gate = {
            pool.wait_idle();
            occupy(&pool, 3)
        };
        assert_flat(|check| pool.for_each(filtered(), |_| check()));
        gate.open();
    });
}

#[test]
fn a_scope_forgets_the_tasks_that_were_joined_in_place() {
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0));
        assert_flat(|check| {
            pool.scope(|scope| {
                // It stays at the front of the queue throughout.
                scope.spawn(|| ());
                (0..STEPS).for_each(|_| scope.spawn(check).join().unwrap());
            });
        });
        gate.open();
    });
}

#[test]
fn a_scope_forgets_the_panics_that_were_joined() {
    alone(|| {
        let pool = Pool::new(1).unwrap();
        assert_flat(|check| {
            pool.scope(|scope| {
                for _ in 0..STEPS / 8 {
                    scope.spawn(|| boom("task")).join().unwrap_err();
                    check();
                }
            });
        });
    });
}

#[test]
fn map_iter_is_flat_whether_it_is_read_or_dropped() {
    alone(|| {
        for blocked in [0, 1] {
            let pool = Pool::new(1).unwrap();
            let gate = occupy(&pool, blocked);
            assert_flat(|check| {
                pool.scope(|scope| {
                    scope.map_iter(0..STEPS, |_| check()).for_each(drop);
                    (0..STEPS / 8).for_each(|_| _ = scope.map_iter(0.., |_| check()).next());
                });
            });
            gate.open();
        }
    });
}

#[test]
fn requests_for_help_do_not_pile_up_behind_a_stuck_worker() {
    fn nest(pool: &Pool, depth: usize) {
        pool.join(|| (), || ());
        pool.scope(|scope| {
            scope.spawn(|| ());
            if depth > 0 {
                nest(pool, depth - 1);
            }
        });
    }
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0));
        // Deeper than a thread keeps spares for, and from threads that end.
        let visit = || {
            thread::scope(|threads| {
                _ = threads
                    .spawn(|| (0..10).for_each(|_| nest(&pool, 12)))
                    .join()
            })
        };
        (0..20).for_each(|_| visit());
        assert_flat(|check| {
            for _ in 0..300 {
                visit();
                check();
            }
        });
        gate.open();
    });
}

#[test]
fn a_large_scope_gives_its_memory_back() {
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0));
        assert_flat(|check| {
            pool.scope(|scope| (0..STEPS).for_each(|_| _ = scope.spawn(|| ())));
            check();
        });
        gate.open();
    });
}
