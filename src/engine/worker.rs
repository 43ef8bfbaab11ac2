//! A worker's life: take a task from the backlog or the mailbox, run it, and leave when spare.

use super::backlog::Rotation;
use super::context::{self, Post};
use super::idle::Rest;
use super::idlers::Slot;
use super::pacer::Pacer;
use super::settings::ThreadHook;
use super::{Engine, spin};
use crate::pace::{Flood, Lap};
use crate::raw::control::Snapshot;
use crate::raw::mailbox::{Inbox, Mail};
use crate::task::inline::Task;
use crate::task::runner::Runner;
use std::ops::ControlFlow::{self, Break, Continue};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    OwnThread,
    /// A borrowed thread, which runs no thread hooks and leaves when the backlog is empty.
    StandIn,
}

/// One worker's private state.
pub(super) struct Shift<'a> {
    engine: &'a Engine,
    slot: &'a Slot,
    inbox: Inbox<'a>,
    tenure: Tenure,
    rotation: Rotation,
    flood: Flood,
    pacer: Pacer,
    /// When a submitter last woke the worker, until it next runs out of work.
    woken: Option<Lap>,
}

impl<'a> Shift<'a> {
    /// Runs a worker from its first task until it has given notice.
    pub(super) fn work(engine: &'a Engine, index: usize, tenure: Tenure, first_task: Option<Task>) {
        let slot = engine.idlers.slots.get(index);
        let (inbox, pacer) = (slot.mailbox.occupy(), Pacer::new(index));
        let (rotation, flood) = Default::default();
        let mut shift = Self {
            engine,
            slot,
            inbox,
            tenure,
            rotation,
            flood,
            pacer,
            woken: None,
        };
        let runner = engine.runner(slot);

        engine.totals.note_workers(engine.control.load().workers());
        shift.run_hook(&engine.settings.on_thread_start);
        if let Some(task) = first_task {
            task.run_as(&runner);
        }
        while shift.take_turn(&runner).is_continue() {}
        slot.tally.end_finishing();
        shift.pacer.leave_seat(engine);
        // Re-check: this worker may have been nudged towards the backlog just as it had to go.
        engine.nudge_for_backlog(engine.control.load());
        context::go_off_duty();
        shift.run_hook(&engine.settings.on_thread_stop);
    }

    fn run_hook(&self, hook: &Option<ThreadHook>) {
        if let (Some(hook), Tenure::OwnThread) = (hook, self.tenure) {
            self.engine
                .settings
                .hooks
                .panics
                .contain(|| hook(self.slot.tally.worker));
        }
    }

    /// Runs a task from the backlog, or else waits for mail. Breaks once the worker has given notice.
    #[inline]
    fn take_turn(&mut self, runner: &Runner<'_>) -> ControlFlow<()> {
        let Self { engine, slot, .. } = *self;
        let control = engine.control.load();
        let in_excess = |control: Snapshot| control.excess() > 0;
        if in_excess(control) && engine.control.try_give_notice(in_excess) {
            return Break(());
        }
        if let Some(task) = engine.backlog.pop(control, &mut self.rotation) {
            self.flood.took_from_backlog();
            slot.tally.turns.bump();
            slot.tally.end_finishing();
            engine.announce_pop();
            task.run_as(runner);
            return Continue(());
        }
        // `control` was read before the backlog, so a sealed pool has nothing more to come.
        let is_done = control.is_sealed() || self.tenure == Tenure::StandIn;
        if is_done && engine.control.try_give_notice(|_| true) {
            return Break(());
        }
        if self.bides_its_time(control) {
            return Continue(());
        }
        match self.rest() {
            Some(Mail::Task) => {
                self.flood.took_hand_off();
                slot.tally.turns.bump();
                slot.tally.handed_off.bump();
                self.inbox.run_task(runner);
            }
            Some(Mail::Nudge) => {
                slot.tally.begin_finishing();
                self.inbox.take_nudge();
            }
            None => return Break(()),
        }
        Continue(())
    }

    /// In a flood, going idle at the first dry moment would slow the pool. Says whether the worker
    /// has waited instead, and should look again.
    #[inline]
    fn bides_its_time(&mut self, control: Snapshot) -> bool {
        let engine = self.engine;
        let woken = self
            .woken
            .take()
            .filter(|_| engine.may_have_lookout(control));
        if woken.is_some_and(|woken| engine.keep_lookout(self.slot, &self.inbox, woken)) {
            return true;
        }
        if self.pacer.give_way(engine, &self.slot.tally) {
            return true;
        }
        let in_flood = self.flood.is_on();
        if in_flood {
            spin::linger(engine);
            self.flood.lingered(engine.backlog.tasks());
        }
        in_flood
    }

    #[inline]
    fn rest(&mut self) -> Option<Mail> {
        let Self { engine, slot, .. } = *self;
        if engine.room.has_sleepers() {
            // Now or never: a waker may not run on a worker that can be claimed.
            slot.tally.end_finishing();
            engine.call_waiters(1);
        }
        let (inbox, pacer, woken) = (&mut self.inbox, &mut self.pacer, &mut self.woken);
        Rest {
            engine,
            slot,
            inbox,
            pacer,
            woken,
        }
        .until_mail()
    }
}

impl Engine {
    fn runner<'a>(&'a self, slot: &'a Slot) -> Runner<'a> {
        Runner::Worker(&self.settings.hooks, &slot.tally)
    }
}

impl Post {
    /// Lets `work` run a task on this worker, in the middle of another.
    pub(crate) fn run_nested(&self, work: impl FnOnce(&Runner<'_>)) {
        let slot = self.engine.idlers.slots.get(self.index);
        work(&self.engine.runner(slot));
        // The worker goes back to the outer task, not on to being idle.
        slot.tally.end_finishing();
        self.engine
            .backlog
            .sift_spill(&self.engine.settings.hooks.panics);
    }
}
