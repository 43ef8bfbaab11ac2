//! Shutting down, and dropping a pool.

use std::sync::Barrier;
use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, PoolState, RejectReason, Task};

use crate::support::*;

#[test]
fn shutdown_finishes_accepted_tasks_without_blocking() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2).on_full(OnFull::Spill));
        let tally = Tally::new();
        (0..5).for_each(|_| pool.execute(tally.task()).unwrap());
        pool.shutdown();
        assert!(!pool.wait_terminated(BRIEF));
        assert_eq!(pool.state(), PoolState::Draining);
        gate.open();
        assert!(pool.wait_terminated(PATIENCE));
        assert_eq!(
            (pool.state(), pool.stats().threads),
            (PoolState::Terminated, 0)
        );
        assert_eq!(tally.runs_and_drops(), (5, 5));
    });
}

#[test]
fn after_shutdown_every_call_and_policy_hands_the_closure_back() {
    watched(|| {
        for policy in policies() {
            let (pool, gate) = busy(fixed(1, 1).on_full(policy));
            pool.shutdown();
            let tally = Tally::new();
            let task = || tally.task();
            let reasons = [
                refusal(pool.execute(task())),
                refusal(pool.try_execute(task())),
                refusal(pool.try_handoff(task())),
                refusal(pool.execute_timeout(task(), PATIENCE)),
                refusal(block_on(pool.execute_async(task()))),
                refusal(pool.submit(task())),
                refusal(pool.try_submit(task())),
                refusal(pool.submit_timeout(task(), PATIENCE)),
                refusal(block_on(pool.submit_async(task()))),
            ];
            assert_eq!(reasons, [RejectReason::ShutDown; 9]);
            assert_eq!(tally.runs_and_drops(), (0, 9));
            gate.open();
        }
    });
}

#[test]
fn shutdown_now_returns_queued_and_spilled_tasks_oldest_first() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2).on_full(OnFull::Spill));
        let log = Log::new();
        (0..5).for_each(|task| pool.execute(log.task(task)).unwrap());
        let tasks = pool.shutdown_now();
        assert!(pool.shutdown_now().is_empty());
        gate.open();
        drop(pool);
        assert_eq!(log.count(), 0);
        tasks.into_iter().for_each(Task::run);
        assert_eq!(log.take(), [0, 1, 2, 3, 4]);
    });
}

#[test]
fn a_returned_task_resolves_its_handle_when_run_or_dropped() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 4));
        let answer = pool.submit(|| 42).unwrap();
        let abandoned = pool.submit(|| ()).unwrap();
        let panicking = pool.submit(|| boom("has a handle")).unwrap();
        pool.execute(|| boom("has none")).unwrap();
        let [first, second, third, fourth] = pool.shutdown_now().try_into().unwrap();
        gate.open();
        drop(pool);
        assert!(!answer.is_finished() && !abandoned.is_finished());

        first.run();
        drop(second);
        third.run();
        assert_eq!(panic_of(|| fourth.run()), "has none");
        assert_eq!(answer.join().unwrap(), 42);
        assert!(abandoned.join().unwrap_err().is_cancelled());
        assert!(panicking.join().unwrap_err().is_panic());
    });
}

#[test]
fn a_returned_tasks_panic_goes_to_on_panic_if_its_handle_is_dropped() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let gate = occupy(&pool, 1);
        let handle = pool.submit(|| boom("task")).unwrap();
        pool.shutdown_now().into_iter().for_each(Task::run);
        gate.open();
        drop(handle);
        assert_eq!(panics.take(), ["task"]);
    });
}

#[test]
fn the_state_only_moves_forward() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let state_after = |call: fn(&Pool)| {
            call(&pool);
            pool.state()
        };
        let stop: fn(&Pool) = |pool| drop(pool.shutdown_now());
        assert_eq!(state_after(Pool::shutdown), PoolState::Draining);
        assert_eq!(state_after(stop), PoolState::Stopping);
        assert_eq!(state_after(Pool::shutdown), PoolState::Stopping);
        gate.open();
        eventually("it terminates unasked", || {
            pool.state() == PoolState::Terminated
        });
        assert_eq!(state_after(stop), PoolState::Terminated);
        assert_eq!(state_after(Pool::shutdown), PoolState::Terminated);
    });
}

#[test]
fn a_long_task_sees_the_pool_stopping() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let submitter = pool.submitter();
        let long_task = pool
            .submit(move || comes_true(|| submitter.state() == PoolState::Stopping))
            .unwrap();
        assert!(pool.shutdown_now().is_empty());
        assert!(long_task.join().unwrap());
    });
}

#[test]
fn idle_and_empty_pools_terminate() {
    watched(|| {
        for idle in STRATEGIES {
            for prestart in [true, false] {
                let pool = fixed(3, 1).idle(idle).prestart(prestart).build().unwrap();
                assert!(!pool.wait_terminated(BRIEF));
                pool.shutdown();
                assert!(pool.wait_terminated(PATIENCE));
                pool.wait_idle();
            }
        }
    });
}

#[test]
fn a_submit_that_races_shutdown_runs_or_goes_back() {
    watched(|| {
        for round in 0..scaled(400) {
            let builder = elastic(round % 3, 2, round % 5).idle(STRATEGIES[round % 4]);
            let (pool, tally, start) = (builder.build().unwrap(), Tally::new(), Barrier::new(3));
            let submit_until_refused = || {
                start.wait();
                (0..)
                    .take_while(|_| pool.execute(tally.task()).is_ok())
                    .count()
            };
            let (accepted, returned) = thread::scope(|threads| {
                let submitters = [(); 2].map(|()| threads.spawn(submit_until_refused));
                start.wait();
                let returned = if round % 7 < 3 {
                    pool.shutdown_now().len()
                } else {
                    pool.shutdown();
                    0
                };
                let accepted: usize = submitters.map(|thread| thread.join().unwrap()).iter().sum();
                (accepted, returned)
            });
            assert!(pool.wait_terminated(PATIENCE));
            assert_eq!(tally.runs_and_drops(), (accepted - returned, accepted + 2));
        }
    });
}

#[test]
fn drop_refuses_outsiders_but_waits_for_tasks_and_what_they_submit() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let (outsider, tally) = (pool.submitter(), Tally::new());
        let (submitter, children) = (pool.submitter(), [(); 4].map(|()| tally.task()));
        pool.execute(move || {
            children
                .into_iter()
                .for_each(|child| submitter.execute(child).unwrap())
        })
        .unwrap();

        let dropper = thread::spawn(move || drop(pool));
        eventually("the drop has begun", || {
            outsider.state() != PoolState::Running
        });
        assert_eq!(refusal(outsider.execute(|| ())), RejectReason::ShutDown);
        assert!(!dropper.is_finished());
        gate.open();
        dropper.join().unwrap();
        assert_eq!(tally.runs_and_drops(), (4, 4));
        assert_eq!(outsider.state(), PoolState::Terminated);
    });
}

#[test]
fn a_task_can_wait_for_its_child_on_another_worker_during_drop() {
    watched(|| {
        let pool = fixed(2, 4).build().unwrap();
        let submitter = pool.submitter();
        let parent = pool
            .submit(move || {
                eventually("the drop has begun", || {
                    submitter.state() != PoolState::Running
                });
                submitter.submit(|| ()).unwrap().wait_timeout(PATIENCE)
            })
            .unwrap();
        drop(pool);
        assert!(parent.join().unwrap());
    });
}

#[test]
fn shutdown_refuses_even_the_pools_own_tasks() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2));
        let submitter = pool.submitter();
        let parent = pool
            .submit(move || refusal(submitter.execute(|| ())))
            .unwrap();
        pool.shutdown();
        gate.open();
        assert_eq!(parent.join().unwrap(), RejectReason::ShutDown);
    });
}

#[test]
fn drop_does_not_wait_after_shutdown_background_or_while_panicking() {
    watched(|| {
        let drops: [fn(Pool); 2] = [
            |pool| pool.shutdown_background(),
            |pool| {
                panic_of(move || {
                    let _pool = pool;
                    boom("owner");
                });
            },
        ];
        for drop_without_waiting in drops {
            let (pool, gate) = busy(fixed(1, 1));
            let (submitter, queued) = (pool.submitter(), pool.submit(|| 42).unwrap());
            drop_without_waiting(pool);
            gate.open();
            assert_eq!(queued.join().unwrap(), 42);
            eventually("it terminates", || {
                submitter.state() == PoolState::Terminated
            });
        }
    });
}

#[test]
fn the_last_submitter_frees_the_callbacks() {
    watched(|| {
        let tally = Tally::new();
        let token = tally.token();
        let pool = fixed(2, 1)
            .before_task(move || _ = std::hint::black_box(&token))
            .build()
            .unwrap();
        let submitter = pool.submitter();
        drop(pool);
        drop(submitter);
        assert_eq!(tally.drops(), 1);
    });
}
