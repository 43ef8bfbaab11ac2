//! Changing the limits while workers come and go.

use crate::support::{
    Held, Probe, SOON, Search, Signal, assert_whole, beside, one_worker, race,
    wait_until_others_block, workers,
};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

#[test]
fn a_higher_core_against_retirement() {
    Search::preempting(2).check(|| {
        let pool = workers(0, 1, 1).keep_alive(SOON).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            pool.resize(1, 1).unwrap();
            pool.wait_idle();
        });
        wait_until_others_block();
        pool.wait_idle();
        assert_eq!(pool.stats().threads, 1);
    });
}

fn shrink_against_going_idle(core: usize, max: usize, keep_alive: Duration) {
    let stopped = Signal::default();
    let hook = stopped.clone();
    let builder = workers(2, 2, 1).keep_alive(keep_alive);
    let pool = builder
        .on_thread_stop(move |_| hook.raise())
        .build()
        .unwrap();
    let [busy, spare] = [Held::worker_of(&pool), Held::worker_of(&pool)];
    race(|| {
        spare.release();
        pool.resize(core, max).unwrap();
        stopped.wait();
    });
    busy.release();
    pool.wait_idle();
    assert_eq!(pool.stats().threads, 1);
}

#[test]
fn a_lower_max_against_going_idle() {
    Search::preempting(2).check(|| shrink_against_going_idle(1, 1, Duration::MAX));
}

#[test]
fn a_lower_core_against_going_idle() {
    Search::preempting(2).check(|| shrink_against_going_idle(1, 2, SOON));
}

#[test]
fn a_shrink_against_a_hand_off() {
    Search::preempting(1).check(|| {
        let (pool, probe) = (workers(2, 2, 1).build().unwrap(), Probe::default());
        let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
        held.iter().for_each(Held::release);
        race(|| {
            pool.execute(probe.task()).unwrap();
            pool.resize(1, 1).unwrap();
            probe.wait();
        });
    });
}

#[test]
fn a_higher_core_against_a_push() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).prestart(false).build().unwrap();
        let (held, probe) = (Held::worker_of(&pool), Probe::default());
        let task = probe.task();
        race(|| {
            let submitter = beside(&pool, |pool| pool.execute(task).unwrap());
            pool.resize(2, 2).unwrap();
            probe.wait();
            submitter.join().unwrap();
        });
        held.release();
    });
}

#[test]
fn a_resize_against_shutdown() {
    Search::preempting(2).check(|| {
        let pool = std::sync::Arc::new(workers(0, 1, 1).build().unwrap());
        let resized = std::sync::Arc::clone(&pool);
        race(|| {
            let resizer = loom::thread::spawn(move || resized.resize(1, 1).unwrap());
            pool.shutdown();
            assert!(pool.wait_terminated(Duration::MAX));
            assert_eq!(pool.stats().threads, 0);
            resizer.join().unwrap();
        });
    });
}

#[test]
fn wait_idle_outlasts_a_shrink() {
    Search::preempting(1).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            pool.resize(1, 1).unwrap();
            pool.wait_idle();
            assert_eq!(pool.stats().threads, 1);
        });
    });
}

#[test]
fn a_searcher_that_must_exit_wakes_another() {
    Search::preempting(1).check(|| {
        let (end, starts) = (Signal::default(), AtomicUsize::new(0));
        let block = end.clone();
        // The third start fails, once both workers are asleep. So its task is queued, and one is notified.
        let builder = workers(3, 3, 1)
            .prestart(false)
            .spawner(move |thread, worker| {
                if starts.fetch_add(1, Relaxed) < 2 {
                    return thread.spawn(|| worker.run());
                }
                end.raise();
                // The newest thread runs last.
                loom::thread::spawn(|| {}).join().unwrap();
                Err(std::io::Error::other("out of threads"))
            });
        let (pool, probe) = (builder.build().unwrap(), Probe::default());
        (0..2).for_each(|_| pool.execute(block.blocker()).unwrap());
        pool.execute(probe.task()).unwrap();
        assert_eq!(pool.stats().queued, 1);
        race(|| {
            pool.resize(1, 1).unwrap();
            probe.wait();
        });
    });
}

#[test]
fn a_worker_in_excess_takes_no_queued_task() {
    Search::preempting(1).check(|| {
        let (stopped, end) = (Signal::default(), Signal::default());
        let hook = stopped.clone();
        let builder = workers(2, 2, 1).on_thread_stop(move |_| hook.raise());
        let pool = builder.build().unwrap();
        let [busy, spare] = [Held::worker_of(&pool), Held::worker_of(&pool)];
        pool.execute(end.blocker()).unwrap();
        pool.resize(1, 1).unwrap();
        race(|| {
            spare.release();
            stopped.wait();
        });
        end.raise();
        busy.release();
    });
}

#[test]
fn a_searcher_that_exits_is_uncounted() {
    Search::preempting(1).reading_stale(1).check(|| {
        let pool = workers(2, 2, 1).build().unwrap();
        race(|| pool.resize(1, 1).unwrap());
        assert_whole(&pool);
    });
}

#[test]
fn wait_idle_outlasts_a_shrink_that_found_no_idle_worker() {
    Search::preempting(2).reading_stale(0).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let held = [Held::worker_of(&pool), Held::worker_of(&pool)];
        race(|| {
            held.iter().for_each(Held::release);
            wait_until_others_block();
            pool.resize(1, 1).unwrap();
        });
        pool.wait_idle();
        assert_eq!(pool.stats().threads, 1);
    });
}

/// The waiter may come before the shrink has sent any worker to exit.
#[test]
fn wait_idle_outlasts_another_threads_shrink() {
    Search::preempting(1)
        .reading_stale(0)
        .expect([false, true], || {
            let pool = workers(2, 2, 0).build().unwrap();
            race(|| {
                let waiter = beside(&pool, |pool| {
                    let has_shrunk = pool.max_threads() == 1;
                    if has_shrunk {
                        pool.wait_idle();
                        assert_eq!(pool.stats().threads, 1);
                    }
                    has_shrunk
                });
                pool.resize(1, 1).unwrap();
                waiter.join().unwrap()
            })
        });
}
