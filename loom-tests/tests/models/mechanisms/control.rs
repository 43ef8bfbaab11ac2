use super::{duel, publishes};
use crate::raw::control::{Control, Phase};
use crate::support::Search;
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
        |control| control.try_hire(|now| !now.is_sealed()).is_none(),
    );
}

#[test]
fn one_of_two_hires_gets_the_last_place() {
    Search::EXHAUSTIVE.expect([(true, false), (false, true)], || {
        let hire = |control: &Control| control.try_hire(|_| true).is_some();
        duel(&Arc::new(Control::new(0, 1)), hire, hire)
    });
}

#[test]
fn a_hire_and_termination_exclude_each_other() {
    Search::EXHAUSTIVE.expect([(true, false), (false, true)], || {
        let control = Control::new(0, 1);
        control.advance(Phase::Draining);
        control.seal();
        let hire = |control: &Control| control.try_hire(|_| true).is_some();
        duel(&Arc::new(control), hire, |control| {
            control.try_terminate(|| true)
        })
    });
}
