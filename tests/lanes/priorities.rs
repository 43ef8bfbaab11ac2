//! Which lane a free worker serves, and `run_urgent`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use handoff_pool::Priority::{High, Low, Normal};
use handoff_pool::{Pool, Submitter};

use crate::lane_at;
use crate::support::*;

/// The order in which a pool of one runs `each` waiting tasks of each lane.
fn picks(pool: &Pool, lanes: &[(char, &Submitter)], each: usize) -> String {
    let (gate, log) = (occupy(pool, 1), Log::new());
    for &(name, lane) in lanes {
        (0..each).for_each(|_| lane.execute(log.task(name)).unwrap());
    }
    gate.open();
    pool.wait_idle();
    String::from_iter(log.take())
}

#[test]
fn a_free_worker_takes_from_the_highest() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (low, high) = (lane_at(&pool, Low), lane_at(&pool, High));
        assert_eq!(
            picks(&pool, &[('l', &low), ('n', &pool), ('h', &high)], 3),
            "hhhnnnlll"
        );
    });
}

#[test]
fn equals_take_turns_with_the_pools_own_queue() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (a, b) = (lane_at(&pool, Normal), lane_at(&pool, Normal));
        assert_eq!(
            picks(&pool, &[('a', &a), ('b', &b), ('p', &pool)], 3),
            "pabpabpab"
        );
    });
}

#[test]
fn each_lower_priority_gets_a_pick_in_32() {
    watched(|| {
        for max_running in [1, usize::MAX] {
            let pool = Pool::new(1).unwrap();
            let high = pool
                .lane()
                .priority(High)
                .max_running(max_running)
                .build()
                .unwrap();
            let low = lane_at(&pool, Low);
            let order = picks(&pool, &[('l', &low), ('n', &pool), ('h', &high)], 200);
            for window in order.as_bytes()[..200].windows(32) {
                assert!(window.contains(&b'l') && window.contains(&b'n'), "{order}");
                assert!(
                    window.iter().filter(|&&pick| pick == b'h').count() >= 28,
                    "{order}"
                );
            }
        }
    });
}

#[test]
fn a_busy_serial_lane_gives_way_to_its_equals() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (a, b) = (crate::limited(&pool, 1), crate::limited(&pool, 1));
        let order = picks(&pool, &[('a', &a), ('b', &b), ('p', &pool)], 100);
        assert!(
            ['a', 'b', 'p']
                .iter()
                .all(|&name| order[..40].contains(name)),
            "{order}"
        );
    });
}

#[test]
fn run_urgent_runs_only_what_is_higher() {
    watched(|| {
        for (own, expected) in [(Low, "hhnp"), (Normal, "hh"), (High, "")] {
            let pool = Pool::new(1).unwrap();
            let lanes = [Low, Normal, High].map(|priority| lane_at(&pool, priority));
            let (inside, log) = (pool.submitter(), Log::new());
            let ran = on_worker(&lane_at(&pool, own), move |lane| {
                for (lane, name) in [
                    (&lanes[0], 'l'),
                    (&lanes[1], 'n'),
                    (&inside, 'p'),
                    (&lanes[2], 'h'),
                    (&lanes[2], 'h'),
                ] {
                    lane.execute(log.task(name)).unwrap();
                }
                (
                    lane.run_urgent(),
                    String::from_iter(log.take()),
                    lane.run_urgent(),
                )
            });
            assert_eq!(ran, (expected.len(), expected.to_owned(), 0));
        }
    });
}

#[test]
fn run_urgent_does_nothing_off_the_workers() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let tally = Tally::new();
        lane_at(&pool, High).execute(tally.task()).unwrap();
        assert_eq!((pool.run_urgent(), tally.runs()), (0, 0));
        gate.open();
    });
}

#[test]
fn run_urgent_returns_under_an_endless_stream() {
    fn relay(lane: Submitter, stop: Arc<AtomicBool>) {
        if !stop.load(SeqCst) {
            lane.clone().execute(move || relay(lane, stop)).unwrap();
        }
    }
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (high, stop) = (lane_at(&pool, High), Arc::new(AtomicBool::new(false)));
        let ran = on_worker(&pool, move |pool| {
            relay(high, stop.clone());
            let ran = pool.run_urgent();
            stop.store(true, SeqCst);
            ran
        });
        assert!(ran >= 1);
    });
}

#[test]
fn run_urgent_keeps_a_limit_and_contains_a_panic() {
    watched(|| {
        let (pool, panics) = reporting(fixed(2, 1));
        let high = pool.lane().priority(High).max_running(1).build().unwrap();
        let gate = occupy(&high, 1);
        on_worker(&pool, move |pool| {
            high.execute(|| ()).unwrap();
            assert_eq!(pool.run_urgent(), 0);
            lane_at(pool, High).execute(|| boom("urgent")).unwrap();
            assert_eq!(pool.run_urgent(), 1);
        });
        assert_eq!(panics.take(), ["urgent"]);
        gate.open();
    });
}
