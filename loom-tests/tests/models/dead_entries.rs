//! A task that is cancelled, or run by its joiner, leaves a dead entry. That takes no room, and
//! clearing it out hides no live one. A model compacts an overflow list as soon as it holds two.

use crate::support::{
    Data, Held, Probe, Search, Signal, assert_whole, beside, one_worker, race, workers,
};
use modelled_pool::Submitter;

/// Spills a child that is run in place, and then `task`, which compacts the list.
fn spill_and_compact(pool: &Submitter, task: impl FnOnce() + Send + 'static) {
    pool.submit(|| {}).unwrap().join().unwrap();
    pool.execute(task).unwrap();
}

#[test]
fn compaction_against_a_worker_going_idle() {
    Search::preempting(1).check(|| {
        let (pool, probe, end) = (
            workers(2, 2, 0).build().unwrap(),
            Probe::default(),
            Signal::default(),
        );
        let (inner, task, block) = (pool.submitter(), probe.task(), end.blocker());
        let compactor = Held::before(&pool, move || {
            spill_and_compact(&inner, task);
            block();
        });
        let other = Held::worker_of(&pool);
        compactor.release();
        race(|| {
            other.release();
            probe.wait();
        });
        end.raise();
    });
}

#[test]
fn compaction_against_shutdown_now() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
        let (inner, task) = (pool.submitter(), runs.task());
        let (spilled, resumed) = (Signal::default(), Signal::default());
        let (tell, block) = (spilled.clone(), resumed.blocker());
        pool.execute(move || {
            let child = inner.submit(|| {}).unwrap();
            inner.execute(task).unwrap();
            tell.raise();
            block();
            drop(child.join());
            (0..4).for_each(|_| drop(inner.execute(|| {})));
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
fn an_outside_compaction_against_termination() {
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

#[test]
fn a_cancel_admits_a_waiter() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (held, handle) = (Held::worker_of(&pool), pool.submit(|| {}).unwrap());
        race(|| {
            let waiter = beside(&pool, |pool| pool.execute(|| {}).unwrap());
            assert!(handle.cancel());
            waiter.join().unwrap();
        });
        held.release();
    });
}

#[test]
fn a_dead_entrys_room_goes_to_one_of_two_submitters() {
    Search::preempting(2).expect([[false, true], [true, false]], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        assert!(pool.submit(|| {}).unwrap().cancel());
        let offer = |pool: &Submitter| pool.try_execute(|| {}).is_ok();
        let accepted = race(|| {
            let other = beside(&pool, offer);
            [offer(&pool), other.join().unwrap()]
        });
        held.release();
        accepted
    });
}

#[test]
fn compaction_makes_no_room() {
    Search::preempting(2).expect([[false, true], [true, false]], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        (0..2).for_each(|_| assert!(pool.submit(|| {}).unwrap().cancel()));
        let offer = |pool: &Submitter| pool.try_execute(|| {}).is_ok();
        let accepted = race(|| {
            let other = beside(&pool, offer);
            [offer(&pool), other.join().unwrap()]
        });
        held.release();
        assert_whole(&pool);
        accepted
    });
}

#[test]
fn a_cancel_against_a_pop_leaves_the_capacity_as_it_was() {
    Search::preempting(2).expect([false, true], || {
        let pool = one_worker(1).build().unwrap();
        let (held, handle) = (Held::worker_of(&pool), pool.submit(|| {}).unwrap());
        let is_cancelled = race(|| {
            held.release();
            let is_cancelled = handle.cancel();
            if is_cancelled {
                pool.try_execute(|| {}).unwrap();
            }
            is_cancelled
        });
        assert_whole(&pool);
        is_cancelled
    });
}
