//! Memory follows live work, never the count of what has ended.

use std::thread;
use std::time::Duration;

use handoff_pool::{OnFull, Pool};

use crate::own_process::in_own_process;
use crate::support::allocator::{Counting, live_bytes};
use crate::support::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Checks that `rounds` more of `round` leave no more on the heap than the first few did.
#[track_caller]
fn assert_flat(rounds: usize, mut round: impl FnMut()) {
    // The least over a stretch, as dead entries may be cleared out in batches.
    let mut least_over = |rounds| {
        let heap_after_round = |_| {
            round();
            live_bytes()
        };
        (0..rounds).map(heap_after_round).min().unwrap()
    };
    least_over(rounds / 4);
    let early = least_over(rounds / 4);
    least_over(rounds);
    let late = least_over(rounds / 4);
    // Leaking one word a round is twice too much.
    assert!(late <= early + 4 * rounds, "{early} bytes grew to {late}");
}

#[test]
fn cancelled_tasks_behind_a_live_one() {
    in_own_process(|| {
        for (capacity, policy) in [(2, OnFull::Block), (1, OnFull::Spill), (0, OnFull::Spill)] {
            let (pool, gate) = busy(fixed(1, capacity).on_full(policy));
            pool.execute(|| ()).unwrap();
            assert_flat(20_000, || assert!(pool.submit(|| ()).unwrap().cancel()));
            gate.open();
        }
    });
}

#[test]
fn children_run_in_place_behind_a_live_one() {
    in_own_process(|| {
        for capacity in [0, 1, 64] {
            on_worker(&fixed(1, capacity).build().unwrap(), |pool| {
                pool.execute(|| ()).unwrap();
                assert_flat(20_000, || pool.submit(|| ()).unwrap().join().unwrap());
            });
        }
    });
}

#[test]
fn evicted_tasks() {
    in_own_process(|| {
        let (pool, gate) = busy(fixed(1, 8).on_full(OnFull::DropOldest));
        assert_flat(20_000, || {
            drop(pool.submit(|| ()).unwrap());
            pool.execute(holding([0_u8; 200])).unwrap();
        });
        gate.open();
    });
}

#[test]
fn waits_that_were_given_up_behind_one_that_goes_on() {
    in_own_process(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let mut handle = pool.submit(|| ()).unwrap();
        let mut room = waiting(pool.execute_async(|| ()));
        let mut termination = waiting(pool.terminated());
        let moment = Duration::from_micros(5);
        assert_flat(1_000, || {
            assert!(pool.execute_timeout(|| (), moment).is_err());
            assert!(!handle.wait_timeout(moment));
            assert!(!pool.wait_idle_timeout(moment));
            assert!(!pool.wait_terminated(moment));
            drop(waiting(pool.execute_async(|| ())));
            drop(waiting(pool.terminated()));

            let new_waker = waker_calling(|| ());
            assert!(poll_with(&mut handle, &new_waker).is_pending());
            assert!(poll_with(&mut room, &new_waker).is_pending());
            assert!(poll_with(&mut termination, &new_waker).is_pending());
        });
        gate.open();
    });
}

#[test]
fn workers_that_retired() {
    in_own_process(|| {
        let pool = elastic(0, 2, 0).keep_alive(Duration::ZERO).build().unwrap();
        assert_flat(500, || {
            on_worker(&pool, |_| ());
            await_threads(&pool, 0);
        });
        assert_flat(500, || {
            pool.resize(2, 2).unwrap();
            pool.resize(0, 1).unwrap();
            await_threads(&pool, 0);
        });
    });
}

#[test]
fn workers_that_failed_to_start() {
    in_own_process(|| {
        for fault in Fault::ALL {
            let spawner = Starts::failing(fault).spawner();
            let pool = elastic(0, 1, 0).spawner(spawner).build().unwrap();
            assert_flat(500, || {
                let _ = pool.execute(|| ());
                pool.wait_idle();
                await_strays();
            });
        }
    });
}

#[test]
fn submitters_threads_that_ended() {
    in_own_process(|| {
        let pool = Pool::new(2).unwrap();
        assert_flat(500, || {
            let pool = pool.submitter();
            let visit = move || {
                pool.execute(holding([0_u8; 200])).unwrap();
                assert_eq!(pool.map(0..4, |item| item).len(), 4);
                pool.wait_idle();
            };
            thread::spawn(visit).join().unwrap();
        });
    });
}

#[test]
fn pools_that_ended() {
    in_own_process(|| {
        let lasting = fixed(1, 0).build().unwrap();
        for let_go in [drop, Pool::detach] {
            assert_flat(500, || {
                let ended = Tally::new();
                let workers = ended.clone();
                let builder = fixed(1, 1).spawner(move |thread, worker| {
                    let note_end = workers.task();
                    thread.spawn(move || {
                        worker.run();
                        note_end();
                    })
                });
                let (pool, next) = (builder.build().unwrap(), lasting.submitter());
                on_worker(&pool, move |_| {
                    (0..3).for_each(|_| next.execute(|| ()).unwrap());
                });
                let_go(pool);
                // A detached pool is live until then.
                ended.await_runs(1);
            });
        }
    });
}

#[test]
fn a_burst_of_spilled_tasks_or_of_waiters() {
    in_own_process(|| {
        const BURST: usize = 100_000;
        for policy in [OnFull::Spill, OnFull::Block] {
            let (pool, gate) = busy(fixed(1, 0).on_full(policy.clone()));
            let before = live_bytes();
            if matches!(policy, OnFull::Spill) {
                (0..BURST).for_each(|_| pool.execute(|| ()).unwrap());
            } else {
                let wait = |_| waiting(pool.execute_async(|| ()));
                drop(Vec::from_iter((0..BURST).map(wait)));
            }
            gate.open();
            pool.wait_idle();
            let kept = live_bytes().saturating_sub(before);
            assert!(kept < BURST, "{kept} bytes are kept under {policy:?}");
        }
    });
}
