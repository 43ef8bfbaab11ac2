//! A worker's join of a task on a lane.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use handoff_pool::{Pool, Priority, RejectReason, Submitter};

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
fn a_join_out_of_order_keeps_the_order_beside_other_workers() {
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

#[test]
fn a_join_out_of_order_ends_while_the_other_worker_joins_the_joiner() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let lane = pool.lane().max_running(1).build().unwrap();
        let (inside, both) = (pool.submitter(), Gate::new());
        let parent = move || {
            let arrive = both.task();
            let child = inside.submit(move || {
                arrive();
                lane.execute(|| ()).unwrap();
                lane.submit(|| ()).unwrap().join().unwrap();
            });
            both.await_arrivals(1);
            both.open();
            child.unwrap().join().unwrap();
        };
        assert!(pool.submit(parent).unwrap().wait_timeout(PATIENCE));
    });
}

#[test]
fn a_task_that_a_joiner_ran_ahead_of_its_own_is_over_before_the_next_begins() {
    watched(|| {
        let pool = fixed(1, 0).build().unwrap();
        let lane = limited(&pool, 1);
        on_worker(&pool, move |pool| {
            let (ahead, pool) = (lane.submit(|| ()).unwrap(), pool.clone());
            // A submit right after a join waits for that task's worker to have moved on.
            let join_and_submit = move || {
                assert!(ahead.is_finished());
                refusal(pool.try_handoff(|| ()))
            };
            let reason = lane.submit(join_and_submit).unwrap().join().unwrap();
            assert_eq!(reason, RejectReason::Full);
        });
    });
}

#[test]
fn a_join_ends_though_the_permit_went_to_a_worker_that_failed_to_start() {
    watched(|| {
        let (starts, (keep, kept)) = (AtomicUsize::new(0), mpsc::channel());
        let spawner = move |thread: thread::Builder, worker| match starts.fetch_add(1, SeqCst) {
            0 => spawn_with(None, thread, worker),
            1 => {
                keep.send(worker).unwrap();
                thread.spawn(|| ())
            }
            _ => spawn_with(Some(Fault::Error), thread, worker),
        };
        let builder = elastic(1, 2, 8).grow_first(true).spawner(spawner);
        let (pool, log) = (builder.build().unwrap(), Log::new());
        let (lane, events) = (limited(&pool, 1), log.clone());
        let join = move || {
            lane.execute(events.task(1)).unwrap();
            lane.submit(events.task(2)).unwrap().join().unwrap();
        };
        let joiner = pool.submit(join).unwrap();
        let unstarted = kept.recv().unwrap();
        stays_true("the join waits", || !joiner.is_finished());
        drop(unstarted);
        joiner.join().unwrap();
        assert_eq!(log.take(), [1, 2]);
    });
}
