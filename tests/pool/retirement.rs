//! Idle workers above the core count retire, and no others.

use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn surplus_workers_retire_down_to_core_and_come_back() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(2, 5, 0)
                .idle(idle)
                .keep_alive(BRIEF)
                .build()
                .unwrap();
            occupy(&pool, 5).open();
            await_threads(&pool, 2);
            stays_true("core workers stay", || pool.stats().threads == 2);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn no_worker_retires_before_its_keep_alive() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(0, 1, 0)
                .idle(idle)
                .keep_alive(3 * BRIEF)
                .build()
                .unwrap();
            let gate = occupy(&pool, 1);
            stays_true("a busy worker stays", || pool.stats().threads == 1);
            let still_busy = Instant::now();
            gate.open();
            await_threads(&pool, 0);
            assert!(still_busy.elapsed() >= 3 * BRIEF, "{idle:?}");
        }
    });
}

#[test]
fn workers_that_expire_together_stop_at_core() {
    watched(|| {
        let pool = elastic(2, 6, 0).keep_alive(Duration::ZERO).build().unwrap();
        for _ in 0..scaled(50) {
            let gate = Gate::new();
            (0..6).for_each(|_| pool.execute(gate.task()).unwrap());
            gate.open();
            eventually("the surplus is gone", || {
                let threads = pool.stats().threads;
                assert!(threads >= 2);
                threads == 2
            });
        }
    });
}

#[test]
fn retire_core_threads_empties_the_pool_which_still_works() {
    watched(|| {
        for idle in STRATEGIES {
            let builder = fixed(2, 2).retire_core_threads(true);
            let pool = builder.idle(idle).keep_alive(BRIEF).build().unwrap();
            await_threads(&pool, 0);
            assert_eq!(on_worker(&pool, |_| 42), 42);
            await_threads(&pool, 0);
        }
    });
}

#[test]
fn surplus_workers_retire_under_a_trickle() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(1, 4, 0)
                .idle(idle)
                .keep_alive(5 * BRIEF)
                .build()
                .unwrap();
            occupy(&pool, 4).open();
            eventually("one worker serves the trickle", || {
                on_worker(&pool, |_| ());
                pool.stats().threads == 1
            });
        }
    });
}

#[test]
fn a_task_that_races_the_last_workers_retirement_runs() {
    watched(|| {
        for idle in STRATEGIES {
            for capacity in [0, 2] {
                let builder = elastic(0, 1, capacity).keep_alive(Duration::ZERO);
                let (pool, tally) = (builder.idle(idle).build().unwrap(), Tally::new());
                for round in 1..=scaled(150) {
                    pool.execute(tally.task()).unwrap();
                    tally.await_runs(round);
                }
            }
        }
    });
}

#[test]
fn a_new_keep_alive_reaches_idle_workers() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(1, 3, 0).idle(idle).build().unwrap();
            occupy(&pool, 3).open();
            stays_true("no worker retires", || pool.stats().threads == 3);
            pool.set_keep_alive(BRIEF);
            await_threads(&pool, 1);
        }
    });
}
