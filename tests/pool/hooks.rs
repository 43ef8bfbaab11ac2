//! When and where the thread and task hooks run.

use std::thread;
use std::time::Duration;

use handoff_pool::{Builder, OnFull};

use crate::support::*;

fn with_task_hooks(builder: Builder, log: &Log<&'static str>) -> Builder {
    builder
        .before_task(log.task("before"))
        .after_task(log.task("after"))
}

#[test]
fn start_hooks_finish_before_build_returns_and_stop_hooks_before_drop_does() {
    watched(|| {
        let (started, stopped) = (Log::new(), Log::new());
        let builder = fixed(3, 0).on_thread_start(started.sink());
        let pool = builder.on_thread_stop(stopped.sink()).build().unwrap();
        assert_eq!((started.take_sorted(), stopped.count()), (vec![0, 1, 2], 0));
        drop(pool);
        assert_eq!(stopped.take_sorted(), [0, 1, 2]);
    });
}

#[test]
fn hooks_run_on_the_worker_whose_index_they_get() {
    watched(|| {
        let (link, seen) = (PoolLink::default(), Log::new());
        let hook = || {
            let (own_pool, seen) = (link.getter(), seen.clone());
            move |index| {
                seen.push((
                    thread::current().id(),
                    Some(index),
                    own_pool().current_thread_index(),
                ))
            }
        };
        let pool = link.build(
            elastic(0, 1, 0)
                .on_thread_start(hook())
                .on_thread_stop(hook()),
        );
        let worker = on_worker(&pool, |_| thread::current().id());
        drop(pool);
        assert_eq!(seen.take(), [(worker, Some(0), Some(0)); 2]);
    });
}

#[test]
fn an_index_is_not_reused_before_its_stop_hook_has_run() {
    watched(|| {
        let log = Log::new();
        let (start, stop) = (log.task("start"), log.task("stop"));
        let builder = elastic(0, 1, 1)
            .keep_alive(Duration::ZERO)
            .on_thread_start(move |_| start());
        let pool = builder
            .on_thread_stop(move |_| {
                thread::yield_now();
                stop();
            })
            .build()
            .unwrap();
        (0..scaled(200)).for_each(|_| on_worker(&pool, |_| ()));
        drop(pool);
        assert!(log.take().chunks(2).all(|life| life == ["start", "stop"]));
    });
}

#[test]
fn task_hooks_surround_each_task_before_its_result_is_visible() {
    watched(|| {
        let log = Log::new();
        let pool = with_task_hooks(fixed(1, 2), &log).build().unwrap();
        for _ in 0..scaled(200) {
            pool.submit(log.task("task")).unwrap().join().unwrap();
            assert_eq!(log.take(), ["before", "task", "after"]);
            pool.submit(|| boom("task")).unwrap().join().unwrap_err();
            assert_eq!(log.take(), ["before", "after"]);
            pool.execute(|| boom("task")).unwrap();
            pool.wait_idle();
            assert_eq!(log.take(), ["before", "after"]);
        }
    });
}

#[test]
fn task_hooks_skip_a_task_that_the_caller_runs() {
    watched(|| {
        let log = Log::new();
        let (pool, gate) = busy(with_task_hooks(fixed(1, 0), &log).on_full(OnFull::CallerRuns));
        pool.execute(log.task("caller")).unwrap();
        gate.open();
        pool.wait_idle();
        assert_eq!(log.take(), ["before", "caller", "after"]);
    });
}

#[test]
fn task_hooks_surround_a_workers_turn_at_a_scope() {
    watched(|| {
        let log = Log::new();
        let pool = with_task_hooks(fixed(1, 0), &log).build().unwrap();
        pool.scope(|scope| {
            scope.spawn(log.task("scoped"));
            log.await_count(2);
        });
        pool.wait_idle();
        assert_eq!(log.take(), ["before", "scoped", "after"]);
    });
}
