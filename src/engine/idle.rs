//! A worker's time between tasks: listed, spinning or asleep, with its keep-alive running.

use super::Engine;
use super::idlers::Slot;
use super::pacer::Pacer;
use crate::pace::{Lap, Plan};
use crate::raw::control::Snapshot;
use crate::raw::mailbox::{Inbox, Mail, Posture};
use crate::sys::{Instant, spin_round};

/// One idle period of one worker.
pub(super) struct Rest<'a, 'w> {
    pub(super) engine: &'a Engine,
    pub(super) slot: &'a Slot,
    pub(super) inbox: &'w mut Inbox<'a>,
    pub(super) pacer: &'w mut Pacer,
    /// Filled in if a submitter has to wake the worker.
    pub(super) woken: &'w mut Option<Lap>,
}

impl Rest<'_, '_> {
    /// Lists the worker and waits. `None` if it gave notice because its keep-alive ran out.
    #[inline]
    pub(super) fn until_mail(mut self) -> Option<Mail> {
        let Self { engine, slot, .. } = self;
        let posture = self.pacer.opening_posture(engine);
        engine.idlers.list(slot, self.inbox, posture);
        slot.tally.end_finishing();

        let control = engine.control.load();
        // Re-check: whoever acted before the listing did not see this worker.
        if engine.backlog.has_work(control) || engine.owes_room() {
            return Some(self.resume());
        }
        // Re-check: nor did a thread that waits for the pool to come to rest.
        engine.notice_quiescence();

        self.pacer.begin_rest();
        if posture == Posture::Spinning {
            if let Some(mail) = spin_round(|| self.inbox.poll()) {
                return Some(mail);
            }
        }
        self.wait()
    }

    /// Goes back to work, with whatever a submitter has sent meanwhile.
    fn resume(&mut self) -> Mail {
        self.inbox.close().unwrap_or(Mail::Nudge)
    }

    #[inline]
    fn wait(&mut self) -> Option<Mail> {
        let engine = self.engine;
        let since = self.pacer.start_clock();
        loop {
            let control = engine.control.load();
            // Re-check: a seal or a shrink may have come before the listing.
            if control.is_sealed() || control.excess() > 0 {
                return Some(self.resume());
            }
            let is_spare = |control: Snapshot| control.staying() > engine.kept_workers(control);
            let expiry = if is_spare(control) {
                since + engine.tuning.keep_alive()
            } else {
                Instant::NEVER
            };
            if self.pacer.now() >= expiry {
                if engine.control.try_give_notice(is_spare) {
                    return self.retire();
                }
                continue;
            }

            let plan = self.pacer.plan(engine);
            let posture = match plan {
                Plan::Spin => Posture::Spinning,
                Plan::SleepUntil(_) => Posture::Sleeping,
            };
            if self.inbox.posture() != Some(posture) {
                if !self.inbox.try_shift(posture) {
                    return Some(self.resume());
                }
                engine.idlers.link(self.slot, posture);
            }
            let mail = match plan {
                Plan::Spin => self.spin(),
                Plan::SleepUntil(alarm) => self.sleep(alarm, expiry),
            };
            if mail.is_some() {
                return mail;
            }
        }
    }

    /// Nothing stands between the mail and its task: the arrival time is the last one read.
    #[inline]
    fn spin(&mut self) -> Option<Mail> {
        spin_round(|| self.inbox.poll()).or_else(|| {
            self.pacer.after_spin_round(self.engine);
            self.inbox.poll()
        })
    }

    fn sleep(&mut self, alarm: Instant, expiry: Instant) -> Option<Mail> {
        let lookout = &self.engine.lookout;
        lookout.count_as_asleep(|| self.inbox.sleep_until(alarm.min(expiry)));
        let mail = self.inbox.poll();
        let at = self
            .pacer
            .after_sleep(alarm, mail.is_some().then(|| self.inbox.last_wake()));
        mail.inspect(|_| {
            self.slot.tally.wakeups.bump();
            *self.woken = Some(Lap {
                at,
                tasks: self.slot.tally.turns.get(),
            });
        })
    }

    /// Notice comes before the mailbox closes, so that a submitter who finds no idle worker can
    /// tell that room is on its way.
    fn retire(&mut self) -> Option<Mail> {
        let mail = self.inbox.close()?;
        self.engine.control.revoke_notice();
        // Re-check: another worker may have stayed only because this one was leaving.
        self.engine.idlers.rouse_all();
        Some(mail)
    }
}
