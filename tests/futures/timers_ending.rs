//! What each way of ending a pool does to its timers.

use std::ops::ControlFlow::Continue;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::executor::block_on;
use futures::future::{ready, select};
use futures::stream::FuturesUnordered;
use handoff_pool::{Pool, RejectReason};

use crate::ending::STOPS;
use crate::parts::*;
use crate::support::*;

#[test]
fn shutdown_lets_one_off_timers_finish_and_cancels_periodic_ones() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let once = pool.submit_at(soon(), || 42).unwrap();
        let sleep = pool.sleep_until(soon() + BRIEF);
        let series = [Duration::ZERO, Duration::MAX]
            .map(|period| pool.submit_every(period, || Continue::<()>(())).unwrap());
        pool.shutdown();
        assert_eq!(
            refusal(pool.submit_at(soon(), || ())),
            RejectReason::ShutDown
        );
        assert!(pool.wait_terminated(PATIENCE));
        assert_eq!(once.join().unwrap(), 42);
        block_on(sleep);
        for series in series {
            assert!(series.join().unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_future_may_go_on_sleeping_after_a_shutdown() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let inside = pool.submitter();
        let handle = pool.spawn(async move {
            inside.sleep_until(soon()).await;
            inside.sleep_until(soon()).await;
        });
        pool.shutdown();
        gate.open();
        handle.unwrap().join().unwrap();
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn dropping_the_last_sleep_ends_a_pool_that_is_shut_down() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let sleep = pool.sleep_until(distant());
        pool.shutdown();
        assert!(!pool.wait_terminated(BRIEF));
        drop(sleep);
        assert!(pool.wait_terminated(PATIENCE));
    });
}

#[test]
fn stopping_cancels_every_timer_and_the_futures_that_sleep() {
    watched(|| {
        for stop in STOPS {
            let (pool, tally) = (Pool::new(2).unwrap(), Tally::new());
            let submitter = pool.submitter();
            let handles = [
                pool.submit_at(distant(), tally.task()).unwrap(),
                pool.submit_every(Duration::ZERO, || Continue(())).unwrap(),
                pool.spawn(pool.sleep_until(distant())).unwrap(),
            ];
            stop(pool);
            for handle in handles {
                assert!(handle.join().unwrap_err().is_cancelled());
            }
            assert_eq!(tally.runs_and_drops(), (0, 1));
            let refused = submitter.submit_every(BRIEF, || Continue::<()>(()));
            assert_eq!(refusal(refused), RejectReason::ShutDown);
        }
    });
}

#[test]
fn a_future_that_first_sleeps_after_a_drop_is_cancelled_with_no_panic() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let sleeps = FuturesUnordered::from_iter([distant(); 3].map(|time| pool.sleep_until(time)));
        let handle = pool.spawn(sleeps.count()).unwrap();
        pool.detach();
        gate.open();
        assert!(handle.join().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_future_that_selects_over_a_backlog_at_a_drop_is_cancelled_with_no_panic() {
    async fn drain_backlog(mut timeout: impl Future + Unpin, messages: usize) {
        for message in 0..scaled(messages) {
            select(&mut timeout, ready(message)).await;
        }
        timeout.await;
    }

    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let alone = Box::pin(pool.sleep_until(distant()));
        let in_set = FuturesUnordered::from_iter([pool.sleep_until(distant())]).into_future();
        let handles = [
            pool.spawn(drain_backlog(alone, 100_000)).unwrap(),
            pool.spawn(drain_backlog(in_set, 1000)).unwrap(),
        ];
        pool.detach();
        gate.open();
        for handle in handles {
            assert!(handle.join().unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn a_sleep_that_outlives_its_pool_is_woken_and_panics() {
    watched(|| {
        for stop in STOPS {
            let (pool, log) = (Pool::new(1).unwrap(), Log::new());
            let submitter = pool.submitter();
            let before = waiting_with(pool.sleep_until(distant()), &waker_calling(log.task(())));
            let on_worker = pool.sleep_until(distant());
            let blocked = pool.submit(|| block_on(on_worker)).unwrap();
            eventually("the task has started", || submitter.stats().queued == 0);
            stop(pool);
            assert_eq!(log.count(), 1);
            assert!(blocked.join().unwrap_err().is_panic());
            for sleep in [before, Box::pin(submitter.sleep_until(distant()))] {
                assert!(panic_of(|| block_on(sleep)).contains("the pool ended before"));
            }
            block_on(submitter.sleep_until(Instant::now()));
        }
    });
}
