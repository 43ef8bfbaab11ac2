//! A future's outcome: its result, its panic, or a cancel.

use std::future::poll_fn;
use std::task::Poll;

use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, RejectReason};

use crate::parts::*;
use crate::support::*;

#[test]
fn a_future_runs_on_a_worker_under_every_strategy() {
    watched(|| {
        for strategy in STRATEGIES {
            let pool = fixed(1, 4).idle(strategy).build().unwrap();
            let inside = pool.submitter();
            let handle = pool.spawn(async move {
                yield_now().await;
                let child = inside.spawn(async { 6 }).unwrap().await.unwrap();
                let closure = inside.submit(|| 7).unwrap().await.unwrap();
                (child * closure, inside.current_thread_index())
            });
            assert_eq!(block_on(handle.unwrap()).unwrap(), (42, Some(0)));
        }
    });
}

#[test]
fn futures_take_no_room_and_meet_no_policy() {
    watched(|| {
        for policy in policies() {
            let (pool, gate) = busy(fixed(1, 2).on_full(policy));
            let spawn = |number| pool.spawn(async move { number }).unwrap();
            let mut handles: Vec<_> = (0..scaled(1000)).map(spawn).collect();
            assert_eq!(fill(&pool, &gate), 2);
            handles.push(spawn(handles.len()));
            gate.open();
            for (number, handle) in handles.into_iter().enumerate() {
                assert_eq!(handle.join().unwrap(), number);
            }
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_refused_future_comes_back_unpolled() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        pool.shutdown();
        let rejected = pool.spawn(async { 42 }).unwrap_err();
        assert_eq!(rejected.reason(), RejectReason::ShutDown);
        assert_eq!(block_on(rejected.into_inner()), 42);
        assert_eq!(pool.stats().rejected, 1);
        assert!(pool.wait_terminated(PATIENCE));

        let starts = Starts::failing(Fault::Error);
        let pool = elastic(0, 1, 1).spawner(starts.spawner()).build().unwrap();
        assert_eq!(refusal(pool.spawn(async {})), RejectReason::SpawnFailed);
        starts.mend();
        assert_eq!(pool.spawn(async { 42 }).unwrap().join().unwrap(), 42);
    });
}

#[test]
fn a_panic_goes_to_the_handle_or_else_to_the_callback() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let failing = |message| async move {
            yield_now().await;
            boom(message);
        };
        let error = pool.spawn(failing("joined")).unwrap().join().unwrap_err();
        assert_eq!(message_of(error.into_panic()), "joined");
        drop(pool.spawn(failing("detached")).unwrap());

        let bomb = on_drop(|| boom("destructor"));
        let ready = poll_fn(move |_| {
            let _bomb = &bomb;
            Poll::Ready(42)
        });
        pool.wait_idle();
        assert_eq!(pool.spawn(ready).unwrap().join().unwrap(), 42);
        assert_eq!(panics.take(), ["detached", "destructor"]);
        assert_full_capacity(&pool);
        assert_eq!(pool.stats().panicked, 2);
    });
}

#[test]
fn hooks_run_around_each_poll_and_a_future_counts_once() {
    watched(|| {
        let log = Log::new();
        let builder = fixed(1, 1).before_task(log.task('('));
        let pool = builder.after_task(log.task(')')).build().unwrap();
        pool.spawn(yield_now()).unwrap().join().unwrap();
        assert_eq!(String::from_iter(log.take()), "()()");
        assert_eq!(pool.stats().completed, 1);
    });
}

#[test]
fn cancel_drops_a_queued_or_suspended_future_at_once() {
    watched(|| {
        let (pool, tally) = (fixed(1, 1).build().unwrap(), Tally::new());
        let suspended = pool.spawn(stuck_with(tally.token())).unwrap();
        pool.wait_idle();
        let gate = occupy(&pool, 1);
        let queued = pool.spawn(stuck_with(tally.token())).unwrap();
        for (index, handle) in [suspended, queued].into_iter().enumerate() {
            assert!(handle.cancel() && !handle.cancel());
            assert_eq!(tally.drops(), index + 1);
            assert!(handle.join().unwrap_err().is_cancelled());
        }
        drop(
            pool.spawn(stuck_with(tally.token()))
                .unwrap()
                .cancel_on_drop(),
        );
        assert_eq!((tally.drops(), pool.stats().cancelled), (3, 3));
        gate.open();
        assert_full_capacity(&pool);
    });
}

#[test]
fn cancel_during_a_poll_wins_whatever_the_poll_returns() {
    watched(|| {
        for is_ready in [false, true] {
            let (pool, gate, tally) = (Pool::new(1).unwrap(), Gate::new(), Tally::new());
            let (block, output) = (gate.task(), tally.token());
            let future = async move {
                block();
                if !is_ready {
                    yield_now().await;
                    unreachable!("a cancelled future was polled");
                }
                output
            };
            let handle = pool.spawn(future).unwrap();
            gate.await_arrivals(1);
            assert!(handle.cancel() && !handle.is_finished());
            gate.open();
            assert!(handle.join().is_err_and(|error| error.is_cancelled()));
            assert_eq!(tally.drops(), 1);
        }
    });
}

#[test]
fn cancel_fails_once_the_future_has_finished() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        let handle = pool.spawn(async { 42 }).unwrap();
        assert!(handle.wait_timeout(PATIENCE) && !handle.cancel());
        assert_eq!(handle.join().unwrap(), 42);
    });
}

#[test]
fn the_only_worker_can_join_a_future_that_is_woken_later() {
    watched(|| {
        let (pool, trap) = (Pool::new(1).unwrap(), Trap::default());
        let (inside, woken) = (pool.submitter(), trap.once());
        let child = async {
            yield_now().await;
            woken.await;
            42
        };
        let parent = pool.submit(move || inside.spawn(child).unwrap().join());
        trap.waker().wake();
        assert_eq!(parent.unwrap().join().unwrap().unwrap(), 42);
    });
}

#[test]
fn an_output_is_dropped_with_its_handle_though_it_holds_its_own_waker() {
    watched(|| {
        let (pool, tally) = (fixed(1, 1).on_full(OnFull::Reject), Tally::new());
        let pool = pool.build().unwrap();
        let cyclic = |token| async { (own_waker().await, token) };
        let gate = occupy(&pool, 1);
        drop(pool.spawn(cyclic(tally.token())).unwrap());
        let kept = pool.spawn(cyclic(tally.token())).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(tally.drops(), 1);
        drop(kept);
        assert_eq!(tally.drops(), 2);
    });
}
