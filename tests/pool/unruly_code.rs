//! Callbacks, wakers and destructors that panic, block or call back into the pool.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use futures::executor::block_on;
use handoff_pool::{Builder, OnFull, Pool, PoolState, RejectReason, Submitter};

use crate::support::*;

const HOOKS: [&str; 4] = ["start", "before", "after", "stop"];

fn with_hook(builder: Builder, hook: &str, action: impl Fn() + Send + Sync + 'static) -> Builder {
    match hook {
        "start" => builder.on_thread_start(move |_| action()),
        "before" => builder.before_task(action),
        "after" => builder.after_task(action),
        "stop" => builder.on_thread_stop(move |_| action()),
        "panic" => builder.on_panic(move |_| action()),
        _ => unreachable!(),
    }
}

/// Acts on the first call only.
fn once(action: impl FnOnce() + Send) -> impl Fn() + Send + Sync {
    let action = Mutex::new(Some(action));
    move || {
        let first = action.lock().unwrap().take();
        first.into_iter().for_each(|action| action());
    }
}

/// Calls that would deadlock if the pool held one of its locks. Logs on return.
fn calling_back(pool: &Submitter, returned: &Log<()>) -> impl Fn() + Send + Sync + use<> {
    let (pool, returned) = (pool.clone(), returned.clone());
    move || {
        let _ = pool.stats();
        let _ = pool.try_execute(|| ());
        let _ = pool.execute_timeout(|| (), BRIEF / 10);
        assert_eq!(pool.map(0..2, |item| item), [0, 1]);
        returned.push(());
    }
}

#[test]
fn a_panicking_hook_is_reported_and_costs_no_task_or_worker() {
    watched(|| {
        for hook in HOOKS {
            let (pool, panics) = reporting(with_hook(fixed(2, 1), hook, move || boom(hook)));
            assert_eq!(on_worker(&pool, |_| 42), 42);
            assert_full_capacity(&pool);
            drop(pool);
            let calls = if matches!(hook, "start" | "stop") {
                2
            } else {
                4
            };
            assert_eq!(panics.take(), vec![hook; calls]);
        }
    });
}

#[test]
fn a_panicking_on_panic_costs_no_worker() {
    watched(|| {
        let pool = with_hook(fixed(1, 1), "panic", || boom("on_panic"))
            .build()
            .unwrap();
        pool.execute(|| boom("task")).unwrap();
        assert_full_capacity(&pool);
    });
}

#[test]
fn a_payload_whose_destructor_panics_costs_no_worker() {
    watched(|| {
        let explode = || resume_unwind(Box::new(on_drop(|| boom("payload"))));
        for builder in [fixed(1, 1), fixed(1, 1).on_panic(drop)] {
            let pool = builder.build().unwrap();
            pool.execute(explode).unwrap();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_worker_blocked_in_a_hook_is_not_given_tasks() {
    watched(|| {
        for hook in ["start", "before", "after", "panic"] {
            let gate = Gate::new();
            let pool = with_hook(fixed(2, 2).prestart(false), hook, once(gate.task()))
                .build()
                .unwrap();
            pool.execute(|| boom("task")).unwrap();
            gate.await_arrivals(1);
            assert_eq!(
                refusal(pool.try_handoff(|| ())),
                RejectReason::Full,
                "{hook}"
            );
            (0..5).for_each(|_| on_worker(&pool, |_| ()));
            gate.open();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_task_queued_behind_a_blocked_stop_hook_runs_afterwards() {
    watched(|| {
        let gate = Gate::new();
        let pool = with_hook(elastic(0, 1, 1).keep_alive(BRIEF), "stop", gate.task())
            .build()
            .unwrap();
        on_worker(&pool, |_| ());
        gate.await_arrivals(1);
        assert_eq!(refusal(pool.try_handoff(|| ())), RejectReason::Full);
        let queued = pool.try_submit(|| 42).unwrap();
        gate.open();
        assert_eq!(queued.join().unwrap(), 42);
    });
}

#[test]
fn a_blocked_stop_hook_delays_termination() {
    watched(|| {
        let gate = Gate::new();
        let pool = with_hook(fixed(1, 0), "stop", gate.task()).build().unwrap();
        pool.shutdown();
        gate.await_arrivals(1);
        assert!(!pool.wait_terminated(BRIEF));
        assert_ne!(pool.state(), PoolState::Terminated);
        gate.open();
    });
}

#[test]
fn every_hook_can_submit_to_its_own_full_pool() {
    watched(|| {
        for hook in HOOKS.into_iter().chain(["panic"]) {
            let (link, tally) = (PoolLink::default(), Tally::new());
            let (own_pool, child) = (link.getter(), tally.task());
            let submit = once(move || own_pool().execute(child).unwrap());
            let pool = link.build(with_hook(elastic(0, 1, 0).keep_alive(BRIEF), hook, submit));
            pool.execute(|| boom("task")).unwrap();
            eventually(&format!("the {hook} hook's task runs"), || {
                tally.runs() == 1
            });
        }
    });
}

#[test]
fn every_hook_can_join_a_task_on_a_pool_of_one() {
    watched(|| {
        for hook in HOOKS.into_iter().chain(["panic"]) {
            let (link, answers) = (PoolLink::default(), Log::new());
            let (own_pool, answer) = (link.getter(), answers.sink());
            let join = once(move || answer(own_pool().submit(|| 42).unwrap().join().unwrap()));
            let pool = link.build(with_hook(elastic(0, 1, 1).keep_alive(BRIEF), hook, join));
            pool.execute(|| boom("task")).unwrap();
            eventually(&format!("the {hook} hook has joined"), || {
                answers.take() == [42]
            });
        }
    });
}

#[test]
fn a_blocked_handler_holds_up_no_other_submitter() {
    watched(|| {
        let in_handler = Gate::new();
        let block = in_handler.task();
        let (pool, gate) = busy(fixed(1, 0).on_full(OnFull::handler(move |_| block())));
        std::thread::scope(|threads| {
            (0..2).for_each(|_| drop(threads.spawn(|| pool.execute(|| ()).unwrap())));
            in_handler.await_arrivals(2);
            gate.open();
            assert_full_capacity(&pool);
            in_handler.open();
        });
    });
}

#[test]
fn a_panicking_waker_is_reported_and_others_are_still_woken() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let (gate, waker) = (occupy(&pool, 1), waker_calling(|| boom("waker")));
        let result = waiting_with(pool.submit(|| 42).unwrap(), &waker);
        let room = waiting_with(pool.execute_async(|| ()), &waker);
        let termination = waiting_with(pool.terminated(), &waker);
        let wakes = Log::new();
        let _innocent = waiting_with(pool.terminated(), &waker_calling(wakes.task(())));
        gate.open();
        panics.await_count(2);
        assert_eq!(block_on(result).unwrap(), 42);
        block_on(room).unwrap();
        assert_full_capacity(&pool);
        pool.shutdown();
        wakes.await_count(1);
        assert_eq!(panics.await_count(3).take(), ["waker"; 3]);
        block_on(termination);
    });
}

#[test]
fn a_waker_can_call_back_into_the_pool() {
    watched(|| {
        let ((pool, gate), returned) = (busy(fixed(1, 1)), Log::new());
        let waker = waker_calling(calling_back(&pool, &returned));
        let result = waiting_with(pool.submit(|| ()).unwrap(), &waker);
        let room = waiting_with(pool.execute_async(|| ()), &waker);
        let _termination = waiting_with(pool.terminated(), &waker);
        gate.open();
        returned.await_count(2);
        drop((result, room));
        assert_full_capacity(&pool);
        pool.shutdown();
        returned.await_count(3);
    });
}

#[test]
fn a_wakers_destructor_can_call_back_into_the_pool() {
    watched(|| {
        let ((pool, gate), returned) = (busy(fixed(1, 0)), Log::new());
        let waker = || {
            let guard = on_drop(calling_back(&pool, &returned));
            waker_calling(move || _ = std::hint::black_box(&guard))
        };
        let mut room = waiting_with(pool.execute_async(|| ()), &waker());
        assert!(poll_with(&mut room, &waker()).is_pending());
        drop(room);
        assert_eq!(returned.count(), 2);
        gate.open();
    });
}

#[test]
fn a_worker_blocked_in_a_waker_is_not_given_tasks() {
    watched(|| {
        let (pool, task, in_waker) = (Pool::new(1).unwrap(), Gate::new(), Gate::new());
        let _result = waiting_with(
            pool.submit(task.task()).unwrap(),
            &waker_calling(in_waker.task()),
        );
        task.open();
        in_waker.await_arrivals(1);
        assert_eq!(refusal(pool.try_handoff(|| ())), RejectReason::Full);
        in_waker.open();
    });
}

#[test]
fn a_worker_blocked_in_a_destructor_is_not_given_tasks() {
    watched(|| {
        let ((pool, gate), in_destructor) = (busy(fixed(1, 1)), Gate::new());
        let result = on_drop(in_destructor.task());
        drop(pool.submit(move || result).unwrap());
        gate.open();
        in_destructor.await_arrivals(1);
        assert_eq!(refusal(pool.try_handoff(|| ())), RejectReason::Full);
        in_destructor.open();
    });
}

#[test]
fn panicking_destructors_are_reported() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1).on_full(OnFull::DropOldest));
        let gate = occupy(&pool, 1);
        let evicted = pool.submit(holding(on_drop(|| boom("evicted")))).unwrap();
        drop(pool.submit(|| on_drop(|| boom("result"))).unwrap());
        assert!(evicted.join().unwrap_err().is_cancelled());
        gate.open();
        assert_full_capacity(&pool);
        assert_eq!(panics.take(), ["evicted", "result"]);
    });
}

#[test]
fn a_destructor_or_waker_that_panics_in_cancel_is_reported() {
    watched(|| {
        let (pool, panics) = reporting(fixed(1, 1));
        let gate = occupy(&pool, 1);
        let handle = pool.submit(holding(on_drop(|| boom("capture")))).unwrap();
        let handle = waiting_with(handle, &waker_calling(|| boom("waker")));
        let cancelled = catch_unwind(AssertUnwindSafe(|| handle.cancel())).map_err(message_of);
        gate.open();
        assert!(handle.is_finished());
        assert_full_capacity(&pool);
        assert_eq!(cancelled, Ok(true));
        assert_eq!(panics.take(), ["capture", "waker"]);
    });
}

#[test]
fn destructors_can_call_back_into_the_pool() {
    watched(|| {
        let ((pool, gate), returned) = (busy(fixed(1, 1).on_full(OnFull::DropOldest)), Log::new());
        let task = || holding(on_drop(calling_back(&pool, &returned)));
        drop(pool.try_execute(task()));
        pool.execute(|| ()).unwrap();
        assert_eq!(returned.count(), 1, "evicted");
        assert!(pool.submit(task()).unwrap().cancel());
        assert_eq!(returned.count(), 2, "cancelled");
        drop(waiting(pool.execute_async(task())));
        assert_eq!(returned.count(), 3, "withdrawn");
        pool.execute(task()).unwrap();
        gate.open();
        returned.await_count(4);
        assert_full_capacity(&pool);
    });
}

#[test]
fn evicted_tasks_whose_destructors_submit_do_not_recurse() {
    fn resubmitting(pool: Submitter, tally: Tally) -> Box<dyn FnOnce() + Send> {
        Box::new(holding(on_drop(move || {
            let _ = pool.execute(tally.task());
        })))
    }
    watched(|| {
        let (count, tally) = (scaled(50_000), Tally::new());
        let (pool, gate) = busy(fixed(1, count).on_full(OnFull::DropOldest));
        for _ in 0..count {
            pool.execute(resubmitting(pool.submitter(), tally.clone()))
                .unwrap();
        }
        pool.execute(|| ()).unwrap();
        assert_eq!(pool.stats().rejected, 1);
        gate.open();
    });
}

#[test]
fn a_stop_hook_that_submits_does_not_keep_a_dropped_pool_alive() {
    watched(|| {
        let (reasons, slot) = (Log::new(), Arc::new(OnceLock::<Submitter>::new()));
        let (log, own_pool) = (reasons.clone(), Arc::downgrade(&slot));
        let submit = move |_| {
            log.push(refusal(
                own_pool.upgrade().unwrap().get().unwrap().execute(|| ()),
            ))
        };
        let pool = fixed(1, 1).on_thread_stop(submit).build().unwrap();
        slot.set(pool.submitter()).unwrap();
        drop(pool);
        assert_eq!(reasons.take(), [RejectReason::ShutDown]);
    });
}
