//! Tasks that borrow from the caller.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use handoff_pool::{Pool, Submitter};

use crate::support::*;

fn nested_sum(pool: &Submitter, numbers: &[usize]) -> usize {
    if let [only] = numbers {
        return *only;
    }
    let (left, right) = numbers.split_at(numbers.len() / 2);
    pool.scope(|scope| {
        let left = scope.spawn(|| nested_sum(pool, left));
        nested_sum(pool, right) + left.join().unwrap()
    })
}

/// Checks that a scope runs each of its tasks once.
#[track_caller]
fn assert_scope_works(pool: &Submitter) {
    let mut runs = [0; 12];
    pool.scope(|scope| {
        for count in &mut runs {
            scope.spawn(move || *count += 1);
        }
    });
    assert_eq!(runs, [1; 12]);
}

#[test]
fn tasks_borrow_and_return_borrowed_values() {
    watched(|| {
        let (pool, text) = (Pool::new(2).unwrap(), String::from("left right"));
        let words = pool.scope(|scope| {
            let left = scope.spawn(|| &text[..4]);
            let right = scope.spawn(|| &text[5..]);
            [right.join().unwrap(), left.join().unwrap()]
        });
        assert_eq!(words, ["right", "left"]);
        assert_eq!(pool.scope(|_| 42), 42);
    });
}

#[test]
fn workers_start_tasks_while_the_body_is_still_running() {
    watched(|| {
        for builder in [fixed(3, 0), fixed(3, 8).prestart(false)] {
            let (pool, gate) = (builder.build().unwrap(), Gate::new());
            pool.scope(|scope| {
                (0..3).for_each(|_| _ = scope.spawn(|| gate.pass()));
                gate.await_arrivals(3);
                gate.open();
            });
        }
    });
}

#[test]
fn a_worker_that_becomes_free_joins_in() {
    watched(|| {
        let (pool, blocker) = busy(fixed(1, 0));
        let tally = Tally::new();
        pool.scope(|scope| {
            scope.spawn(tally.task());
            blocker.open();
            tally.await_runs(1);
        });
    });
}

#[test]
fn tasks_spawn_more_tasks() {
    watched(|| {
        let (pool, leaves) = (Pool::new(2).unwrap(), AtomicUsize::new(0));
        pool.scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..4).for_each(|_| _ = scope.spawn(|| leaves.fetch_add(1, Relaxed)))
                });
            }
        });
        assert_eq!(leaves.into_inner(), 16);
    });
}

#[test]
fn scopes_nest_on_any_pool() {
    watched(|| {
        let numbers = Vec::from_iter(0..scaled(200));
        for (threads, capacity) in [(1, 0), (1, 8), (3, 0)] {
            let (pool, expected) = (
                fixed(threads, capacity).build().unwrap(),
                numbers.iter().sum(),
            );
            assert_eq!(nested_sum(&pool, &numbers), expected);
            let numbers = numbers.clone();
            assert_eq!(
                on_worker(&pool, move |pool| nested_sum(pool, &numbers)),
                expected
            );
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_full_pool_only_delays_scoped_tasks_whatever_the_policy() {
    watched(|| {
        for policy in policies() {
            let (pool, gate) = busy(fixed(1, 1).on_full(policy));
            let (unrelated, scoped) = (Tally::new(), Tally::new());
            pool.execute(unrelated.task()).unwrap();
            pool.scope(|scope| {
                (0..5).for_each(|_| _ = scope.spawn(scoped.task()));
                assert_eq!(scoped.runs(), 0, "spawn ran a task inline");
            });
            assert_eq!(scoped.runs_and_drops(), (5, 5));
            assert_eq!(unrelated.runs_and_drops(), (0, 0));
            gate.open();
            pool.wait_idle();
            assert_eq!((pool.stats().completed, pool.stats().rejected), (2, 0));
        }
    });
}

#[test]
fn scoped_tasks_take_no_queue_slots_and_never_escape() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2));
        let tally = Tally::new();
        pool.scope(|scope| {
            (0..5).for_each(|_| _ = scope.spawn(tally.task()));
            assert_eq!(fill(&pool, &gate), 2);
            assert_eq!(pool.shutdown_now().len(), 2);
            scope.spawn(tally.task());
        });
        assert_eq!(tally.runs_and_drops(), (6, 6));
        gate.open();
    });
}

#[test]
fn a_scope_works_during_and_after_shutdown() {
    watched(|| {
        for _ in 0..scaled(100) {
            let pool = Pool::new(2).unwrap();
            let submitter = pool.submitter();
            let stopper = thread::spawn(move || pool.shutdown_now().len());
            assert_scope_works(&submitter);
            assert_eq!(stopper.join().unwrap(), 0);
            assert_scope_works(&submitter);
        }
    });
}

#[test]
fn a_scope_works_when_no_thread_can_start() {
    watched(|| {
        for fault in Fault::ALL {
            let pool = elastic(0, 2, 2)
                .spawner(Starts::failing(fault).spawner())
                .build()
                .unwrap();
            assert_scope_works(&pool);
        }
    });
}

#[test]
fn many_threads_open_scopes_at_once() {
    watched(|| {
        for idle in STRATEGIES {
            let pool = fixed(2, 0).idle(idle).build().unwrap();
            thread::scope(|threads| {
                for _ in 0..3 {
                    threads.spawn(|| (0..scaled(200)).for_each(|_| assert_scope_works(&pool)));
                }
            });
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_joined_panic_stays_with_its_handle() {
    watched(|| {
        let (pool, panics) = reporting(fixed(2, 0));
        let error = pool.scope(|scope| scope.spawn(|| boom("task")).join().unwrap_err());
        assert_eq!(message_of(error.into_panic()), "task");
        assert_eq!(panics.count(), 0);
    });
}

#[test]
fn a_panic_resumes_only_after_every_task_has_finished() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        for culprit in ["task", "body"] {
            let tally = Tally::new();
            let message = panic_of(|| {
                pool.scope(|scope| {
                    if culprit == "task" {
                        scope.spawn(|| boom("task"));
                    }
                    (0..8).for_each(|_| _ = scope.spawn(tally.task()));
                    if culprit == "body" {
                        boom("body");
                    }
                });
            });
            assert_eq!(message, culprit);
            assert_eq!(tally.runs_and_drops(), (8, 8));
        }
    });
}

#[test]
fn a_panicking_body_waits_for_a_running_task() {
    watched(|| {
        let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
        let panicking_scope = || {
            pool.scope(|scope| {
                scope.spawn(|| gate.pass());
                gate.await_arrivals(1);
                boom("body");
            });
        };
        thread::scope(|threads| {
            let owner = threads.spawn(|| panic_of(panicking_scope));
            gate.await_arrivals(1);
            stays_true("the scope is open", || !owner.is_finished());
            gate.open();
        });
    });
}

#[test]
fn unclaimed_results_are_dropped_inside_the_scope() {
    watched(|| {
        let pool = Pool::new(2).unwrap();
        for _ in 0..scaled(500) {
            let mut dropped = [false; 3];
            pool.scope(|scope| {
                for flag in &mut dropped {
                    scope.spawn(move || {
                        on_drop(move || {
                            thread::yield_now();
                            *flag = true;
                        })
                    });
                }
            });
            assert_eq!(dropped, [true; 3]);
        }
    });
}

#[test]
fn a_result_whose_destructor_panics_does_not_end_the_scope_early() {
    watched(|| {
        let (pool, panics) = reporting(fixed(2, 0));
        let tally = Tally::new();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            pool.scope(|scope| {
                (0..4).for_each(|_| _ = scope.spawn(tally.task()));
                scope.spawn(|| on_drop(|| boom("result")));
            });
        }));
        assert_eq!(tally.runs_and_drops(), (4, 4));
        assert_full_capacity(&pool);
        assert_eq!(
            panics.count() + usize::from(outcome.is_err()),
            1,
            "reported once"
        );
    });
}

#[test]
fn a_scope_grows_a_pool_whose_queue_is_full() {
    watched(|| {
        let pool = elastic(1, 2, 0).build().unwrap();
        let (gate, tally) = (occupy(&pool, 1), Tally::new());
        pool.scope(|scope| {
            scope.spawn(tally.task());
            tally.await_runs(1);
        });
        gate.open();
    });
}

#[test]
fn each_of_many_tasks_runs_once_whether_its_handle_is_joined_kept_or_dropped() {
    watched(|| {
        for threads in [1, 3] {
            let pool = fixed(threads, 0).build().unwrap();
            let mut runs = vec![0_u8; scaled(5000)];
            pool.scope(|scope| {
                let handles = runs.iter_mut().enumerate().map(|(index, runs)| {
                    let task = move || (*runs += 1, index.to_string()).1;
                    (index, scope.spawn(task))
                });
                let kept: Vec<_> = handles.filter(|(index, _)| index % 3 > 0).collect();
                for (index, handle) in kept.into_iter().rev().step_by(2) {
                    assert_eq!(handle.join().unwrap(), index.to_string());
                }
            });
            assert!(runs.iter().all(|&runs| runs == 1));
        }
    });
}

#[test]
fn a_spawn_behind_a_waiting_task_tries_again_to_start_a_thread() {
    watched(|| {
        let (starts, tally) = (Starts::failing(Fault::Error), Tally::new());
        let pool = fixed(1, 4)
            .prestart(false)
            .spawner(starts.spawner())
            .build()
            .unwrap();
        pool.scope(|scope| {
            scope.spawn(tally.task());
            starts.mend();
            scope.spawn(tally.task());
            tally.await_runs(2);
        });
    });
}

#[test]
fn a_worker_that_is_stuck_in_a_hook_holds_up_no_later_spawn() {
    watched(|| {
        let (gate, tally, stuck) = (Gate::new(), Tally::new(), AtomicBool::new(false));
        let block = gate.task();
        let hook = move || {
            if !stuck.swap(true, Relaxed) {
                block();
            }
        };
        let pool = fixed(2, 4).before_task(hook).build().unwrap();
        pool.scope(|scope| {
            let _release = on_drop(|| gate.open());
            scope.spawn(tally.task());
            gate.await_arrivals(1);
            scope.spawn(tally.task());
            tally.await_runs(2);
        });
    });
}
