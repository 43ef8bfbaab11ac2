//! Borrowing tasks finish inside their scope, whoever runs them.

use crate::support::{Data, Held, Search, Signal, beside, one_worker, race, workers};
use modelled_pool::{OnFull, Submitter};

/// Runs one task in a scope, and says whether a worker took it.
fn one_task(pool: &Submitter) -> bool {
    let (runs, mut on_worker) = (Data::default(), false);
    let run = runs.task();
    pool.scope(|scope| {
        scope.spawn(|| {
            run();
            on_worker = pool.current_thread_index().is_some();
        });
    });
    assert_eq!(runs.get(), 1);
    on_worker
}

#[test]
fn the_owner_or_a_worker_runs_a_task() {
    Search::preempting(2).expect([false, true], || {
        let pool = one_worker(1).build().unwrap();
        race(|| one_task(&pool))
    });
}

#[test]
fn a_scope_ends_after_an_unwanted_result_is_dropped() {
    struct BumpOnDrop<'a>(&'a Data);

    impl Drop for BumpOnDrop<'_> {
        fn drop(&mut self) {
            self.0.bump();
        }
    }

    Search::preempting(2).check(|| {
        let (pool, drops) = (one_worker(1).build().unwrap(), Data::default());
        race(|| {
            pool.scope(|scope| drop(scope.spawn(|| BumpOnDrop(&drops))));
            assert_eq!(drops.get(), 1);
        });
    });
}

#[test]
fn a_scoped_join_against_a_worker() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        race(|| {
            pool.scope(|scope| {
                scope.spawn(runs.task()).join().unwrap();
                assert_eq!(runs.get(), 1);
            });
        });
    });
}

#[test]
fn a_task_that_waits_for_its_child_wakes_the_owner() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(1).build().unwrap(), Signal::default());
        race(|| {
            pool.scope(|scope| {
                scope.spawn(|| {
                    scope.spawn(|| met.raise());
                    met.wait();
                });
            });
        });
    });
}

#[test]
fn a_task_spawned_as_the_worker_leaves_gets_a_helper() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(1).build().unwrap(), Signal::default());
        race(|| {
            pool.scope(|scope| {
                scope.spawn(|| {});
                scope.spawn(|| met.raise());
                met.wait();
            });
        });
    });
}

#[test]
fn tasks_that_wait_for_each_other_each_get_a_worker() {
    Search::preempting(1).check(|| {
        let (pool, met) = (workers(2, 2, 1).build().unwrap(), Signal::default());
        race(|| {
            pool.scope(|scope| {
                scope.spawn(|| met.wait());
                scope.spawn(|| met.raise());
                met.wait();
            });
        });
    });
}

#[test]
fn a_request_against_going_idle() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(0).build().unwrap(), Signal::default());
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            pool.scope(|scope| {
                scope.spawn(|| met.raise());
                met.wait();
            });
        });
    });
}

#[test]
fn shutdown_now_takes_no_borrowing_task() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            let owner = beside(&pool, one_task);
            assert!(pool.shutdown_now().is_empty());
            owner.join().unwrap();
        });
        held.release();
    });
}

#[test]
fn eviction_takes_no_borrowing_task() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).on_full(OnFull::DropOldest).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            let owner = beside(&pool, one_task);
            (0..2).for_each(|_| pool.execute(|| {}).unwrap());
            owner.join().unwrap();
        });
        held.release();
    });
}

#[test]
fn map_keeps_its_order_whoever_takes_an_item() {
    Search::preempting(1).expect([0, 1, 2, 3], || {
        let pool = one_worker(1).build().unwrap();
        let items: [Data; 3] = Default::default();
        let visit = |(index, item): (usize, &Data)| {
            item.bump();
            (index, pool.current_thread_index().is_some())
        };
        let visits = race(|| pool.map(items.iter().enumerate(), visit));
        assert!(items.iter().all(|item| item.get() == 1));
        assert!(visits.iter().map(|visit| visit.0).eq(0..3));
        visits.iter().filter(|visit| visit.1).count()
    });
}

#[test]
fn jobs_that_a_helper_moves_to_its_shard_stay_within_reach() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(1).build().unwrap(), Signal::default());
        let held = Held::worker_of(&pool);
        pool.scope(|scope| {
            scope.spawn(|| met.wait());
            scope.spawn(|| met.raise());
            scope.spawn(|| {});
            loom::explore();
            held.release();
        });
        loom::stop_exploring();
    });
}

/// A push to a shard that has jobs makes no call.
#[test]
fn a_task_that_lands_behind_one_that_a_worker_has_counted_gets_a_helper() {
    Search::preempting(2).check(|| {
        let (pool, met) = (workers(2, 2, 1).build().unwrap(), Signal::default());
        pool.scope(|scope| {
            race(|| {
                scope.spawn(|| met.wait());
                scope.spawn(|| met.raise());
            });
            met.wait();
        });
    });
}
