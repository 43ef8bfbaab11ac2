//! Where a task goes, and how many tasks a pool takes.

use std::sync::Barrier;
use std::thread;

use handoff_pool::{OnFull, RejectReason, Submitter};

use crate::support::*;

/// The threads and queued tasks after each of as many blocking tasks as fit.
fn growth(pool: &Submitter) -> Vec<(usize, usize)> {
    let gate = Gate::new();
    let mut steps = Vec::new();
    while pool.try_execute(gate.task()).is_ok() {
        gate.await_arrivals(pool.stats().threads);
        steps.push((pool.stats().threads, pool.stats().queued));
    }
    gate.open();
    steps
}

#[test]
fn a_pool_grows_to_core_then_queues_then_grows_to_max() {
    watched(|| {
        let pool = elastic(2, 3, 2).prestart(false).build().unwrap();
        assert_eq!(growth(&pool), [(1, 0), (2, 0), (2, 1), (2, 2), (3, 2)]);
    });
}

#[test]
fn grow_first_reaches_max_before_it_queues() {
    watched(|| {
        let pool = elastic(1, 3, 2).grow_first(true).build().unwrap();
        assert_eq!(growth(&pool), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)]);
    });
}

#[test]
fn a_pool_without_core_workers_starts_one_before_it_queues() {
    watched(|| {
        let pool = elastic(0, 2, 1).build().unwrap();
        assert_eq!(growth(&pool), [(1, 0), (1, 1), (2, 1)]);
    });
}

#[test]
fn a_new_worker_carries_the_task_that_did_not_fit() {
    watched(|| {
        let pool = elastic(1, 2, 1).build().unwrap();
        let gate = occupy(&pool, 1);
        let log = Log::new();
        pool.execute(log.task("queued")).unwrap();
        pool.execute(log.task("did not fit")).unwrap();
        assert_eq!(log.await_count(2).take(), ["did not fit", "queued"]);
        gate.open();
    });
}

#[test]
fn exactly_max_plus_capacity_are_accepted_from_racing_submitters() {
    watched(|| {
        for idle in STRATEGIES {
            for (core, max, capacity) in [(1, 1, 0), (3, 3, 0), (0, 3, 2), (2, 4, 5)] {
                let pool = elastic(core, max, capacity).idle(idle).build().unwrap();
                for _ in 0..scaled(15) {
                    let (gate, start) = (Gate::new(), Barrier::new(4));
                    let accepted: usize = thread::scope(|threads| {
                        let race = || {
                            start.wait();
                            fill(&pool, &gate)
                        };
                        let submitters = [(); 4].map(|()| threads.spawn(race));
                        submitters.map(|thread| thread.join().unwrap()).iter().sum()
                    });
                    assert_eq!(accepted, max + capacity, "{idle:?}, {core} to {max}");
                    gate.open();
                    pool.wait_idle();
                }
                assert_eq!(pool.stats().peak_threads, max);
            }
        }
    });
}

#[test]
fn a_lone_caller_is_never_refused() {
    watched(|| {
        for idle in STRATEGIES {
            let builder = fixed(1, 0).on_full(OnFull::Reject);
            let pool = builder.idle(idle).build().unwrap();
            for round in 0..scaled(2000) {
                assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
            }
        }
    });
}

#[test]
fn a_lone_caller_is_not_refused_after_a_panic_or_a_slow_hook() {
    watched(|| {
        let builder = fixed(1, 0).after_task(thread::yield_now);
        let pool = builder.build().unwrap();
        for _ in 0..scaled(500) {
            let handle = pool.try_submit(|| boom("task")).unwrap();
            assert!(handle.join().unwrap_err().is_panic());
        }
    });
}

#[test]
fn a_lone_caller_causes_no_growth() {
    watched(|| {
        for idle in STRATEGIES {
            for builder in [elastic(0, 4, 0), elastic(4, 4, 8).prestart(false)] {
                let pool = builder.idle(idle).build().unwrap();
                for _ in 0..scaled(500) {
                    pool.submit(|| ()).unwrap().join().unwrap();
                }
                assert_eq!(pool.stats().peak_threads, 1, "{idle:?}");
            }
        }
    });
}

#[test]
fn try_handoff_reaches_every_idle_worker_and_never_queues_or_grows() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = elastic(2, 4, 8).idle(idle).build().unwrap();
            let gate = Gate::new();
            pool.try_handoff(gate.task()).unwrap();
            pool.try_handoff(gate.task()).unwrap();
            assert_eq!(refusal(pool.try_handoff(|| ())), RejectReason::Full);
            gate.await_arrivals(2);
            assert_eq!((pool.stats().threads, pool.stats().queued), (2, 0));
            gate.open();
        }
    });
}

#[test]
fn try_handoff_does_not_start_the_first_worker() {
    watched(|| {
        let pool = fixed(1, 8).prestart(false).build().unwrap();
        assert_eq!(refusal(pool.try_handoff(|| ())), RejectReason::Full);
        assert_eq!(pool.stats().threads, 0);
    });
}
