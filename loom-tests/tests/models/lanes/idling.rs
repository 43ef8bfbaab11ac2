//! `wait_idle` returns when a lane's tasks have ended, and no sooner.

use super::{lane_of, serial, unlimited};
use crate::support::{Data, Held, SOON, Search, beside, one_worker, race};
use modelled_pool::Priority;

#[test]
fn wait_idle_against_a_queued_task() {
    Search::preempting(3).check(|| {
        let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
        let (lane, held) = (unlimited(&pool, 1), Held::worker_of(&pool));
        lane.execute(runs.task()).unwrap();
        race(|| {
            held.release();
            lane.wait_idle();
        });
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn wait_idle_against_a_task_that_queues_another() {
    Search::preempting(2).check(|| {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let lane = serial(&pool, 1);
        let (inner, child) = (lane.clone(), runs.task());
        let held = Held::before(&lane, move || inner.execute(child).unwrap());
        // A rival, so that the lane gives up its worker between the two.
        let rival = pool.lane().priority(Priority::High);
        rival.build().unwrap().execute(|| {}).unwrap();
        race(|| {
            held.release();
            lane.wait_idle();
            assert_eq!(runs.get(), 1);
        });
    });
}

/// A sweep makes an empty queue look as if it had an entry.
#[test]
fn wait_idle_against_a_sweep() {
    Search::preempting(2).check(|| {
        let pool = one_worker(0).build().unwrap();
        let lane = lane_of(&pool, 0).max_running(1).max_wait(SOON);
        let (lane, held) = (lane.build().unwrap(), Held::worker_of(&pool));
        race(|| {
            let sweeper = beside(&lane, |lane| assert!(lane.try_execute(|| {}).is_err()));
            lane.wait_idle();
            sweeper.join().unwrap();
        });
        held.release();
    });
}

/// The second submitter leaves its task to a turn that the first has yet to push.
#[test]
fn the_pools_wait_idle_against_a_turn_on_its_way() {
    Search::preempting(2).reading_stale(0).check(|| {
        let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
        let (lane, held) = (unlimited(&pool, 2), Held::worker_of(&pool));
        let submitter = pool.submitter();
        race(|| {
            let second = beside(&lane, move |lane| {
                lane.execute(runs.task()).unwrap();
                held.release();
                submitter.wait_idle();
                assert_eq!(runs.get(), 1);
            });
            lane.execute(|| {}).unwrap();
            second.join().unwrap();
        });
    });
}
