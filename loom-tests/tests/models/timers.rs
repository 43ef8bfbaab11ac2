//! The alarm always has a worker, and a timer has one outcome. Every deadline here is the same, and
//! comes at a point that loom chooses.

use crate::support::{
    Data, Held, Probe, SOON, Search, Signal, beside, block_on, one_worker, race,
    wait_until_others_block, workers,
};
use modelled_pool::{IdleStrategy, Pool};
use std::ops::ControlFlow::{Break, Continue};
use std::time::{Duration, Instant};

fn set(pool: &Pool, probe: &Probe) {
    drop(pool.submit_at(Instant::now(), probe.task()).unwrap());
}

#[test]
fn a_timer_against_a_worker_going_idle() {
    for idle in [IdleStrategy::Park, IdleStrategy::Spin] {
        Search::preempting(2).check(move || {
            let pool = one_worker(1).idle(idle).build().unwrap();
            let (held, probe) = (Held::worker_of(&pool), Probe::default());
            race(|| {
                held.release();
                set(&pool, &probe);
                probe.wait();
            });
        });
    }
}

#[test]
fn a_timer_against_a_keeper_that_has_lost_its_deadline() {
    Search::preempting(2).check(|| {
        let (pool, probe) = (one_worker(1).build().unwrap(), Probe::default());
        race(|| {
            drop(pool.sleep_until(Instant::now()));
            set(&pool, &probe);
            probe.wait();
        });
    });
}

#[test]
fn a_keeper_that_takes_a_task_passes_the_duty_on() {
    // In one of these orders, the worker that hears of the alarm is also the first to be claimed.
    for order in [[0, 1], [1, 0]] {
        Search::preempting(2).check(move || {
            let pool = workers(2, 2, 1).idle(IdleStrategy::Park).build().unwrap();
            let (probe, is_over) = (Probe::default(), Signal::default());
            let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
            // A search takes both off the stack, so that they return to it in that order.
            assert!(pool.try_handoff(|| ()).is_err());
            for worker in order {
                held[worker].release();
                wait_until_others_block();
            }
            race(|| {
                set(&pool, &probe);
                pool.execute(is_over.blocker()).unwrap();
                probe.wait();
            });
            is_over.raise();
        });
    }
}

#[test]
fn a_timer_against_the_last_workers_expiry() {
    Search::preempting(2).check(|| {
        let pool = workers(0, 1, 1).keep_alive(SOON).build().unwrap();
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        race(|| {
            held.release();
            set(&pool, &probe);
            probe.wait();
        });
    });
}

#[test]
fn a_cancel_against_the_deadline() {
    Search::preempting(2).expect([false, true], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let is_cancelled = race(|| {
            let timer = pool.submit_at(Instant::now(), runs.task()).unwrap();
            let is_cancelled = timer.cancel();
            assert_eq!(timer.join().is_err(), is_cancelled);
            is_cancelled
        });
        assert_eq!(runs.get(), usize::from(!is_cancelled));
        is_cancelled
    });
}

#[test]
fn a_sleep_against_its_first_poll() {
    Search::preempting(3).check(|| {
        let pool = one_worker(1).build().unwrap();
        race(|| block_on(pool.sleep_until(Instant::now())));
    });
}

#[test]
fn a_timer_against_shutdown_is_refused_or_runs() {
    Search::preempting(2).expect([false, true], || {
        let pool = one_worker(1).build().unwrap();
        race(|| {
            let setter = beside(&pool, |pool| pool.submit_at(Instant::now(), || ()).ok());
            pool.shutdown();
            let timer = setter.join().unwrap();
            timer.map(|timer| timer.join().unwrap()).is_some()
        })
    });
}

#[test]
fn a_spawned_sleep_against_a_drop_never_panics() {
    Search::preempting(1).expect([false, true], || {
        let pool = one_worker(1).build().unwrap();
        let outcome = race(|| {
            let handle = pool.spawn(pool.sleep_until(Instant::now())).unwrap();
            pool.detach();
            handle.join().is_ok()
        });
        wait_until_others_block();
        outcome
    });
}

#[test]
fn ticks_against_shutdown() {
    Search::preempting(2).expect([false, true], || {
        let (pool, ticks) = (one_worker(1).build().unwrap(), Data::default());
        let tick = move || match ticks.bump() {
            0 => Continue(()),
            _ => Break(()),
        };
        race(|| {
            let series = pool.submit_every(SOON, tick).unwrap();
            loom::thread::yield_now();
            pool.shutdown();
            series.join().is_ok()
        })
    });
}

/// The worker that polls goes on to a task that blocks, so the joiner must ring the alarm.
#[test]
fn a_join_against_a_poll_that_sets_a_sleep() {
    Search::preempting(1).reading_stale(1).check(|| {
        let (pool, probe) = (workers(2, 2, 1).build().unwrap(), Probe::default());
        let (polled, go_on) = (Signal::default(), Signal::default());
        let (inside, begun, wait) = (pool.submitter(), polled.clone(), go_on.blocker());
        let future = pool.spawn(async move {
            begun.raise();
            wait();
            inside.sleep_until(Instant::now()).await;
        });
        polled.wait();
        let (finish, done) = (probe.task(), probe.clone());
        let joiner = Held::before(&pool, move || {
            future.unwrap().join().unwrap();
            finish();
        });
        pool.execute(move || done.wait()).unwrap();
        race(|| {
            joiner.release();
            loom::thread::yield_now();
            go_on.raise();
            probe.wait();
        });
    });
}

#[test]
fn a_timer_beside_a_long_task_against_the_idle_workers_retirement() {
    Search::preempting(1).reading_stale(1).check(|| {
        // Any longer keep-alive would end after the timer's deadline.
        let pool = workers(0, 2, 0).keep_alive(Duration::ZERO).build().unwrap();
        let (long, short) = (Held::worker_of(&pool), Held::worker_of(&pool));
        let probe = Probe::default();
        set(&pool, &probe);
        race(|| {
            short.release();
            probe.wait();
        });
        long.release();
    });
}

/// Nobody polls the sleep, so the worker has no task at any time.
#[test]
fn a_worker_that_wakes_to_ring_causes_no_refusal() {
    Search::preempting(2).reading_stale(0).check(|| {
        let pool = one_worker(0).build().unwrap();
        let _sleep = pool.sleep_until(Instant::now());
        race(|| {
            loom::thread::yield_now();
            pool.try_execute(|| {}).unwrap();
        });
    });
}
