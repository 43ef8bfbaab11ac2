//! Only live tasks take room: not those that were cancelled, or run by the worker that joined them.

use futures::executor::block_on;
use handoff_pool::{JoinHandle, OnFull, Submitter};

use crate::support::*;

fn queue(pool: &Submitter, count: usize) -> Vec<JoinHandle<()>> {
    (0..count)
        .map(|_| pool.try_submit(|| ()).unwrap())
        .collect()
}

#[test]
fn a_cancelled_tasks_room_is_free_at_once() {
    let ways_to_cancel: [fn(JoinHandle<()>); 2] = [
        |handle| assert!(handle.cancel()),
        |handle| drop(handle.cancel_on_drop()),
    ];
    watched(move || {
        for cancel in ways_to_cancel {
            for capacity in [1, 7, 4096] {
                let (pool, gate) = busy(fixed(2, capacity));
                for _ in 0..5 {
                    queue(&pool, capacity).into_iter().for_each(cancel);
                    assert_eq!(pool.stats().queued, 0);
                }
                assert_eq!(fill(&pool, &gate), capacity);
                gate.open();
                assert_full_capacity(&pool);
            }
        }
    });
}

#[test]
fn cancelling_makes_room_for_a_waiter() {
    watched(|| {
        let ((pool, gate), wakes) = (busy(fixed(1, 3)), Log::new());
        let queued = queue(&pool, 3);
        let waiter = waiting_with(pool.execute_async(|| ()), &waker_calling(wakes.task(())));
        assert!(queued[1].cancel());
        wakes.await_count(1);
        block_on(waiter).unwrap();
        assert_eq!(fill(&pool, &gate), 0);
        gate.open();
    });
}

#[test]
fn live_tasks_keep_their_order_and_room_among_cancelled_ones() {
    watched(|| {
        for policy in policies() {
            let (capacity, started) = (16, Log::new());
            let (pool, gate) = busy(fixed(1, capacity).on_full(policy));
            for number in 0..capacity {
                for _ in 0..50 {
                    assert!(pool.submit(|| ()).unwrap().cancel());
                }
                pool.execute(started.task(number)).unwrap();
            }
            assert_eq!(pool.stats().rejected, 0);
            assert_eq!(fill(&pool, &gate), 0);
            gate.open();
            pool.wait_idle();
            assert_eq!(started.take(), Vec::from_iter(0..capacity));
        }
    });
}

#[test]
fn drop_oldest_evicts_a_live_task_and_shutdown_now_returns_only_those() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2).on_full(OnFull::DropOldest));
        let first = queue(&pool, 2);
        assert!(first[0].cancel());
        let third = pool.submit(|| ()).unwrap();
        assert!(!first[1].is_finished());
        pool.execute(|| ()).unwrap();
        assert!(first[1].is_finished());
        assert!(third.cancel());
        assert_eq!(pool.shutdown_now().len(), 1);
        gate.open();
    });
}

#[test]
fn cancels_that_race_the_workers_leave_the_capacity_exact() {
    watched(|| {
        let pool = fixed(2, 4).build().unwrap();
        let submit_and_cancel =
            || (0..5_000).for_each(|_| _ = pool.submit(|| ()).unwrap().cancel());
        std::thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(submit_and_cancel))));
        assert_full_capacity(&pool);
    });
}

fn fibonacci(pool: &Submitter, index: u32) -> u32 {
    if index < 2 {
        return index;
    }
    let own_pool = pool.clone();
    let child = pool.submit(move || fibonacci(&own_pool, index - 1));
    let child = child.expect("few tasks are live");
    fibonacci(pool, index - 2) + child.join().expect("no child is evicted")
}

#[test]
fn children_run_in_place_take_no_room() {
    watched(|| {
        for policy in [OnFull::Reject, OnFull::DropOldest] {
            for threads in [1, 2] {
                // Each worker has at most one live child for each level of its recursion.
                let pool = fixed(threads, 64).on_full(policy.clone()).build().unwrap();
                assert_eq!(on_worker(&pool, |pool| fibonacci(pool, 22)), 17_711);
                assert_eq!(pool.stats().rejected, 0);
                assert_full_capacity(&pool);
            }
        }
    });
}
