//! A lane's own queue, policy and counts.

use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, RejectReason};

use crate::support::*;

#[test]
fn bad_settings_are_named() {
    let pool = fixed(1, 1).on_full(OnFull::DropOldest).build().unwrap();
    for (builder, setting) in [
        (pool.lane().max_running(0), "max_running"),
        (pool.lane().queue_capacity((1 << 24) + 1), "queue_capacity"),
        (pool.lane().queue_capacity(0), "on_full"),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.setting(), Some(setting));
        assert!(error.to_string().contains(setting), "{error}");
    }
    assert_eq!(pool.lane().build().unwrap().queue_capacity(), 256);
}

#[test]
fn admission_is_exact_under_racing_submitters() {
    watched(|| {
        for idle in STRATEGIES {
            for (core, limit, capacity) in [
                (3, usize::MAX, 2),
                (3, 2, 0),
                (3, 1, 3),
                (0, 2, 1),
                (1, usize::MAX, 0),
            ] {
                let pool = elastic(core, 3, 8).idle(idle).build().unwrap();
                let lane = pool
                    .lane()
                    .max_running(limit)
                    .queue_capacity(capacity)
                    .build()
                    .unwrap();
                for _ in 0..scaled(10) {
                    let gate = Gate::new();
                    let accepted: usize = thread::scope(|threads| {
                        [(); 2]
                            .map(|()| threads.spawn(|| fill(&lane, &gate)))
                            .map(|thread| thread.join().unwrap())
                            .iter()
                            .sum()
                    });
                    gate.open();
                    assert_eq!(
                        accepted,
                        limit.min(3) + capacity,
                        "{idle:?}, core {core}, limit {limit}"
                    );
                    pool.wait_idle();
                }
            }
        }
    });
}

#[test]
fn a_full_lane_holds_up_no_other() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1).on_full(OnFull::Reject));
        let [full, other] = [(); 2].map(|()| pool.lane().queue_capacity(1).build().unwrap());
        full.execute(|| ()).unwrap();
        assert_eq!(refusal(full.execute(|| ())), RejectReason::Full);
        other.execute(|| ()).unwrap();
        pool.execute(|| boom("task")).unwrap();
        assert_eq!(
            [&*pool, &full, &other].map(|lane| lane.stats().queued),
            [3, 1, 1]
        );
        gate.open();
        pool.wait_idle();
        let counts = |stats: handoff_pool::Stats| (stats.completed, stats.panicked, stats.rejected);
        assert_eq!(
            [pool.stats(), full.stats(), other.stats()].map(counts),
            [(4, 1, 1), (1, 0, 1), (1, 0, 0)]
        );
    });
}

#[test]
fn a_task_of_any_size_goes_straight_to_an_idle_worker_or_comes_back() {
    watched(|| {
        let (pool, tally) = (Pool::new(1).unwrap(), Tally::new());
        let lane = pool.lane().build().unwrap();
        let (small, large, padding) = (tally.task(), tally.task(), [7_u8; 24]);
        lane.try_handoff(small).unwrap();
        pool.wait_idle();
        lane.try_handoff(move || {
            assert_eq!(padding, [7; 24]);
            large();
        })
        .unwrap();
        pool.wait_idle();
        assert_eq!(
            (
                tally.runs_and_drops(),
                lane.stats().handed_off,
                lane.stats().panicked
            ),
            ((2, 2), 2, 0)
        );

        let pool = elastic(0, 1, 1)
            .spawner(Starts::failing(Fault::Error).spawner())
            .build()
            .unwrap();
        let lane = crate::limited(&pool, 1);
        assert_eq!(lane.submit(|| 42).unwrap_err().into_inner()(), 42);
        let numbers = [1_u8; 48];
        let rejected = lane
            .execute(move || assert_eq!(numbers, [1; 48]))
            .unwrap_err();
        assert_eq!(rejected.reason(), RejectReason::SpawnFailed);
        rejected.into_inner()();
        lane.wait_idle();
    });
}

#[test]
fn no_wake_is_lost_among_waiters_for_room() {
    watched(|| {
        for (workers, limit, capacity) in
            [(1, usize::MAX, 0), (2, 1, 0), (2, 1, 1), (2, usize::MAX, 2)]
        {
            let (pool, tally, each) = (Pool::new(workers).unwrap(), Tally::new(), scaled(100));
            let lane = pool
                .lane()
                .max_running(limit)
                .queue_capacity(capacity)
                .build()
                .unwrap();
            let submitters: [&(dyn Fn() + Sync); 4] = [
                &|| lane.execute(tally.task()).unwrap(),
                &|| lane.execute_timeout(tally.task(), PATIENCE).unwrap(),
                &|| block_on(lane.execute_async(tally.task())).unwrap(),
                &|| pool.execute(tally.task()).unwrap(),
            ];
            thread::scope(|threads| {
                for submit in submitters {
                    threads.spawn(move || (0..each).for_each(|_| submit()));
                }
            });
            tally.await_runs(4 * each);
        }
    });
}

#[test]
fn futures_that_nobody_polls_hold_up_no_waiter_behind_them() {
    watched(|| {
        for capacity in [0, 2] {
            let (pool, gate) = busy(fixed(1, 0));
            let lane = pool.lane().queue_capacity(capacity).build().unwrap();
            assert_eq!(fill(&lane, &gate), capacity);
            let _neglected = Vec::from_iter((0..100).map(|_| waiting(lane.execute_async(|| ()))));
            let last = waiting(lane.submit_async(|| 42));
            gate.open();
            assert_eq!(block_on(last).unwrap().join().unwrap(), 42);
        }
    });
}

#[test]
fn a_lanes_wait_idle_covers_its_own_tasks_and_the_pools_covers_all() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let [blocked, free] = [(); 2].map(|()| pool.lane().build().unwrap());
        let (gate, tally) = (occupy(&blocked, 1), Tally::new());
        for round in 1..=scaled(200) {
            (0..3).for_each(|_| free.execute(tally.task()).unwrap());
            free.wait_idle();
            assert_eq!(
                (tally.drops(), free.stats().completed),
                (3 * round, 3 * round as u64)
            );
        }
        assert!(!blocked.wait_idle_timeout(BRIEF) && !pool.wait_idle_timeout(BRIEF));
        gate.open();
        assert!(blocked.wait_idle_timeout(PATIENCE));
    });
}

#[test]
fn a_lone_caller_is_never_refused() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let lane = pool
            .lane()
            .max_running(1)
            .queue_capacity(0)
            .build()
            .unwrap();
        for round in 0..scaled(2000) {
            assert_eq!(
                lane.try_submit(move || round).unwrap().join().unwrap(),
                round
            );
        }
    });
}
