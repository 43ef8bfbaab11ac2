//! Ending the pool while tasks arrive and workers go idle.

use crate::support::{
    Data, Held, SOON, Search, Signal, beside, block_on, one_worker, race, wait_until_others_block,
    workers,
};
use modelled_pool::{Builder, IdleStrategy, OnFull, Pool, PoolState, RejectReason, Submitter};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Ran,
    Refused,
    TakenBack,
}
use Fate::{Ran, Refused, TakenBack};

fn is_accepted(pool: &Submitter, task: impl FnOnce() + Send + 'static) -> bool {
    let refusal = pool.execute(task).err();
    (refusal.inspect(|refusal| assert_eq!(refusal.reason(), RejectReason::ShutDown))).is_none()
}

/// Submits one task while `end` ends the pool and says how many it took back.
fn submit_against(pool: &Pool, end: impl FnOnce(&Pool) -> usize) -> Fate {
    let runs = Data::default();
    let task = runs.task();
    let (submitter, taken_back) = race(|| {
        let submitter = beside(pool, |pool| is_accepted(pool, task));
        let taken_back = end(pool);
        block_on(pool.terminated());
        (submitter, taken_back)
    });
    match (runs.get(), submitter.join().unwrap(), taken_back) {
        (1, true, 0) => Ran,
        (0, false, 0) => Refused,
        (0, true, 1) => TakenBack,
        fates => panic!("a task has one fate, not {fates:?}"),
    }
}

fn submit_against_shutdown(builder: Builder, busy: bool) -> Fate {
    let pool = builder.build().unwrap();
    let held = busy.then(|| Held::worker_of(&pool));
    submit_against(&pool, |pool| {
        pool.shutdown();
        held.inspect(|held| held.release());
        0
    })
}

#[test]
fn a_hand_off_against_shutdown() {
    Search::preempting(2).expect([Ran, Refused], || {
        submit_against_shutdown(one_worker(0), false)
    });
}

#[test]
fn a_push_against_shutdown() {
    Search::preempting(2).expect([Ran, Refused], || {
        submit_against_shutdown(one_worker(1), true)
    });
}

#[test]
fn a_first_start_against_shutdown() {
    Search::preempting(2).expect([Ran, Refused], || {
        submit_against_shutdown(one_worker(1).prestart(false), false)
    });
}

#[test]
fn a_push_against_shutdown_and_the_last_workers_exit() {
    Search::preempting(1).expect([Ran, Refused], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        submit_against(&pool, |pool| {
            held.release();
            pool.shutdown();
            0
        })
    });
}

#[test]
fn a_spinner_takes_no_task_after_shutdown() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).idle(IdleStrategy::Spin).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release_and_yield();
            pool.shutdown();
            assert!(!is_accepted(&pool, || {}));
        });
    });
}

#[test]
fn shutdown_now_against_a_refill_of_the_ring() {
    Search::preempting(2).expect([0, 1, 2], || {
        let pool = one_worker(1).on_full(OnFull::Spill).build().unwrap();
        let (first, runs) = (Held::worker_of(&pool), Data::default());
        let (started, released) = (Signal::default(), Signal::default());
        let (start, block) = (started.clone(), released.blocker());
        pool.execute(move || (start.raise(), block()).1).unwrap();
        (0..2).for_each(|_| pool.execute(runs.task()).unwrap());
        first.release();
        started.wait();
        let taken_back = race(|| {
            released.raise();
            pool.shutdown_now().len()
        });
        assert!(pool.wait_terminated(Duration::MAX));
        assert_eq!(runs.get() + taken_back, 2);
        taken_back
    });
}

#[test]
fn a_push_against_shutdown_now() {
    Search::preempting(2).expect([Refused, TakenBack], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        submit_against(&pool, |pool| {
            let taken_back = pool.shutdown_now().len();
            held.release();
            taken_back
        })
    });
}

#[test]
fn shutdown_now_against_a_pop() {
    Search::preempting(2).expect([0, 1], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let held = Held::worker_of(&pool);
        pool.execute(runs.task()).unwrap();
        let taken_back = race(|| {
            held.release();
            let taken_back = pool.shutdown_now().len();
            assert!(pool.wait_terminated(Duration::MAX));
            taken_back
        });
        assert_eq!(runs.get() + taken_back, 1);
        taken_back
    });
}

fn shutdown_against_going_idle(builder: fn() -> Builder) {
    Search::preempting(2).check(move || {
        let (pool, runs) = (builder().build().unwrap(), Data::default());
        let held = Held::before(&pool, runs.task());
        race(|| {
            held.release();
            pool.shutdown();
            block_on(pool.terminated());
            assert_eq!(runs.get(), 1);
        });
    });
}

#[test]
fn shutdown_against_listing() {
    shutdown_against_going_idle(|| one_worker(1).idle(IdleStrategy::Spin));
}

#[test]
fn shutdown_against_expiry() {
    shutdown_against_going_idle(|| workers(0, 1, 1).keep_alive(SOON));
}

#[test]
fn a_timed_wait_against_termination() {
    Search::preempting(2).expect([false, true], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let held = Held::before(&pool, runs.task());
        pool.shutdown();
        race(|| {
            held.release();
            let ended = pool.wait_terminated(SOON);
            assert!(!ended || runs.get() == 1);
            ended
        })
    });
}

#[test]
fn drop_waits_for_what_tasks_submit() {
    Search::preempting(2).reading_stale(0).check(|| {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let (inner, child) = (pool.submitter(), runs.task());
        let held = Held::before(&pool, move || inner.execute(child).unwrap());
        race(|| {
            held.release();
            drop(pool);
        });
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn a_task_that_slips_in_as_the_pool_is_dropped_may_still_submit() {
    Search::preempting(1).expect([false, true], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let (inner, child) = (pool.submitter(), runs.task());
        let parent = move || inner.execute(child).unwrap();
        let submitter = race(|| {
            let submitter = beside(&pool, |pool| is_accepted(pool, parent));
            drop(pool);
            submitter
        });
        let ran = runs.get() == 1;
        assert_eq!(submitter.join().unwrap(), ran);
        ran
    });
}

#[test]
fn a_worker_may_drop_its_own_pool() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (submitter, terminated) = (pool.submitter(), pool.terminated());
        race(|| {
            submitter.execute(move || drop(pool)).unwrap();
            block_on(terminated);
        });
        assert_eq!(submitter.state(), PoolState::Terminated);
    });
}

#[test]
fn a_stop_hook_cannot_submit_to_a_dropped_pool() {
    Search::preempting(1).check(|| {
        let own = Arc::new(Mutex::new(None::<Submitter>));
        let shared = Arc::clone(&own);
        let on_stop = move |_| {
            let pool = shared.lock().unwrap().take().unwrap();
            assert!(!is_accepted(&pool, || {}));
        };
        let pool = one_worker(1).on_thread_stop(on_stop).build().unwrap();
        *own.lock().unwrap() = Some(pool.submitter());
        race(|| drop(pool));
    });
}

/// The pool is sealed already, so its worker may exit and leave the task to `shutdown_now`.
#[test]
fn shutdown_now_ends_a_pool_whose_worker_has_gone() {
    Search::preempting(1).reading_stale(1).expect([0, 1], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        pool.execute(|| {}).unwrap();
        pool.shutdown();
        let waiter = beside(&pool, Submitter::wait_idle);
        wait_until_others_block();
        let taken_back = race(|| {
            held.release();
            pool.shutdown_now().len()
        });
        waiter.join().unwrap();
        block_on(pool.terminated());
        taken_back
    });
}
