//! The latch, the list of waiters, the finishing mark and the slot table.

use super::{duel, publishes};
use crate::idle::segments::Segments;
use crate::support::{Data, Search};
use crate::sync::latch::Latch;
use crate::sync::wait_list::WaitList;
use crate::sync::waiter::Waiter;
use crate::sys::{AtomicBool, Instant, Relaxed};
use crate::task::hooks::{Hooks, PanicSink};
use crate::task::runner::{Finishing, Metrics, OnWorker};
use std::sync::Arc;

fn set(latch: &Latch) {
    latch.set(Waiter::wake);
}

#[test]
fn a_latch_publishes() {
    publishes(Latch::default, set, Latch::is_set);
}

#[test]
fn a_latch_wakes_its_sleeper() {
    Search::EXHAUSTIVE.expect([true], || {
        let wait = |latch: &Latch| latch.wait_until(Instant::NEVER);
        duel(&Arc::default(), set, wait).1
    });
}

#[test]
fn a_wait_list_misses_no_sleeper() {
    Search::EXHAUSTIVE.check(|| {
        let notify = |(list, ready): &(WaitList, AtomicBool)| {
            ready.store(true, Relaxed);
            list.wake_all(&PanicSink::default());
        };
        duel(&Arc::default(), notify, |(list, ready)| {
            assert!(list.block_until(Instant::NEVER, || ready.load(Relaxed)));
        });
    });
}

#[test]
fn the_end_of_finishing_publishes() {
    Search::EXHAUSTIVE.expect([false, true], || {
        let (finishing, written) = (Arc::new(Finishing::default()), Data::default());
        let (hooks, metrics, read) = (Hooks::default(), Metrics::default(), written.clone());
        let worker = OnWorker::new(&hooks, &metrics, &finishing);
        worker.begin_finishing();
        let end = |_: &Finishing| {
            written.bump();
            worker.end_finishing();
        };
        duel(&finishing, end, move |mark| {
            !mark.is_set() && read.get() == 1
        })
        .1
    });
}

#[test]
fn a_new_slot_is_published() {
    let grow = |slots: &Segments<usize>| assert_eq!(slots.grow(|index| index), 0);
    publishes(Segments::new, grow, |slots| slots.len() == 1);
}
