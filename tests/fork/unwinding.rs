//! No call unwinds while another thread borrows from it, whatever panics.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{fmt, io, thread};

use handoff_pool::{Pool, Submitter};

use crate::support::*;
use crate::{Meeting, alone};

/// Panics when it is dropped, even during unwinding, which would abort the test.
#[derive(Debug)]
struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        boom("bomb");
    }
}

impl fmt::Display for Bomb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no threads")
    }
}

impl std::error::Error for Bomb {}

type Half<'a> = &'a (dyn Fn() + Sync);

/// Each runs its first closure on the caller, and its second on a worker if one is free.
const SIDE_BY_SIDE: [fn(&Submitter, Half<'_>, Half<'_>); 3] = [
    |pool, here, there| _ = pool.join(here, there),
    |pool, here, there| pool.for_each([here, there], |half| half()),
    |pool, here, there| {
        pool.scope(|scope| {
            scope.spawn(there);
            here();
        });
    },
];

#[test]
fn a_panic_on_the_caller_waits_for_the_worker() {
    alone(|| {
        for side_by_side in SIDE_BY_SIDE {
            let (pool, gate) = (Pool::new(1).unwrap(), Gate::new());
            let here = || {
                gate.await_arrivals(1);
                boom("here");
            };
            thread::scope(|threads| {
                let caller =
                    threads.spawn(|| panic_of(|| side_by_side(&pool, &here, &|| gate.pass())));
                gate.await_arrivals(1);
                stays_true("the call is waiting", || !caller.is_finished());
                gate.open();
                assert_eq!(caller.join().unwrap(), "here");
            });
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn of_two_panics_one_resumes_and_the_other_is_reported() {
    alone(|| {
        for side_by_side in SIDE_BY_SIDE {
            let ((pool, panics), meeting) = (reporting(fixed(1, 0)), Meeting::of(2));
            let fail = |message| {
                meeting.attend();
                boom(message);
            };
            panics.push(panic_of(|| {
                side_by_side(&pool, &|| fail("a"), &|| fail("b"))
            }));
            assert_eq!(panics.take_sorted(), ["a", "b"]);
        }
    });
}

#[test]
fn a_spawners_error_that_panics_when_dropped_ends_no_call_early() {
    alone(|| {
        for side_by_side in SIDE_BY_SIDE {
            let can_start = AtomicBool::new(true);
            let builder = elastic(1, 4, 0)
                .grow_first(true)
                .spawner(move |thread, worker| {
                    if can_start.swap(false, SeqCst) {
                        thread.spawn(|| worker.run())
                    } else {
                        Err(io::Error::other(Bomb))
                    }
                });
            let ((pool, panics), meeting) = (reporting(builder), Meeting::of(2));
            let is_done = AtomicBool::new(false);
            let here = || {
                meeting.attend();
                // Each asks for a worker that can't be started.
                SIDE_BY_SIDE
                    .iter()
                    .for_each(|inner| inner(&pool, &|| (), &|| ()));
                assert!(panics.count() > 0);
            };
            let there = || {
                meeting.attend();
                panics.await_count(1);
                thread::sleep(BRIEF);
                is_done.store(true, SeqCst);
            };
            side_by_side(&pool, &here, &there);
            assert!(is_done.load(SeqCst));
        }
    });
}

#[test]
fn both_halves_of_a_join_run_though_one_panics_at_any_depth() {
    alone(|| {
        for blocked in [0, 2] {
            let pool = Pool::new(2).unwrap();
            let gate = occupy(&pool, blocked);
            for culprit in 0..scaled(64) {
                let tally = Tally::new();
                let leaf = |leaf| {
                    tally.task()();
                    assert!(!thread::panicking());
                    if leaf == culprit {
                        boom("leaf");
                    }
                    0
                };
                assert_eq!(panic_of(|| crate::join::tree(&pool, 64, &leaf)), "leaf");
                assert_eq!(tally.runs(), 64);
            }
            gate.open();
        }
    });
}

#[test]
fn a_result_that_a_panic_leaves_unused_may_panic_too() {
    alone(|| {
        let (pool, panics) = reporting(fixed(1, 0));
        assert_eq!(panic_of(|| pool.join(|| Bomb, || boom("b"))), "b");
        assert_eq!(panic_of(|| pool.join(|| boom("a"), || Bomb)), "a");
        let scope = || pool.scope(|scope| (scope.spawn(|| boom("task")).is_finished(), Bomb));
        assert_eq!(panic_of(scope), "task");
        assert_eq!(panics.take(), ["bomb"; 3]);
    });
}

#[test]
fn items_and_accumulators_that_a_panic_leaves_unused_may_panic_too() {
    alone(|| {
        let ((pool, panics), meeting) = (reporting(fixed(1, 0)), Meeting::of(2));
        let add = |total, item| {
            meeting.attend();
            if item == 0 {
                std::mem::forget(total);
                std::panic::resume_unwind(Box::new("add"));
            }
            total
        };
        assert_eq!(
            panic_of(|| pool.fold(0..2, || Bomb, add, |left, _| left)),
            "add"
        );
        assert_eq!(panics.take(), ["bomb"]);

        pool.wait_idle();
        let (gate, made) = (occupy(&pool, 1), Log::new());
        let items = (0..5).map(|item| (made.push(item), Bomb).1);
        assert_eq!(panic_of(|| pool.for_each(items, drop)), "bomb");
        assert_eq!(1 + panics.count(), made.count());
        gate.open();
    });
}

#[test]
fn results_that_a_panic_in_a_map_leaves_unused_may_panic_too() {
    alone(|| {
        for blocked in [1, 0] {
            let ((pool, panics), made) = (reporting(fixed(1, 0)), Log::new());
            let gate = occupy(&pool, blocked);
            let make = |item| {
                if made.count() >= 5 {
                    boom("f");
                }
                made.push(item);
                Bomb
            };
            assert_eq!(panic_of(|| pool.map(0..100, make)), "f");
            let bombs = panics.take().into_iter().filter(|panic| panic == "bomb");
            assert_eq!(bombs.count(), made.count());
            gate.open();
        }
    });
}

#[test]
fn an_item_that_a_panic_in_init_leaves_unused_may_panic_too() {
    alone(|| {
        let (pool, panics) = reporting(fixed(1, 0));
        let fold = || pool.fold([Bomb], || boom("init"), |(), _| (), |(), ()| ());
        assert_eq!(panic_of(fold), "init");
        assert_eq!(panics.take(), ["bomb"]);
    });
}

#[test]
fn accumulators_that_a_panic_in_merge_leaves_unused_may_panic_too() {
    alone(|| {
        let ((pool, panics), meeting) = (reporting(fixed(3, 0)), Meeting::of(3));
        let add = |total, _| (meeting.attend(), total).1;
        let merge = |left, right| {
            std::mem::forget((left, right));
            std::panic::resume_unwind(Box::new("merge"))
        };
        assert_eq!(panic_of(|| pool.fold(0..3, || Bomb, add, merge)), "merge");
        assert_eq!(panics.take(), ["bomb"]);
    });
}

#[test]
fn items_that_a_dropped_map_iter_never_starts_may_panic() {
    alone(|| {
        let (pool, panics) = reporting(fixed(1, 0));
        let gate = occupy(&pool, 1);
        pool.scope(|scope| {
            let bombs = std::iter::repeat_with(|| Bomb);
            scope.map_iter(bombs, std::mem::forget).window(4).next();
        });
        assert_eq!(panics.take(), ["bomb"; 3]);
        gate.open();
    });
}
