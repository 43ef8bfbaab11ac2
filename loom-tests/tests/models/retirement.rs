//! Keep-alives that run out while tasks arrive.

use crate::support::{
    Data, Held, Probe, SOON, Search, Signal, race, two_tasks_start_in_order, workers,
};
use modelled_pool::{Builder, IdleStrategy, Pool};
use std::time::Duration;

/// A pool whose only worker retires whenever it is idle, and a count of the threads it started.
fn fleeting(builder: Builder) -> (Pool, Data) {
    let starts = Data::default();
    let counted = starts.clone();
    let builder = builder.keep_alive(SOON).on_thread_start(move |index| {
        assert_eq!(index, 0);
        counted.bump();
    });
    (builder.build().unwrap(), starts)
}

/// Counted after the pool has ended, since a worker may start after another has run its task.
///
/// From three pre-emptions on, a reservation can also be held up for a successor's whole life, and start a
/// third worker that finds nothing to do. Only a deepened search counts that as two.
fn total_starts(pool: Pool, starts: &Data) -> usize {
    drop(pool);
    let bound = loom::model::Builder::new().preemption_bound;
    if bound > Some(2) {
        starts.get().min(2)
    } else {
        starts.get()
    }
}

fn submit_against_expiry(search: Search, capacity: usize, idle: IdleStrategy) {
    search.expect([1, 2], move || {
        let (pool, starts) = fleeting(workers(0, 1, capacity).idle(idle));
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        race(|| {
            held.release();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        total_starts(pool, &starts)
    });
}

#[test]
fn a_task_against_the_last_workers_expiry() {
    submit_against_expiry(Search::preempting(2), 1, IdleStrategy::Park);
}

#[test]
fn a_task_against_a_spinners_expiry() {
    submit_against_expiry(Search::preempting(2), 1, IdleStrategy::Spin);
}

#[test]
fn a_waiter_for_room_against_expiry() {
    submit_against_expiry(
        Search::preempting(1).reading_stale(1),
        0,
        IdleStrategy::Park,
    );
}

#[test]
fn a_retiring_worker_causes_no_refusal() {
    Search::preempting(2).reading_stale(0).expect([1, 2], || {
        let (pool, starts) = fleeting(workers(0, 1, 0));
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        race(|| {
            held.release();
            pool.wait_idle();
            pool.try_execute(probe.task()).unwrap();
            probe.wait();
        });
        total_starts(pool, &starts)
    });
}

#[test]
fn order_holds_from_one_worker_to_its_successor() {
    Search::preempting(2).reading_stale(0).check(|| {
        let (pool, _) = fleeting(workers(0, 1, 2));
        two_tasks_start_in_order(&pool);
    });
}

/// A pool of core 1 with two busy workers, and a probe that fires when one stops.
fn with_surplus(keep_alive: Duration) -> (Pool, [Held; 2], Probe) {
    let stopped = Probe::default();
    let hook = stopped.clone();
    let stops = std::sync::Once::new();
    let builder = workers(1, 2, 0).keep_alive(keep_alive);
    let on_stop = move |_| {
        let mut first = false;
        stops.call_once(|| first = true);
        if first {
            hook.task()();
        }
    };
    let pool = builder.on_thread_stop(on_stop).build().unwrap();
    let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
    (pool, held, stopped)
}

#[test]
fn expiring_at_once_leaves_the_core() {
    Search::preempting(2).check(|| {
        let (pool, held, stopped) = with_surplus(SOON);
        held.iter().for_each(Held::release);
        race(|| stopped.wait());
        pool.wait_idle();
        assert_eq!(pool.stats().threads, 1);
        pool.try_handoff(|| {}).unwrap();
    });
}

#[test]
fn a_shorter_keep_alive_reaches_a_worker_that_is_going_to_sleep() {
    Search::preempting(3).check(|| {
        let (pool, [busy, spare], stopped) = with_surplus(Duration::MAX);
        race(|| {
            spare.release();
            pool.set_keep_alive(SOON);
            stopped.wait();
        });
        busy.release();
    });
}

#[test]
fn a_worker_that_stayed_for_one_whose_exit_is_cancelled_still_expires() {
    Search::preempting(2).reading_stale(0).check(|| {
        let ((pool, held, stopped), end) = (with_surplus(SOON), Signal::default());
        held.iter().for_each(Held::release);
        race(|| {
            drop(pool.try_handoff(end.blocker()));
            stopped.wait();
        });
        end.raise();
    });
}

#[test]
fn a_retired_worker_at_the_bottom_of_the_stack_does_not_block_growth() {
    Search::preempting(1).check(|| {
        let (pool, held, stopped) = with_surplus(SOON);
        race(|| {
            held.iter().for_each(Held::release);
            stopped.wait();
            pool.wait_idle();
        });
        let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
        held.iter().for_each(Held::release);
    });
}

#[test]
fn a_worker_that_goes_idle_as_the_pool_grows_still_expires() {
    Search::preempting(2).expect([false, true], || {
        let (stopped, end) = (Signal::default(), Signal::default());
        let hook = stopped.clone();
        let builder = workers(1, 2, 0).keep_alive(SOON);
        let pool = builder
            .on_thread_stop(move |_| hook.raise())
            .build()
            .unwrap();
        let held = Held::worker_of(&pool);
        let grew = race(|| {
            held.release();
            pool.try_execute(end.blocker()).unwrap();
            let grew = pool.stats().peak_threads == 2;
            if grew {
                stopped.wait();
            }
            grew
        });
        end.raise();
        grew
    });
}

#[test]
fn a_called_waiter_gets_a_new_worker_if_its_caller_retires() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = workers(1, 2, 0).keep_alive(SOON).build().unwrap();
        let (busy, spare, probe) = (
            Held::worker_of(&pool),
            Held::worker_of(&pool),
            Probe::default(),
        );
        race(|| {
            spare.release();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        busy.release();
    });
}
