//! The keeper of a distant deadline. In a whole pool's model every timer is due soon, so a keeper
//! wakes whether or not it is told to.

#![allow(dead_code, reason = "the scheduler is the rule's main user")]

#[path = "../../../../src/sched/alarm.rs"]
mod rule;

use super::duel;
use crate::idle::alarm::Alarm;
use crate::idle::workers::IdleWorkers;
use crate::lifecycle::control::{Control, Snapshot};
use crate::support::Search;
use crate::sys::Instant;
use rule::{Bell, Watch, announce};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

/// As much of a pool as the rule reads.
struct Scheduler {
    alarm: Alarm,
    bell: OnceLock<Weak<dyn Bell>>,
    control: Control,
    idle: IdleWorkers,
}

impl Scheduler {
    fn with_one_spare_worker() -> Self {
        let (control, idle) = (Control::new(0, 1), IdleWorkers::new());
        control.try_reserve_worker(|_| true).unwrap();
        idle.add_slot();
        Self {
            alarm: Alarm::new(),
            bell: OnceLock::new(),
            control,
            idle,
        }
    }

    fn kept_workers(&self, control: Snapshot) -> usize {
        control.core()
    }

    fn grows_before_queueing(&self, _: Snapshot) -> bool {
        false
    }
}

#[test]
fn a_spare_keeper_hears_that_its_timer_is_cancelled() {
    Search::EXHAUSTIVE.check(|| {
        let pool = Arc::new(Scheduler::with_one_spare_worker());
        let due = Instant::now() + Duration::from_secs(1);
        pool.alarm.set(due);
        let keep = |pool: &Scheduler| {
            let inbox = pool.idle.slot(0).occupy();
            let until = Watch::new(pool, 0).keep(due);
            while pool.alarm.is_set() {
                inbox.sleep_until(until);
            }
        };
        let cancel = |pool: &Scheduler| {
            pool.alarm.set(Instant::NEVER);
            assert!(announce(pool));
        };
        duel(&pool, keep, cancel);
    });
}
