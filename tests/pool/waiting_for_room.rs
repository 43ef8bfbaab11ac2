//! Threads and futures that wait until a full pool has room.

use std::task::Waker;
use std::thread;

use futures::executor::block_on;
use handoff_pool::{Pool, RejectReason};

use crate::support::*;

/// A pool of one, with no room until the gate opens.
fn full_pool(capacity: usize) -> (Pool, Gate) {
    let (pool, gate) = busy(fixed(1, capacity));
    assert_eq!(fill(&pool, &gate), capacity);
    (pool, gate)
}

#[test]
fn a_timed_wait_ends_when_room_appears() {
    watched(|| {
        let (pool, gate) = full_pool(1);
        thread::scope(|threads| {
            let waiter = threads.spawn(|| pool.submit_timeout(|| 42, PATIENCE).unwrap());
            stays_true("the submitter waits", || !waiter.is_finished());
            gate.open();
            assert_eq!(waiter.join().unwrap().join().unwrap(), 42);
        });
    });
}

#[test]
fn waiters_get_room_in_the_order_they_arrived() {
    watched(|| {
        for capacity in [0, 1] {
            let pool = fixed(1, capacity).build().unwrap();
            let gates = [(); 8].map(|()| Gate::new());
            let (admitted, in_line) = gates.split_at(1 + capacity);
            admitted
                .iter()
                .for_each(|gate| pool.execute(gate.task()).unwrap());
            let wait = |gate: &Gate| waiting(pool.execute_async(gate.task()));
            let mut line: Vec<_> = in_line.iter().map(wait).collect();
            // Each task that ends makes room for exactly one.
            for gate in &gates[..line.len()] {
                gate.await_arrivals(1);
                gate.open();
                let mut next = None;
                eventually("a waiter is admitted", || {
                    // Polled last to first, so that only the pool can produce the right order.
                    next = line
                        .iter_mut()
                        .rposition(|waiter| poll_with(waiter, Waker::noop()).is_ready());
                    next.is_some()
                });
                assert_eq!(next, Some(0), "capacity {capacity}");
                drop(line.remove(0));
            }
            gates.iter().for_each(Gate::open);
        }
    });
}

#[test]
fn a_latecomer_cannot_take_the_room_that_a_waiter_is_owed() {
    watched(|| {
        let (pool, first) = busy(fixed(1, 1));
        let (rest, wakes) = (Gate::new(), Log::new());
        assert_eq!(fill(&pool, &rest), 1);
        let waiter = waiting_with(pool.submit_async(|| 42), &waker_calling(wakes.task(())));
        // Makes room for one, which the waiter leaves unused until it is polled.
        first.open();
        wakes.await_count(1);
        stays_true("latecomers are refused", || {
            pool.try_execute(|| ()).is_err() && pool.try_handoff(|| ()).is_err()
        });
        let handle = block_on(waiter).unwrap();
        rest.open();
        assert_eq!(handle.join().unwrap(), 42);
    });
}

#[test]
fn a_blocked_thread_is_not_starved_by_a_greedy_one() {
    watched(|| {
        let pool = fixed(1, 1).build().unwrap();
        let (patient, tasks) = (Tally::new(), scaled(100));
        thread::scope(|threads| {
            threads.spawn(|| (0..tasks).for_each(|_| pool.execute(patient.task()).unwrap()));
            while patient.runs() < tasks {
                if pool.try_execute(|| ()).is_err() {
                    thread::yield_now();
                }
            }
        });
    });
}

#[test]
fn dropping_a_waiting_future_drops_its_closure_unrun() {
    watched(|| {
        let (pool, gate) = full_pool(1);
        let tally = Tally::new();
        drop(pool.execute_async(tally.task()));
        drop(waiting(pool.submit_async(tally.task())));
        assert_eq!(tally.runs_and_drops(), (0, 2));
        gate.open();
        assert_full_capacity(&pool);
        assert_eq!(tally.runs(), 0);
    });
}

#[test]
fn a_woken_future_that_is_dropped_passes_its_turn_on() {
    watched(|| {
        for capacity in [0, 1] {
            let (pool, gate) = full_pool(capacity);
            let (wakes, tally) = (Log::new(), Tally::new());
            let first = waiting_with(pool.execute_async(|| ()), &waker_calling(wakes.task(1)));
            let second = waiting_with(
                pool.execute_async(tally.task()),
                &waker_calling(wakes.task(2)),
            );
            gate.open();
            assert_eq!(wakes.await_count(1).take()[0], 1);
            drop(first);
            block_on(second).unwrap();
            tally.await_runs(1);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_waiter_that_timed_out_holds_nobody_up() {
    watched(|| {
        let (pool, gate) = full_pool(0);
        assert_eq!(
            refusal(pool.execute_timeout(|| (), BRIEF)),
            RejectReason::TimedOut
        );
        let next = waiting(pool.submit_async(|| 42));
        gate.open();
        assert_eq!(block_on(next).unwrap().join().unwrap(), 42);
        assert_full_capacity(&pool);
    });
}

#[test]
fn the_latest_waker_is_the_one_woken() {
    watched(|| {
        let (pool, gate) = full_pool(0);
        let wakes = Log::new();
        let mut waiter = waiting_with(pool.execute_async(|| ()), &waker_calling(wakes.task("old")));
        assert!(poll_with(&mut waiter, &waker_calling(wakes.task("new"))).is_pending());
        gate.open();
        assert_eq!(wakes.await_count(1).take(), ["new"]);
        assert!(poll_with(&mut waiter, Waker::noop()).is_ready());
    });
}

#[test]
fn every_kind_of_shutdown_releases_every_kind_of_waiter() {
    watched(|| {
        let shutdowns: [fn(&Pool); 3] = [Pool::shutdown, Pool::shutdown_background, |pool| {
            drop(pool.shutdown_now())
        }];
        for shut_down in shutdowns {
            let (pool, gate) = full_pool(1);
            let tally = Tally::new();
            let future = waiting(pool.execute_async(tally.task()));
            thread::scope(|threads| {
                let waiters = [
                    threads.spawn(|| refusal(pool.execute(tally.task()))),
                    threads.spawn(|| refusal(pool.submit_timeout(tally.task(), PATIENCE))),
                    threads.spawn(|| refusal(block_on(future))),
                ];
                stays_true("they wait", || tally.drops() == 0);
                shut_down(&pool);
                for waiter in waiters {
                    assert_eq!(waiter.join().unwrap(), RejectReason::ShutDown);
                }
            });
            assert_eq!(tally.runs_and_drops(), (0, 3));
            gate.open();
            assert!(pool.wait_terminated(PATIENCE));
        }
    });
}

#[test]
fn no_wake_is_lost_among_threads_and_futures() {
    watched(|| {
        for idle in STRATEGIES {
            for (workers, capacity) in [(1, 0), (1, 1), (2, 0), (2, 3)] {
                let pool = fixed(workers, capacity).idle(idle).build().unwrap();
                let (tally, each) = (Tally::new(), scaled(150));
                let submitters: [&(dyn Fn() + Sync); 3] = [
                    &|| pool.execute(tally.task()).unwrap(),
                    &|| pool.execute_timeout(tally.task(), PATIENCE).unwrap(),
                    &|| block_on(pool.execute_async(tally.task())).unwrap(),
                ];
                thread::scope(|threads| {
                    for submit in submitters {
                        threads.spawn(move || (0..each).for_each(|_| submit()));
                    }
                });
                tally.await_runs(3 * each);
                assert_full_capacity(&pool);
            }
        }
    });
}
