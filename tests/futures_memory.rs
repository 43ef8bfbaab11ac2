//! What futures and timers allocate. One test, because it weighs the whole process.

mod support;

use std::future::pending;
use std::time::{Duration, Instant};

use handoff_pool::{Pool, Submitter};
use support::allocator::{Counting, allocations_during, count_this_thread, live_bytes};
use support::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Less than a byte for each future or timer that has ended.
const LEFT_OVER: usize = 200_000;

fn a_future_is_one_allocation_however_often_it_is_woken(pool: &Submitter) {
    let spawn_and_join = || {
        let mut polls = 0;
        let restless = std::future::poll_fn(move |cx| {
            polls += 1;
            cx.waker().wake_by_ref();
            if polls < scaled(10_000) {
                std::task::Poll::Pending
            } else {
                std::task::Poll::Ready(())
            }
        });
        let handle = pool.spawn(restless).unwrap();
        eventually("the future has finished", || handle.is_finished());
    };
    spawn_and_join();
    assert_eq!(
        allocations_during(|| (0..5).for_each(|_| spawn_and_join())),
        5
    );
}

fn cancelled_futures_do_not_pile_up_behind_a_busy_worker(pool: &Submitter) {
    let (gate, before) = (occupy(pool, 1), live_bytes());
    for _ in 0..scaled(250_000) {
        assert!(pool.spawn(pending::<()>()).unwrap().cancel());
    }
    assert!(live_bytes() < before + LEFT_OVER);
    gate.open();
}

fn ended_futures_are_freed_though_others_remain(pool: &Submitter) {
    let before = live_bytes();
    let suspend = |_| pool.spawn(pending::<()>()).unwrap();
    let futures = Vec::from_iter((0..scaled(250_000)).map(suspend));
    pool.wait_idle();
    let mut kept = Vec::new();
    for (index, future) in futures.into_iter().enumerate() {
        if index % 10_000 == 0 {
            kept.push(future);
        } else {
            assert!(future.cancel());
        }
    }
    assert!(live_bytes() < before + LEFT_OVER);
}

fn cancelled_timers_are_freed_though_others_remain(pool: &Submitter) {
    let (start, before) = (Instant::now() + Duration::from_secs(86_400), live_bytes());
    let set = |index: usize| {
        let deadline = start + Duration::from_millis(index as u64 * 7919 % 100_000);
        pool.submit_at(deadline, || ()).unwrap()
    };
    let mut kept = Vec::new();
    for (index, timer) in Vec::from_iter((0..scaled(250_000)).map(set))
        .into_iter()
        .enumerate()
    {
        if index % 10_000 == 0 {
            kept.push(timer);
        } else {
            assert!(timer.cancel());
        }
    }
    assert!(live_bytes() < before + LEFT_OVER);
}

#[test]
fn memory_follows_live_futures_and_timers() {
    watched(|| {
        let builder = Pool::builder().threads(1);
        let pool = builder
            .on_thread_start(|_| count_this_thread())
            .build()
            .unwrap();
        a_future_is_one_allocation_however_often_it_is_woken(&pool);
        cancelled_futures_do_not_pile_up_behind_a_busy_worker(&pool);
        ended_futures_are_freed_though_others_remain(&pool);
        cancelled_timers_are_freed_though_others_remain(&pool);
    });
}
