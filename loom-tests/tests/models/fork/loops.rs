//! Each item of a loop runs once, wherever it has moved, and none is stranded.

use crate::support::{Data, Search, Signal, one_worker, race};
use std::iter;

/// An item that its maker has written, and that must be seen to have been.
fn written(index: usize) -> (usize, Data) {
    let data = Data::default();
    data.bump();
    (index, data)
}

#[test]
fn a_thief_and_a_holder_share_a_batch() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([false, true], || {
            let pool = one_worker(1).build().unwrap();
            let visit = |(index, data): (usize, Data)| {
                assert_eq!(data.bump(), 1);
                (index, pool.current_thread_index().is_some())
            };
            let visits = race(|| pool.map((0..6).map(written), visit));
            assert!(visits.iter().map(|visit| visit.0).eq(0..6));
            // Whether the worker took from the owner's share.
            visits[..3].iter().any(|visit| visit.1)
        });
}

#[test]
fn threads_take_turns_at_an_iterator_of_unknown_length() {
    Search::preempting(1).reading_stale(1).check(|| {
        let (pool, pulls) = (one_worker(1).build().unwrap(), Data::default());
        let items = iter::from_fn(|| Some(pulls.bump()).filter(|&index| index < 3).map(written));
        let add = |sum, (index, data): (usize, Data)| sum + (data.bump() << index);
        assert_eq!(race(|| pool.fold(items, || 0, add, |a, b| a + b)), 0b111);
        assert_eq!(pulls.get(), 4);
    });
}

#[test]
fn an_item_that_was_pulled_ahead_runs_while_the_iterator_waits_for_it() {
    Search::preempting(2).reading_stale(0).check(|| {
        let (pool, done) = (one_worker(1).build().unwrap(), Signal::default());
        let mut pulls = 0;
        let items = iter::from_fn(|| {
            pulls += 1;
            if pulls == 1 {
                // This makes the helper give way at its next chance.
                pool.execute(done.blocker()).unwrap();
            } else if pulls == 3 {
                done.wait();
            }
            (pulls < 3).then_some(pulls)
        });
        let visit = |item| {
            if item == 2 {
                done.raise();
            }
        };
        race(|| pool.for_each(items, visit));
    });
}

#[test]
fn items_that_a_thief_moves_stay_within_reach() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(1).build().unwrap(), Signal::default());
        let visit = |item| match item {
            4 => met.wait(),
            5 => met.raise(),
            _ => {}
        };
        race(|| pool.for_each(0..8, visit));
    });
}

#[test]
fn an_error_stops_the_loop_and_the_rest_are_dropped() {
    Search::preempting(2).reading_stale(1).expect([1, 2], || {
        let (pool, alive) = (one_worker(1).build().unwrap(), std::sync::Arc::new(()));
        let items = (0..4).map(|index| (index, alive.clone()));
        let fail = |(index, item)| {
            // Left to itself, the search never gets the helper to its error first.
            if index == 0 {
                loom::thread::yield_now();
            }
            if index % 3 == 0 { Ok(item) } else { Err(index) }
        };
        let error = race(|| pool.try_map(items, fail)).unwrap_err();
        assert_eq!(std::sync::Arc::strong_count(&alive), 1);
        error
    });
}

/// The helper runs its own share, steals items 1 and 2, and is made to give way between them.
#[test]
fn an_item_that_a_thief_leaves_behind_runs_while_the_iterator_waits_for_it() {
    Search::preempting(1).reading_stale(1).check(|| {
        let (pool, done) = (one_worker(1).build().unwrap(), Signal::default());
        let items = (0..7).chain(iter::from_fn(|| {
            done.wait();
            None
        }));
        let visit = |item| match item {
            0 => loom::thread::yield_now(),
            1 => pool.execute(done.blocker()).unwrap(),
            2 => done.raise(),
            _ => {}
        };
        race(|| pool.for_each(items, visit));
    });
}
