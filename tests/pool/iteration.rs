//! `for_each`, `map` and `try_map`.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use handoff_pool::Pool;

use crate::support::*;

#[test]
fn for_each_visits_each_borrowed_chunk_once() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        for length in [0, 1, 7, 8, scaled(10_000)] {
            let mut visits = vec![0; length];
            pool.for_each(visits.chunks_mut(7), |chunk| {
                chunk.iter_mut().for_each(|count| *count += 1)
            });
            assert_eq!(visits, vec![1; length]);
        }
    });
}

#[test]
fn map_keeps_the_order_with_or_without_a_size_hint() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        for length in [0, 1, 2, scaled(5000)] {
            let expected: Vec<_> = (0..length).map(|item| item.to_string()).collect();
            assert_eq!(pool.map(0..length, |item| item.to_string()), expected);
            assert_eq!(
                pool.map((0..length).filter(|_| true), |item| item.to_string()),
                expected
            );
            assert_eq!(
                pool.try_map(0..length, |item| Ok::<_, ()>(item.to_string())),
                Ok(expected)
            );
        }
    });
}

#[test]
fn an_iterator_that_lies_about_its_length_is_harmless() {
    watched(|| {
        struct Liar(std::ops::Range<usize>, usize);
        impl Iterator for Liar {
            type Item = usize;
            fn next(&mut self) -> Option<usize> {
                self.0.next()
            }
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.1, Some(self.1))
            }
        }
        let pool = Pool::new(2).unwrap();
        for claimed in [0, 3, 100] {
            assert_eq!(
                pool.map(Liar(0..20, claimed), Box::new),
                Vec::from_iter((0..20).map(Box::new))
            );
        }
    });
}

#[test]
fn iteration_ends_at_the_first_none() {
    watched(|| {
        let mut calls = 0;
        let resuming = std::iter::from_fn(move || {
            calls += 1;
            (calls != 4 && calls < 9).then_some(calls)
        });
        assert_eq!(Pool::new(3).unwrap().map(resuming, |item| item), [1, 2, 3]);
    });
}

#[test]
fn items_run_in_parallel() {
    watched(|| {
        for (threads, parallel) in [(1, 2), (3, 3)] {
            let (pool, together) = (Pool::new(threads).unwrap(), Barrier::new(parallel));
            let leaders = pool.map(0..parallel, |_| together.wait().is_leader());
            assert_eq!(leaders.iter().filter(|&&leader| leader).count(), 1);
        }
    });
}

#[test]
fn the_caller_stands_in_for_a_worker_if_there_is_no_cpu_to_spare() {
    watched(|| {
        let workers = thread::available_parallelism().unwrap().get() + 1;
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        Pool::new(workers).unwrap().for_each(0..8 * workers, |_| {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            thread::sleep(BRIEF / 10);
            running.fetch_sub(1, SeqCst);
        });
        assert!(most.into_inner() <= workers);
    });
}

#[test]
fn try_map_stops_an_endless_iterator_and_drops_what_it_made() {
    watched(|| {
        let (pool, results, made) = (Pool::new(3).unwrap(), Tally::new(), AtomicUsize::new(0));
        let outcome = pool.try_map(0_u64.., |item| {
            if item == 20 {
                return Err("twenty");
            }
            made.fetch_add(1, SeqCst);
            Ok(results.token())
        });
        assert_eq!(outcome.err(), Some("twenty"));
        assert_eq!(results.drops(), made.into_inner());
    });
}

#[test]
fn try_map_starts_nothing_after_an_error() {
    watched(|| {
        // With the worker blocked the caller takes every item, so the count is exact.
        let ((pool, gate), started) = (busy(fixed(1, 0)), Log::new());
        let outcome = pool.try_map(0..1000, |item| {
            started.push(item);
            if item == 3 { Err(item) } else { Ok(()) }
        });
        assert_eq!((outcome, started.take()), (Err(3), vec![0, 1, 2, 3]));
        gate.open();
    });
}

#[test]
fn a_panic_reaches_the_caller_and_every_item_is_dropped_once() {
    watched(|| {
        let pool = Pool::new(3).unwrap();
        for culprit in ["closure", "iterator"] {
            let tally = Tally::new();
            let fail_in = |place, index| {
                if (place, index) == (culprit, 10) {
                    boom(place);
                }
            };
            let tokens: Vec<_> = (0..30).map(|_| tally.token()).collect();
            let items = tokens
                .into_iter()
                .enumerate()
                .inspect(|(index, _)| fail_in("iterator", *index));
            let message = panic_of(|| {
                pool.map(items, |(index, token)| {
                    fail_in("closure", index);
                    token
                })
            });
            assert_eq!((message.as_str(), tally.drops()), (culprit, 30));
        }
        assert_full_capacity(&pool);
    });
}

#[test]
fn maps_nest_on_a_pool_of_one_and_work_after_shutdown() {
    watched(|| {
        let table = |pool: &handoff_pool::Submitter| {
            pool.map(1..=2, |row| pool.map(1..=3, |column| row * column))
        };
        let pool = fixed(1, 0).build().unwrap();
        assert_eq!(on_worker(&pool, table), [[1, 2, 3], [2, 4, 6]]);
        pool.shutdown();
        assert_eq!(table(&pool), [[1, 2, 3], [2, 4, 6]]);
    });
}

#[test]
fn an_iterator_may_wait_for_the_work_on_its_last_item() {
    watched(|| {
        let (pool, count) = (Pool::new(2).unwrap(), scaled(2_000));
        let (next, items) = std::sync::mpsc::channel();
        next.send(0).unwrap();
        let seen = pool.map(items.into_iter().take(count), |item| {
            let _ = next.send(item + 1);
            item
        });
        assert_eq!(seen, Vec::from_iter(0..count));
    });
}
