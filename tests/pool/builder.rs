//! Settings, their defaults and their limits.

use std::hint::black_box;
use std::thread;

use handoff_pool::{Builder, OnFull, Pool, PoolState};

use crate::support::*;

fn cpus() -> usize {
    thread::available_parallelism().unwrap().get()
}

fn core_and_max(builder: Builder) -> (usize, usize) {
    let pool = builder.prestart(false).build().unwrap();
    (pool.core_threads(), pool.max_threads())
}

#[track_caller]
fn assert_refused(builder: Builder, setting: &str) {
    let starts = Log::new();
    let error = builder.on_thread_start(starts.sink()).build().unwrap_err();
    assert!(error.to_string().contains(setting), "{error}");
    assert_eq!(starts.count(), 0);
}

fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}

#[test]
fn the_default_pool_has_an_idle_worker_for_each_cpu() {
    watched(|| {
        let pool = Pool::builder().build().unwrap();
        assert_eq!((pool.core_threads(), pool.max_threads()), (cpus(), cpus()));
        assert!(pool.queue_capacity() >= 1024);
        assert_eq!(pool.state(), PoolState::Running);
        let stats = pool.stats();
        assert_eq!((stats.threads, stats.idle_threads), (cpus(), cpus()));
    });
}

#[test]
fn new_sets_core_and_max() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        assert_eq!((pool.core_threads(), pool.max_threads()), (3, 3));
        assert!(Pool::new(0).is_err());
    });
}

#[test]
fn an_unset_bound_gives_way_to_the_other() {
    watched(|| {
        let (builder, many) = (Pool::builder, cpus() + 5);
        assert_eq!(core_and_max(builder().core_threads(many)), (many, many));
        assert_eq!(core_and_max(builder().max_threads(1)), (1, 1));
        assert_eq!(core_and_max(builder().core_threads(0)), (0, cpus()));
        assert_eq!(core_and_max(builder().max_threads(many)), (cpus(), many));
    });
}

#[test]
fn a_later_setting_overrides_an_earlier_one() {
    watched(|| {
        let builder = Pool::builder;
        assert_eq!(core_and_max(builder().threads(2).max_threads(5)), (2, 5));
        assert_eq!(core_and_max(builder().max_threads(5).threads(2)), (2, 2));
    });
}

#[cfg_attr(miri, ignore = "too large")]
#[test]
fn the_thread_limit_itself_is_allowed() {
    watched(|| {
        let pool = elastic(1, 10_000, 0).build().unwrap();
        assert_eq!(pool.max_threads(), 10_000);
        assert_eq!(on_worker(&pool, |_| 7), 7);
    });
}

#[test]
fn a_setting_past_its_limit_is_named() {
    watched(|| {
        for threads in [0, 10_001, usize::MAX] {
            assert_refused(Pool::builder().threads(threads), "threads");
            assert_refused(Pool::builder().max_threads(threads), "max_threads");
        }
        assert_refused(Pool::builder().core_threads(10_001), "core_threads");
        for capacity in [(1 << 24) + 1, usize::MAX] {
            assert_refused(fixed(1, capacity), "queue_capacity");
        }
    });
}

#[test]
fn settings_that_contradict_each_other_are_named() {
    watched(|| {
        assert_refused(elastic(3, 2, 1), "core_threads");
        assert_refused(elastic(3, 2, 1), "max_threads");
        assert_refused(fixed(1, 0).on_full(OnFull::DropOldest), "DropOldest");
    });
}

#[test]
fn impossible_pinning_is_an_error() {
    watched(|| {
        assert_refused(fixed(1, 1).pin_to([]), "pin_to");
        assert_refused(fixed(1, 1).pin_to([usize::MAX]), "pin_to");
    });
}

#[test]
fn a_name_that_no_thread_can_have_is_an_error() {
    watched(|| {
        assert_refused(fixed(1, 1).thread_name("nul\0byte"), "thread_name");
    });
}

#[test]
fn queue_capacity_is_exact() {
    watched(|| {
        for capacity in [0, 1, 2, 3, 7, scaled(1000)] {
            let pool = fixed(1, capacity).build().unwrap();
            assert_eq!(pool.queue_capacity(), capacity);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn without_prestart_there_is_no_thread_until_there_is_a_task() {
    watched(|| {
        let pool = fixed(3, 4).prestart(false).build().unwrap();
        pool.wait_idle();
        assert_eq!(pool.stats().threads, 0);
        on_worker(&pool, |_| ());
        assert_eq!(pool.stats().threads, 1);
    });
}

#[test]
fn threads_are_named_by_prefix_and_index() {
    watched(|| {
        let names = Log::new();
        let log = names.sink();
        let builder = fixed(2, 0).thread_name("codec");
        let _pool = builder
            .on_thread_start(move |_| log(thread_name()))
            .build()
            .unwrap();
        assert_eq!(names.take_sorted(), ["codec-0", "codec-1"]);

        let unnamed = Pool::new(1).unwrap();
        assert_eq!(on_worker(&unnamed, |_| thread_name()), "handoff-pool-0");
    });
}

#[cfg_attr(miri, ignore = "Miri has no stack limit")]
#[test]
fn stack_size_makes_room_for_a_large_frame() {
    watched(|| {
        let pool = fixed(1, 0).stack_size(64 << 20).build().unwrap();
        let last = on_worker(&pool, |_| {
            let frame = [1_u8; 8 << 20];
            black_box(&frame)[frame.len() - 1]
        });
        assert_eq!(last, 1);
    });
}
