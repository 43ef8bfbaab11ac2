//! Watching a pool.

use std::thread;

use handoff_pool::{OnFull, Pool, Submitter};

use crate::support::*;

/// The index of each of `workers` workers that are busy at once.
fn worker_indices(pool: &Submitter, workers: usize) -> Vec<Option<usize>> {
    let (gate, indices) = (Gate::new(), Log::new());
    for _ in 0..workers {
        let (submitter, gate, indices) = (pool.clone(), gate.clone(), indices.clone());
        let task = move || {
            indices.push(submitter.current_thread_index());
            gate.pass();
        };
        pool.execute(task).unwrap();
    }
    gate.await_arrivals(workers);
    gate.open();
    indices.take_sorted()
}

#[test]
fn every_counter_is_exact_after_wait_idle() {
    watched(|| {
        let pool = fixed(2, 3).on_full(OnFull::Reject).build().unwrap();
        // Any other call may leave its task in the queue for a worker that seems to be awake.
        let gate = Gate::new();
        (0..2).for_each(|_| pool.try_handoff(gate.task()).unwrap());
        gate.await_arrivals(2);
        pool.execute(|| boom("task")).unwrap();
        assert!(pool.submit(|| ()).unwrap().cancel());
        let _panicked = pool.submit(|| boom("task")).unwrap();
        pool.execute(|| ()).unwrap();
        pool.execute(|| ()).unwrap_err();
        pool.try_handoff(|| ()).unwrap_err();
        pool.execute_timeout(|| (), BRIEF).unwrap_err();
        let stats = pool.stats();
        assert_eq!((stats.threads, stats.idle_threads, stats.queued), (2, 0, 3));

        gate.open();
        pool.wait_idle();
        let stats = pool.stats();
        assert_eq!((stats.threads, stats.idle_threads, stats.queued), (2, 2, 0));
        assert_eq!(
            (stats.completed, stats.panicked, stats.cancelled),
            (5, 2, 1)
        );
        assert_eq!((stats.rejected, stats.handed_off), (3, 2));
    });
}

#[test]
fn counts_outlive_the_workers_that_made_them() {
    watched(|| {
        let pool = elastic(0, 3, 0).keep_alive(BRIEF).build().unwrap();
        for round in 1..=3 {
            occupy(&pool, 3).open();
            pool.wait_idle();
            await_threads(&pool, 0);
            assert_eq!(
                (pool.stats().completed, pool.stats().peak_threads),
                (3 * round, 3)
            );
        }
        let submitter = pool.submitter();
        drop(pool);
        assert_eq!(submitter.stats().completed, 9);
    });
}

#[test]
fn stats_stay_plausible_under_load() {
    watched(|| {
        let pool = elastic(1, 3, 4).build().unwrap();
        let tasks = scaled(5000) as u64;
        thread::scope(|threads| {
            threads.spawn(|| (0..tasks).for_each(|_| pool.execute(|| ()).unwrap()));
            let mut completed = 0;
            eventually("all tasks are counted", || {
                let stats = pool.stats();
                assert!(
                    stats.threads <= 3 && stats.idle_threads <= 3 && stats.queued <= 4,
                    "{stats:?}"
                );
                assert!((completed..=tasks).contains(&stats.completed), "{stats:?}");
                completed = stats.completed;
                completed == tasks
            });
        });
    });
}

#[test]
fn wait_idle_holds_every_waiter_until_the_last_descendant_ends() {
    watched(|| {
        let (pool, parent) = busy(fixed(1, 4));
        let child = Gate::new();
        let (submitter, task) = (pool.submitter(), child.task());
        pool.execute(move || submitter.execute(task).unwrap())
            .unwrap();
        thread::scope(|threads| {
            let waiters = [(); 3].map(|()| threads.spawn(|| pool.wait_idle()));
            parent.open();
            child.await_arrivals(1);
            stays_true("they wait", || {
                !waiters.iter().any(|waiter| waiter.is_finished())
            });
            child.open();
        });
    });
}

#[test]
fn wait_idle_misses_no_task_that_hops_between_workers() {
    watched(|| {
        fn hop(pool: Submitter, hops_left: usize, last: impl FnOnce() + Send + 'static) {
            match hops_left {
                0 => last(),
                _ => pool
                    .clone()
                    .execute(move || hop(pool, hops_left - 1, last))
                    .unwrap(),
            }
        }
        for idle in STRATEGIES {
            let (pool, tally) = (fixed(3, 2).idle(idle).build().unwrap(), Tally::new());
            for round in 1..=scaled(100) {
                hop(pool.submitter(), 10, tally.task());
                pool.wait_idle();
                assert_eq!(tally.runs_and_drops(), (round, round));
            }
        }
    });
}

#[test]
fn only_a_pools_own_workers_have_an_index() {
    watched(|| {
        let (pool, other) = (Pool::new(3).unwrap(), Pool::new(1).unwrap());
        assert_eq!(worker_indices(&pool, 3), [Some(0), Some(1), Some(2)]);
        assert_eq!(pool.current_thread_index(), None);
        let submitter = pool.submitter();
        assert_eq!(
            on_worker(&other, move |_| submitter.current_thread_index()),
            None
        );
    });
}

#[test]
fn indices_are_reused() {
    watched(|| {
        let pool = elastic(0, 2, 0)
            .keep_alive(std::time::Duration::ZERO)
            .build()
            .unwrap();
        for _ in 0..scaled(100) {
            assert_eq!(worker_indices(&pool, 2), [Some(0), Some(1)]);
        }
    });
}
