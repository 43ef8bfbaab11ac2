//! A worker's visit to a site, from the request that brings it to its return to the pool.

#![forbid(unsafe_code)]

use super::site::{Site, Work};
use super::staffing::{Snapshot, Staffing};
use crate::sched::Executor;
use crate::sync::waiter::own_parker;
use crate::sys::{Instant, Relaxed, spin_round};
use crate::task::inline::{Job, Task};
use crate::task::runner::Runner;
use crate::tuning::fork::{STANDBY, TIME_SLICE};
use std::cell::Cell;
use std::sync::Arc;

/// Sends a request to a spinning worker, if there is one.
#[inline]
pub(super) fn hand_off<W: Work>(site: &Arc<Site<W>>, executor: &Executor) -> bool {
    executor.try_hand_off(|| {
        site.staffing().expect();
        Request::task(site, executor, true)
    })
}

/// Queues a request that is counted as coming already. If the pool refuses it, the owner does the
/// work.
pub(super) fn schedule<W: Work>(site: &Arc<Site<W>>, executor: &Executor) {
    // This may start a thread, which runs the user's spawner.
    let send = || drop(executor.schedule(Request::task(site, executor, false)));
    executor.panics().contain(send);
}

/// Asks a worker to help. It borrows nothing, so it is safe to run or drop at any time.
struct Request<W: Work> {
    /// Counts the request as coming, until it is taken out.
    site: Option<Arc<Site<W>>>,
    executor: Executor,
    /// It went to a worker that was spinning, and so has a CPU.
    has_cpu: bool,
}

impl<W: Work> Request<W> {
    #[inline]
    fn task(site: &Arc<Site<W>>, executor: &Executor, has_cpu: bool) -> Task {
        Task::new(Self {
            site: Some(Arc::clone(site)),
            executor: executor.clone(),
            has_cpu,
        })
    }
}

impl<W: Work> Job for Request<W> {
    fn run(mut self, runner: &Runner<'_>) {
        let Some(site) = self.site.take() else { return };
        if !self.has_cpu && !wait_for_cpu(&site, &self.executor) {
            return;
        }
        // Before the hook, which may block: nobody must count on this worker meanwhile.
        site.staffing().arrive();
        if site.work().may_have_work() {
            site.staffing().begin_turn();
            runner.between_hooks(|| take_turn(&site, &self.executor));
            site.staffing().end_turn();
        }
    }

    fn is_spent(&self) -> bool {
        // Not just "has no work": the owner may be counting on this request for its next call.
        (self.site.as_ref()).is_none_or(|site| site.abandoned.load(Relaxed))
    }
}

impl<W: Work> Drop for Request<W> {
    fn drop(&mut self) {
        if let Some(site) = &self.site {
            site.staffing().arrive();
        }
    }
}

/// Stands by while every CPU has a thread at this site's work and its jobs are short. Returns false,
/// and is no longer counted, if another helper is doing that already.
fn wait_for_cpu<W: Work>(site: &Site<W>, executor: &Executor) -> bool {
    let crowded_job = || {
        let crowd = W::crowd(site)?;
        (crowd.threads.max(site.staffing().peek().threads()) >= executor.cpus())
            .then_some(u64::from(crowd.job))
    };
    let mut job = crowded_job();
    if job.is_none_or(|job| job == site.long_job.load(Relaxed)) {
        return true;
    }
    if !site.staffing().begin_standby() {
        return false;
    }
    while let Some(before) = job {
        sleep_until(Instant::now() + STANDBY);
        job = crowded_job();
        if job == Some(before) {
            site.long_job.store(before, Relaxed);
            break;
        }
        if executor.has_waiting_tasks() {
            break;
        }
    }
    site.staffing().end_standby();
    true
}

fn sleep_until(deadline: Instant) {
    let parker = own_parker();
    while !deadline.has_passed() {
        parker.park_until(deadline);
    }
}

/// Helps for as long as there is work, or until other tasks need the worker.
fn take_turn<W: Work>(site: &Arc<Site<W>>, executor: &Executor) {
    let staffing = site.staffing();
    let turn = Turn {
        executor,
        staffing,
        slice: TimeSlice::start(),
        worked: Cell::new(None),
    };
    let mut was_called = true;
    loop {
        W::help(site, &turn);
        let staff = match turn.worked.take() {
            Some(staff) => staff,
            // Too late for that job, but they are coming quickly.
            None if was_called && executor.waiters_spin() => staffing.expect(),
            None => return,
        };
        if turn.is_over() {
            return schedule(site, executor);
        }
        // The owner's next call often comes sooner than this worker could be back among the idle,
        // and would then wake a sleeper. So it lingers for one round of spinning.
        let call = || staffing.peek().has_calls_since(staff).then_some(());
        was_called = executor.waiters_spin() && spin_round(call).is_some();
        staffing.arrive();
    }
}

/// How long a thread may keep other tasks waiting.
pub(crate) struct TimeSlice(Instant);

impl TimeSlice {
    pub(crate) fn start() -> Self {
        Self(Instant::now() + TIME_SLICE)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.has_passed()
    }
}

/// A helper's stay at one site.
pub(crate) struct Turn<'a> {
    executor: &'a Executor,
    staffing: &'a Staffing,
    slice: TimeSlice,
    /// Set while the helper is counted as coming, after a piece of work.
    worked: Cell<Option<Snapshot>>,
}

impl Turn<'_> {
    pub(crate) fn executor(&self) -> &Executor {
        self.executor
    }

    /// Counts the helper as working during `work`, which does not unwind, and as coming afterwards.
    /// So it will look once more, and an owner who sees the work done sees that too.
    #[inline]
    pub(crate) fn work(&self, work: impl FnOnce()) {
        self.staffing.begin_work();
        work();
        self.worked.set(Some(self.staffing.end_work()));
    }

    /// Whether the helper should leave the rest of the work, and go to the back of the queue.
    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.executor.has_waiting_tasks() && self.slice.has_ended()
    }
}
