//! A worker that joins a task of a serial lane. A false "could never end" fails the model.

use super::{serial, unlimited};
use crate::queue::task_queue::{Limit, TaskQueue};
use crate::support::{Data, Held, Probe, SOON, Search, race, workers};
use crate::task::arena::SharedArena;
use crate::task::inline::Task;
use modelled_pool::{Priority, Submitter};
use std::sync::Arc;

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

/// The joiner leaves the older task to a worker that is about to retire.
#[test]
fn a_stalled_join_against_a_retirement() {
    Search::preempting(1).reading_stale(1).check(|| {
        // With room in the pool's own queue, the lane's turn is no reason to grow.
        let pool = workers(1, 2, 1).keep_alive(SOON).build().unwrap();
        let (lane, state, probe) = (serial(&pool, 2), Data::default(), Probe::default());
        let joiner = joiner(&pool, &lane, 1, &state, &probe);
        let spare = Held::worker_of(&unlimited(&pool, 0));
        race(|| {
            spare.release();
            joiner.release();
            probe.wait();
        });
        assert_eq!(state.get(), 2);
    });
}

/// A joiner takes the oldest task out of the ring to look at it, and puts it back in the list.
#[test]
fn a_joiners_look_hides_no_task_from_shutdown_now() {
    Search::EXHAUSTIVE.check(|| {
        let queue = Arc::new(TaskQueue::new(1));
        let task = Task::from_closure(|| {}, &SharedArena::default());
        assert!(queue.push(task, Limit::Capacity).is_ok());
        let looked_at = Arc::clone(&queue);
        race(|| {
            let joiner = loom::thread::spawn(move || looked_at.pop_if(|_| false).is_none());
            assert!(queue.withdraw_oldest(&mut Vec::new()).is_some());
            assert!(joiner.join().unwrap());
        });
    });
}
