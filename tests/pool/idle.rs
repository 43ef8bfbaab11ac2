//! However workers wait, no task is stranded.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::IdleStrategy;

use crate::support::*;

#[test]
fn a_task_runs_at_whatever_moment_the_worker_goes_idle() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = fixed(1, 4).idle(idle).build().unwrap();
            let tally = Tally::new();
            for round in 1..=scaled(600) {
                pool.execute(tally.task()).unwrap();
                tally.await_runs(round);
                // Sweeps across the moment at which spinning turns into sleeping.
                let next = Instant::now() + Duration::from_nanos(100 * round as u64);
                while Instant::now() < next {}
            }
        }
    });
}

#[test]
fn tasks_that_wait_for_each_other_all_start() {
    watched(|| {
        for idle in STRATEGIES {
            for spinners in [0, 1, 3] {
                let pool = fixed(3, 8)
                    .idle(idle)
                    .max_spinners(spinners)
                    .build()
                    .unwrap();
                for _ in 0..scaled(40) {
                    let all = Arc::new(Barrier::new(4));
                    for _ in 0..3 {
                        let all = all.clone();
                        pool.execute(move || {
                            all.wait();
                        })
                        .unwrap();
                    }
                    all.wait();
                }
            }
        }
    });
}

#[test]
fn a_blocked_worker_holds_up_no_other_task() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = fixed(2, 16).idle(idle).build().unwrap();
            let (gate, tally, tasks) = (occupy(&pool, 1), Tally::new(), scaled(2000));
            (0..tasks).for_each(|_| pool.execute(tally.task()).unwrap());
            tally.await_runs(tasks);
            gate.open();
        }
    });
}

#[test]
fn switching_strategy_under_load_loses_nothing() {
    watched(|| {
        let pool = fixed(2, 2).build().unwrap();
        let (tally, tasks) = (Tally::new(), scaled(3000));
        thread::scope(|threads| {
            threads.spawn(|| (0..tasks).for_each(|_| pool.execute(tally.task()).unwrap()));
            for idle in STRATEGIES
                .into_iter()
                .cycle()
                .take_while(|_| tally.runs() < tasks)
            {
                pool.set_idle(idle);
                pool.keep_hot(Duration::from_micros(20));
                thread::yield_now();
            }
        });
        assert_full_capacity(&pool);
    });
}

#[test]
fn spinning_workers_need_no_wakeups() {
    watched(|| {
        let pool = fixed(1, 4).idle(IdleStrategy::Spin).build().unwrap();
        (0..scaled(200)).for_each(|_| on_worker(&pool, |_| ()));
        pool.wait_idle();
        assert_eq!(pool.stats().wakeups, 0);
    });
}

#[test]
fn a_sleeping_worker_counts_as_a_wakeup() {
    watched(|| {
        let pool = fixed(1, 4).idle(IdleStrategy::Park).build().unwrap();
        eventually("a task finds the worker asleep", || {
            on_worker(&pool, |_| ());
            pool.stats().wakeups > 0
        });
    });
}
