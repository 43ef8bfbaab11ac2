//! A timer fires whatever the workers are doing, as long as one is free now and then.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream::FuturesUnordered};
use handoff_pool::{Pool, RejectReason, Submitter};

use crate::parts::*;
use crate::support::*;

#[test]
fn an_earlier_timer_rouses_the_worker_that_keeps_a_distant_one() {
    watched(|| {
        for strategy in STRATEGIES {
            let pool = fixed(2, 0).idle(strategy).build().unwrap();
            let _distant = pool.sleep_until(distant());
            for _ in 0..3 {
                pool.submit_at(soon(), || ()).unwrap().join().unwrap();
            }
        }
    });
}

#[test]
fn the_last_free_worker_fires_a_timer_that_was_set_before_the_others_blocked() {
    watched(|| {
        for strategy in STRATEGIES {
            let pool = fixed(4, 4).idle(strategy).build().unwrap();
            for _ in 0..scaled(10) {
                pool.wait_idle();
                let timer = pool.submit_at(Instant::now() + BRIEF / 5, || ()).unwrap();
                let gate = occupy(&pool, 3);
                timer.join().unwrap();
                gate.open();
            }
        }
    });
}

#[test]
fn timers_that_block_hold_up_no_other_while_there_is_or_can_be_a_worker() {
    watched(|| {
        let lazy = fixed(3, 0).prestart(false);
        for builder in [fixed(3, 0), lazy, elastic(0, 3, 0).grow_first(true)] {
            for spacing in [Duration::ZERO, BRIEF / 5] {
                let (pool, gate, start) = (builder.clone().build().unwrap(), Gate::new(), soon());
                for index in 0..3 {
                    drop(
                        pool.submit_at(start + index * spacing, gate.task())
                            .unwrap(),
                    );
                }
                gate.await_arrivals(3);
                gate.open();
            }
        }
    });
}

#[test]
fn a_waker_that_blocks_or_panics_holds_up_no_other_timer() {
    watched(|| {
        let ((pool, panics), gate) = (reporting(fixed(2, 2)), Gate::new());
        let workers = occupy(&pool, 2);
        let (deadline, tally) = (soon(), Tally::new());
        let mut unrung = 0;
        let wakers = [waker_calling(gate.task()), waker_calling(|| boom("waker"))];
        let _sleeps = wakers.map(|waker| {
            let mut sleep = Box::pin(pool.sleep_until(deadline));
            unrung += usize::from(poll_with(&mut sleep, &waker).is_pending());
            sleep
        });
        let timer = pool.submit_at(deadline, tally.task()).unwrap();
        workers.open();
        timer.join().unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
        gate.open();
        pool.wait_idle();
        // On a very slow machine a sleep is ready at its first poll.
        assert_eq!(gate.arrivals() + panics.count(), unrung);
    });
}

#[test]
fn a_queue_that_is_never_empty_starves_no_timer() {
    fn resubmit(pool: Submitter, is_over: Arc<AtomicBool>) {
        if !is_over.load(Relaxed) {
            let task = pool.clone();
            pool.execute(|| resubmit(task, is_over)).unwrap();
        }
    }

    watched(|| {
        let (pool, is_over) = (Pool::new(1).unwrap(), Arc::new(AtomicBool::new(false)));
        for _ in 0..3 {
            resubmit(pool.submitter(), is_over.clone());
        }
        let timer = pool.submit_at(soon(), move || is_over.store(true, Relaxed));
        timer.unwrap().join().unwrap();

        drop(pool.spawn(restless_with(())).unwrap());
        pool.submit_at(soon(), || ()).unwrap().join().unwrap();
    });
}

#[test]
fn one_worker_stays_for_a_timer_and_retires_when_it_has_fired_or_is_cancelled() {
    watched(|| {
        let pool = elastic(0, 3, 0).keep_alive(Duration::ZERO).build().unwrap();
        for _ in 0..scaled(20) {
            let timer = pool.submit_at(Instant::now() + BRIEF / 50, || ());
            timer.unwrap().join().unwrap();
        }
        await_threads(&pool, 0);

        let timer = pool.submit_at(distant(), || ()).unwrap();
        pool.wait_idle();
        occupy(&pool, 3).open();
        await_threads(&pool, 1);
        stays_true("a worker keeps the timer", || pool.stats().threads >= 1);
        assert!(timer.cancel());
        await_threads(&pool, 0);
    });
}

#[test]
fn a_timer_outlasts_a_shrink() {
    watched(|| {
        let pool = Pool::new(4).unwrap();
        let timer = pool.submit_at(soon(), || ()).unwrap();
        pool.resize(0, 1).unwrap();
        timer.join().unwrap();
    });
}

#[test]
fn a_timer_that_can_get_no_thread_comes_back() {
    watched(|| {
        for fault in Fault::IMMEDIATE {
            let starts = Starts::failing(fault);
            let pool = elastic(0, 1, 1).spawner(starts.spawner()).build().unwrap();
            let rejected = pool.submit_at(soon(), || 42).unwrap_err();
            assert_eq!(rejected.reason(), RejectReason::SpawnFailed);
            starts.mend();
            let timer = pool.submit_at(soon(), rejected.into_inner());
            assert_eq!(timer.unwrap().join().unwrap(), 42);
        }
    });
}

#[test]
fn the_only_worker_can_join_a_timer_or_a_future_that_sleeps() {
    watched(|| {
        on_worker(&Pool::new(1).unwrap(), |pool| {
            assert_eq!(pool.submit_at(soon(), || 42).unwrap().join().unwrap(), 42);
            pool.spawn(pool.sleep_until(soon()))
                .unwrap()
                .join()
                .unwrap();
        });
    });
}

#[test]
fn a_loop_that_has_every_worker_starves_no_timer() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let timer = pool.submit_at(soon(), || ()).unwrap();
        pool.for_each((0_u64..).take_while(|_| !timer.is_finished()), |_| ());
    });
}

#[test]
fn a_joiner_hears_of_a_sleep_that_is_set_while_it_waits() {
    watched(|| {
        let (pool, poll) = (Pool::new(2).unwrap(), Gate::new());
        let (inside, wait) = (pool.submitter(), poll.task());
        let future = pool.spawn(async move {
            wait();
            inside.sleep_until(soon()).await;
        });
        poll.await_arrivals(1);
        let (send, joined) = mpsc::channel();
        let joiner = pool
            .submit(move || future.unwrap().join().unwrap())
            .unwrap();
        stays_true("the join waits", || !joiner.is_finished());
        pool.execute(move || send.send(joiner.join().is_ok()).unwrap())
            .unwrap();
        poll.open();
        let outcome = joined.recv_timeout(PATIENCE);
        pool.detach();
        assert_eq!(outcome, Ok(true));
    });
}

#[test]
fn the_last_idle_worker_stays_for_a_timer_beside_a_long_task() {
    watched(|| {
        let pool = elastic(0, 2, 0).keep_alive(BRIEF).build().unwrap();
        let timer = pool.submit_at(Instant::now() + 50 * BRIEF, || ()).unwrap();
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        pool.submit(|| ()).unwrap().join().unwrap();
        let has_fired = timer.wait_timeout(PATIENCE);
        gate.open();
        assert!(has_fired);
    });
}

#[test]
fn a_joiner_rings_for_a_future_that_is_always_runnable() {
    watched(|| {
        on_worker(&Pool::new(1).unwrap(), |pool| {
            // The set polls its sleep again only once that has fired.
            let mut naps = FuturesUnordered::from_iter([pool.sleep_until(Instant::now() + BRIEF)]);
            let restless = poll_fn(move |cx| {
                cx.waker().wake_by_ref();
                naps.poll_next_unpin(cx)
            });
            assert_eq!(pool.spawn(restless).unwrap().join().unwrap(), Some(()));
        });
    });
}
