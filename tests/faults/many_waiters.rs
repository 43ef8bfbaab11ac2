//! Thousands of futures that wait for room, and are neglected or dropped.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use futures::stream::{FuturesUnordered, StreamExt};
use handoff_pool::Pool;

use crate::support::*;

const CAPACITIES: [usize; 3] = [0, 1, 1024];

fn full_pool(capacity: usize) -> (Pool, Gate) {
    let (pool, gate) = busy(fixed(2, capacity));
    assert_eq!(fill(&pool, &gate), capacity);
    (pool, gate)
}

#[test]
fn futures_that_nobody_polls_do_not_close_an_idle_pool() {
    let latecomers: [fn(&Pool); 5] = [
        |pool| pool.execute_timeout(|| (), PATIENCE).unwrap(),
        |pool| pool.execute(|| ()).unwrap(),
        |pool| block_on(pool.execute_async(|| ())).unwrap(),
        |pool| eventually("a task is accepted", || pool.try_execute(|| ()).is_ok()),
        |pool| eventually("a task is handed off", || pool.try_handoff(|| ()).is_ok()),
    ];
    watched(move || {
        for capacity in CAPACITIES {
            for submit in latecomers {
                let ((pool, gate), tally) = (full_pool(capacity), Tally::new());
                let wait = |_| waiting(pool.execute_async(tally.task()));
                let neglected: Vec<_> = (0..2_000).map(wait).collect();
                gate.open();
                pool.wait_idle();
                (0..10).for_each(|_| submit(&pool));

                block_on(
                    FuturesUnordered::from_iter(neglected).for_each(async |sent| sent.unwrap()),
                );
                assert_full_capacity(&pool);
                assert_eq!(tally.runs(), 2_000);
            }
        }
    });
}

#[test]
fn a_waiter_behind_neglected_futures_is_woken() {
    watched(|| {
        for capacity in CAPACITIES {
            let ((pool, gate), wakes) = (full_pool(capacity), Log::new());
            let wait = |_| waiting(pool.execute_async(|| ()));
            let _neglected: Vec<_> = (0..2_000).map(wait).collect();
            let last = waiting_with(pool.execute_async(|| ()), &waker_calling(wakes.task(())));
            gate.open();
            wakes.await_count(1);
            block_on(last).unwrap();
        }
    });
}

/// Goes by the median, because an executor that loses its CPU for a while looks like one that has
/// stopped polling, and the pool then rightly wakes many more waiters.
#[test]
fn admitting_a_waiter_takes_a_few_polls_however_many_wait() {
    watched(|| {
        for capacity in CAPACITIES {
            let (pool, gate) = busy(fixed(1, capacity));
            assert_eq!(fill(&pool, &gate), capacity);
            // Long enough for the waiters that were woken to be polled meanwhile.
            let task = || thread::sleep(Duration::from_micros(500));
            let polls = &Cell::new(0);
            let wait = |_| {
                let mut future = waiting(pool.execute_async(task));
                std::future::poll_fn(move |context| {
                    polls.set(polls.get() + 1);
                    future.as_mut().poll(context)
                })
            };
            let waiters: FuturesUnordered<_> = (0..500).map(wait).collect();
            gate.open();
            let polls_for_each = waiters.map(|sent| sent.map(|()| polls.take()).unwrap());
            let mut polls_for_each: Vec<usize> = block_on(polls_for_each.collect());
            polls_for_each.sort();
            let median = polls_for_each[polls_for_each.len() / 2];
            assert!(median <= 10, "{median} polls, capacity {capacity}");
        }
    });
}

/// There are so many that a scan of the line for each would count as a hang.
#[test]
fn waiters_are_polled_and_dropped_in_any_order_without_touching_the_others() {
    watched(|| {
        let ((pool, gate), wakes) = (full_pool(1), Arc::new(AtomicUsize::new(0)));
        let counter = wakes.clone();
        let waker = waker_calling(move || _ = counter.fetch_add(1, SeqCst));
        let wait = |_| waiting_with(pool.execute_async(|| ()), Waker::noop());
        let mut waiters: Vec<_> = (0..200_000).map(wait).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut waiters);
        for waiter in &mut waiters {
            assert!(poll_with(waiter, &waker).is_pending());
        }
        drop(waiters);
        assert_eq!(wakes.load(SeqCst), 0);
        gate.open();
        assert_full_capacity(&pool);
    });
}
