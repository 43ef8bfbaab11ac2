//! What each `OnFull` policy does with a task that does not fit.

use std::thread;

use handoff_pool::{OnFull, RejectReason, Task};

use crate::support::*;

#[test]
fn block_is_the_default_and_waits_for_room() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let tally = Tally::new();
        thread::scope(|threads| {
            let blocked = threads.spawn(|| pool.execute(tally.task()).unwrap());
            stays_true("the submitter waits", || !blocked.is_finished());
            gate.open();
        });
        pool.wait_idle();
        assert_eq!(tally.runs_and_drops(), (1, 1));
        assert_eq!(pool.stats().rejected, 0);
    });
}

#[test]
fn reject_hands_back_a_closure_that_still_works() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::Reject));
        let tally = Tally::new();
        let rejected = pool.execute(tally.task()).unwrap_err();
        assert_eq!(rejected.reason(), RejectReason::Full);
        assert_eq!(tally.runs_and_drops(), (0, 0));
        rejected.into_inner()();
        assert_eq!(tally.runs_and_drops(), (1, 1));
        assert_eq!(pool.submit(|| 42).unwrap_err().into_inner()(), 42);
        assert_eq!(pool.stats().rejected, 2);
        gate.open();
    });
}

#[test]
fn caller_runs_finishes_the_task_before_it_returns() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::CallerRuns));
        let tally = Tally::new();
        pool.execute(tally.task()).unwrap();
        assert_eq!(tally.runs_and_drops(), (1, 1));
        let handle = pool.submit(|| thread::current().id()).unwrap();
        assert!(handle.is_finished());
        assert_eq!(handle.join().unwrap(), thread::current().id());
        assert_eq!(pool.stats().rejected, 2);
        gate.open();
    });
}

#[test]
fn a_caller_run_panic_is_reported_like_any_other() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 0).on_full(OnFull::CallerRuns));
        let gate = occupy(&pool, 1);
        pool.execute(|| boom("no handle")).unwrap();
        let error = pool.submit(|| boom("handle")).unwrap().join().unwrap_err();
        assert_eq!(message_of(error.into_panic()), "handle");
        assert_eq!(panics.take(), ["no handle"]);
        gate.open();
    });
}

#[test]
fn drop_oldest_keeps_the_newest() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2).on_full(OnFull::DropOldest));
        let (evicted, log) = (Tally::new(), Log::new());
        let oldest = pool.submit(evicted.task()).unwrap();
        for task in 1..=4 {
            pool.execute(log.task(task)).unwrap();
        }
        assert!(oldest.join().unwrap_err().is_cancelled());
        assert_eq!(evicted.runs_and_drops(), (0, 1));
        gate.open();
        pool.wait_idle();
        assert_eq!(log.take(), [3, 4]);
        assert_eq!(pool.stats().rejected, 3);
    });
}

#[test]
fn spill_accepts_everything_in_order() {
    watched(|| {
        for capacity in [0, 3] {
            let (pool, gate) = busy(fixed(1, capacity).on_full(OnFull::Spill));
            let (log, tasks) = (Log::new(), scaled(500));
            (0..tasks).for_each(|task| pool.execute(log.task(task)).unwrap());
            assert_eq!(pool.stats().queued, tasks);
            gate.open();
            pool.wait_idle();
            assert_eq!(log.take(), Vec::from_iter(0..tasks));
            assert_eq!(pool.stats().rejected, 0);
        }
    });
}

#[test]
fn a_new_task_goes_behind_spilled_ones_even_if_the_queue_has_room() {
    watched(|| {
        let (pool, first) = busy(fixed(1, 1).on_full(OnFull::Spill));
        let (second, log) = (Gate::new(), Log::new());
        pool.execute(second.task()).unwrap();
        pool.execute(log.task("spilled")).unwrap();
        first.open();
        second.await_arrivals(1);
        pool.execute(log.task("new")).unwrap();
        second.open();
        assert_eq!(log.await_count(2).take(), ["spilled", "new"]);
    });
}

#[test]
fn a_handler_takes_the_task_over() {
    watched(|| {
        let taken = Log::<Task>::new();
        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::handler(taken.sink())));
        let tally = Tally::new();
        let to_run = pool.submit(|| 42).unwrap();
        let to_drop = pool.submit(tally.task()).unwrap();
        assert!(!to_run.is_finished() && !to_drop.is_finished());

        let [first, second] = taken.take().try_into().unwrap();
        thread::spawn(move || first.run()).join().unwrap();
        drop(second);
        assert_eq!(to_run.join().unwrap(), 42);
        assert!(to_drop.join().unwrap_err().is_cancelled());
        assert_eq!(tally.runs_and_drops(), (0, 1));
        assert_eq!(pool.stats().rejected, 2);
        gate.open();
    });
}

#[test]
fn a_handlers_panic_reaches_the_submitter() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::handler(|_| boom("handler"))));
        let tally = Tally::new();
        // Twice: the first panic must not leave this thread marked as inside a handler.
        for _ in 0..2 {
            assert_eq!(panic_of(|| pool.execute(tally.task())), "handler");
        }
        assert_eq!(tally.runs_and_drops(), (0, 2));
        gate.open();
        assert_full_capacity(&pool);
    });
}

#[test]
fn try_and_timed_calls_ignore_the_policy() {
    watched(|| {
        for policy in policies() {
            let (pool, gate) = busy(fixed(1, 1).on_full(policy));
            let (queued, refused) = (Tally::new(), Tally::new());
            pool.execute(queued.task()).unwrap();
            let task = || refused.task();
            assert_eq!(refusal(pool.try_execute(task())), RejectReason::Full);
            assert_eq!(refusal(pool.try_submit(task())), RejectReason::Full);
            assert_eq!(refusal(pool.try_handoff(task())), RejectReason::Full);
            assert_eq!(
                refusal(pool.execute_timeout(task(), BRIEF)),
                RejectReason::TimedOut
            );
            assert_eq!(
                refusal(pool.submit_timeout(task(), BRIEF)),
                RejectReason::TimedOut
            );
            drop(waiting(pool.execute_async(task())));
            drop(waiting(pool.submit_async(task())));
            gate.open();
            drop(pool);
            assert_eq!(queued.runs_and_drops(), (1, 1));
            assert_eq!(refused.runs_and_drops(), (0, 7));
        }
    });
}
