//! A worker that joins a task of a serial lane. A false "could never end" fails the model.

use super::{lane_of, serial};
use crate::support::{Data, Held, Probe, Search, race, wait_until_others_block, workers};
use modelled_pool::{OnFull, Priority, Submitter};

/// A worker of `pool` that will join a task on `lane`, behind `ahead` others, and then finish `probe`.
fn joiner(pool: &Submitter, lane: &Submitter, ahead: usize, state: &Data, probe: &Probe) -> Held {
    let (lane, state, finish) = (lane.clone(), state.clone(), probe.task());
    Held::before(pool, move || {
        (0..ahead).for_each(|_| lane.execute(state.task()).unwrap());
        lane.submit(state.task()).unwrap().join().unwrap();
        finish();
    })
}

/// The worker that releases goes on to a task that blocks, so the joiner must run its own.
#[test]
fn a_stalled_join_against_a_release() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let (lane, state, probe) = (serial(&pool, 1), Data::default(), Probe::default());
        let running = Held::before(&lane, state.task());
        let joiner = joiner(&pool, &lane, 0, &state, &probe);
        let (rival, done) = (pool.lane().priority(Priority::High), probe.clone());
        let rival = rival.build().unwrap();
        rival.execute(move || done.wait()).unwrap();
        race(|| {
            running.release();
            joiner.release();
            probe.wait();
        });
        assert_eq!(state.get(), 2);
    });
}

#[test]
fn two_joiners_of_one_serial_lane_both_go_on() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let (lane, state) = (serial(&pool, 2), Data::default());
        let probes = [Probe::default(), Probe::default()];
        let joiners = probes
            .each_ref()
            .map(|probe| joiner(&pool, &lane, 0, &state, probe));
        race(|| {
            joiners.iter().for_each(Held::release);
            probes.iter().for_each(Probe::wait);
        });
        assert_eq!(state.get(), 2);
    });
}

/// The joiner and a worker with the lane's turn race for each of two tasks.
#[test]
fn a_join_behind_another_task_against_the_turn() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let (lane, state, probe) = (serial(&pool, 2), Data::default(), Probe::default());
        let joiner = joiner(&pool, &lane, 1, &state, &probe);
        let other = Held::worker_of(&pool);
        race(|| {
            other.release();
            joiner.release();
            probe.wait();
        });
        assert_eq!(state.get(), 2);
    });
}

/// Each worker joins a task of the other's lane, but the first has lost its task by then.
#[test]
fn a_joiner_whose_task_was_evicted_is_no_part_of_a_cycle() {
    Search::preempting(1).reading_stale(0).check(|| {
        let (pool, probe) = (workers(2, 2, 0).build().unwrap(), Probe::default());
        let evicting = lane_of(&pool, 1).max_running(1).on_full(OnFull::DropOldest);
        let (evicting, other) = (evicting.build().unwrap(), serial(&pool, 1));
        let (own, theirs, task) = (evicting.clone(), other.clone(), probe.task());
        let second = Held::before(&evicting, move || {
            own.execute(|| {}).unwrap();
            theirs.submit(task).unwrap().join().unwrap();
        });
        let first = Held::before(&other, move || {
            evicting.submit(|| {}).unwrap().join().unwrap_err();
        });
        first.release();
        wait_until_others_block();
        race(|| {
            second.release();
            probe.wait();
        });
    });
}
