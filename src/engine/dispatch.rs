//! The path of a task into the pool: an idle worker, a new core worker, the queue, a new surplus
//! worker, or a refusal.

use super::backlog::Lane;
use super::settings::IdleStrategy;
use super::{Engine, context, spin};
use crate::raw::control::{Phase, Snapshot};
use crate::raw::mailbox::{Claim, Posture};
use crate::raw::task::Task;
use crate::sys::{Backoff, MODELLED, SeqCst, fence_after_rmw, spin_round};
use std::sync::Arc;
use std::{error, fmt};

/// Why a closure was handed back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RejectReason {
    /// There was no room: for `try_handoff`, no idle worker.
    Full,
    /// The pool was shut down or dropped.
    ShutDown,
    /// No room came before the time-out.
    TimedOut,
    /// The task needed a new thread, and that could not be started.
    SpawnFailed,
}

impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => {
                "the pool is full; retry later, or raise `queue_capacity` or `max_threads`"
            }
            Self::ShutDown => {
                "the pool is shut down; keep the `Pool` running while tasks are submitted"
            }
            Self::TimedOut => {
                "the pool stayed full until the time-out; retry later, or wait longer"
            }
            Self::SpawnFailed => {
                "a worker thread could not be started; retry, or check the thread and memory limits"
            }
        })
    }
}

impl error::Error for RejectReason {}

/// A task that the pool did not take.
pub(crate) struct Refusal {
    pub(crate) task: Task,
    pub(crate) reason: RejectReason,
}

pub(crate) type Admission = Result<(), Refusal>;

pub(super) fn refuse<T>(task: Task, reason: RejectReason) -> Result<T, Refusal> {
    Err(Refusal { task, reason })
}

impl Engine {
    /// Admits a task without waiting for room.
    #[inline]
    pub(crate) fn offer(self: &Arc<Self>, task: Task) -> Admission {
        match self.claim_top_spinner() {
            Some(worker) => {
                worker.deliver(task);
                Ok(())
            }
            None => self.offer_to_backlog(task),
        }
    }

    /// Under load the queue is the first place that can take a task, so it is tried directly.
    #[inline(never)]
    fn offer_to_backlog(self: &Arc<Self>, mut task: Task) -> Admission {
        let control = self.control.load();
        let workers_first = self.wants_idle_worker(control) || self.grows_before_queueing(control);
        if control.is_running() && !workers_first && self.room.len() == 0 {
            match self.enqueue(task, Lane::Queue) {
                Ok(()) => return Ok(()),
                Err(refusal) => task = refusal.task,
            }
        }
        self.admit(task, self.room.len())
    }

    /// Whether there may be an idle worker that is not being spared.
    #[inline]
    fn wants_idle_worker(&self, control: Snapshot) -> bool {
        self.idlers.may_have_one()
            && (!self.spares_sleepers(control) || self.idlers.top_spinner().is_some())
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
            Some(worker) => {
                worker.deliver(task);
                Ok(())
            }
            None if self.accepts(self.control.load()) => refuse(task, RejectReason::Full),
            None => refuse(task, RejectReason::ShutDown),
        }
    }

    /// The fast path: a few loads that hit the cache, and one CAS on the worker's own line.
    #[inline]
    fn claim_top_spinner(&self) -> Option<Claim<'_>> {
        let mailbox = self.idlers.top_spinner()?;
        let clear =
            self.control.load().is_running() && self.room.len() == 0 && !self.backlog.has_tasks();
        clear.then(|| mailbox.try_claim(Posture::Spinning))?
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
                self.settings.queue_capacity == 0 || self.grows_before_queueing(control)
            });
            let refusal = match self.place(task, control) {
                Err(refusal) if refusal.reason == RejectReason::Full => refusal,
                settled => return settled,
            };
            // A worker that is just retiring is about to make room, unless user code holds it up.
            let control = self.control.load();
            let retiring = control.leaving() > 0 && self.settings.on_thread_stop.is_none();
            if self.accepts(control) && control.headroom() == 0 && !retiring {
                return Err(refusal);
            }
            task = refusal.task;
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
        match self.enqueue(refusal.task, Lane::Queue) {
            Err(Refusal {
                task,
                reason: RejectReason::Full,
            }) if failed_start => refuse(task, RejectReason::SpawnFailed),
            Err(Refusal {
                task,
                reason: RejectReason::Full,
            }) => self.place_past_full_queue(task),
            settled => settled,
        }
    }

    #[cold]
    fn place_past_full_queue(self: &Arc<Self>, task: Task) -> Admission {
        // The queue may have filled while sleepers were being spared.
        let spared = self
            .may_have_lookout(self.control.load())
            .then(|| self.idlers.claim());
        match spared.flatten() {
            Some(worker) => {
                worker.deliver(task);
                Ok(())
            }
            None => self.grow(task, |_| true),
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
        let spares_sleepers = self.spares_sleepers(control);
        if let Some(worker) = self.claim_idle(spares_sleepers) {
            worker.deliver(task);
            return Ok(());
        }
        let wanted = |control| queue_is_full || self.grows_before_queueing(control);
        if wanted(control) && !spares_sleepers {
            self.grow(task, wanted)
        } else {
            refuse(task, RejectReason::Full)
        }
    }

    /// An idle worker, unless a hand-off would overtake a task in the backlog.
    #[inline]
    fn claim_idle(&self, spares_sleepers: bool) -> Option<Claim<'_>> {
        let latest_spinner = self.idlers.top_spinner();
        if !self.idlers.may_have_one() || self.backlog.has_tasks() {
            return None;
        }
        self.idlers.claim_spinner().or_else(|| {
            (!spares_sleepers).then(|| {
                let returned = latest_spinner.and_then(|mailbox| spin::for_spinner(self, mailbox));
                returned.or_else(|| self.idlers.claim_any())
            })?
        })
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
        // Pairs with the fence in `Idlers::list`, and with the one after a worker is uncounted.
        fence_after_rmw(SeqCst);
        let control = self.control.load();
        if !(self.wants_idle_worker(control) && self.nudge_for_backlog(control))
            && self.grows_for_backlog(control)
        {
            self.hire_for_backlog();
        }
    }

    /// Sends an idle worker to the backlog, if there is one and it has work. A sleeper that is being
    /// spared is left to the lookout.
    pub(super) fn nudge_for_backlog(&self, control: Snapshot) -> bool {
        let claim = || {
            let spinner = self.idlers.claim_spinner();
            spinner.or_else(|| (!self.spares_sleepers(control)).then(|| self.idlers.claim_any())?)
        };
        let wanted = self.idlers.may_have_one() && self.backlog.has_work(control);
        wanted && claim().map(Claim::nudge).is_some()
    }

    /// Whether the calling thread may submit.
    #[inline]
    pub(super) fn accepts(&self, control: Snapshot) -> bool {
        control.is_running() || (control.phase() == Phase::Closing && context::is_on_duty(self.id))
    }

    /// A result is visible a moment before its worker is idle. A caller who has just joined it waits
    /// that moment out: for as long as it takes if a miss would be `costly` (a refusal, or a thread
    /// too many), and otherwise for one round of spinning.
    #[inline]
    fn catch_up_with_joined(&self, costly: impl FnOnce() -> bool) {
        let Some(joined) = context::take_joined(|| self.idlers.slots.len()) else {
            return;
        };
        let caught_up = || {
            !joined
                .clone()
                .any(|index| self.idlers.slots.get(index).is_in_transit())
        };
        if costly() {
            // A real-time caller is promised no system call.
            let may_yield = MODELLED || self.tuning.idle() != IdleStrategy::Spin;
            let mut backoff = Backoff::default();
            while spin_round(|| caught_up().then_some(())).is_none() {
                if may_yield {
                    backoff.snooze();
                }
            }
        } else if self.waiters_spin() && !self.backlog.has_tasks() {
            spin_round(|| caught_up().then_some(()));
        }
    }
}
