//! A lane that always has work starves nothing else that waits for a worker.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;
use std::time::Instant;

use handoff_pool::{Pool, Submitter};

use crate::limited;
use crate::support::*;

/// Gives the lane one task after another, until the guard is dropped.
fn keep_busy(lane: &Submitter) -> impl Sized + use<> {
    fn go_on(lane: Submitter, is_over: Arc<AtomicBool>) {
        if !is_over.load(SeqCst) {
            drop(lane.clone().execute(move || go_on(lane, is_over)));
        }
    }
    let is_over = Arc::<AtomicBool>::default();
    go_on(lane.clone(), is_over.clone());
    on_drop(move || is_over.store(true, SeqCst))
}

#[test]
fn a_pool_with_no_queue_lets_a_waiter_in_between_a_lanes_tasks() {
    watched(|| {
        let pool = fixed(1, 0).build().unwrap();
        for limit in [1, usize::MAX] {
            let _busy = keep_busy(&limited(&pool, limit));
            for _ in 0..3 {
                pool.execute_timeout(|| (), PATIENCE).unwrap();
            }
        }
    });
}

#[test]
fn a_lane_with_no_queue_lets_a_waiter_in_between_its_polls() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        for limit in [1, usize::MAX] {
            let lane = pool.lane().queue_capacity(0).max_running(limit);
            let lane = lane.build().unwrap();
            let restless = poll_fn(|cx| {
                cx.waker().wake_by_ref();
                Poll::<()>::Pending
            });
            let _busy = lane.spawn(restless).unwrap().cancel_on_drop();
            for _ in 0..3 {
                lane.execute_timeout(|| (), PATIENCE).unwrap();
            }
        }
    });
}

#[test]
fn a_lane_with_no_queue_lets_a_waiter_in_between_anothers_tasks() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let _busy = keep_busy(&limited(&pool, 1));
        let lane = pool.lane().queue_capacity(0).build().unwrap();
        for _ in 0..3 {
            lane.execute_timeout(|| (), PATIENCE).unwrap();
        }
    });
}

#[test]
fn each_waiter_of_a_lane_with_no_queue_gets_a_worker_that_comes_free() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let lane = pool.lane().queue_capacity(0).build().unwrap();
        let (workers, gate) = ([(); 2].map(|()| occupy(&pool, 1)), Gate::new());
        let woken = [(); 2].map(|()| Log::new());
        let wakers = woken.each_ref().map(|log| waker_calling(log.task(())));
        let mut waiters =
            (wakers.each_ref()).map(|waker| waiting_with(lane.execute_async(gate.task()), waker));
        for turn in 0..2 {
            workers[turn].open();
            // A poll with no wake would hide a lost one.
            eventually("the waiter gets in", || {
                !woken[turn].take().is_empty()
                    && poll_with(&mut waiters[turn], &wakers[turn]).is_ready()
            });
            gate.await_arrivals(turn + 1);
        }
        gate.open();
    });
}

#[test]
fn a_timer_fires_between_a_lanes_tasks() {
    watched(|| {
        let timed = fixed(1, 8).time_tasks(|_| ()).build().unwrap();
        let plain = Pool::new(1).unwrap();
        for (pool, lane) in [(&timed, timed.submitter()), (&plain, limited(&plain, 1))] {
            let _busy = keep_busy(&lane);
            let timer = pool.submit_at(Instant::now() + BRIEF, || ()).unwrap();
            assert!(timer.wait_timeout(PATIENCE));
        }
    });
}
