use super::{duel, publishes};
use crate::idle::alarm::Alarm;
use crate::support::Search;
use crate::sys::{Instant, SeqCst, fence};
use std::sync::Arc;

const DUE: Instant = Instant(5);

/// Its keeper has planned for an earlier deadline, which is gone.
fn kept() -> Alarm {
    let alarm = Alarm::new();
    assert!(alarm.try_keep(0));
    alarm.plan(Instant(1));
    alarm
}

/// Checks that a keeper that does `act` sees the alarm set, or else that the setter `notices`.
fn one_sees_the_other(act: fn(&Alarm), notices: fn(&Alarm) -> bool) {
    Search::EXHAUSTIVE.check(move || {
        let keep = |alarm: &Alarm| {
            act(alarm);
            alarm.is_set()
        };
        let set = move |alarm: &Alarm| {
            alarm.set(DUE);
            fence(SeqCst);
            notices(alarm)
        };
        assert_ne!(duel(&Arc::new(kept()), keep, set), (false, false));
    });
}

#[test]
fn a_plan_against_a_new_deadline() {
    one_sees_the_other(
        |alarm| alarm.plan(Instant::NEVER),
        |alarm| alarm.is_unplanned(DUE),
    );
}

#[test]
fn a_resignation_against_a_new_deadline() {
    one_sees_the_other(Alarm::resign, Alarm::needs_keeper);
}

#[test]
fn a_keeper_is_published() {
    publishes(
        Alarm::new,
        |alarm| assert!(alarm.try_keep(0)),
        |alarm| alarm.keeper().is_some(),
    );
}

#[test]
fn a_keeper_sees_what_the_last_one_did() {
    publishes(kept, Alarm::resign, |alarm| alarm.try_keep(1));
}
