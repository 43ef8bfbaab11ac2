//! The rule for waking: sleepers that are spared while a worker searches are woken in the end.

use crate::support::{Held, Probe, Search, Signal, race, workers};

#[test]
fn a_push_against_the_end_of_a_search() {
    Search::preempting(2).check(|| {
        let pool = workers(3, 3, 2).build().unwrap();
        let (awake, searcher) = (Held::worker_of(&pool), Held::worker_of(&pool));
        let (end, probe) = (Signal::default(), Probe::default());
        race(|| {
            searcher.release();
            pool.execute(end.blocker()).unwrap();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        end.raise();
        awake.release();
    });
}

#[test]
fn wait_idle_outlasts_a_search() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, 2).build().unwrap();
        let (searcher, end) = (Held::worker_of(&pool), Signal::default());
        race(|| {
            searcher.release();
            pool.wait_idle();
            (0..2).for_each(|_| pool.try_handoff(end.blocker()).unwrap());
        });
        end.raise();
    });
}

#[test]
fn the_worker_that_a_lone_caller_joined_can_be_claimed() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, 2).build().unwrap();
        let busy = Held::worker_of(&pool);
        race(|| {
            pool.submit(|| {}).unwrap().join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
        busy.release();
    });
}
