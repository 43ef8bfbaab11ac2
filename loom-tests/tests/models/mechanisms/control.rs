use super::{duel, publishes};
use crate::lifecycle::control::{Control, Phase};
use crate::support::Search;
use crate::sys::{AtomicBool, Relaxed};
use std::sync::Arc;

#[test]
fn a_change_is_published_to_a_reader() {
    publishes(
        || Control::new(1, 1),
        Control::seal,
        |control| control.load().is_sealed(),
    );
}

#[test]
fn a_change_is_published_to_a_transition_that_declines() {
    publishes(
        || Control::new(1, 1),
        Control::seal,
        |control| control.try_reserve_worker(|now| !now.is_sealed()).is_none(),
    );
}

#[test]
fn one_of_two_reservations_gets_the_last_place() {
    Search::EXHAUSTIVE.expect([(true, false), (false, true)], || {
        let reserve = |control: &Control| control.try_reserve_worker(|_| true).is_some();
        duel(&Arc::new(Control::new(0, 1)), reserve, reserve)
    });
}

#[test]
fn a_reservation_and_termination_exclude_each_other() {
    Search::EXHAUSTIVE.expect([(true, false), (false, true)], || {
        let control = Control::new(0, 1);
        control.advance(Phase::Draining);
        control.seal();
        let reserve = |control: &Control| control.try_reserve_worker(|_| true).is_some();
        duel(&Arc::new(control), reserve, |control| {
            control.try_terminate(|| true)
        })
    });
}

#[test]
fn termination_waits_for_the_seal_and_for_work_that_came_before_it() {
    Search::EXHAUSTIVE.expect([false], || {
        let push_and_seal = |(control, has_work): &(Control, AtomicBool)| {
            has_work.store(true, Relaxed);
            control.seal();
        };
        let terminate = |(control, has_work): &(Control, AtomicBool)| {
            control.try_terminate(|| !has_work.load(Relaxed))
        };
        let shared = Arc::new((Control::new(0, 1), AtomicBool::new(false)));
        duel(&shared, push_and_seal, terminate).1
    });
}
