//! `Scope::map_iter`.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use handoff_pool::Pool;

use crate::support::*;
use crate::{Meeting, alone};

#[test]
fn results_come_in_order_and_may_borrow() {
    alone(|| {
        let words = Vec::from_iter((0..scaled(3000)).map(|number| number.to_string()));
        for (threads, window) in [(1, 0), (1, 2), (3, 7), (3, 100), (2, usize::MAX)] {
            let pool = Pool::new(threads).unwrap();
            pool.scope(|scope| {
                let results = scope.map_iter(&words, String::as_str).window(window);
                assert_eq!(results.size_hint(), (words.len(), Some(words.len())));
                assert!(results.eq(&words));
            });
        }
    });
}

#[test]
fn it_is_lazy_and_takes_no_more_than_its_window_ahead() {
    alone(|| {
        let (pool, taken) = (Pool::new(2).unwrap(), Cell::new(0));
        pool.scope(|scope| {
            // A `&Cell` is not `Send`.
            let items = (0..).inspect(|_| taken.set(taken.get() + 1));
            let mut results = scope.map_iter(items, |item| item).window(5);
            assert_eq!(taken.get(), 0);
            for yielded in 0..scaled(500) {
                assert_eq!(results.next(), Some(yielded));
                assert!(taken.get() <= yielded + 5);
            }
        });
    });
}

#[test]
fn the_window_may_change_on_the_way() {
    alone(|| {
        Pool::new(2).unwrap().scope(|scope| {
            let mut results = scope.map_iter(0..100, Box::new).window(2);
            for (turn, window) in [50, 1, 3, 200, 1].into_iter().enumerate() {
                assert!(
                    results
                        .by_ref()
                        .take(20)
                        .map(|item| *item)
                        .eq(20 * turn..20 * turn + 20)
                );
                results = results.window(window);
            }
            assert_eq!(results.next(), None);
        });
    });
}

#[test]
fn a_thread_for_each_worker_takes_part_and_two_on_a_pool_of_one() {
    alone(|| {
        for workers in [1, 4] {
            let (pool, meeting) = (Pool::new(workers).unwrap(), Meeting::of(workers.max(2)));
            let attended = pool.scope(|scope| scope.map_iter(0..50, |_| meeting.attend()).count());
            assert_eq!(attended, 50);
        }
    });
}

#[test]
fn workers_go_on_with_the_window_while_the_consumer_is_away() {
    alone(|| {
        let (pool, done) = (Pool::new(1).unwrap(), AtomicUsize::new(0));
        pool.scope(|scope| {
            let mut results = scope.map_iter(0.., |_| done.fetch_add(1, SeqCst)).window(4);
            for round in 0..scaled(200) {
                results.next();
                eventually("the window is done", || done.load(SeqCst) == round + 4);
            }
        });
    });
}

#[test]
fn dropping_it_starts_no_more_items_and_drops_those_that_it_took() {
    alone(|| {
        let ((pool, gate), tally) = (busy(fixed(1, 0)), Tally::new());
        pool.scope(|scope| {
            let items = std::iter::repeat_with(|| tally.task());
            scope.map_iter(items, |task| task()).window(6).next();
            gate.open();
            pool.wait_idle();
        });
        assert_eq!(tally.runs_and_drops(), (1, 6));
    });
}

#[test]
fn forgetting_it_leaves_nothing_running_after_the_scope() {
    alone(|| {
        let pool = Pool::new(2).unwrap();
        for _ in 0..scaled(200) {
            let mut visits = [0; 8];
            pool.scope(|scope| {
                let mut results = scope.map_iter(&mut visits, |visits| *visits += 1).window(8);
                results.next();
                std::mem::forget(results);
            });
            assert_eq!(visits, [1; 8]);
        }
    });
}

#[test]
fn a_panic_comes_in_its_place_in_the_order() {
    alone(|| {
        let (pool, panics) = reporting(fixed(2, 0));
        let fail_at_two = |item| {
            if item == 2 {
                boom("item");
            }
            item
        };
        pool.scope(|scope| {
            let mut results = scope.map_iter(0..5, fail_at_two);
            assert_eq!((results.next(), results.next()), (Some(0), Some(1)));
            assert_eq!(panic_of(|| results.next()), "item");
            assert!(results.eq(3..5));
        });
        assert_eq!(panics.count(), 0);
    });
}

#[test]
fn a_panic_that_is_never_reached_resumes_with_the_scope() {
    alone(|| {
        let (pool, started) = (Pool::new(1).unwrap(), Tally::new());
        let fail_at_one = |item| {
            started.task()();
            if item == 1 {
                boom("unread");
            }
        };
        let abandon = || {
            pool.scope(|scope| {
                let mut results = scope.map_iter(0..2, fail_at_one);
                results.next();
                started.await_runs(2);
            });
        };
        assert_eq!(panic_of(abandon), "unread");
    });
}
