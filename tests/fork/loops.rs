//! `fold`, and how every loop shares its items out.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

use handoff_pool::Pool;

use crate::support::*;
use crate::{Meeting, alone};

#[test]
fn fold_sees_each_item_once_with_about_one_accumulator_a_thread() {
    alone(|| {
        let pool = Pool::new(3).unwrap();
        for count in [0, 1, 2, 5, scaled(20_000)] {
            let accumulators = AtomicUsize::new(0);
            let init = || {
                accumulators.fetch_add(1, SeqCst);
                Vec::new()
            };
            let add = |mut seen: Vec<_>, item| {
                seen.push(item);
                seen
            };
            let mut seen = pool.fold(0..count, init, add, |left, right| [left, right].concat());
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(0..count));
            assert!((1..=4).contains(&accumulators.into_inner()));
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "needs many items")]
fn slow_items_that_sit_together_go_to_every_thread() {
    alone(|| {
        let pool = Pool::new(8).unwrap();
        for start in [0, 10_000, 19_992] {
            for is_sized in [true, false] {
                let meeting = Meeting::of(8);
                let items: Box<dyn Iterator<Item = usize> + Send> = match is_sized {
                    true => Box::new(0..20_000),
                    false => Box::new((0..20_000).filter(|_| true)),
                };
                let results = pool.map(items, |item| {
                    if (start..start + 8).contains(&item) {
                        meeting.attend();
                    }
                    item
                });
                assert!(results.into_iter().eq(0..20_000));
            }
        }
    });
}

#[test]
fn a_worker_that_comes_free_joins_a_loop() {
    alone(|| {
        let ((pool, gate), meeting) = (busy(fixed(1, 0)), Meeting::of(2));
        pool.for_each(0..100, |item| {
            gate.open();
            if item < 2 {
                meeting.attend();
            }
        });
    });
}

#[test]
fn no_item_waits_behind_a_channel_that_has_gone_quiet() {
    alone(|| {
        for (threads, blocked) in [(1, 0), (1, 1), (4, 0)] {
            let (pool, done) = (fixed(threads, 8).build().unwrap(), AtomicUsize::new(0));
            let (gate, (sender, items)) = (occupy(&pool, blocked), mpsc::channel());
            thread::scope(|threads| {
                threads.spawn(|| pool.for_each(items, |()| _ = done.fetch_add(1, SeqCst)));
                let (sender, mut sent) = (sender, 0);
                for burst in (0..scaled(100)).map(|round| 1 + round * 37 % 500) {
                    (0..burst).for_each(|_| sender.send(()).unwrap());
                    // Makes helpers give way, at any point of a pull.
                    drop(pool.try_execute(|| ()));
                    sent += burst;
                    eventually("the burst is done", || done.load(SeqCst) == sent);
                }
            });
            gate.open();
        }
    });
}

/// Promises two more items whenever it is asked. A call beyond those is its last, and waits for the
/// work on all that it has given.
struct Grudging<'a> {
    promised: Cell<usize>,
    given: usize,
    done: &'a AtomicUsize,
    is_ending: &'a AtomicBool,
}

impl Iterator for Grudging<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        if self.promised.get() == 0 || self.given == Self::MOST {
            self.is_ending.store(true, SeqCst);
            if self.given < Self::MOST {
                eventually("the items are done", || {
                    self.done.load(SeqCst) == self.given
                });
            }
            return None;
        }
        *self.promised.get_mut() -= 1;
        self.given += 1;
        Some(self.given - 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.promised.set(2);
        (2, None)
    }
}

impl Grudging<'_> {
    const MOST: usize = 1000;
}

#[test]
#[cfg_attr(miri, ignore = "needs quick items")]
fn a_lone_helper_covers_for_a_blocked_caller_however_far_apart_they_sit() {
    alone(|| {
        let (pool, first, others) = (fixed(8, 0).build().unwrap(), Gate::new(), Gate::new());
        for _ in 0..8 {
            let (submitter, first, others) = (pool.submitter(), first.clone(), others.clone());
            let block = move || match submitter.current_thread_index() {
                Some(0) => first.pass(),
                _ => others.pass(),
            };
            pool.execute(block).unwrap();
        }
        // The first worker sits just after the caller, which is the last seat that it would try.
        others.await_arrivals(7);
        first.open();
        let _release = on_drop(|| others.open());
        for _ in 0..20 {
            let (done, is_ending) = (AtomicUsize::new(0), AtomicBool::new(false));
            let items = Grudging {
                promised: Cell::new(0),
                given: 0,
                done: &done,
                is_ending: &is_ending,
            };
            let meeting = Meeting::of(2);
            pool.for_each(items, |item| {
                if item < 2 {
                    meeting.attend();
                    if pool.current_thread_index().is_some() {
                        eventually("the caller is at the end", || is_ending.load(SeqCst));
                    }
                }
                done.fetch_add(1, SeqCst);
            });
        }
    });
}

#[test]
fn a_slow_iterator_of_known_length_overlaps_with_the_work() {
    alone(|| {
        let (pool, started) = (Pool::new(1).unwrap(), AtomicUsize::new(0));
        let items = (0..4).inspect(|&item| {
            thread::sleep(BRIEF / 10);
            eventually("the last item has started", || started.load(SeqCst) == item);
        });
        pool.for_each(items, |_| _ = started.fetch_add(1, SeqCst));
    });
}

#[test]
fn items_may_be_large_empty_or_over_aligned() {
    #[repr(align(256))]
    struct Aligned(usize);
    alone(|| {
        let (pool, count) = (Pool::new(3).unwrap(), scaled(3000));
        assert_eq!(pool.map(vec![(); count], |()| ()).len(), count);
        let aligned = pool.map((0..count).map(Aligned), |item| item);
        assert!(aligned.iter().map(|item| item.0).eq(0..count));
        let large = pool.map((0..8).map(|item| [item; 40_000]), |item: [u8; 40_000]| {
            item[9]
        });
        assert!(large.into_iter().eq(0..8));
    });
}
