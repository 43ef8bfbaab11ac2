//! The path of a task into the pool: an idle worker, a new core worker, the queue, a new surplus
//! worker, or a refusal.

use super::backlog::Lane;
use super::refusal::{Admission, RejectReason, if_full, refuse};
use super::{Engine, context};
use crate::raw::control::{Phase, Snapshot};
use crate::raw::gate::Pass;
use crate::raw::mailbox::Claim;
use crate::sys::{Backoff, SeqCst, fence_after_rmw};
use crate::task::inline::Task;
use std::sync::Arc;

#[inline]
fn deliver(worker: Claim<'_>, task: Task) -> Admission {
    worker.deliver(task);
    Ok(())
}

impl Engine {
    /// Admits a task without waiting for room.
    ///
    /// The task stays where it is until its way is known. Copying it any earlier would stall on the
    /// stores that have just built it.
    #[inline(always)]
    pub(crate) fn offer(self: &Arc<Self>, task: Task) -> Admission {
        if let Some(worker) = self.claim_top_spinner() {
            deliver(worker, task)
        } else if let Some(pass) = self.pass_under_load() {
            self.queue_or_admit(pass, task)
        } else {
            self.admit(task, self.room.len())
        }
    }

    /// With every worker busy the queue is the first place left, so it is tried directly.
    #[inline(never)]
    fn pass_under_load(&self) -> Option<Pass<'_>> {
        let control = self.control.load();
        let workers_first = self.may_claim_one(control) || self.grows_before_queueing(control);
        (control.is_running() && !workers_first && self.room.len() == 0)
            .then(|| self.gate.enter())?
    }

    #[inline(never)]
    fn queue_or_admit(self: &Arc<Self>, pass: Pass<'_>, task: Task) -> Admission {
        let pushed = self.backlog.push(task, Lane::Queue);
        drop(pass);
        match pushed {
            Ok(()) => {
                self.attend_to_push();
                Ok(())
            }
            Err(task) => self.admit(task, self.room.len()),
        }
    }

    /// Gives a task to an idle worker, or to nobody.
    #[inline]
    pub(crate) fn hand_off(&self, task: Task) -> Admission {
        let claim_any = || {
            self.catch_up_with_joined(|| true);
            let open = self.accepts(self.control.load()) && self.has_room_behind(self.room.len());
            (open && !self.backlog.has_tasks()).then(|| self.idlers.claim())?
        };
        match self.claim_top_spinner().or_else(claim_any) {
            Some(worker) => deliver(worker, task),
            None if self.accepts(self.control.load()) => refuse(task, RejectReason::Full),
            None => refuse(task, RejectReason::ShutDown),
        }
    }

    /// Admits a task that has `ahead` waiters in line before it.
    pub(super) fn admit(self: &Arc<Self>, mut task: Task, ahead: usize) -> Admission {
        let mut backoff = Backoff::default();
        loop {
            let control = self.control.load();
            if !self.accepts(control) {
                return refuse(task, RejectReason::ShutDown);
            }
            if !self.has_room_behind(ahead) {
                return refuse(task, RejectReason::Full);
            }
            self.catch_up_with_joined(|| {
                self.backlog.free_slots() == 0 || self.grows_before_queueing(control)
            });
            task = match if_full(self.place(task, control)) {
                Ok(task) => task,
                Err(settled) => return settled,
            };
            // A worker that is just retiring is about to make room, unless user code holds it up.
            let control = self.control.load();
            let retiring = control.leaving() > 0 && self.settings.on_thread_stop.is_none();
            if self.accepts(control) && control.headroom() == 0 && !retiring {
                return refuse(task, RejectReason::Full);
            }
            backoff.snooze();
        }
    }

    /// One pass over the places that a task can go.
    #[inline]
    fn place(self: &Arc<Self>, task: Task, control: Snapshot) -> Admission {
        let Err(refusal) = self.place_on_worker(task, control, false) else {
            return Ok(());
        };
        let failed_start = refusal.reason == RejectReason::SpawnFailed;
        if failed_start && self.control.load().workers() == 0 {
            return Err(refusal);
        }
        match if_full(self.enqueue(refusal.task, Lane::Queue)) {
            Ok(task) if failed_start => refuse(task, RejectReason::SpawnFailed),
            Ok(task) => match self.claim_spared() {
                Some(worker) => deliver(worker, task),
                None => self.grow(task, |_| true),
            },
            Err(settled) => settled,
        }
    }

    /// Gives a task to an idle worker, or else to a new one if that comes before queueing.
    #[inline]
    pub(super) fn place_on_worker(
        self: &Arc<Self>,
        task: Task,
        control: Snapshot,
        queue_is_full: bool,
    ) -> Admission {
        let wanted = |control| queue_is_full || self.grows_before_queueing(control);
        match self.claim_for_task(control) {
            Some(worker) => deliver(worker, task),
            None if wanted(control) => self.grow(task, wanted),
            None => refuse(task, RejectReason::Full),
        }
    }

    #[inline(always)]
    pub(super) fn enqueue(self: &Arc<Self>, task: Task, lane: Lane) -> Admission {
        let pushed = match self.gate.enter() {
            Some(_pass) => self.backlog.push(task, lane),
            // A worker of a dropped pool needs no pass: it looks at the errands before it leaves.
            None if self.accepts(self.control.load()) => self.backlog.push(task, Lane::Errands),
            None => return refuse(task, RejectReason::ShutDown),
        };
        pushed.or_else(|task| refuse(task, RejectReason::Full))?;
        self.attend_to_push();
        Ok(())
    }

    /// Makes sure that some worker will see what was just pushed, by a read-modify-write.
    #[inline(always)]
    pub(super) fn attend_to_push(self: &Arc<Self>) {
        // Pairs with the fence in `Idlers::link`, and with the one after a worker is uncounted.
        fence_after_rmw(SeqCst);
        let control = self.control.load();
        if !(self.may_claim_one(control) && self.nudge_for_backlog(control))
            && self.grows_for_backlog(control)
        {
            self.hire_for_backlog();
        }
    }

    /// Whether the calling thread may submit.
    #[inline]
    pub(super) fn accepts(&self, control: Snapshot) -> bool {
        control.is_running() || (control.phase() == Phase::Closing && context::is_on_duty(self.id))
    }
}
