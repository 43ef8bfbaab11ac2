//! Tells a flood of tiny tasks from ordinary traffic.

use super::{BATCH, WAKE_COST, WAKE_LATENCY};
use std::mem;
use std::time::Duration;

/// A worker that keeps up with a flood is slow: it reads each queue slot as it is written, and the
/// line bounces. So when it runs dry in a flood it waits, and then takes a batch. Each wait that
/// gathers one makes the next longer, so no task waits for more than a fraction of the flood's length.
#[derive(Default)]
pub(crate) struct Flood {
    /// Tasks taken from the queue since the last wait, less some for those that were handed off.
    evidence: u32,
    /// Zero outside a flood.
    wait: Duration,
    /// Wake-ups since the worker last got a task.
    futile_wakes: u32,
    was_woken: bool,
}

impl Flood {
    /// This many wake-ups in a row for tasks that others took show a flood too. The worker then
    /// waits as a searcher, which spares the submitter the next.
    const FUTILE_WAKES: u32 = 4;

    /// How long a submitter leaves a full queue alone: too short for it to run dry meanwhile.
    pub(crate) fn head_start(capacity: usize) -> Duration {
        WAKE_COST * (capacity / BATCH as usize).min(4) as u32
    }

    pub(crate) fn woken(&mut self) {
        self.was_woken = true;
    }

    #[inline]
    pub(crate) fn took_hand_off(&mut self) {
        (self.futile_wakes, self.was_woken) = (0, false);
        self.evidence = self.evidence.saturating_sub(1);
    }

    /// How long to wait before looking again, if at all, after taking `tasks` from the queues.
    #[inline]
    pub(crate) fn ran_dry(&mut self, tasks: u32) -> Option<Duration> {
        self.evidence = self.evidence.saturating_add(tasks.saturating_mul(2));
        let needed = BATCH * (1 + self.wait.div_duration_f32(WAKE_COST) as u32 / 2);
        let was_woken = mem::take(&mut self.was_woken);
        self.futile_wakes = match tasks {
            0 => self.futile_wakes.saturating_add(was_woken.into()),
            _ => 0,
        };
        if self.evidence >= needed || (was_woken && self.futile_wakes >= Self::FUTILE_WAKES) {
            self.evidence = 0;
            self.wait = (self.wait + WAKE_COST).min(WAKE_LATENCY);
            return Some(self.wait);
        }
        if !mem::take(&mut self.wait).is_zero() {
            self.evidence = 0;
        }
        None
    }
}
