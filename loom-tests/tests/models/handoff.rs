//! A task on its way to a worker that is on its way to sleep.

use crate::support::{
    Held, Probe, Search, Signal, beside, one_worker, race, two_tasks_start_in_order, workers,
};
use modelled_pool::{IdleStrategy, Pool};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Queue,
    Mailbox,
}

fn submit_while_going_idle(pool: Pool) -> Route {
    let (held, probe) = (Held::worker_of(&pool), Probe::default());
    let before = pool.stats().handed_off;
    race(|| {
        held.release();
        pool.execute(probe.task()).unwrap();
        probe.wait();
    });
    match pool.stats().handed_off - before {
        0 => Route::Queue,
        _ => Route::Mailbox,
    }
}

#[test]
fn queueing_against_going_to_sleep() {
    Search::preempting(3).expect([Route::Queue, Route::Mailbox], || {
        submit_while_going_idle(one_worker(1).build().unwrap())
    });
}

#[test]
fn queueing_against_starting_to_spin() {
    Search::preempting(3).expect([Route::Queue, Route::Mailbox], || {
        submit_while_going_idle(one_worker(1).idle(IdleStrategy::Spin).build().unwrap())
    });
}

#[test]
fn queueing_against_a_workers_first_listing() {
    Search::preempting(3).expect([Route::Queue, Route::Mailbox], || {
        submit_while_going_idle(one_worker(1).prestart(false).build().unwrap())
    });
}

#[test]
fn a_hand_off_against_falling_asleep() {
    Search::preempting(3)
        .reading_stale(1)
        .expect([None, Some(0), Some(1)], || {
            let pool = one_worker(0).idle(IdleStrategy::Spin).build().unwrap();
            let (held, probe) = (Held::worker_of(&pool), Probe::default());
            let before = pool.stats().wakeups;
            race(|| {
                held.release();
                pool.try_handoff(probe.task()).ok()?;
                probe.wait();
                Some(pool.stats().wakeups - before)
            })
        });
}

#[test]
fn the_fast_path_against_falling_asleep() {
    Search::preempting(2).expect([(0, 0), (1, 0), (1, 1)], || {
        let pool = one_worker(1).idle(IdleStrategy::Spin).build().unwrap();
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        let before = pool.stats();
        race(|| {
            held.release_and_yield();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        let after = pool.stats();
        let handed_off = after.handed_off - before.handed_off;
        (handed_off, handed_off.min(after.wakeups - before.wakeups))
    });
}

fn order_holds(idle: IdleStrategy) {
    Search::preempting(2)
        .reading_stale(1)
        .check(move || two_tasks_start_in_order(&one_worker(2).idle(idle).build().unwrap()));
}

#[test]
fn a_hand_off_to_a_sleeper_does_not_overtake_the_queue() {
    order_holds(IdleStrategy::Park);
}

#[test]
fn a_hand_off_to_a_spinner_does_not_overtake_the_queue() {
    order_holds(IdleStrategy::Spin);
}

#[test]
fn a_late_wake_is_only_a_hint() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (first, second) = (Probe::default(), Probe::default());
        let task = first.task();
        race(|| {
            let waker = beside(&pool, |pool| pool.execute(task).unwrap());
            pool.set_idle(IdleStrategy::Park);
            first.wait();
            pool.execute(second.task()).unwrap();
            second.wait();
            waker.join().unwrap();
        });
    });
}

#[test]
fn tasks_that_wait_for_each_other_all_start() {
    Search::preempting(2).reading_stale(0).check(|| {
        let pool = workers(2, 2, 2).build().unwrap();
        let (held, met, probe) = (Held::worker_of(&pool), Signal::default(), Probe::default());
        let (wait, finish) = (met.blocker(), probe.task());
        race(|| {
            held.release();
            pool.execute(|| (wait(), finish()).1).unwrap();
            pool.execute(move || met.raise()).unwrap();
            probe.wait();
        });
    });
}

#[test]
fn two_queued_tasks_reach_two_workers_that_are_going_idle() {
    Search::preempting(1).check(|| {
        let pool = workers(2, 2, 2).build().unwrap();
        let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
        let (end, probe) = (Signal::default(), Probe::default());
        race(|| {
            held.iter().for_each(Held::release);
            pool.execute(end.blocker()).unwrap();
            pool.execute(probe.task()).unwrap();
            probe.wait();
        });
        end.raise();
    });
}

#[test]
fn a_worker_that_is_unlinked_as_it_goes_idle_is_not_lost() {
    Search::preempting(3).expect([false, true], || {
        let pool = one_worker(1).build().unwrap();
        let held = Held::worker_of(&pool);
        let taken = race(|| {
            held.release();
            let taken = pool.try_handoff(|| {}).is_ok();
            pool.wait_idle();
            taken
        });
        pool.try_handoff(|| {}).unwrap();
        taken
    });
}
