//! A worker's join of a task on a lane.

use std::sync::{Arc, Barrier, mpsc};

use handoff_pool::{JoinHandle, Pool, Priority, Submitter};

use crate::support::*;
use crate::{lane_at, limited};

const NEVER: &str = "could never end";

fn join_child(lane: &Submitter) -> u32 {
    lane.submit(|| 42).unwrap().join().unwrap()
}

#[test]
fn a_pool_of_one_runs_a_child_in_place_and_counts_it_for_its_lane() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        for lane in [
            lane_at(&pool, Priority::Low),
            limited(&pool, 2),
            limited(&pool, 1),
        ] {
            let inside = lane.clone();
            assert_eq!(on_worker(&pool, move |_| join_child(&inside)), 42);
            lane.wait_idle();
            assert_eq!((lane.stats().completed, lane.stats().queued), (1, 0));
        }
    });
}

#[test]
fn a_serial_lanes_tasks_can_be_joined_in_order_on_a_pool_of_one() {
    watched(|| {
        let (pool, log) = (Pool::new(1).unwrap(), Log::new());
        let (lane, events) = (limited(&pool, 1), log.clone());
        on_worker(&pool, move |_| {
            let [first, second, third] =
                [1, 2, 3].map(|number| lane.submit(events.task(number)).unwrap());
            first.join().unwrap();
            assert!(second.cancel());
            third.join().unwrap();
        });
        assert_eq!(log.take(), [1, 3]);
    });
}

#[test]
fn a_join_out_of_order_waits_for_another_worker_or_starts_one() {
    watched(|| {
        for builder in [fixed(2, 8), elastic(1, 2, 8)] {
            let (pool, log) = (builder.build().unwrap(), Log::new());
            let (lane, events) = (limited(&pool, 1), log.clone());
            on_worker(&pool, move |_| {
                lane.execute(events.task(1)).unwrap();
                lane.submit(events.task(2)).unwrap().join().unwrap();
            });
            assert_eq!(log.take(), [1, 2]);
        }
    });
}

#[test]
fn a_join_out_of_order_on_a_pool_of_one_runs_the_tasks_ahead() {
    watched(|| {
        let (pool, log) = (Pool::new(1).unwrap(), Log::new());
        let (lane, events) = (limited(&pool, 1), log.clone());
        on_worker(&pool, move |_| {
            lane.execute(events.task(1)).unwrap();
            let second = lane.submit(events.task(2)).unwrap();
            lane.execute(events.task(3)).unwrap();
            second.join().unwrap();
            assert_eq!(events.take(), [1, 2]);
        });
        pool.wait_idle();
        assert_eq!(log.take(), [3]);
    });
}

#[test]
fn every_worker_can_join_a_serial_lane_behind_other_tasks() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        let lane = limited(&pool, 1);
        let parent = |_| {
            let lane = lane.clone();
            let parent = move || {
                lane.execute(|| ()).unwrap();
                join_child(&lane)
            };
            pool.submit(parent).unwrap()
        };
        for parent in Vec::from_iter((0..scaled(1000)).map(parent)) {
            assert_eq!(parent.join().unwrap(), 42);
        }
    });
}

#[test]
fn a_serial_task_that_joins_its_own_lane_panics() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        let lane = limited(&pool, 1);
        let message = on_worker(&lane, |lane| panic_of(|| join_child(lane)));
        assert!(message.contains(NEVER), "{message}");
        assert_eq!(join_child(&lane), 42);
    });
}

#[test]
fn of_joins_that_hold_each_others_permits_exactly_one_panics() {
    watched(|| {
        let pool = Pool::new(4).unwrap();
        let (pair, left, right) = (limited(&pool, 2), limited(&pool, 1), limited(&pool, 1));
        for parents in [[(&pair, &pair); 2], [(&left, &right), (&right, &left)]] {
            let both = Arc::new(Barrier::new(2));
            let handles = parents.map(|(own, childs)| {
                let (both, childs) = (both.clone(), childs.clone());
                let parent = move || {
                    both.wait();
                    join_child(&childs)
                };
                own.submit(parent).unwrap()
            });
            let errors =
                Vec::from_iter(handles.into_iter().filter_map(|handle| handle.join().err()));
            assert!(
                matches!(&errors[..], [error] if error.to_string().contains(NEVER)),
                "{errors:?}"
            );
            pool.wait_idle();
        }
    });
}

#[test]
fn joins_that_can_end_never_panic() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        for limit in [1, 2] {
            let lane = limited(&pool, limit);
            let parent = |_| {
                let lane = lane.clone();
                pool.submit(move || join_child(&lane)).unwrap()
            };
            let parents = Vec::from_iter((0..scaled(1000)).map(parent));
            parents
                .into_iter()
                .for_each(|parent| assert_eq!(parent.join().unwrap(), 42));
        }
    });
}

#[test]
fn a_future_on_a_serial_lane_can_be_joined_on_a_pool_of_one() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let lane = limited(&pool, 1);
        assert_eq!(
            on_worker(&pool, move |_| lane
                .spawn(async { 42 })
                .unwrap()
                .join()
                .unwrap()),
            42
        );
    });
}

/// Has a worker join the second of two tasks, which it can't run itself. Returns the handles of the
/// first and of the joiner.
fn join_out_of_order(pool: &Pool, lane: &Submitter) -> (JoinHandle<()>, JoinHandle<()>) {
    let (gate, (send, second)) = (Gate::new(), mpsc::channel::<JoinHandle<()>>());
    let arrive = gate.task();
    gate.open();
    let joiner = pool.submit(move || {
        arrive();
        second.recv().unwrap().join().unwrap();
    });
    gate.await_arrivals(1);
    let first = lane.submit(|| ()).unwrap();
    send.send(lane.submit(|| ()).unwrap()).unwrap();
    let joiner = joiner.unwrap();
    stays_true("the join waits", || !joiner.is_finished());
    (first, joiner)
}

#[test]
fn a_join_goes_on_when_a_shrink_takes_the_worker_that_it_waits_for() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let other = occupy(&pool, 1);
        let (_first, joiner) = join_out_of_order(&pool, &limited(&pool, 1));
        pool.resize(1, 1).unwrap();
        other.open();
        joiner.join().unwrap();
    });
}

#[test]
fn a_join_that_a_cancel_has_unblocked_does_not_count_as_stuck() {
    watched(|| {
        let (pool, gate) = (Pool::new(2).unwrap(), Gate::new());
        let (lane, wait) = (limited(&pool, 1), gate.task());
        let later = pool.submit(move || {
            wait();
            lane.execute(|| ()).unwrap();
            join_child(&lane)
        });
        gate.await_arrivals(1);
        let (first, earlier) = join_out_of_order(&pool, &limited(&pool, 1));
        assert!(first.cancel());
        gate.open();
        assert_eq!(later.unwrap().join().unwrap(), 42);
        earlier.join().unwrap();
    });
}
