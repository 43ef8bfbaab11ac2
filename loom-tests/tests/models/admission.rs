//! Exactly as many tasks are accepted as there is room for.

use crate::support::{Held, Probe, Search, Signal, beside, block_on, one_worker, race, workers};
use modelled_pool::{Builder, IdleStrategy, Submitter};

/// Two threads each offer a task that blocks. Returns whose was accepted, and the threads used.
fn offer_two(builder: Builder, busy: usize) -> ([bool; 2], usize) {
    let (pool, end) = (builder.build().unwrap(), Signal::default());
    let held: Vec<_> = (0..busy).map(|_| Held::worker_of(&pool)).collect();
    let (mine, theirs) = (end.blocker(), end.blocker());
    let accepted = race(|| {
        let other = beside(&pool, |pool| pool.try_execute(theirs).is_ok());
        [pool.try_execute(mine).is_ok(), other.join().unwrap()]
    });
    let threads = pool.stats().peak_threads;
    end.raise();
    held.iter().for_each(Held::release);
    (accepted, threads)
}

const EITHER: [[bool; 2]; 2] = [[true, false], [false, true]];

#[test]
fn one_idle_worker_goes_to_one_of_two_submitters() {
    Search::preempting(2).expect(EITHER.map(|won| (won, 1)), || offer_two(one_worker(0), 0));
}

#[test]
fn the_last_queue_slot_goes_to_one_of_two_submitters() {
    Search::preempting(3).expect(EITHER.map(|won| (won, 1)), || offer_two(one_worker(1), 1));
}

#[test]
fn growing_at_once_stays_within_max() {
    Search::preempting(2).expect(EITHER.map(|won| (won, 2)), || {
        offer_two(workers(1, 2, 0), 1)
    });
}

#[test]
fn starting_at_once_stays_within_core() {
    Search::preempting(2).expect([([true; 2], 1)], || {
        offer_two(workers(1, 2, 1).prestart(false), 0)
    });
}

#[test]
fn starting_at_once_admits_a_worker_and_a_queue_slot() {
    Search::preempting(2).expect([([true; 2], 1)], || {
        offer_two(one_worker(1).prestart(false), 0)
    });
}

#[test]
fn tidying_the_stack_hides_no_idle_worker() {
    Search::preempting(2).expect([([true; 2], 2)], || offer_two(workers(2, 2, 0), 0));
}

/// The second task is queued while its worker is on its way, which the third must not count as busy.
fn offer_three_to_two_sleepers(max: usize) {
    let (pool, end) = (workers(2, max, 1).build().unwrap(), Signal::default());
    race(|| (0..3).for_each(|_| pool.try_execute(end.blocker()).unwrap()));
    assert_eq!(pool.stats().threads, 2);
    assert_eq!(pool.try_execute(|| {}).is_ok(), max > 2);
    end.raise();
}

#[test]
fn a_searcher_in_transit_causes_no_refusal() {
    Search::preempting(2)
        .reading_stale(1)
        .check(|| offer_three_to_two_sleepers(2));
}

#[test]
fn a_searcher_in_transit_causes_no_growth() {
    Search::preempting(2)
        .reading_stale(1)
        .check(|| offer_three_to_two_sleepers(3));
}

/// `wait_idle` may return while a worker has yet to re-check, and that one may find the second task.
#[test]
fn a_worker_that_resumes_causes_no_refusal() {
    Search::preempting(2).reading_stale(0).check(|| {
        let (pool, end) = (workers(2, 2, 1).build().unwrap(), Signal::default());
        let [top, below] = [Held::worker_of(&pool), Held::worker_of(&pool)];
        top.release();
        loom::thread::yield_now();
        race(|| {
            below.release_and_yield();
            pool.wait_idle();
            (0..3).for_each(|_| pool.try_execute(end.blocker()).unwrap());
        });
        end.raise();
    });
}

#[test]
fn two_submitters_fill_a_sleeping_pool_exactly() {
    Search::preempting(1).reading_stale(0).check(|| {
        let (pool, end) = (workers(2, 2, 1).build().unwrap(), Signal::default());
        let offer = |tasks: [_; 2]| {
            move |pool: &Submitter| tasks.map(|task| pool.try_execute(task).is_ok())
        };
        let [mine, theirs] = [(); 2].map(|()| offer([end.blocker(), end.blocker()]));
        let accepted = race(|| {
            let other = beside(&pool, theirs);
            [mine(&pool), other.join().unwrap()]
        });
        assert_eq!(accepted.as_flattened().iter().filter(|&&is| is).count(), 3);
        end.raise();
    });
}

fn lone_caller(builder: fn() -> Builder, join: fn(modelled_pool::JoinHandle<()>)) {
    Search::preempting(2).check(move || {
        let pool = builder().build().unwrap();
        race(|| {
            join(pool.try_submit(|| {}).unwrap());
            pool.try_execute(|| {}).unwrap();
        });
        assert_eq!(pool.stats().peak_threads, 1);
    });
}

#[test]
fn a_lone_caller_is_not_refused() {
    lone_caller(|| one_worker(0), |handle| handle.join().unwrap());
}

#[test]
fn a_lone_caller_causes_no_growth() {
    lone_caller(
        || workers(1, 2, 0).idle(IdleStrategy::Spin).prestart(false),
        |handle| handle.join().unwrap(),
    );
}

#[test]
fn a_lone_caller_can_hand_off() {
    Search::preempting(3).check(|| {
        let pool = one_worker(1).build().unwrap();
        race(|| {
            pool.submit(|| {}).unwrap().join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
    });
}

fn hand_off_after_a_notification_that_came_late(search: Search, idle: IdleStrategy) {
    search.check(move || {
        let pool = one_worker(1).idle(idle).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            let handle = pool.submit(|| {}).unwrap();
            loom::thread::yield_now();
            handle.join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
    });
}

#[test]
fn a_lone_caller_can_hand_off_to_a_sleeper_that_was_notified_late() {
    hand_off_after_a_notification_that_came_late(
        Search::preempting(3).reading_stale(1),
        IdleStrategy::Park,
    );
}

#[test]
fn a_lone_caller_can_hand_off_to_a_spinner_that_was_notified_late() {
    hand_off_after_a_notification_that_came_late(
        Search::preempting(3).reading_stale(0),
        IdleStrategy::Spin,
    );
}

#[test]
fn a_lone_caller_that_sleeps_in_its_join_can_hand_off() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            pool.submit(|| {}).unwrap().join().unwrap();
            pool.try_handoff(|| {}).unwrap();
        });
    });
}

#[test]
fn a_caller_does_not_wait_for_a_worker_that_took_another_task() {
    Search::preempting(2).check(|| {
        let (pool, end) = (one_worker(1).build().unwrap(), Signal::default());
        race(|| {
            let first = pool.submit(|| {}).unwrap();
            pool.execute(end.blocker()).unwrap();
            first.join().unwrap();
            drop(pool.try_handoff(|| {}));
        });
        end.raise();
    });
}

#[test]
fn a_future_that_saw_its_result_can_submit_again() {
    Search::preempting(2).reading_stale(1).check(|| {
        let (pool, probe) = (one_worker(0).build().unwrap(), Probe::default());
        race(|| {
            block_on(pool.submit(|| {}).unwrap()).unwrap();
            block_on(pool.execute_async(probe.task())).unwrap();
            probe.wait();
        });
    });
}
