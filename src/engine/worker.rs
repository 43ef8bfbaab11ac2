//! A worker's life: take a task from the backlog or the mailbox, run it, and leave when spare.

use super::backlog::Rotation;
use super::context::{self, Post};
use super::idle::Rest;
use super::idlers::Slot;
use super::pacer::Pacer;
use super::settings::ThreadHook;
use super::{Engine, spin};
use crate::pace::{Flood, Lap};
use crate::raw::mailbox::{Inbox, Mail};
use crate::raw::runner::Runner;
use crate::raw::task::Task;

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
        while let Some(task) = shift.next_task() {
            slot.tally.end_finishing();
            task.run_as(&runner);
        }
        slot.tally.end_finishing();
        // This worker may have been nudged towards the backlog just as it had to go.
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

    /// Waits for a task. `None` once the worker has given notice.
    #[inline]
    fn next_task(&mut self) -> Option<Task> {
        let Self { engine, slot, .. } = *self;
        loop {
            let control = engine.control.load();
            if control.excess() > 0
                && engine
                    .control
                    .try_give_notice(|control| control.excess() > 0)
            {
                return None;
            }
            if let Some(task) = engine.backlog.pop(control, &mut self.rotation) {
                self.flood.took_from_backlog();
                slot.tally.end_finishing();
                engine.announce_room();
                return Some(task);
            }
            // `control` was read before the backlog, so a sealed pool has nothing more to come.
            if (control.is_sealed() || self.tenure == Tenure::StandIn)
                && engine.control.try_give_notice(|_| true)
            {
                return None;
            }
            let woken = self
                .woken
                .take()
                .filter(|_| engine.may_have_lookout(control));
            if woken.is_some_and(|woken| engine.keep_lookout(slot, &self.inbox, woken)) {
                continue;
            }
            if self.flood.is_on() {
                spin::linger(engine);
                self.flood.lingered(engine.backlog.tasks());
                continue;
            }
            if engine.room.has_sleepers() {
                // Now or never: a waker may not run on a worker that can be claimed.
                slot.tally.end_finishing();
                engine.call_waiters(1);
            }
            let rest = Rest {
                engine,
                slot,
                inbox: &mut self.inbox,
                pacer: &mut self.pacer,
                woken: &mut self.woken,
            };
            if let Mail::Task(task) = rest.until_mail()? {
                self.flood.took_hand_off();
                slot.tally.handed_off.bump();
                return Some(task);
            }
            slot.tally.begin_finishing();
            self.inbox.take_nudge();
        }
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
