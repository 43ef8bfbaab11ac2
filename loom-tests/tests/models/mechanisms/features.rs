//! The words that fork-join and futures keep for themselves.

#![allow(dead_code, reason = "the features are their main user")]

#[path = "../../../../src/future/live.rs"]
mod live;
#[path = "../../../../src/fork/team/staffing.rs"]
mod staffing;

use super::{duel, publishes};
use crate::support::{Data, Search};
use crate::sys::{AtomicBool, Relaxed};
use live::LiveCount;
use staffing::Staffing;
use std::sync::Arc;

#[test]
fn one_of_the_last_future_and_a_close_ends_the_count_and_sees_what_the_other_did() {
    Search::EXHAUSTIVE.expect([(false, true), (true, false)], || {
        let shared = Arc::new((LiveCount::new(1), <[Data; 2]>::default()));
        shared.0.add(0);
        let finish = |own: usize, is_last: fn(&LiveCount) -> bool| {
            move |(count, written): &(LiveCount, [Data; 2])| {
                written[own].bump();
                is_last(count) && written[1 - own].get() == 1
            }
        };
        duel(
            &shared,
            finish(0, LiveCount::remove),
            finish(1, LiveCount::close),
        )
    });
}

#[test]
fn a_future_is_counted_by_a_close_or_sees_that_it_is_refused() {
    Search::EXHAUSTIVE.expect([(false, false), (false, true), (true, true)], || {
        let close = |(count, refuses): &(LiveCount, AtomicBool)| {
            refuses.store(true, Relaxed);
            count.close()
        };
        let spawn = |(count, refuses): &(LiveCount, AtomicBool)| {
            count.add(0);
            refuses.load(Relaxed)
        };
        let shared = Arc::new((LiveCount::new(1), AtomicBool::new(false)));
        duel(&shared, close, spawn)
    });
}

fn with_helper_coming() -> Staffing {
    let staffing = Staffing::default();
    staffing.expect();
    staffing
}

#[test]
fn a_helper_sees_what_is_lent() {
    publishes(with_helper_coming, Staffing::open, |staffing| {
        staffing.enter().is_open()
    });
}

#[test]
fn an_owner_that_closes_sees_what_its_helper_did() {
    let with_helper_inside = || {
        let staffing = with_helper_coming();
        staffing.open();
        staffing.enter();
        staffing
    };
    publishes(
        with_helper_inside,
        |staffing| _ = staffing.leave(),
        Staffing::try_close,
    );
}
