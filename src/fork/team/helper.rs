//! A worker's visit to a site, from the request that brings it to its return to the pool.

#![forbid(unsafe_code)]

use super::site::{Site, Work};
use super::staffing::{Snapshot, Staffing};
use crate::sched::Executor;
use crate::sync::waiter::own_parker;
use crate::sys::{Instant, MODELLED, Relaxed, current_cpu, spin_round};
use crate::task::inline::{Job, Task};
use crate::task::runner::Runner;
use crate::tuning::fork::{STANDBY, TIME_SLICE, linger_rounds};
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// Sends a request to a spinning worker, if there is one.
#[inline]
pub(super) fn hand_off<W: Work>(site: &Arc<Site<W>>, executor: &Executor) -> bool {
    executor.try_hand_off(|| {
        site.staffing().expect();
        Request::task(site, executor, true)
    })
}

/// Queues a request. If the pool refuses it, the owner does the work.
pub(super) fn schedule<W: Work>(site: &Arc<Site<W>>, executor: &Executor) {
    site.staffing().expect();
    // This may start a thread, which runs the user's spawner.
    let send = || drop(executor.schedule(Request::task(site, executor, false)));
    executor.panics().contain(send);
}

/// Asks a worker to help. It borrows nothing, so it is safe to run or drop at any time.
struct Request<W: Work> {
    /// Counts the request as coming, until it is taken out.
    site: Option<Arc<Site<W>>>,
    executor: Executor,
    sender: Sender,
    /// It went to a worker that was spinning, and so has a CPU unless that is the sender's.
    to_spinner: bool,
}

/// Where a request was sent from.
#[derive(Clone, Copy)]
struct Sender {
    cpu: Option<u16>,
    worker: Option<u16>,
}

impl Sender {
    fn current(executor: &Executor) -> Self {
        Self {
            cpu: if MODELLED {
                None
            } else {
                current_cpu().map(|cpu| cpu as u16)
            },
            worker: executor.worker_index().map(|index| index as u16),
        }
    }

    /// Whether the calling worker seems to be running on the sender's CPU, in its place.
    fn is_preempted(self, executor: &Executor) -> bool {
        let here = Self::current(executor);
        self.cpu.is_some() && here.cpu == self.cpu && here.worker != self.worker
    }
}

impl<W: Work> Request<W> {
    #[inline]
    fn task(site: &Arc<Site<W>>, executor: &Executor, to_spinner: bool) -> Task {
        Task::new(Self {
            site: Some(Arc::clone(site)),
            executor: executor.clone(),
            sender: Sender::current(executor),
            to_spinner,
        })
    }
}

impl<W: Work> Job for Request<W> {
    fn run(mut self, runner: &Runner<'_>) {
        let Some(site) = self.site.take() else { return };
        if self.to_spinner && self.sender.is_preempted(&self.executor) {
            // Two threads that only spin and yield can share a CPU for milliseconds while another
            // is idle. A wake-up lets the kernel choose again.
            sleep_until(Instant::now() + TIME_SLICE);
        }
        let shares_cpu = self.sender.is_preempted(&self.executor);
        if (shares_cpu || !self.to_spinner) && !wait_for_cpu(&site, &self.executor, shares_cpu) {
            return;
        }
        // Before the hook, which may block: nobody must count on this worker meanwhile.
        site.staffing().uncount();
        if W::may_have_work(&site) {
            site.helpers.fetch_add(1, Relaxed);
            runner.between_hooks(|| take_turn(&site, &self.executor));
            site.helpers.fetch_sub(1, Relaxed);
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
            site.staffing().uncount();
        }
    }
}

/// Stands by while this worker has no CPU of its own and the site's jobs are short. Returns false,
/// and is no longer counted, if another helper is doing that already.
fn wait_for_cpu<W: Work>(site: &Site<W>, executor: &Executor, shares_cpu: bool) -> bool {
    let crowded_job = |cpus| {
        let crowd = W::crowd(site)?;
        (crowd.threads.max(site.threads()) >= cpus).then_some(u64::from(crowd.job))
    };
    let cpus = executor.cpus();
    let mut job = crowded_job(if shares_cpu { 1 } else { cpus });
    if job.is_none_or(|job| job == site.long_job.load(Relaxed)) {
        return true;
    }
    if !site.staffing().begin_standby() {
        return false;
    }
    while let Some(before) = job {
        sleep_until(Instant::now() + STANDBY);
        job = crowded_job(cpus);
        if job == Some(before) {
            site.long_job.store(before, Relaxed);
            break;
        }
        if executor.has_waiting_tasks() || site.is_shut_out(executor) {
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
    let index = executor.worker_index().unwrap_or(0);
    let turn = Turn {
        executor,
        staffing,
        slice: TimeSlice::new(index % (site.threads() - 1).max(1)),
        entered: Cell::new(staffing.peek()),
        seat: Cell::new(index),
    };
    staffing.expect();
    let mut had_news = true;
    loop {
        let has_news = site.work().watch();
        let has_worked = W::help(site, &turn);
        // News with no work means that it came too late, but that jobs are coming quickly.
        had_news = (has_worked || had_news) && linger(&turn, site.threads(), has_news);
        if !has_worked && !had_news && staffing.try_depart(turn.entered.get()) {
            return;
        }
        if turn.is_over() || site.is_shut_out(executor) {
            // Its place is offered again, behind the tasks that wait, unless too many have asked.
            let coming = staffing.uncount().coming();
            return site.call(executor, coming, executor.max_running());
        }
    }
}

/// Waits a moment for news. The owner's next call often comes sooner than this worker could be back
/// among the idle, and would then wake a sleeper.
fn linger(turn: &Turn<'_>, threads: usize, has_news: impl Fn() -> bool) -> bool {
    if !turn.executor.waiters_spin() {
        return false;
    }
    for _ in 0..linger_rounds(threads) {
        if spin_round(|| has_news().then_some(())).is_some() {
            return true;
        }
        if turn.is_over() {
            break;
        }
    }
    false
}

/// Says when a thread has kept other work waiting for long enough.
pub(crate) struct TimeSlice {
    length: Duration,
    end: Cell<Option<Instant>>,
}

impl TimeSlice {
    /// The helpers of one team have different ranks, so that one task does not send them all back to
    /// the pool, where each one's request would be a reason for the next to leave.
    pub(crate) fn new(rank: usize) -> Self {
        Self {
            length: TIME_SLICE * (1 + rank as u32),
            end: Cell::new(None),
        }
    }

    /// The slice starts when others are first seen to wait, so the clock is read only then.
    #[inline]
    pub(crate) fn is_over(&self, others_wait: bool) -> bool {
        if !others_wait {
            self.end.set(None);
            return false;
        }
        let now = Instant::now();
        let end = self.end.get().unwrap_or(now + self.length);
        self.end.set(Some(end));
        now >= end
    }
}

/// A helper's stay at one site.
pub(crate) struct Turn<'a> {
    executor: &'a Executor,
    staffing: &'a Staffing,
    slice: TimeSlice,
    /// As of the latest visit.
    entered: Cell<Snapshot>,
    /// Where the helper sat in the last loop, so that it can get the same data in the next.
    pub(crate) seat: Cell<usize>,
}

impl Turn<'_> {
    pub(crate) fn executor(&self) -> &Executor {
        self.executor
    }

    /// Counts the helper as inside during `look`, which does not unwind, and is told whether the
    /// gate is open. Also says whether the helper was the last to leave.
    #[inline]
    pub(crate) fn visit<T>(&self, look: impl FnOnce(bool) -> T) -> (T, bool) {
        self.entered.set(self.staffing.enter());
        let found = look(self.entered.get().is_open());
        (found, self.staffing.leave().inside() == 1)
    }

    /// How many helpers were inside or coming when this one entered, itself included.
    pub(crate) fn team_size(&self) -> usize {
        self.entered.get().inside() + self.entered.get().coming()
    }

    /// Whether the helper should leave the rest of the work, and go to the back of the queue.
    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.slice.is_over(self.executor.has_waiting_tasks())
    }
}
