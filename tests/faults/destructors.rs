//! Each value of the user's that the pool drops may have a destructor that panics.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Waker;
use std::time::Duration;
use std::{fmt, io};

use futures::executor::block_on;
use handoff_pool::{Builder, OnFull, Pool, RejectReason};

use crate::support::*;

/// Panics when dropped: with another bomb as the payload, this many times over.
#[derive(Debug)]
struct Bomb(u8);

impl Drop for Bomb {
    fn drop(&mut self) {
        match self.0 {
            0 => boom("bomb"),
            more => resume_unwind(Box::new(Self(more - 1))),
        }
    }
}

impl fmt::Display for Bomb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bomb")
    }
}

impl Error for Bomb {}

fn throw_bomb() {
    resume_unwind(Box::new(Bomb(2)))
}

fn bomb_waker() -> Waker {
    let bomb = Bomb(0);
    waker_calling(move || _ = std::hint::black_box(&bomb))
}

/// For a call in which the user drops the value: the panic may reach the caller, or `on_panic`.
fn may_panic(action: impl FnOnce()) {
    drop(catch_unwind(AssertUnwindSafe(action)));
}

const FAILURES: [fn() -> io::Error; 2] = [
    || io::Error::other(Bomb(2)),
    || resume_unwind(Box::new(Bomb(2))),
];

/// Builds a pool whose thread starts end in `failure` while the switch is on, as it then is.
fn failing_to_start(builder: Builder, failure: fn() -> io::Error) -> (Pool, Arc<AtomicBool>) {
    let switch = Arc::new(AtomicBool::new(false));
    let fails = switch.clone();
    let builder = builder.spawner(move |thread, worker| {
        if fails.load(SeqCst) {
            return Err(failure());
        }
        thread.spawn(move || worker.run())
    });
    let pool = builder.build().unwrap();
    switch.store(true, SeqCst);
    (pool, switch)
}

#[test]
fn a_spawners_error_unwinds_through_no_submit() {
    watched(|| {
        for failure in FAILURES {
            let (pool, fails) = failing_to_start(elastic(0, 2, 1), failure);
            let reasons = [
                refusal(pool.execute(|| ())),
                refusal(pool.try_submit(|| ())),
                refusal(pool.execute_timeout(|| (), BRIEF)),
                refusal(block_on(pool.submit_async(|| ()))),
            ];
            assert_eq!(reasons, [RejectReason::SpawnFailed; 4]);
            fails.store(false, SeqCst);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_spawners_error_loses_no_task_when_the_pool_fails_to_grow() {
    watched(|| {
        for failure in FAILURES {
            for grow_first in [false, true] {
                let builder = elastic(1, 3, 1).grow_first(grow_first);
                let (pool, fails) = failing_to_start(builder, failure);
                let gate = occupy(&pool, 1);
                assert_eq!(fill(&pool, &gate), 1);
                pool.resize(3, 3).unwrap();
                pool.keep_hot(BRIEF);
                gate.open();
                gate.await_arrivals(2);
                fails.store(false, SeqCst);
                assert_full_capacity(&pool);
            }
        }
    });
}

#[test]
fn a_spawners_error_strands_no_task_behind_a_retiring_worker() {
    watched(|| {
        for failure in FAILURES {
            let (stopping, tally) = (Gate::new(), Tally::new());
            let block = stopping.task();
            let builder = elastic(1, 1, 1).on_thread_stop(move |_| block());
            let (pool, _fails) = failing_to_start(builder.keep_alive(Duration::ZERO), failure);
            pool.resize(0, 1).unwrap();
            stopping.await_arrivals(1);
            pool.execute(tally.task()).unwrap();
            stopping.open();
            tally.await_runs(1);
        }
    });
}

#[test]
fn a_payload_from_any_callback_costs_no_task_or_worker() {
    let callbacks: [fn(Builder) -> Builder; 6] = [
        |pool| pool.on_thread_start(|_| throw_bomb()),
        |pool| pool.on_thread_stop(|_| throw_bomb()),
        |pool| pool.before_task(throw_bomb),
        |pool| pool.after_task(throw_bomb),
        |pool| {
            pool.on_panic(|payload| {
                may_panic(|| drop(payload));
                throw_bomb();
            })
        },
        |pool| {
            pool.spawner(|thread, worker| {
                thread.spawn(move || {
                    worker.run();
                    throw_bomb();
                })
            })
        },
    ];
    watched(move || {
        for with_callback in callbacks {
            let pool = with_callback(elastic(0, 2, 1)).build().unwrap();
            pool.execute(|| boom("task")).unwrap();
            assert_full_capacity(&pool);
            pool.set_keep_alive(Duration::ZERO);
            for _ in 0..5 {
                await_threads(&pool, 0);
                assert_eq!(on_worker(&pool, |_| 42), 42);
            }
            pool.shutdown();
            assert!(pool.wait_terminated(PATIENCE));
        }
    });
}

#[test]
fn an_unclaimed_result_or_payload_is_contained_wherever_its_task_runs() {
    watched(|| {
        for policy in policies() {
            let (pool, gate) = busy(fixed(1, 3).on_full(policy));
            pool.execute(throw_bomb).unwrap();
            drop(pool.submit(throw_bomb).unwrap());
            drop(pool.submit(|| Bomb(2)).unwrap());
            gate.open();
            assert_full_capacity(&pool);
        }

        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::CallerRuns));
        pool.execute(throw_bomb).unwrap();
        may_panic(|| drop(pool.submit(|| Bomb(0))));
        gate.open();
        assert_full_capacity(&pool);
    });
}

#[test]
fn the_captures_of_evicted_and_cancelled_tasks_cost_no_room() {
    watched(|| {
        for policy in [OnFull::DropOldest, OnFull::Spill] {
            let (pool, gate) = busy(fixed(1, 2).on_full(policy));
            let handles = [(); 6].map(|()| pool.submit(holding(Bomb(2))).unwrap());
            for handle in handles {
                handle.cancel();
                assert!(handle.join().unwrap_err().is_cancelled());
            }
            drop(pool.submit(holding(Bomb(2))).unwrap().cancel_on_drop());
            assert_eq!(fill(&pool, &gate), 2);
            gate.open();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_returned_tasks_handle_resolves_although_its_captures_panic() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let handle = pool.submit(holding(Bomb(0))).unwrap();
        may_panic(|| drop(pool.shutdown_now()));
        assert!(handle.join().unwrap_err().is_cancelled());
        gate.open();
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn a_waiter_whose_closure_or_waker_panics_gives_up_its_place() {
    watched(|| {
        for capacity in [0, 1] {
            let (pool, gate) = busy(fixed(1, capacity));
            assert_eq!(fill(&pool, &gate), capacity);
            let with_closure = waiting(pool.execute_async(holding(Bomb(0))));
            let with_waker = waiting_with(pool.execute_async(|| ()), &bomb_waker());
            let mut polled_again = waiting_with(pool.execute_async(|| ()), &bomb_waker());
            let last = waiting(pool.execute_async(|| ()));
            may_panic(|| drop(with_closure));
            may_panic(|| drop(with_waker));
            may_panic(|| drop(poll_with(&mut polled_again, Waker::noop())));
            drop(polled_again);
            gate.open();
            block_on(last).unwrap();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_waker_that_the_pool_uses_up_is_contained() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let gate = occupy(&pool, 1);
        let result = waiting_with(pool.submit(|| 42).unwrap(), &bomb_waker());
        let room = waiting_with(pool.execute_async(|| ()), &bomb_waker());
        let termination = waiting_with(pool.terminated(), &bomb_waker());
        gate.open();
        panics.await_count(2);
        assert_eq!(block_on(result).unwrap(), 42);
        block_on(room).unwrap();
        assert_full_capacity(&pool);
        pool.shutdown();
        assert_eq!(panics.await_count(3).take(), ["bomb"; 3]);
        block_on(termination);
    });
}

#[test]
fn a_shutdown_releases_every_waiter_although_their_wakers_panic() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let waiters = [(); 3].map(|()| waiting_with(pool.execute_async(|| ()), &bomb_waker()));
        pool.shutdown();
        let reasons = waiters.map(|waiter| refusal(block_on(waiter)));
        assert_eq!(reasons, [RejectReason::ShutDown; 3]);
        gate.open();
    });
}
