//! Where an owner and its helpers meet.
//!
//! A request for help can outlive the call that sent it, so it points to a [`Site`] on the heap,
//! never to the stack. A thread keeps its sites from one call to the next. That saves the
//! allocation, and a request that is still on its way serves the next call just as well.

#![forbid(unsafe_code)]

use super::helper::{self, Turn};
use super::staffing::{Snapshot, Staffing};
use crate::sched::Executor;
use crate::sync::spin::patiently;
use crate::sync::waiter::own_parker;
use crate::sys::{
    AtomicBool, CachePadded, Instant, Parker, Relaxed, SeqCst, fence, fence_after_rmw, spin_round,
    unmodelled,
};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

/// Requests that a thread sends at a time. Each helper sends its own, so a team grows as a tree.
const FAN_OUT: usize = 2;
/// Sites of one kind that a thread keeps: for a few pools, or a few levels of nesting.
const SPARES: usize = 8;

/// What a site offers to its helpers.
pub(crate) trait Work: Default + Send + Sync + 'static {
    /// Lends the calling thread's spare sites of this kind, unless its thread-locals are gone.
    fn with_spares(use_them: impl FnOnce(&Spares<Self>));

    /// False only if there is no work.
    fn may_have_work(site: &Site<Self>) -> bool;

    /// A cheap test for a helper to spin on: whether there may be more work than it could find now.
    fn watch(&self) -> impl Fn() -> bool;

    /// Who is at the work, if one more thread might be a thread too many.
    fn crowd(site: &Site<Self>) -> Option<Crowd>;

    /// Looks for work and does it, in one [`Turn::visit`]. Says whether it found any. Never unwinds.
    fn help(site: &Arc<Site<Self>>, turn: &Turn<'_>) -> bool;
}

pub(crate) struct Crowd {
    /// The owner included.
    pub(crate) threads: usize,
    /// Changes whenever the site goes from having no work to having some.
    pub(crate) job: u32,
}

pub(crate) struct Site<W> {
    /// What each job writes. The rest is seldom written.
    hot: CachePadded<(Staffing, W)>,
    owner: Arc<Parker>,
    owner_asleep: AtomicBool,
    /// The one executor that this site's requests go to.
    executor_id: usize,
    owner_is_worker: bool,
    /// The helpers that are taking a turn, whether they work or linger. Only a hint.
    pub(super) helpers: unmodelled::AtomicUsize,
    /// The last job that outlasted a standby.
    pub(super) long_job: unmodelled::AtomicU64,
    /// The owner will never use the site again.
    pub(super) abandoned: unmodelled::AtomicBool,
}

impl<W: Work> Site<W> {
    #[cold]
    #[inline(never)]
    fn new(executor: &Executor) -> Arc<Self> {
        Arc::new(Self {
            hot: CachePadded::default(),
            owner: own_parker(),
            owner_asleep: AtomicBool::new(false),
            executor_id: executor.id(),
            owner_is_worker: executor.worker_index().is_some(),
            helpers: 0.into(),
            long_job: u64::MAX.into(),
            abandoned: false.into(),
        })
    }

    #[inline]
    pub(crate) fn work(&self) -> &W {
        &self.hot.1
    }

    #[inline]
    pub(super) fn staffing(&self) -> &Staffing {
        &self.hot.0
    }

    /// The owner, and the helpers that are taking a turn.
    pub(super) fn threads(&self) -> usize {
        1 + self.helpers.load(Relaxed)
    }

    /// An outside thread's jobs may never stop coming, and must not keep a pool from ending.
    pub(super) fn is_shut_out(&self, executor: &Executor) -> bool {
        !self.owner_is_worker && !executor.control().is_running()
    }

    /// Announces new work, which could occupy `wanted` more helpers, and `limit` in all. Never
    /// unwinds.
    #[inline]
    pub(crate) fn call(self: &Arc<Self>, executor: &Executor, wanted: usize, limit: usize) {
        let staff = self.staffing().call();
        // Pairs with the fence in `wait_until`.
        fence_after_rmw(SeqCst);
        self.unpark_if_asleep();
        let missing = shortfall(staff, wanted, limit);
        if missing > 0 {
            self.request(executor, missing.min(FAN_OUT), staff);
        }
    }

    /// Whether a call for one helper would send a request.
    #[inline]
    pub(crate) fn is_short_of_help(&self, limit: usize) -> bool {
        shortfall(self.staffing().peek(), 1, limit) > 0
    }

    #[inline(never)]
    fn request(self: &Arc<Self>, executor: &Executor, count: usize, staff: Snapshot) {
        if self.is_shut_out(executor) {
            return;
        }
        // A helper on standby will come if the job lasts, and recruit the others.
        if staff.has_standby() && self.threads() >= executor.cpus() {
            return;
        }
        for _ in 0..count {
            if helper::hand_off(self, executor) {
                continue;
            }
            if staff.has_standby() {
                return;
            }
            helper::schedule(self, executor);
        }
    }

    /// Spins, then sleeps, until `is_ready`. Only the owner may call it, and whoever makes
    /// `is_ready` true must then [`call`](Self::call) or [`wake_owner`](Self::wake_owner).
    pub(crate) fn wait_until(&self, executor: &Executor, is_ready: impl Fn() -> bool) {
        if spin(executor, &is_ready) {
            return;
        }
        self.owner_asleep.store(true, Relaxed);
        // Pairs with the fences in `call` and `wake_owner`.
        fence(SeqCst);
        while !is_ready() {
            self.owner.park_until(Instant::NEVER);
        }
        self.owner_asleep.store(false, Relaxed);
    }

    #[inline]
    pub(crate) fn wake_owner(&self) {
        // Pairs with the fence in `wait_until`.
        fence(SeqCst);
        self.unpark_if_asleep();
    }

    #[inline]
    fn unpark_if_asleep(&self) {
        if self.owner_asleep.load(Relaxed) {
            self.owner.unpark();
        }
    }
}

/// How many threads share a stream of items: the workers, and the caller too if that leaves each a
/// CPU. Otherwise it stands in for one, unless that is the only one.
#[inline]
pub(crate) fn most_threads(executor: &Executor) -> usize {
    let workers = executor.max_running();
    (workers + usize::from(workers < executor.cpus())).max(2)
}

/// Spins for a while, if that may pay, and says whether `is_ready` came true.
#[inline]
pub(crate) fn spin(executor: &Executor, is_ready: impl Fn() -> bool) -> bool {
    let poll = || is_ready().then_some(());
    // The first round is cheaper than a wake-up, however the last waits went.
    executor.waiters_spin()
        && spin_round(poll)
            .or_else(|| patiently(Duration::MAX, poll))
            .is_some()
}

#[inline]
fn shortfall(staff: Snapshot, wanted: usize, limit: usize) -> usize {
    let room = limit.saturating_sub(staff.inside());
    wanted.min(room).saturating_sub(staff.coming())
}

/// A site that is not in use, or that one call is using.
struct Owned<W>(Arc<Site<W>>);

impl<W> Drop for Owned<W> {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Relaxed);
    }
}

/// A thread's sites that are not in use, the most recent last.
pub(crate) struct Spares<W>(RefCell<Vec<Owned<W>>>);

impl<W> Spares<W> {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    #[inline]
    fn take(&self, executor_id: usize) -> Option<Owned<W>> {
        let mut spares = self.0.borrow_mut();
        let matches = |spare: &Owned<W>| spare.0.executor_id == executor_id;
        match spares.iter().rposition(matches)? {
            last if last + 1 == spares.len() => spares.pop(),
            earlier => Some(spares.remove(earlier)),
        }
    }

    #[inline]
    fn put(&self, site: Owned<W>) {
        let mut spares = self.0.borrow_mut();
        if spares.len() == SPARES {
            spares.remove(0);
        }
        spares.push(site);
    }
}

/// The use of a site by its owner, for one call.
pub(crate) struct Lease<W: Work> {
    site: Option<Owned<W>>,
    /// The site wakes the thread that made it.
    not_send: PhantomData<*const ()>,
}

impl<W: Work> Lease<W> {
    #[inline]
    pub(crate) fn new(executor: &Executor) -> Self {
        let (id, mut spare) = (executor.id(), None);
        W::with_spares(|spares| spare = spares.take(id));
        Self {
            site: Some(spare.unwrap_or_else(|| Owned(Site::new(executor)))),
            not_send: PhantomData,
        }
    }
}

impl<W: Work> Deref for Lease<W> {
    type Target = Arc<Site<W>>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.site.as_ref().expect("only `drop` takes the site").0
    }
}

impl<W: Work> Drop for Lease<W> {
    #[inline]
    fn drop(&mut self) {
        // After a model has failed, its thread-locals are out of reach.
        if let Some(site) = self.site.take_if(|_| !crate::sys::model_has_failed()) {
            W::with_spares(|spares| spares.put(site));
        }
    }
}
