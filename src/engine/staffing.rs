//! How many workers the pool has: hiring, departures and resizing.

use super::Engine;
use super::backlog::Lane;
use super::launch::Hire;
use super::refusal::{Admission, RejectReason, refuse};
use crate::raw::control::Snapshot;
use crate::raw::mailbox::Claim;
use crate::sys::{SeqCst, fence};
use crate::task::inline::Task;
use std::io;
use std::sync::Arc;

impl Engine {
    /// Whether a task with no idle worker should get a new one sooner than a queue slot.
    #[inline]
    pub(super) fn grows_before_queueing(&self, control: Snapshot) -> bool {
        let limit = if self.settings.grow_first {
            control.max()
        } else {
            control.core().max(1)
        };
        control.workers() < limit
    }

    /// Whether a backlog calls for another worker. A spilled task has found the queue full.
    #[inline]
    pub(super) fn grows_for_backlog(&self, control: Snapshot) -> bool {
        control.headroom() > 0
            && (self.grows_before_queueing(control) || self.backlog.spilled() > 0)
    }

    /// How many workers stay however long they are idle.
    pub(super) fn kept_workers(&self, control: Snapshot) -> usize {
        if self.settings.retire_core_threads {
            0
        } else {
            control.core()
        }
    }

    /// Starts a worker with `task` as its first, if one more is `wanted`.
    pub(super) fn grow(
        self: &Arc<Self>,
        task: Task,
        wanted: impl Fn(Snapshot) -> bool,
    ) -> Admission {
        // If the last worker has just left, its successor must start on the backlog.
        let overtakes = |control: Snapshot| control.workers() == 0 && self.backlog.has_tasks();
        let allowed = |control| self.accepts(control) && wanted(control) && !overtakes(control);
        let Some(before) = self.control.try_hire(allowed) else {
            return refuse(task, RejectReason::Full);
        };
        match Hire::new(self, Some(task)).start() {
            Ok(()) => {
                self.start_keep_alives(before);
                Ok(())
            }
            Err((mut hire, _)) => {
                let task = hire
                    .first_task
                    .take()
                    .expect("an unstarted hire keeps its task");
                self.abandon(hire);
                refuse(task, RejectReason::SpawnFailed)
            }
        }
    }

    /// A worker that went idle just before the pool grew saw no surplus, and set no timer.
    fn start_keep_alives(&self, before: Snapshot) {
        if before.workers() < before.core() {
            return;
        }
        // Pairs with the fence in `Idlers::link`.
        fence(SeqCst);
        if self.idlers.may_have_one() {
            self.idlers.rouse_all();
        }
    }

    /// Starts a worker for the backlog if it has work and too few workers. Says whether it did.
    #[cold]
    pub(super) fn hire_for_backlog(self: &Arc<Self>) -> bool {
        let wanted = |control| self.grows_for_backlog(control) && self.backlog.has_work(control);
        let hired = self.control.try_hire(wanted);
        let started = hired.filter(|_| self.start_or_abandon(Hire::new(self, None)));
        started
            .map(|before| self.start_keep_alives(before))
            .is_some()
    }

    /// Starts workers until there are `core` of them.
    pub(super) fn hire_core(self: &Arc<Self>, core: usize) -> io::Result<()> {
        let wanted = |control: Snapshot| control.is_running() && control.workers() < control.core();
        // Bounded, because workers may fail or retire as fast as they are started.
        for _ in (0..core).take_while(|_| self.control.try_hire(wanted).is_some()) {
            Hire::new(self, None).start().map_err(|(hire, error)| {
                self.abandon(hire);
                error
            })?;
        }
        Ok(())
    }

    fn start_or_abandon(self: &Arc<Self>, hire: Hire) -> bool {
        hire.start().map_err(|(hire, _)| self.abandon(hire)).is_ok()
    }

    /// Rolls back a hire whose thread never ran, and looks after the tasks that counted on it.
    ///
    /// They get one more attempt at a thread. If that fails too and the pool has no worker, the
    /// calling thread runs them: they were accepted, and there is nobody to give them back to.
    #[cold]
    pub(super) fn abandon(self: &Arc<Self>, mut hire: Hire) {
        self.totals.note_failed_start();
        let orphaned = hire
            .first_task
            .take()
            .is_some_and(|task| self.backlog.push(task, Lane::Errands).is_ok());
        let may_retry = !hire.is_retry;
        self.release_index(hire.index);
        self.control.cancel_hire();
        // Pairs with the fence in `attend_to_push`, and with the one in `Idlers::list`.
        fence(SeqCst);
        let attended = self.nudge_for_backlog(self.control.load());
        let needed = |control: Snapshot| control.workers() == 0 || (orphaned && may_retry);
        if !attended
            && self
                .control
                .try_hire(|control| needed(control) && self.backlog.has_work(control))
                .is_some()
        {
            let mut rescuer = Hire::new(self, None);
            rescuer.is_retry = true;
            if may_retry {
                self.start_or_abandon(rescuer);
            } else {
                rescuer.stand_in();
            }
        }
        self.announce_vacancy();
    }

    /// Uncounts a worker that gave notice, and replaces it if it turns out to be needed.
    pub(super) fn depart(self: &Arc<Self>, index: usize, replace_core: bool) {
        self.release_index(index);
        self.control.depart();
        // Pairs with the fence in `attend_to_push`: either that sees the worker gone, or this sees
        // the task.
        fence(SeqCst);
        self.hire_for_backlog();
        if replace_core {
            self.top_up_core(1);
        }
        self.announce_vacancy();
    }

    /// Starts up to `most` workers that a raised core count calls for. If a start fails, the next
    /// submit tries again.
    fn top_up_core(self: &Arc<Self>, most: usize) {
        if self.settings.prestart && !self.settings.retire_core_threads {
            drop(self.hire_core(most));
        }
    }

    fn announce_vacancy(&self) {
        self.call_waiters(0);
        self.notice_quiescence();
        self.try_terminate();
    }

    pub(crate) fn resize(self: &Arc<Self>, core: usize, max: usize) {
        self.control.resize(core, max);
        // Sleepers may have a keep-alive to start or to stop.
        self.idlers.rouse_all();
        // Idle workers in excess are claimed at once, so that none takes another task.
        let excess = self.control.load().excess();
        std::iter::from_fn(|| self.idlers.claim())
            .take(excess)
            .for_each(Claim::nudge);
        self.top_up_core(core);
        for _ in 0..=self.backlog.tasks() {
            if !self.hire_for_backlog() {
                break;
            }
        }
        self.call_waiters(0);
    }
}
