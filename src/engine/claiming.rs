//! Which idle worker to take: a spinner if there is or soon will be one, and else a sleeper.

use super::idlers::{NO_WAIT, Slot};
use super::settings::IdleStrategy;
use super::{Engine, context, spin};
use crate::raw::control::Snapshot;
use crate::raw::mailbox::{Claim, Posture};
use crate::sys::{Backoff, MODELLED, spin_round};

impl Engine {
    /// The fast path: a few loads that hit the cache, and one CAS on the worker's own line.
    #[inline(always)]
    pub(crate) fn claim_top_spinner(&self) -> Option<Claim<'_>> {
        let mailbox = &self.idlers.top_spinner()?.mailbox;
        let clear =
            self.control.load().is_running() && self.room.len() == 0 && !self.backlog.has_tasks();
        clear.then(|| mailbox.try_claim(Posture::Spinning))?
    }

    /// False if no worker is idle, or only sleepers that are being spared.
    #[inline(always)]
    pub(super) fn may_claim_one(&self, control: Snapshot) -> bool {
        self.idlers.may_have_one()
            && (!self.spares_sleepers(control) || self.idlers.top_spinner().is_some())
    }

    /// An idle worker, unless a hand-off would overtake a task in the backlog.
    #[inline]
    pub(super) fn claim_for_task(&self, control: Snapshot) -> Option<Claim<'_>> {
        let wanted = self.idlers.may_have_one() && !self.backlog.has_tasks();
        let wait =
            |slot| (!self.spares_sleepers(control)).then(|| spin::for_spinner(self, slot))?;
        wanted.then(|| self.claim_cheapest(control, self.waiters_spin().then_some(wait)))?
    }

    /// Sends an idle worker to the backlog if that has work, and says whether it did.
    pub(super) fn nudge_for_backlog(&self, control: Snapshot) -> bool {
        let wanted = self.idlers.may_have_one() && self.backlog.has_work(control);
        wanted
            && self
                .claim_cheapest(control, NO_WAIT)
                .map(Claim::nudge)
                .is_some()
    }

    #[inline]
    fn claim_cheapest<'a>(
        &'a self,
        control: Snapshot,
        wait: Option<impl FnOnce(&'a Slot) -> Option<Claim<'a>>>,
    ) -> Option<Claim<'a>> {
        let sleeper = || (!self.spares_sleepers(control)).then(|| self.idlers.claim_any())?;
        self.idlers.claim_spinner(wait).or_else(sleeper)
    }

    /// For a task that found the queue full, which it may have become while sleepers were spared.
    #[cold]
    pub(super) fn claim_spared(&self) -> Option<Claim<'_>> {
        self.may_have_lookout(self.control.load())
            .then(|| self.idlers.claim())?
    }

    /// A result is visible a moment before its worker is idle. A caller who has just joined it waits
    /// that moment out: for as long as it takes if a miss would be `costly` (a refusal, or a thread
    /// too many), and otherwise for one round of spinning.
    #[inline]
    pub(super) fn catch_up_with_joined(&self, costly: impl FnOnce() -> bool) {
        let Some(joined) = context::take_joined(|| self.idlers.slots.len()) else {
            return;
        };
        let in_transit = |&index: &usize| self.idlers.slots.get(index).is_in_transit();
        let caught_up = || !joined.clone().any(|index| in_transit(&index));
        if costly() {
            // A real-time caller is promised no system call.
            let may_yield = MODELLED || self.tuning.idle() != IdleStrategy::Spin;
            let mut backoff = Backoff::default();
            while spin_round(|| caught_up().then_some(())).is_none() {
                if may_yield {
                    backoff.snooze();
                }
            }
        } else {
            if self.waiters_spin() && !self.backlog.has_tasks() {
                spin_round(|| caught_up().then_some(()));
            }
            // The next submit may be the costly one.
            joined.filter(in_transit).for_each(context::note_joined);
        }
    }
}
