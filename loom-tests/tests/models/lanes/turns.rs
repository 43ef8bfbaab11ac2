//! A submitter that finds the turn out, or no permit free, leaves its task to a worker.

use super::{serial, unlimited};
use crate::support::{
    Data, Held, Probe, Search, Signal, one_worker, race, two_tasks_start_in_order,
    wait_until_others_block, workers,
};

#[test]
fn a_release_against_a_push() {
    Search::preempting(2).reading_stale(1).check(|| {
        let (pool, probe) = (one_worker(0).build().unwrap(), Probe::default());
        let lane = serial(&pool, 1);
        let held = Held::worker_of(&lane);
        race(|| {
            held.release();
            lane.execute(probe.task()).unwrap();
            probe.wait();
        });
    });
}

#[test]
fn a_release_against_a_poll() {
    Search::preempting(2).check(|| {
        let (pool, probe) = (one_worker(0).build().unwrap(), Probe::default());
        let lane = serial(&pool, 1);
        let (held, task) = (Held::worker_of(&lane), probe.task());
        race(|| {
            held.release();
            drop(lane.spawn(async move { task() }).unwrap());
            probe.wait();
        });
    });
}

#[test]
fn a_returning_turn_against_a_push() {
    Search::preempting(2).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let (lane, probe, end) = (unlimited(&pool, 2), Probe::default(), Signal::default());
        let [first, second] = [(); 2].map(|()| Held::worker_of(&pool));
        lane.execute(end.blocker()).unwrap();
        race(|| {
            first.release();
            lane.execute(probe.task()).unwrap();
        });
        // The first worker is stuck in the blocker before the second can help.
        wait_until_others_block();
        second.release();
        probe.wait();
        end.raise();
    });
}

#[test]
fn a_serial_lane_keeps_its_order_as_it_goes_idle() {
    Search::preempting(2).reading_stale(0).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        two_tasks_start_in_order(&serial(&pool, 2));
    });
}

/// The second task goes straight to the other worker.
#[test]
fn a_serial_task_sees_the_last_ones_writes() {
    Search::preempting(2).expect([false, true], || {
        let (pool, state) = (workers(2, 2, 0).build().unwrap(), Data::default());
        let lane = serial(&pool, 0);
        let held = Held::before(&lane, state.task());
        let is_taken = race(|| {
            held.release_and_yield();
            lane.try_handoff(state.task()).is_ok()
        });
        pool.wait_idle();
        assert_eq!(state.get(), 1 + usize::from(is_taken));
        is_taken
    });
}

#[test]
fn a_release_against_a_submitter_that_waits_for_the_permit() {
    Search::preempting(1).reading_stale(1).check(|| {
        let (pool, probe) = (one_worker(0).build().unwrap(), Probe::default());
        let lane = serial(&pool, 0);
        let held = Held::worker_of(&lane);
        race(|| {
            held.release();
            lane.execute(probe.task()).unwrap();
            probe.wait();
        });
    });
}
