//! Clearing out spent tasks hides no live one. A model sifts as soon as two tasks wait.

use crate::support::{Data, Held, Probe, Search, Signal, beside, one_worker, race, workers};
use modelled_pool::Submitter;

/// Spills `task`, and then a child that is run in place, which sifts the spill.
fn spill_and_sift(pool: &Submitter, task: impl FnOnce() + Send + 'static) {
    pool.execute(task).unwrap();
    pool.submit(|| {}).unwrap().join().unwrap();
}

#[test]
fn sifting_against_a_worker_going_idle() {
    Search::preempting(1).check(|| {
        let (pool, probe, end) = (
            workers(2, 2, 0).build().unwrap(),
            Probe::default(),
            Signal::default(),
        );
        let (inner, task, block) = (pool.submitter(), probe.task(), end.blocker());
        let sifter = Held::before(&pool, move || {
            spill_and_sift(&inner, task);
            block();
        });
        let other = Held::worker_of(&pool);
        sifter.release();
        race(|| {
            other.release();
            probe.wait();
        });
        end.raise();
    });
}

#[test]
fn sifting_against_shutdown_now() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
        let (inner, task) = (pool.submitter(), runs.task());
        let (spilled, resumed) = (Signal::default(), Signal::default());
        let (tell, block) = (spilled.clone(), resumed.blocker());
        pool.execute(move || {
            inner.execute(task).unwrap();
            let child = inner.submit(|| {}).unwrap();
            tell.raise();
            block();
            drop(child.join());
        })
        .unwrap();
        spilled.wait();
        race(|| {
            resumed.raise();
            pool.shutdown_now().into_iter().for_each(|task| task.run());
        });
        drop(pool);
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn an_outside_sifting_against_termination() {
    Search::preempting(1).check(|| {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        let open_scope = |pool: &Submitter| pool.scope(|scope| drop(scope.spawn(|| {})));
        (0..2).for_each(|_| open_scope(&pool));
        let owner = beside(&pool, open_scope);
        held.release();
        race(|| {
            pool.shutdown();
            assert!(pool.wait_terminated(std::time::Duration::MAX));
            owner.join().unwrap();
        });
    });
}
