//! What the pool asks of the heap.

mod support;

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use handoff_pool::{Builder, IdleStrategy, Pool, Submitter};
use support::allocator::{Counting, allocations_during, count_this_thread, live_bytes};
use support::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Room for what the harness and the waiting tests allocate meanwhile.
const NOISE_BYTES: usize = 64 << 10;

/// The counters are global, so the tests take turns.
fn alone(test: fn()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    watched(test);
}

/// A pool whose workers' allocations count too.
fn counted(builder: Builder) -> Pool {
    builder
        .on_thread_start(|_| count_this_thread())
        .build()
        .unwrap()
}

fn task_of_size<const BYTES: usize>() -> impl FnOnce() + Send {
    holding(black_box([0_u8; BYTES]))
}

/// Allocations from submitting `count` tasks and running them all.
fn allocations_for(pool: &Submitter, count: usize, submit: impl Fn()) -> usize {
    let done = pool.stats().completed + count as u64;
    allocations_during(|| {
        (0..count).for_each(|_| submit());
        // `wait_idle` may allocate.
        eventually("the tasks have run", || pool.stats().completed == done);
    })
}

#[test]
fn an_inline_closure_is_never_allocated() {
    alone(|| {
        let (task, count) = (task_of_size::<48>, scaled(300));
        for idle in STRATEGIES {
            let pool = counted(fixed(2, count).idle(idle));
            let calls: [&dyn Fn(); 3] = [
                &|| pool.execute(task()).unwrap(),
                &|| pool.try_execute(task()).unwrap(),
                &|| eventually("a worker is idle", || pool.try_handoff(task()).is_ok()),
            ];
            assert_eq!(
                calls.map(|call| allocations_for(&pool, count, call)),
                [0; 3],
                "{idle:?}"
            );
        }
    });
}

#[test]
fn a_refusal_allocates_nothing() {
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0).idle(IdleStrategy::Spin));
        let allocations = allocations_during(|| {
            pool.try_handoff(task_of_size::<48>()).unwrap_err();
            pool.try_execute(task_of_size::<48>()).unwrap_err();
        });
        assert_eq!(allocations, 0);
        gate.open();
    });
}

#[test]
fn a_huge_closure_or_a_handle_costs_one_allocation() {
    alone(|| {
        let count = scaled(300);
        let pool = counted(fixed(1, count));
        // A thread's first wait may set up its means of sleeping.
        let gate = occupy(&pool, 1);
        assert!(!pool.submit(|| ()).unwrap().wait_timeout(BRIEF));
        gate.open();
        pool.wait_idle();

        let calls: [&dyn Fn(); 4] = [
            &|| pool.execute(task_of_size::<2049>()).unwrap(),
            &|| drop(pool.submit(task_of_size::<8>()).unwrap()),
            &|| pool.submit(task_of_size::<8>()).unwrap().join().unwrap(),
            &|| pool.submit(task_of_size::<500>()).unwrap().join().unwrap(),
        ];
        assert_eq!(
            calls.map(|call| allocations_for(&pool, count, call)),
            [count; 4]
        );
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many tasks")]
fn large_closures_and_scoped_tasks_share_allocations() {
    alone(|| {
        let count = 4000;
        let pool = counted(fixed(1, count));
        for _ in 0..10 {
            assert!(allocations_for(&pool, 1, || pool.execute(task_of_size::<49>()).unwrap()) <= 1);
        }
        let allocations = [
            allocations_for(&pool, count, || pool.execute(task_of_size::<49>()).unwrap()),
            allocations_for(&pool, count, || {
                pool.execute(task_of_size::<200>()).unwrap()
            }),
        ];
        assert!(
            allocations.iter().all(|&made| made < count / 50),
            "{allocations:?}"
        );

        // With the worker held, no handful of tasks is split off to be stolen.
        let gate = occupy(&pool, 1);
        let spawn_all = || pool.scope(|scope| (0..count).for_each(|_| _ = scope.spawn(|| ())));
        let allocations = allocations_during(spawn_all);
        assert!(allocations < count / 20, "{allocations}");
        gate.open();
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many tasks")]
fn a_few_large_closures_among_many_refused_hold_little_memory() {
    alone(|| {
        let (queued, before) = (2000, live_bytes());
        let (pool, gate) = busy(fixed(1, queued));
        for _ in 0..queued {
            pool.execute(task_of_size::<1000>()).unwrap();
            (0..16).for_each(|_| drop(pool.try_handoff(task_of_size::<1000>()).unwrap_err()));
        }
        let held = live_bytes() - before;
        assert!(held <= (4 << 20) + queued * 1100 + NOISE_BYTES, "{held}");
        gate.open();
        drop(pool);
        assert!(live_bytes() <= before + NOISE_BYTES);
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many tasks")]
fn memory_is_flat_in_a_scope_that_goes_on_and_on() {
    alone(|| {
        let (pool, before) = (fixed(1, 0).build().unwrap(), live_bytes());
        let done = AtomicUsize::new(0);
        pool.scope(|scope| {
            for round in 1..=500 {
                (0..100).for_each(|_| _ = scope.spawn(|| done.fetch_add(1, SeqCst)));
                eventually("the round has run", || done.load(SeqCst) == 100 * round);
                assert!(live_bytes() <= before + 2 * NOISE_BYTES);
            }
        });
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many items")]
fn iteration_allocates_nothing_per_item() {
    alone(|| {
        let (pool, items) = (counted(fixed(2, 8)), 0..100_000);
        let allocations = [
            allocations_during(|| pool.for_each(items.clone(), |item| _ = black_box(item))),
            allocations_during(|| drop(pool.map(items.clone(), black_box))),
            allocations_during(|| drop(pool.try_map(items.clone(), Ok::<_, ()>))),
        ];
        // A few for the call itself, and for vectors that double.
        assert!(
            allocations.iter().all(|&count| count < 100),
            "{allocations:?}"
        );
    });
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn a_queue_slot_takes_64_bytes_which_drop_gives_back() {
    alone(|| {
        let (slots, before) = (100_000, live_bytes());
        let pool = fixed(1, slots).build().unwrap();
        assert!(live_bytes() <= before + 64 * slots + NOISE_BYTES);
        drop(pool);
        assert!(live_bytes() <= before + NOISE_BYTES);
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many tasks")]
fn memory_is_flat_under_a_flood() {
    alone(|| {
        let pool = fixed(2, 256).build().unwrap();
        let before = live_bytes();
        for _ in 0..100_000 {
            pool.execute(task_of_size::<48>()).unwrap();
            pool.execute(task_of_size::<100>()).unwrap();
            drop(pool.submit(|| ()).unwrap());
            assert!(live_bytes() <= before + 2 * NOISE_BYTES);
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many calls")]
fn memory_is_flat_while_callers_come_and_go_at_a_stuck_pool() {
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let heap_after = |visits| {
            for _ in 0..visits {
                pool.for_each(0..2, |_| ());
                pool.scope(|scope| _ = scope.spawn(|| ()));
                drop(waiting(pool.execute_async(|| ())));
                drop(waiting(pool.terminated()));
            }
            live_bytes()
        };
        let (early, late) = (heap_after(1000), heap_after(20_000));
        assert!(late <= early + NOISE_BYTES, "{early} bytes grew to {late}");
        gate.open();
    });
}

#[test]
fn an_inline_closure_on_a_warm_lane_is_never_allocated() {
    alone(|| {
        let (pool, count) = (counted(fixed(2, 0)), scaled(300));
        for limit in [1, usize::MAX] {
            let lane = pool.lane().queue_capacity(count).max_running(limit);
            let lane = lane.build().unwrap();
            let small = || lane.execute(task_of_size::<8>()).unwrap();
            let large = || lane.execute(task_of_size::<48>()).unwrap();
            // One at a time they go straight to a worker, and in a burst they queue.
            let allocations = |call: &dyn Fn()| {
                let singly: usize = (0..count).map(|_| allocations_for(&lane, 1, call)).sum();
                [singly, allocations_for(&lane, count, call)]
            };
            allocations(&large);
            assert_eq!([allocations(&small), allocations(&large)], [[0; 2]; 2]);
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many lanes")]
fn an_idle_lane_takes_about_3_kb_and_leaves_nothing() {
    alone(|| {
        let (pool, count) = (fixed(2, 0).build().unwrap(), 10_000);
        let before = live_bytes();
        let lane = pool.lane().max_running(1).queue_capacity(8);
        let lanes = Vec::from_iter((0..count).map(|_| lane.clone().build().unwrap()));
        lanes.iter().for_each(|lane| lane.execute(|| ()).unwrap());
        pool.wait_idle();
        let each = (live_bytes() - before) / count;
        assert!(each <= 3200, "{each} bytes");

        // These are freed by the worker that runs their last task.
        let gate = occupy(&pool, 2);
        lanes
            .into_iter()
            .for_each(|lane| lane.execute(|| ()).unwrap());
        gate.open();
        pool.wait_idle();
        assert!(live_bytes() <= before + NOISE_BYTES);
    });
}
