//! Sleepers that are spared while there is a lookout are woken in the end.

use crate::support::{Held, Probe, Search, Signal, race, workers};

/// With a queue this long, a model's first wake-up already looks like a storm.
const ROOMY: usize = 256;

#[test]
fn a_push_against_the_lookouts_leaving() {
    Search::preempting(2).check(|| {
        let pool = workers(3, 3, ROOMY).build().unwrap();
        let (awake, lookout) = (Held::worker_of(&pool), Held::worker_of(&pool));
        let (end, probe) = (Signal::default(), Probe::default());
        race(|| {
            lookout.release();
            pool.execute(end.blocker()).unwrap();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        end.raise();
        awake.release();
    });
}

#[test]
fn wait_idle_outlasts_the_lookout() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, ROOMY).build().unwrap();
        let (lookout, end) = (Held::worker_of(&pool), Signal::default());
        race(|| {
            lookout.release();
            pool.wait_idle();
            (0..2).for_each(|_| pool.try_handoff(end.blocker()).unwrap());
        });
        end.raise();
    });
}

#[test]
fn the_worker_that_a_lone_caller_joined_keeps_no_lookout() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, ROOMY).build().unwrap();
        let busy = Held::worker_of(&pool);
        race(|| {
            pool.submit(|| {}).unwrap().join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
        busy.release();
    });
}
