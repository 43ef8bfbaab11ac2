//! No wait keeps a pre-empted thread of lower priority off its CPU.
//!
//! A real-time thread shares one CPU with the pool's other threads. It wakes from naps of random
//! length, so that over many rounds it interrupts them at every step of their work.
//!
//! `ArrayQueue` makes no such promise: a `pop` spins until an interrupted `push` has finished, and a
//! `push` that has lapped an interrupted `pop` does the same. Where that could happen, these pools
//! have a capacity of 0. On x86-64, a worker gets round that for a lone submitter.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use handoff_pool::{Builder, IdleStrategy, OnFull, Pool};

use crate::linux::*;
use crate::own_process::in_own_process;
use crate::support::*;

const ROUNDS: usize = 1_000;

/// Leaves the first CPU, if there are others, to the test's watchdog.
fn move_to_shared_cpu() {
    let main = cpus_of(Some(rustix::process::getpid())).unwrap();
    pin(None, &[main[1.min(main.len() - 1)]]);
}

/// Built by an unpinned thread, so that it spins as it does on a machine with CPUs to spare.
fn on_shared_cpu(builder: Builder) -> Pool {
    let builder = builder.on_thread_start(|_| move_to_shared_cpu());
    builder.build().unwrap()
}

fn nap(random: &mut fastrand::Rng) {
    thread::sleep(Duration::from_nanos(random.u64(20_000..80_000)));
}

/// Repeats `urgent` on a real-time thread, while an ordinary one repeats any `background`.
fn interrupt(background: Option<&(dyn Fn() + Sync)>, urgent: &(dyn Fn() + Sync)) {
    let done = AtomicBool::new(false);
    thread::scope(|threads| {
        if let Some(background) = background {
            threads.spawn(|| {
                move_to_shared_cpu();
                while !done.load(SeqCst) {
                    background();
                }
            });
        }
        threads.spawn(|| {
            let _stop_background = on_drop(|| done.store(true, SeqCst));
            move_to_shared_cpu();
            if !become_real_time() {
                return;
            }
            let mut random = fastrand::Rng::with_seed(1);
            for _ in 0..ROUNDS {
                nap(&mut random);
                urgent();
            }
        });
    });
}

fn round_trip(pool: &Pool) {
    assert_eq!(pool.submit(|| 42).unwrap().join().unwrap(), 42);
}

#[test]
fn a_caller_can_submit_right_after_a_join() {
    in_own_process(|| {
        for idle in [IdleStrategy::Adaptive, IdleStrategy::Park] {
            for capacity in [0, 1024] {
                let pool = on_shared_cpu(fixed(1, capacity).idle(idle));
                interrupt(None, &|| {
                    round_trip(&pool);
                    round_trip(&pool);
                    pool.try_handoff(|| ()).unwrap();
                    pool.wait_idle();
                });
            }
        }
    });
}

#[test]
fn a_caller_can_interrupt_another_callers_hand_off() {
    in_own_process(|| {
        let pool = on_shared_cpu(fixed(2, 0));
        interrupt(Some(&|| round_trip(&pool)), &|| {
            let _ = pool.try_handoff(|| ());
            round_trip(&pool);
        });
    });
}

#[test]
fn a_caller_can_interrupt_a_spill_or_a_wait_for_room() {
    in_own_process(|| {
        for policy in [OnFull::Block, OnFull::Spill] {
            let pool = on_shared_cpu(fixed(1, 0).on_full(policy));
            let burst = || {
                (0..8).for_each(|_| pool.execute(|| ()).unwrap());
                pool.submit(|| ()).unwrap().cancel();
            };
            let background = || {
                burst();
                pool.wait_idle();
            };
            interrupt(Some(&background), &burst);
        }
    });
}

#[test]
fn a_caller_can_interrupt_the_helpers_of_its_scope_or_loop() {
    in_own_process(|| {
        let pool = on_shared_cpu(fixed(2, 8));
        let nap_now = || nap(&mut fastrand::Rng::new());
        let nap_at_first = |item| {
            if item == 0 {
                nap_now();
            }
            item
        };
        interrupt(None, &|| {
            assert_eq!(pool.map(0..500, nap_at_first), Vec::from_iter(0..500));
            assert_eq!(pool.join(|| nap_at_first(0), || 42), (0, 42));
            pool.scope(|scope| {
                let tasks = [(); 50].map(|()| scope.spawn(|| 42));
                nap_now();
                assert!(tasks.into_iter().all(|task| task.join().unwrap() == 42));
            });
            // Requests for help go through a queue of their own, which must not be lapped.
            pool.wait_idle();
        });
    });
}

#[test]
fn a_caller_can_interrupt_a_worker_that_is_starting_or_retiring() {
    in_own_process(|| {
        let pool = on_shared_cpu(elastic(0, 2, 0).keep_alive(Duration::from_micros(20)));
        interrupt(Some(&|| round_trip(&pool)), &|| {
            pool.resize(1, 1).unwrap();
            pool.keep_hot(Duration::from_micros(10));
            block_on(block_on(pool.submit_async(|| ())).unwrap()).unwrap();
            pool.resize(0, 2).unwrap();
        });
    });
}

#[test]
fn an_owner_can_shut_down_in_the_middle_of_a_submit() {
    in_own_process(|| {
        let current: Mutex<Option<Pool>> = Mutex::new(None);
        let flood = || {
            let running = current.lock().unwrap().as_ref().map(Pool::submitter);
            let Some(pool) = running else {
                let pool = fixed(1, 4096).build().unwrap();
                return *current.lock().unwrap() = Some(pool);
            };
            (0..100).for_each(|_| drop(pool.execute(|| ())));
        };
        interrupt(Some(&flood), &|| {
            eventually("there is a pool", || current.lock().unwrap().is_some());
            nap(&mut fastrand::Rng::new());
            let pool = current.lock().unwrap().take().unwrap();
            drop(pool.shutdown_now());
        });
    });
}

#[test]
fn a_worker_can_interrupt_its_submitter() {
    in_own_process(|| {
        if !thread::spawn(become_real_time).join().unwrap() {
            return;
        }
        let queued = if cfg!(target_arch = "x86_64") { 64 } else { 0 };
        for (capacity, policy) in [
            (0, OnFull::Block),
            (0, OnFull::Spill),
            (queued, OnFull::Block),
        ] {
            let builder = fixed(1, capacity).on_full(policy).on_thread_start(|_| {
                move_to_shared_cpu();
                assert!(become_real_time());
            });
            let (pool, naps) = (builder.build().unwrap(), Tally::new());
            let submit = || {
                move_to_shared_cpu();
                for round in 1..=ROUNDS {
                    let count = naps.task();
                    let task = move || {
                        nap(&mut fastrand::Rng::with_seed(round as u64));
                        count();
                    };
                    pool.execute(task).unwrap();
                    while naps.runs() < round {
                        pool.execute(|| ()).unwrap();
                    }
                }
            };
            thread::scope(|threads| drop(threads.spawn(submit)));
        }
    });
}
