//! A listed worker's wait: spinning or asleep, with its keep-alive running.

use super::Scheduler;
use super::alarm::Watch;
use super::pacer::Pacer;
use crate::idle::mailbox::{Inbox, Mail, Mode};
use crate::idle::workers::Slot;
use crate::lifecycle::control::Snapshot;
use crate::sys::{Instant, spin_round};
use crate::tuning::Plan;
use std::ops::ControlFlow::{self, Break, Continue};

pub(super) struct IdlePeriod<'a, 'w> {
    pub(super) pool: &'a Scheduler,
    pub(super) slot: &'a Slot,
    pub(super) inbox: &'w mut Inbox<'a>,
    pub(super) pacer: &'w mut Pacer<'a>,
    pub(super) watch: &'w mut Watch<'a>,
}

impl IdlePeriod<'_, '_> {
    /// Waits for mail. Breaks if the worker has retired. Continues with none, and with the mailbox
    /// still open, if the worker should close it and look around.
    #[inline]
    pub(super) fn wait(mut self) -> ControlFlow<(), Option<Mail>> {
        self.pacer.begin_period();
        // In a steady stream this round is the whole wait, and reads no clock.
        if self.inbox.mode() == Some(Mode::Spinning)
            && let Some(mail) = spin_round(|| self.inbox.poll())
        {
            return Continue(Some(mail));
        }

        let pool = self.pool;
        let since = self.pacer.start_clock();
        loop {
            let control = pool.control.load();
            // Step W12. A seal or a shrink may have come before the listing.
            if control.is_sealed() || control.excess() > 0 {
                return Continue(None);
            }
            let revisit = pool.revisits.due();
            if self.pacer.now() >= revisit {
                return Continue(None);
            }
            let due = pool.alarm.due();
            let is_spinning = self.inbox.mode() == Some(Mode::Spinning);
            if self.watch.is_due(due, self.pacer.now(), is_spinning) {
                self.pacer.forget_period();
                return Continue(None);
            }
            let keepers = usize::from(due.min(revisit) != Instant::NEVER);
            let is_spare =
                |control: Snapshot| control.staying() > pool.kept_workers(control).max(keepers);
            let expiry = if is_spare(control) && !self.watch.is_needed_for(due) {
                since + pool.live.keep_alive()
            } else {
                Instant::NEVER
            };
            if self.pacer.now() >= expiry {
                // A spinner has yet to ask whether it is to be the keeper.
                if self.watch.keep(due) == Instant::NEVER && pool.control.try_begin_exit(is_spare) {
                    return self.retire();
                }
                continue;
            }

            let plan = match self.pacer.plan(since) {
                Plan::Spin => Plan::Spin,
                Plan::SleepUntil(time) => self.pacer.plan_sleep(time, self.watch.keep(due)),
            };
            self.inbox.advertise_cpu(self.pacer.cpu());
            let mode = if plan == Plan::Spin {
                Mode::Spinning
            } else {
                Mode::Sleeping
            };
            if self.inbox.mode() != Some(mode) {
                if !self.inbox.try_shift(mode) {
                    return Continue(None);
                }
                pool.idle.link(self.slot, mode);
            }
            let mail = match plan {
                Plan::Spin => self.spin(),
                // Re-check: whoever set the alarm, or left it, may not have seen a sleeper.
                _ if pool.alarm.due() != due || pool.alarm.needs_keeper() => None,
                Plan::SleepUntil(alarm) => self.sleep(alarm.min(expiry).min(revisit)),
            };
            if mail.is_some() {
                return Continue(mail);
            }
        }
    }

    /// Nothing stands between the mail and its task: the arrival time is the last one read.
    #[inline]
    fn spin(&mut self) -> Option<Mail> {
        spin_round(|| self.inbox.poll()).or_else(|| {
            self.pacer.after_spin_round();
            self.inbox.poll()
        })
    }

    fn sleep(&mut self, alarm: Instant) -> Option<Mail> {
        self.pool
            .idle
            .count_as_asleep(|| self.inbox.sleep_until(alarm));
        let mail = self.inbox.poll();
        self.pacer
            .after_sleep(alarm, mail.map(|_| self.inbox.woken_at()));
        if mail.is_some() {
            self.slot.metrics().wakeups.bump();
        }
        mail
    }

    /// The exit begins before the mailbox closes, so that a submitter who finds no idle worker can
    /// tell that room is on its way.
    fn retire(&mut self) -> ControlFlow<(), Option<Mail>> {
        let Some(mail) = self.inbox.close() else {
            return Break(());
        };
        self.pool.control.cancel_exit();
        // Re-check: another worker may have stayed only because this one was leaving.
        self.pool.idle.interrupt_all();
        Continue(Some(mail))
    }
}
