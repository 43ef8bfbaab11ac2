//! Using a pool from inside its own tasks and handlers.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, PoolState, RejectReason, Submitter, Task};

use crate::support::*;

fn fibonacci(pool: &Submitter, index: u32) -> u32 {
    if index < 2 {
        return index;
    }
    let submitter = pool.clone();
    let child = pool
        .submit(move || fibonacci(&submitter, index - 1))
        .unwrap();
    fibonacci(pool, index - 2) + child.join().unwrap()
}

/// A task that resubmits itself until told to stop.
fn relay(pool: Submitter, stop: Arc<AtomicBool>) {
    if !stop.load(SeqCst) {
        pool.clone().execute(move || relay(pool, stop)).unwrap();
    }
}

#[test]
fn a_worker_spills_into_its_own_full_pool_without_recursion() {
    watched(|| {
        for capacity in [0, 2] {
            let (pool, tally) = (fixed(1, capacity).build().unwrap(), Tally::new());
            let children = tally.clone();
            let ran_inside_parent = on_worker(&pool, move |pool| {
                (0..5).for_each(|_| pool.execute(children.task()).unwrap());
                block_on(pool.execute_async(children.task())).unwrap();
                children.runs()
            });
            assert_eq!(ran_inside_parent, 0);
            tally.await_runs(6);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_worker_is_refused_where_it_asks_to_be() {
    watched(|| {
        let pool = fixed(1, 0).on_full(OnFull::Reject).build().unwrap();
        on_worker(&pool, |pool| {
            assert_eq!(refusal(pool.execute(|| ())), RejectReason::Full);
            assert_eq!(refusal(pool.try_execute(|| ())), RejectReason::Full);
            assert_eq!(
                refusal(pool.execute_timeout(|| (), BRIEF)),
                RejectReason::TimedOut
            );
        });
    });
}

#[test]
fn a_worker_of_another_pool_blocks_like_any_outsider() {
    watched(|| {
        let ((full, gate), other) = (busy(fixed(1, 0)), Pool::new(1).unwrap());
        let submitter = full.submitter();
        let outsider = other
            .submit(move || submitter.execute(|| ()).unwrap())
            .unwrap();
        assert!(!outsider.wait_timeout(2 * BRIEF));
        gate.open();
        outsider.join().unwrap();
    });
}

/// Whether an outsider's task runs while the worker keeps resubmitting its own.
fn outsider_gets_a_turn(capacity: usize) -> bool {
    let pool = fixed(1, capacity).build().unwrap();
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    on_worker(&pool, move |pool| {
        (0..8).for_each(|_| relay(pool.clone(), flag.clone()))
    });
    let outsider = pool.submit_timeout(|| (), PATIENCE);
    let ran = outsider.is_ok_and(|task| task.wait_timeout(PATIENCE));
    stop.store(true, SeqCst);
    ran
}

#[test]
fn endless_spilling_starves_no_queued_task() {
    watched(|| {
        assert!(outsider_gets_a_turn(1) && outsider_gets_a_turn(4));
    });
}

#[test]
fn endless_spilling_starves_no_waiter_for_a_handoff() {
    watched(|| {
        assert!(outsider_gets_a_turn(0));
    });
}

#[test]
fn an_endless_flood_starves_no_spilled_task() {
    watched(|| {
        let (pool, spilled) = (fixed(1, 2).build().unwrap(), Tally::new());
        let children = [(); 6].map(|()| spilled.task());
        let submitter = pool.submitter();
        pool.execute(move || {
            children
                .into_iter()
                .for_each(|child| submitter.execute(child).unwrap())
        })
        .unwrap();
        while spilled.runs() < 6 {
            pool.execute(|| ()).unwrap();
        }
    });
}

#[test]
fn a_submit_from_a_caller_run_task_or_a_handler_spills() {
    watched(|| {
        for policy in [OnFull::CallerRuns, OnFull::handler(Task::run)] {
            let (pool, gate) = busy(fixed(1, 0).on_full(policy));
            let (submitter, tally) = (pool.submitter(), Tally::new());
            let child = tally.task();
            pool.execute(move || submitter.execute(child).unwrap())
                .unwrap();
            assert_eq!(tally.runs_and_drops(), (0, 0));
            gate.open();
            tally.await_runs(1);
        }
    });
}

#[test]
fn a_handler_can_resubmit_its_task() {
    watched(|| {
        let link = PoolLink::default();
        let own_pool = link.getter();
        let resubmit = OnFull::handler(move |task| own_pool().execute(move || task.run()).unwrap());
        let pool = link.build(fixed(1, 0).on_full(resubmit));
        let gate = occupy(&pool, 1);
        let handle = pool.submit(|| 42).unwrap();
        gate.open();
        assert_eq!(handle.join().unwrap(), 42);
    });
}

#[test]
fn workers_join_their_children() {
    watched(|| {
        let (index, expected) = if cfg!(miri) { (5, 5) } else { (14, 377) };
        for (threads, capacity) in [(1, 0), (1, 2), (1, 1024), (2, 0), (3, 4)] {
            for policy in [OnFull::Block, OnFull::Spill, OnFull::CallerRuns] {
                let pool = fixed(threads, capacity).on_full(policy).build().unwrap();
                assert_eq!(
                    on_worker(&pool, move |pool| fibonacci(pool, index)),
                    expected
                );
                assert_full_capacity(&pool);
            }
        }
    });
}

#[test]
fn a_joining_worker_runs_only_the_task_it_waits_for() {
    watched(|| {
        let (pool, log) = (fixed(1, 4).build().unwrap(), Log::new());
        let events = log.clone();
        on_worker(&pool, move |pool| {
            pool.execute(events.task("unrelated")).unwrap();
            pool.submit(events.task("child")).unwrap().join().unwrap();
            events.push("parent");
        });
        pool.wait_idle();
        assert_eq!(log.take(), ["child", "parent", "unrelated"]);
        assert_eq!(pool.stats().completed, 3);
    });
}

#[test]
fn a_childs_panic_is_an_error_to_its_parent() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let child = on_worker(&pool, |pool| pool.submit(|| boom("child")).unwrap().join());
        assert_eq!(message_of(child.unwrap_err().into_panic()), "child");
    });
}

#[test]
fn a_timed_wait_never_runs_the_task() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        assert!(!on_worker(&pool, |pool| pool
            .submit(|| ())
            .unwrap()
            .wait_timeout(BRIEF)));
    });
}

#[test]
fn a_worker_of_another_pool_never_runs_the_task_it_joins() {
    watched(|| {
        let ((pool, gate), other) = (busy(fixed(1, 1)), Pool::new(1).unwrap());
        let submitter = pool.submitter();
        let task = pool
            .submit(move || submitter.current_thread_index())
            .unwrap();
        let joiner = other.submit(move || task.join().unwrap()).unwrap();
        assert!(!joiner.wait_timeout(2 * BRIEF));
        gate.open();
        assert_eq!(joiner.join().unwrap(), Some(0));
    });
}

#[test]
fn a_worker_can_resize_and_shut_down_its_pool() {
    watched(|| {
        let pool = Arc::new(Pool::new(1).unwrap());
        let owner = pool.clone();
        on_worker(&pool, move |_| {
            owner.resize(3, 3).unwrap();
            owner.resize(0, 1).unwrap();
            owner.shutdown();
            assert!(owner.shutdown_now().is_empty());
        });
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn a_worker_can_drop_its_pool() {
    watched(|| {
        for threads in [1, 3] {
            let pool = Pool::new(threads).unwrap();
            let (submitter, tally) = (pool.submitter(), Tally::new());
            let (give, take) = mpsc::channel::<Pool>();
            let dropper = pool.submit(move || drop(take.recv())).unwrap();
            pool.execute(tally.task()).unwrap();
            give.send(pool).unwrap();
            dropper.join().unwrap();
            eventually("it terminates", || {
                submitter.state() == PoolState::Terminated
            });
            assert_eq!(tally.runs(), 1);
        }
    });
}

#[test]
fn a_wait_that_cannot_end_panics_and_names_the_call() {
    watched(|| {
        let pool = Arc::new(Pool::new(2).unwrap());
        let owner = pool.clone();
        let (idle, terminated) = on_worker(&pool, move |_| {
            (
                panic_of(|| owner.wait_idle()),
                panic_of(|| owner.wait_terminated(PATIENCE)),
            )
        });
        assert!(idle.contains("wait_idle"), "{idle}");
        assert!(terminated.contains("wait_terminated"), "{terminated}");
    });
}

#[test]
fn a_worker_can_own_and_wait_for_another_pool() {
    watched(|| {
        let (parent, child) = on_worker(&Pool::new(1).unwrap(), |_| {
            let inner = Pool::new(1).unwrap();
            let child = on_worker(&inner, |_| thread::current().id());
            inner.wait_idle();
            (thread::current().id(), child)
        });
        assert_ne!(parent, child);
    });
}

#[test]
fn children_joined_in_place_do_not_pile_up() {
    watched(|| {
        let pool = fixed(1, 4).build().unwrap();
        let most_queued = on_worker(&pool, |pool| {
            let join_child = |_| {
                pool.submit(|| ()).unwrap().join().unwrap();
                pool.stats().queued
            };
            (0..scaled(5_000)).map(join_child).max()
        });
        assert!(most_queued < Some(100), "{most_queued:?}");
    });
}

#[test]
fn clearing_out_joined_children_keeps_the_other_tasks_in_order() {
    watched(|| {
        let pool = fixed(1, 0).on_full(OnFull::Spill).build().unwrap();
        let (log, count) = (Log::new(), scaled(500));
        let inside = log.clone();
        on_worker(&pool, move |pool| {
            for number in 0..count {
                pool.execute(inside.task(number)).unwrap();
                pool.submit(|| ()).unwrap().join().unwrap();
            }
        });
        pool.wait_idle();
        assert_eq!(log.take(), Vec::from_iter(0..count));
    });
}
