//! When timers fire, and what a cancel does to them.

use std::ops::ControlFlow::{self, Break, Continue};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use handoff_pool::Pool;

use crate::parts::*;
use crate::support::*;

#[test]
fn no_timer_is_early_under_any_strategy() {
    watched(|| {
        let mut random = fastrand::Rng::with_seed(1);
        for strategy in STRATEGIES {
            let pool = fixed(2, 0).idle(strategy).build().unwrap();
            for _ in 0..scaled(30) {
                let mut later = || Instant::now() + Duration::from_micros(random.u64(..400));
                let deadline = later();
                assert!(
                    pool.submit_at(deadline, Instant::now)
                        .unwrap()
                        .join()
                        .unwrap()
                        >= deadline
                );

                let deadline = later();
                block_on(pool.sleep_until(deadline));
                assert!(Instant::now() >= deadline);

                let deadline = later();
                let sleep = pool.sleep_until(deadline);
                let woken = pool.spawn(async { (sleep.await, Instant::now()) });
                assert!(woken.unwrap().join().unwrap().1 >= deadline);
            }
        }
    });
}

#[test]
fn timers_fire_by_deadline_and_then_in_the_order_set() {
    watched(|| {
        let ((pool, gate), log) = (busy(fixed(1, 0)), Log::new());
        let start = Instant::now();
        let mut timers: Vec<_> = (0..scaled(500))
            .map(|id| (id as u64 * 37 % 50, id))
            .collect();
        for &timer in &timers {
            let deadline = start + Duration::from_micros(20 * timer.0);
            drop(pool.submit_at(deadline, log.task(timer)).unwrap());
        }
        gate.open();
        timers.sort();
        assert_eq!(log.await_count(timers.len()).take(), timers);
    });
}

#[test]
fn any_instant_and_any_period_works() {
    watched(|| {
        let (pool, now) = (Pool::new(1).unwrap(), Instant::now());
        let spans = || (0..64).rev().map(|bits| Duration::from_secs(1 << bits));
        let first = spans()
            .find_map(|span| now.checked_sub(span))
            .unwrap_or(now);
        let last = spans().find_map(|span| now.checked_add(span)).unwrap();
        let never = [
            pool.submit_at(last, || ()).unwrap(),
            pool.submit_every(Duration::MAX, || Break(())).unwrap(),
        ];
        let _asleep = waiting(pool.sleep_until(last));

        block_on(pool.sleep_until(first));
        assert_eq!(pool.submit_at(first, || 42).unwrap().join().unwrap(), 42);
        let restless = pool
            .submit_every(Duration::ZERO, || Continue::<()>(()))
            .unwrap();
        let mut left = 100;
        let counted = pool.submit_every(Duration::ZERO, move || {
            left -= 1;
            if left > 0 { Continue(()) } else { Break(42) }
        });
        assert_eq!(counted.unwrap().join().unwrap(), 42);
        assert_eq!(pool.submit(|| 42).unwrap().join().unwrap(), 42);
        assert!(restless.cancel() && never.iter().all(|timer| timer.cancel()));
    });
}

#[test]
fn ticks_start_one_period_on_and_skip_the_beats_that_they_miss() {
    watched(|| {
        let (pool, period) = (Pool::new(2).unwrap(), Duration::from_millis(2));
        let (start, mut ticks) = (Instant::now(), Vec::new());
        let tick = move || {
            ticks.push(Instant::now());
            match ticks.len() {
                1 => thread::sleep(5 * period),
                5 => return Break(ticks.clone()),
                _ => {}
            }
            Continue(())
        };
        let ticks = pool.submit_every(period, tick).unwrap().join().unwrap();
        for (tick, beat) in ticks.into_iter().zip([1, 7, 8, 9, 10]) {
            assert!(tick >= start + beat * period, "before beat {beat}");
        }
    });
}

#[test]
fn a_tick_that_panics_ends_the_series() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let tick = || {
            boom("tick");
            Continue::<()>(())
        };
        let error = pool
            .submit_every(Duration::ZERO, tick)
            .unwrap()
            .join()
            .unwrap_err();
        assert_eq!(message_of(error.into_panic()), "tick");
        pool.wait_idle();
        assert_eq!(pool.stats().panicked, 1);
    });
}

#[test]
fn cancel_frees_a_pending_timer_at_once_and_wait_idle_ignores_one() {
    watched(|| {
        let (pool, tally) = (fixed(1, 2).build().unwrap(), Tally::new());
        let token = tally.token();
        let tick = move || -> ControlFlow<()> {
            let _token = &token;
            Continue(())
        };
        let timers = [
            pool.submit_at(distant(), tally.task()).unwrap(),
            pool.submit_every(100 * PATIENCE, tick).unwrap(),
        ];
        assert_full_capacity(&pool);
        for (index, timer) in timers.into_iter().enumerate() {
            assert!(timer.cancel());
            assert_eq!(tally.runs_and_drops(), (0, index + 1));
            assert!(timer.join().unwrap_err().is_cancelled());
        }
        pool.shutdown();
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn cancel_is_too_late_for_a_closure_that_has_started_but_not_for_a_series() {
    watched(|| {
        let (pool, gate) = (Pool::new(2).unwrap(), Gate::new());
        let block = gate.task();
        let once = pool.submit_at(Instant::now(), gate.task()).unwrap();
        let series = pool
            .submit_every(Duration::ZERO, move || {
                block();
                Continue::<()>(())
            })
            .unwrap();
        gate.await_arrivals(2);
        assert!(!once.cancel() && series.cancel());
        gate.open();
        once.join().unwrap();
        assert!(series.join().unwrap_err().is_cancelled());
        assert_eq!(gate.arrivals(), 2);
    });
}

#[test]
fn a_sleep_wakes_its_latest_waker_under_any_executor() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let mut sleep = Box::pin(pool.sleep_until(soon()));
        let _ = poll_with(&mut sleep, std::task::Waker::noop());
        runtime.block_on(runtime.spawn(sleep)).unwrap();
    });
}
