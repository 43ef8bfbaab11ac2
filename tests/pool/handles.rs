//! Joining, polling, cancelling and dropping a `JoinHandle`.

use std::panic::resume_unwind;
use std::task::{Poll, Waker};

use handoff_pool::Pool;

use crate::support::*;

#[test]
fn every_way_to_submit_gives_the_result() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        let handles = [
            pool.submit(|| vec![0]).unwrap(),
            pool.try_submit(|| vec![1]).unwrap(),
            pool.submit_timeout(|| vec![2], PATIENCE).unwrap(),
            futures::executor::block_on(pool.submit_async(|| vec![3])).unwrap(),
        ];
        assert_eq!(
            handles.map(|handle| handle.join().unwrap()),
            [[0], [1], [2], [3]]
        );
    });
}

#[test]
fn a_handle_is_finished_only_once_its_task_is() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let gate = Gate::new();
        let handle = pool.submit(gate.task()).unwrap();
        assert!(!handle.wait_timeout(BRIEF) && !handle.is_finished());
        gate.open();
        assert!(handle.wait_timeout(PATIENCE) && handle.is_finished());
        handle.join().unwrap();
    });
}

#[test]
fn several_threads_can_wait_on_one_handle() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let handle = pool.submit(|| ()).unwrap();
        std::thread::scope(|threads| {
            let waiters =
                [(); 3].map(|()| threads.spawn(|| handle.wait_timeout(std::time::Duration::MAX)));
            assert!(!handle.wait_timeout(BRIEF));
            gate.open();
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [true; 3]);
        });
    });
}

#[test]
fn a_panic_reaches_the_handle_with_its_payload() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let handle = pool
            .submit::<_, ()>(|| resume_unwind(Box::new(17_u8)))
            .unwrap();
        let error = handle.join().unwrap_err();
        assert!(error.is_panic() && !error.is_cancelled());
        assert_eq!(error.into_panic().downcast_ref(), Some(&17_u8));
        drop(pool);
        assert_eq!(panics.count(), 0);
    });
}

#[test]
fn a_panic_that_no_handle_reports_goes_to_on_panic() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 4));
        let gate = occupy(&pool, 1);
        pool.execute(|| boom("no handle")).unwrap();
        drop(pool.submit(|| boom("dropped before")).unwrap());
        let handle = pool.submit(|| boom("dropped after")).unwrap();
        gate.open();
        pool.wait_idle();
        drop(handle);
        assert_eq!(
            panics.take(),
            ["no handle", "dropped before", "dropped after"]
        );
    });
}

#[test]
fn an_unclaimed_result_is_dropped_once_whichever_side_ends_first() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let (results, tasks) = (Tally::new(), scaled(2000));
        for task in 0..tasks {
            let result = results.token();
            let handle = pool.submit(move || result).unwrap();
            if task % 2 == 0 {
                assert!(handle.wait_timeout(PATIENCE));
            }
        }
        drop(pool);
        assert_eq!(results.drops(), tasks);
    });
}

#[test]
fn a_handle_outlives_its_pool() {
    watched(|| {
        let handle = Pool::new(1).unwrap().submit(|| 42).unwrap();
        assert!(handle.is_finished());
        assert_eq!(handle.join().unwrap(), 42);
    });
}

#[test]
fn cancel_drops_the_captures_and_resolves_the_handle_at_once() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let tally = Tally::new();
        let handle = pool.submit(tally.task()).unwrap();
        assert!(handle.cancel() && handle.is_finished());
        assert_eq!(tally.runs_and_drops(), (0, 1));
        let error = handle.join().unwrap_err();
        assert!(error.is_cancelled() && !error.is_panic());

        gate.open();
        assert_full_capacity(&pool);
        assert_eq!(tally.runs_and_drops(), (0, 1));
    });
}

#[test]
fn cancel_fails_once_the_task_has_started() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let gate = Gate::new();
        let handle = pool.submit(gate.task()).unwrap();
        gate.await_arrivals(1);
        assert!(!handle.cancel());
        gate.open();
        pool.wait_idle();
        assert!(!handle.cancel());
        handle.join().unwrap();
    });
}

#[test]
fn cancel_wakes_a_future_that_waits_for_the_handle() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let wakes = Log::new();
        let handle = waiting_with(pool.submit(|| ()).unwrap(), &waker_calling(wakes.task(())));
        assert!(handle.cancel());
        assert_eq!(wakes.count(), 1);
        gate.open();
    });
}

#[test]
fn a_cancel_that_races_the_worker_has_one_winner() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        for _ in 0..scaled(2000) {
            let tally = Tally::new();
            pool.execute(|| ()).unwrap();
            let handle = pool.submit(tally.task()).unwrap();
            let cancelled = handle.cancel();
            assert_eq!(handle.join().is_err(), cancelled);
            assert_eq!(tally.runs_and_drops(), (usize::from(!cancelled), 1));
        }
    });
}

#[test]
fn only_cancel_on_drop_stops_a_task_whose_handle_is_dropped() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 3));
        let (detached, cancelled) = (Tally::new(), Tally::new());
        drop(pool.submit(detached.task()).unwrap());
        drop(pool.submit(cancelled.task()).unwrap().cancel_on_drop());
        assert_eq!(cancelled.drops(), 1);
        let kept = pool.submit(|| 42).unwrap().cancel_on_drop();
        gate.open();
        assert_eq!(kept.join().unwrap(), 42);
        assert_eq!((detached.runs(), cancelled.runs()), (1, 0));
    });
}

#[test]
fn a_handle_wakes_its_latest_waker() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let wakes = Log::new();
        let mut handle = waiting_with(
            pool.submit(|| 42).unwrap(),
            &waker_calling(wakes.task("old")),
        );
        assert!(poll_with(&mut handle, &waker_calling(wakes.task("new"))).is_pending());
        assert!(!handle.wait_timeout(BRIEF));
        gate.open();
        assert_eq!(wakes.await_count(1).take(), ["new"]);
        assert!(matches!(
            poll_with(&mut handle, Waker::noop()),
            Poll::Ready(Ok(42))
        ));
    });
}

#[test]
fn a_polled_handle_can_still_be_joined() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let mut handle = pool.submit(|| 42).unwrap();
        assert!(poll_with(&mut handle, Waker::noop()).is_pending());
        gate.open();
        assert_eq!(handle.join().unwrap(), 42);
    });
}

#[test]
fn the_waker_of_a_dropped_handle_may_panic_when_it_is_dropped() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let gate = occupy(&pool, 1);
        let mut handle = pool.submit(|| ()).unwrap();
        let bomb = on_drop(|| boom("waker"));
        assert!(poll_with(&mut handle, &waker_calling(move || _ = &bomb)).is_pending());
        drop(handle);
        gate.open();
        pool.wait_idle();
        assert_eq!(panics.take(), ["waker"]);
        assert_full_capacity(&pool);
    });
}

#[test]
fn a_held_task_whose_result_and_stale_waker_both_panic_only_unwinds() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 1));
        let mut handle = pool.submit(|| on_drop(|| boom("result"))).unwrap();
        let bomb = on_drop(|| boom("waker"));
        assert!(poll_with(&mut handle, &waker_calling(move || _ = &bomb)).is_pending());
        drop(handle);
        let task = pool.shutdown_now().remove(0);
        gate.open();
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| task.run())).is_err());
    });
}
