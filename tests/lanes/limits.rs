//! `max_running`.

use std::sync::Arc;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Relaxed, SeqCst},
};
use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, RejectReason};

use crate::limited;
use crate::support::*;

/// The most of its tasks that have run at once.
#[derive(Clone, Default)]
struct Peak(Arc<[AtomicUsize; 2]>);

impl Peak {
    fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let counts = self.0.clone();
        move || {
            counts[1].fetch_max(counts[0].fetch_add(1, SeqCst) + 1, SeqCst);
            thread::yield_now();
            counts[0].fetch_sub(1, SeqCst);
        }
    }

    fn get(&self) -> usize {
        self.0[1].load(SeqCst)
    }
}

#[test]
fn a_limit_keeps_workers_free_for_others() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        let (bulk, gate) = (limited(&pool, 2), Gate::new());
        (0..10).for_each(|_| bulk.execute(gate.task()).unwrap());
        gate.await_arrivals(2);
        assert_eq!(refusal(bulk.try_handoff(|| ())), RejectReason::Full);
        on_worker(&pool, |_| ());
        assert_eq!((gate.arrivals(), bulk.stats().queued), (2, 8));
        gate.open();
    });
}

#[test]
fn the_limit_holds_under_every_policy_that_leaves_tasks_to_the_pool() {
    watched(|| {
        for policy in [
            OnFull::Block,
            OnFull::Reject,
            OnFull::CallerRuns,
            OnFull::DropOldest,
            OnFull::Spill,
        ] {
            for limit in [1, 2] {
                let (pool, peak) = (elastic(2, 4, 0).build().unwrap(), Peak::default());
                let lane = pool
                    .lane()
                    .max_running(limit)
                    .queue_capacity(1)
                    .on_full(policy.clone())
                    .build()
                    .unwrap();
                thread::scope(|threads| {
                    for _ in 0..3 {
                        threads.spawn(|| {
                            (0..scaled(40)).for_each(|_| drop(lane.execute(peak.task())))
                        });
                    }
                });
                lane.wait_idle();
                assert!(
                    (1..=limit).contains(&peak.get()),
                    "{policy:?}: {}",
                    peak.get()
                );
                let stats = lane.stats();
                assert_eq!(
                    stats.completed + stats.rejected,
                    3 * scaled(40) as u64,
                    "{policy:?}"
                );
            }
        }
    });
}

#[test]
fn the_limit_holds_for_futures_and_a_scopes_helpers() {
    watched(|| {
        let (pool, peak) = (Pool::new(4).unwrap(), Peak::default());
        let lane = limited(&pool, 1);
        let spawn = |_| {
            let task = peak.task();
            lane.spawn(async move { task() }).unwrap()
        };
        for future in Vec::from_iter((0..scaled(50)).map(spawn)) {
            block_on(future).unwrap();
        }
        assert_eq!(peak.get(), 1);
        let task = peak.task();
        lane.for_each(0..scaled(100), |_| task());
        assert!(peak.get() <= 2, "the caller and one worker");
    });
}

#[test]
fn a_serial_lane_keeps_its_order_and_shows_each_task_the_last_ones_writes() {
    watched(|| {
        for idle in STRATEGIES {
            for (capacity, policy) in [
                (0, OnFull::Block),
                (4, OnFull::Block),
                (2, OnFull::Spill),
                (2, OnFull::DropOldest),
            ] {
                let pool = elastic(2, 3, 0).idle(idle).build().unwrap();
                let lane = pool
                    .lane()
                    .max_running(1)
                    .queue_capacity(capacity)
                    .on_full(policy)
                    .build()
                    .unwrap();
                let last = Arc::new(AtomicUsize::new(0));
                for number in 1..=scaled(200) {
                    let last = last.clone();
                    lane.execute(move || assert!(last.swap(number, Relaxed) < number))
                        .unwrap();
                }
                lane.wait_idle();
                assert_eq!(
                    (last.load(Relaxed), lane.stats().panicked),
                    (scaled(200), 0)
                );
            }
        }
    });
}

#[test]
fn a_serial_lane_goes_on_after_a_panic_a_cancel_and_a_nested_submit() {
    watched(|| {
        let (pool, log) = (Pool::new(2).unwrap(), Log::new());
        let lane = pool
            .lane()
            .max_running(1)
            .queue_capacity(3)
            .build()
            .unwrap();
        let gate = occupy(&lane, 1);
        lane.execute(|| boom("task")).unwrap();
        assert!(lane.submit(log.task(0)).unwrap().cancel());
        let (inside, events) = (lane.clone(), log.clone());
        lane.execute(move || {
            (2..9).for_each(|number| inside.execute(events.task(number)).unwrap())
        })
        .unwrap();
        lane.execute(log.task(1)).unwrap();
        gate.open();
        lane.wait_idle();
        assert_eq!(log.take(), Vec::from_iter(1..9));
    });
}

#[test]
fn a_lane_uses_the_workers_that_a_resize_adds() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (lane, gate) = (limited(&pool, 3), Gate::new());
        (0..5).for_each(|_| lane.execute(gate.task()).unwrap());
        pool.resize(4, 4).unwrap();
        gate.await_arrivals(3);
        stays_true("the limit holds", || gate.arrivals() == 3);
        pool.resize(1, 1).unwrap();
        gate.open();
        lane.wait_idle();
        assert_eq!(gate.arrivals(), 5);
    });
}
