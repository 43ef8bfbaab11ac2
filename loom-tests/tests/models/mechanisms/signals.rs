//! The latch, the line of waiters, the finishing mark and the slot table.

use super::{duel, publishes};
use crate::raw::segments::Segments;
use crate::support::Search;
use crate::sync::latch::Latch;
use crate::sync::wait_list::WaitList;
use crate::sys::{AtomicBool, Instant, Relaxed, SeqCst, fence};
use crate::task::hooks::PanicSink;
use crate::task::runner::Tally;
use std::sync::Arc;

fn set(latch: &Latch) {
    assert!(latch.set(Some(7)).is_none());
}

#[test]
fn a_latch_publishes() {
    publishes(Latch::default, set, |latch| latch.get().is_some());
}

#[test]
fn a_latch_wakes_its_sleeper_and_names_its_setter() {
    Search::EXHAUSTIVE.expect([Some(7)], || {
        let wait = |latch: &Latch| latch.wait_until(Instant::NEVER).unwrap().worker;
        duel(&Arc::default(), set, wait).1
    });
}

#[test]
fn a_notifier_that_takes_no_lock_misses_no_sleeper() {
    Search::EXHAUSTIVE.check(|| {
        let notify = |(line, ready): &(WaitList, AtomicBool)| {
            ready.store(true, Relaxed);
            fence(SeqCst);
            if line.has_sleepers() {
                line.wake_all(&PanicSink::default());
            }
        };
        duel(&Arc::default(), notify, |(line, ready)| {
            assert!(line.block_until(Instant::NEVER, || ready.load(Relaxed)));
        });
    });
}

#[test]
fn the_end_of_finishing_publishes() {
    let finishing = || {
        let tally = Tally::new(0);
        tally.begin_finishing();
        tally
    };
    publishes(finishing, Tally::end_finishing, |tally| {
        !tally.is_finishing()
    });
}

#[test]
fn a_new_slot_is_published() {
    let grow = |slots: &Segments<usize>| assert_eq!(slots.grow(|index| index), 0);
    publishes(Segments::new, grow, |slots| slots.len() == 1);
}
