//! A lane's word alone. In a whole pool, other fences would hide its missing order.

#[allow(dead_code, reason = "the lane is its main user")]
#[path = "../../../../src/lanes/state.rs"]
mod state;

use super::publishes;
use crate::support::{Data, Search, race};
use loom::thread;
use state::LaneState;
use std::sync::Arc;

/// Checks that a thread for which `sees` is true also sees what a permit's last holder wrote.
fn release_publishes_to(sees: fn(&LaneState) -> bool) {
    Search::EXHAUSTIVE.expect([false, true], move || {
        let (lane, written) = (Arc::new(LaneState::new(1)), Data::default());
        let (theirs, read) = (Arc::clone(&lane), written.clone());
        assert!(lane.try_acquire());
        race(|| {
            let next = thread::spawn(move || sees(&theirs) && read.get() == 1);
            written.bump();
            lane.release();
            next.join().unwrap()
        })
    });
}

#[test]
fn a_permit_carries_its_last_holders_writes() {
    release_publishes_to(LaneState::try_acquire);
}

#[test]
fn an_idle_lane_shows_its_tasks_writes() {
    release_publishes_to(|lane| lane.is_idle(|| true));
}

#[test]
fn a_turn_that_is_out_shows_what_its_issuer_did() {
    publishes(
        || LaneState::new(1),
        |lane| _ = lane.try_issue_turn(),
        |lane| !lane.try_issue_turn(),
    );
}

#[test]
fn a_turn_that_is_back_shows_what_its_worker_did() {
    let with_turn_out = || {
        let lane = LaneState::new(1);
        assert!(lane.try_issue_turn());
        lane
    };
    publishes(with_turn_out, LaneState::return_turn, |lane| {
        !lane.is_turn_out()
    });
}
