//! Submitters that wait for room, as threads and as futures.

use crate::support::{
    Data, Held, Probe, SOON, Search, Signal, assert_whole, beside, block_on, one_worker, poll_once,
    race, wait_until_others_block,
};
use modelled_pool::{IdleStrategy, Pool, RejectReason, Submitter};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

/// A pool of one with no room left.
fn full(capacity: usize) -> (Pool, Held) {
    let pool = one_worker(capacity).build().unwrap();
    let held = Held::worker_of(&pool);
    (0..capacity).for_each(|_| pool.try_execute(|| {}).unwrap());
    (pool, held)
}

fn a_thread_gets_room(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    race(|| {
        held.release();
        pool.execute(probe.task()).unwrap();
        probe.wait();
    });
}

fn a_future_gets_room(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    race(|| {
        held.release();
        block_on(pool.execute_async(probe.task())).unwrap();
        probe.wait();
    });
}

fn a_timed_waiter_runs_or_gets_its_task_back(capacity: usize) -> bool {
    let ((pool, held), runs) = (full(capacity), Data::default());
    let refusal = race(|| {
        held.release();
        pool.execute_timeout(runs.task(), SOON).err()
    });
    let reason = refusal.map(|refusal| refusal.reason());
    drop(pool);
    assert_eq!(reason, (runs.get() == 0).then_some(RejectReason::TimedOut));
    reason.is_none()
}

fn a_dropped_future_passes_its_turn_on(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    let mut first = Box::pin(pool.execute_async(|| unreachable!("its future was dropped")));
    assert!(poll_once(first.as_mut()).is_pending());
    let task = probe.task();
    let second = beside(&pool, |pool| pool.execute(task).unwrap());
    wait_until_others_block();
    race(|| {
        held.release();
        drop(first);
        probe.wait();
    });
    second.join().unwrap();
}

fn an_unpolled_future_holds_no_room_in_an_idle_pool(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    let mut forgotten = Box::pin(pool.execute_async(|| unreachable!("it is never polled again")));
    assert!(poll_once(forgotten.as_mut()).is_pending());
    race(|| {
        held.release();
        pool.execute(probe.task()).unwrap();
        probe.wait();
    });
    assert_whole(&pool);
}

/// The futures have a call for all the room that there will be.
fn a_waiter_behind_unpolled_futures_is_called_in_the_end(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    let forget = |_| {
        let mut future = Box::pin(pool.execute_async(|| unreachable!("it is never polled again")));
        assert!(poll_once(future.as_mut()).is_pending());
        future
    };
    let _forgotten = Vec::from_iter((0..=capacity).map(forget));
    race(|| {
        held.release();
        block_on(pool.execute_async(probe.task())).unwrap();
        probe.wait();
    });
}

fn a_future_whose_claim_has_lapsed_still_gets_room(capacity: usize) {
    let ((pool, held), probe) = (full(capacity), Probe::default());
    let mut late = Box::pin(pool.execute_async(probe.task()));
    assert!(poll_once(late.as_mut()).is_pending());
    held.release();
    pool.wait_idle();
    let held = Held::worker_of(&pool);
    (0..capacity).for_each(|_| pool.try_execute(|| {}).unwrap());
    race(|| {
        held.release();
        block_on(late).unwrap();
        probe.wait();
    });
}

fn a_newcomer_does_not_take_a_waiters_room(capacity: usize) {
    let ((pool, held), end) = (full(capacity), Signal::default());
    let task = end.blocker();
    let waiter = beside(&pool, |pool| pool.execute(task).unwrap());
    wait_until_others_block();
    race(|| {
        held.release();
        drop(pool.try_execute(end.blocker()));
        waiter.join().unwrap();
    });
    end.raise();
}

fn two_waiters_both_get_room(capacity: usize) {
    let ((pool, held), first, second) = (full(capacity), Probe::default(), Probe::default());
    let task = first.task();
    let waiter = beside(&pool, |pool| pool.execute(task).unwrap());
    wait_until_others_block();
    let mut behind = Box::pin(pool.execute_async(second.task()));
    let woken = Signal::default();
    assert!(
        behind
            .as_mut()
            .poll(&mut Context::from_waker(&woken.waker()))
            .is_pending()
    );
    race(|| {
        held.release();
        woken.wait();
    });
    block_on(behind).unwrap();
    first.wait();
    second.wait();
    waiter.join().unwrap();
}

fn shutdown_releases_a_waiter(capacity: usize) {
    let (pool, held) = full(capacity);
    let refusal = race(|| {
        let waiter = beside(&pool, |pool| pool.execute(|| {}).unwrap_err().reason());
        pool.shutdown();
        waiter.join().unwrap()
    });
    assert_eq!(refusal, RejectReason::ShutDown);
    held.release();
}

fn a_higher_max_admits_a_waiter(capacity: usize) {
    let (pool, held) = full(capacity);
    race(|| {
        let waiter = beside(&pool, |pool| pool.execute(|| {}).unwrap());
        pool.resize(1, 2).unwrap();
        waiter.join().unwrap();
    });
    held.release();
}

#[test]
fn a_pop_admits_a_waiter_although_its_task_blocks() {
    Search::preempting(3).check(|| {
        let (pool, end) = (one_worker(1).build().unwrap(), Signal::default());
        let held = Held::worker_of(&pool);
        pool.execute(end.blocker()).unwrap();
        race(|| {
            held.release();
            pool.execute(|| {}).unwrap();
        });
        end.raise();
    });
}

#[test]
fn a_newcomer_does_not_take_a_slot_that_a_waiter_was_called_for() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (held, handle) = (Held::worker_of(&pool), pool.submit(|| {}).unwrap());
        let waiter = beside(&pool, |pool| pool.execute(|| {}).unwrap());
        wait_until_others_block();
        race(|| {
            assert!(handle.cancel());
            assert!(pool.try_execute(|| {}).is_err());
            waiter.join().unwrap();
        });
        held.release();
    });
}

#[test]
fn a_newcomer_does_not_take_a_spinner_that_a_waiter_was_called_for() {
    Search::preempting(1).reading_stale(0).check(|| {
        let pool = one_worker(0).idle(IdleStrategy::Spin).build().unwrap();
        let (held, end) = (Held::worker_of(&pool), Signal::default());
        let task = end.blocker();
        let waiter = beside(&pool, |pool| pool.execute(task).unwrap());
        wait_until_others_block();
        race(|| {
            held.release_and_yield();
            assert!(pool.try_execute(|| {}).is_err());
        });
        waiter.join().unwrap();
        end.raise();
    });
}

#[test]
fn no_waker_runs_on_a_worker_that_can_be_claimed() {
    struct Onlooker(Submitter, Signal);

    impl Wake for Onlooker {
        fn wake(self: Arc<Self>) {
            assert_eq!(self.0.stats().idle_threads, 0);
            self.1.raise();
        }
    }

    Search::preempting(1).check(|| {
        let ((pool, held), woken) = (full(0), Signal::default());
        let waker = Waker::from(Arc::new(Onlooker(pool.submitter(), woken.clone())));
        let mut waiter = Box::pin(pool.execute_async(|| {}));
        assert!(
            waiter
                .as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        race(|| {
            held.release();
            woken.wait();
        });
    });
}

#[test]
fn a_refusal_names_the_shutdown_and_not_the_line() {
    Search::preempting(1).check(|| {
        let (pool, held) = full(0);
        let mut waiter = Box::pin(pool.execute_async(|| {}));
        assert!(poll_once(waiter.as_mut()).is_pending());
        pool.shutdown();
        let refusal = race(|| {
            held.release();
            pool.try_execute(|| {}).unwrap_err()
        });
        assert_eq!(refusal.reason(), RejectReason::ShutDown);
    });
}

/// The thread is the older waiter, but may join the line only after the shutdown has counted it.
#[test]
fn shutdown_releases_a_waiter_behind_a_latecomer() {
    Search::preempting(3).reading_stale(0).check(|| {
        let (pool, held) = full(0);
        let mut behind = Box::pin(pool.execute_async(|| {}));
        let woken = Signal::default();
        let latecomer = race(|| {
            let latecomer = beside(&pool, |pool| pool.execute(|| {}).is_err());
            wait_until_others_block();
            assert!(
                behind
                    .as_mut()
                    .poll(&mut Context::from_waker(&woken.waker()))
                    .is_pending()
            );
            pool.shutdown();
            latecomer
        });
        assert!(latecomer.join().unwrap());
        woken.wait();
        held.release();
    });
}

#[test]
fn a_task_that_keeps_spilling_itself_does_not_starve_a_waiter() {
    fn resubmit(pool: Submitter, is_admitted: Arc<AtomicBool>, rounds: usize) {
        assert!(rounds < 20, "the waiter starves");
        if !is_admitted.load(Relaxed) {
            let again = pool.clone();
            pool.execute(move || resubmit(again, is_admitted, rounds + 1))
                .unwrap();
            loom::thread::yield_now();
        }
    }

    Search::preempting(1).check(|| {
        let (pool, is_admitted) = (one_worker(0).build().unwrap(), Arc::<AtomicBool>::default());
        let (inner, seen) = (pool.submitter(), Arc::clone(&is_admitted));
        let held = Held::before(&pool, move || resubmit(inner, seen, 0));
        let waiter = beside(&pool, move |pool| {
            pool.execute(|| {}).unwrap();
            is_admitted.store(true, Relaxed);
        });
        wait_until_others_block();
        race(|| {
            held.release();
            waiter.join().unwrap();
        });
    });
}

/// With no queue the room is a worker, and the protocol differs, so each model runs both ways.
macro_rules! with_and_without_a_queue {
    ($($model:ident: $search:expr, $outcomes:expr;)*) => {$(
        mod $model {
            use super::Search;

            #[test]
            fn with_no_queue() {
                $search.expect($outcomes, || super::$model(0));
            }

            #[test]
            fn with_one_slot() {
                $search.expect($outcomes, || super::$model(1));
            }
        }
    )*};
}

with_and_without_a_queue! {
    a_thread_gets_room: Search::preempting(2).reading_stale(0), [()];
    a_future_gets_room: Search::preempting(2).reading_stale(0), [()];
    a_timed_waiter_runs_or_gets_its_task_back: Search::preempting(1).reading_stale(1), [false, true];
    a_dropped_future_passes_its_turn_on: Search::preempting(1).reading_stale(0), [()];
    an_unpolled_future_holds_no_room_in_an_idle_pool: Search::preempting(1).reading_stale(1), [()];
    a_waiter_behind_unpolled_futures_is_called_in_the_end: Search::preempting(1).reading_stale(1), [()];
    a_future_whose_claim_has_lapsed_still_gets_room: Search::preempting(1).reading_stale(1), [()];
    a_newcomer_does_not_take_a_waiters_room: Search::preempting(1).reading_stale(0), [()];
    two_waiters_both_get_room: Search::preempting(1).reading_stale(0), [()];
    shutdown_releases_a_waiter: Search::preempting(3), [()];
    a_higher_max_admits_a_waiter: Search::preempting(2).reading_stale(0), [()];
}
