//! Thread-local destructors, where the pool's own thread-locals may be gone.
//!
//! Wine, which the Windows tests run under, lets no thread start or end while one runs.

use std::cell::RefCell;
use std::thread;
use std::time::Duration;

use handoff_pool::{OnFull, Pool, PoolState, Submitter};

use crate::support::*;

type ExitAction = OnDrop<Box<dyn FnOnce()>>;

thread_local! {
    static AT_EXIT: RefCell<Vec<ExitAction>> = const { RefCell::new(Vec::new()) };
}

fn at_thread_exit(action: impl FnOnce() + 'static) {
    AT_EXIT.with_borrow_mut(|actions| actions.push(on_drop(Box::new(action))));
}

/// Under Wine such a drop can't wait for the workers.
fn assert_dropped_at_exit(pool: &Submitter) {
    let has_terminated = || pool.state() == PoolState::Terminated;
    assert!(cfg!(windows) || has_terminated());
    eventually("it terminates", has_terminated);
}

#[test]
fn a_thread_can_exit_while_its_own_pools_worker_is_starting() {
    thread_local! {
        static POOL: Pool = elastic(0, 1, 0).build().unwrap();
    }
    watched(|| {
        let (tally, rounds) = (Tally::new(), scaled(50));
        for _ in 0..rounds {
            let task = tally.task();
            let use_pool = |pool: &Pool| {
                pool.execute(task).unwrap();
                pool.submitter()
            };
            assert_dropped_at_exit(&thread::spawn(|| POOL.with(use_pool)).join().unwrap());
        }
        assert_eq!(tally.runs(), rounds);
    });
}

#[test]
fn an_exiting_thread_can_use_and_drop_a_pool() {
    watched(|| {
        for policy in [OnFull::Block, OnFull::CallerRuns] {
            let (pool, results) = (fixed(1, 0).on_full(policy).build().unwrap(), Log::new());
            let (submitter, log) = (pool.submitter(), results.clone());
            let exiting = thread::spawn(move || {
                at_thread_exit(move || {
                    let handles = [1, 2, 3].map(|item| pool.submit(move || item).unwrap());
                    log.push(handles.map(|handle| handle.join().unwrap()).to_vec());
                    log.push(pool.map(1..=3, |item| item));
                    pool.wait_idle();
                });
                // Used second, so that the pool's thread-locals are destroyed first.
                on_worker(&submitter, |_| ());
                submitter
            });
            assert_dropped_at_exit(&exiting.join().unwrap());
            assert_eq!(results.take(), [[1, 2, 3]; 2]);
        }
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a thread to start during a destructor")]
fn a_retired_workers_destructor_can_submit_and_join() {
    watched(|| {
        let (pool, answers) = (
            elastic(0, 1, 0).keep_alive(BRIEF).build().unwrap(),
            Log::new(),
        );
        let answer = answers.sink();
        on_worker(&pool, |pool| {
            let pool = pool.clone();
            at_thread_exit(move || answer(on_worker(&pool, |_| 42)));
        });
        assert_eq!(answers.await_count(1).take(), [42]);
    });
}

#[test]
fn a_retired_workers_destructor_can_drop_the_pool() {
    watched(|| {
        let pool = elastic(0, 1, 0).keep_alive(BRIEF).build().unwrap();
        let (submitter, dropped) = (pool.submitter(), Log::new());
        let note = dropped.task(());
        on_worker(&submitter, |_| {
            at_thread_exit(move || {
                drop(pool);
                note();
            });
        });
        dropped.await_count(1);
        eventually("it terminates", || {
            submitter.state() == PoolState::Terminated
        });
    });
}

#[test]
#[cfg_attr(windows, ignore = "needs a thread to start during a destructor")]
fn a_slow_destructor_holds_up_no_submitter() {
    watched(|| {
        let (pool, gate) = (
            elastic(0, 8, 0).keep_alive(BRIEF).build().unwrap(),
            Gate::new(),
        );
        let block = gate.task();
        on_worker(&pool, |_| at_thread_exit(block));
        gate.await_arrivals(1);
        pool.set_keep_alive(Duration::MAX);
        assert_full_capacity(&pool);
        gate.open();
    });
}

#[test]
fn every_waiter_for_termination_waits_for_the_destructors() {
    watched(|| {
        for retire_first in [false, true] {
            if retire_first && cfg!(windows) {
                continue;
            }
            let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
            let block = gate.task();
            on_worker(&pool, |_| at_thread_exit(block));
            if retire_first {
                pool.set_keep_alive(BRIEF);
                pool.resize(0, 1).unwrap();
                gate.await_arrivals(1);
                on_worker(&pool, |_| ());
            }
            let started = Log::new();
            let wait = || {
                started.push(());
                pool.wait_terminated(PATIENCE)
            };
            thread::scope(|threads| {
                let waiters = [(); 2].map(|()| threads.spawn(wait));
                started.await_count(2);
                pool.shutdown();
                gate.await_arrivals(1);
                stays_true("they wait", || {
                    !waiters.iter().any(|waiter| waiter.is_finished())
                });
                gate.open();
                assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [true; 2]);
            });
        }
    });
}
