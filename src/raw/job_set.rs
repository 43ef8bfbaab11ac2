//! The tasks of one scope. The scope owns them; the pool holds only invitations to come and help.

use super::task::Task;
use super::waiter::own_parker;
use crate::sys::{
    Acquire, AtomicBool, AtomicUsize, CachePadded, Moment, Mutex, Parker, Payload, Relaxed,
    Release, SeqCst, UnboundedQueue, catch_panic, fence, lock,
};
use std::sync::Arc;

pub(crate) struct JobSet {
    jobs: UnboundedQueue<Task>,
    /// Jobs pushed, less those that have been run and dropped.
    unfinished: CachePadded<AtomicUsize>,
    /// Invitations that no worker has taken up yet. While jobs wait there is one, or one is coming.
    invitations: AtomicUsize,
    owner: Arc<Parker>,
    owner_asleep: AtomicBool,
    over: AtomicBool,
    /// Panics, each until somebody joins its task.
    panics: Mutex<Vec<Option<Payload>>>,
}

/// Where a [`JobSet`] keeps a panic.
pub(crate) struct PanicKey(usize);

impl JobSet {
    /// A set owned by the calling thread, which must call [`finish`](Self::finish).
    pub(crate) fn new() -> Self {
        let (unfinished, invitations, owner_asleep, over, panics) = Default::default();
        let (jobs, owner) = (UnboundedQueue::new(), own_parker());
        Self {
            jobs,
            unfinished,
            invitations,
            owner,
            owner_asleep,
            over,
            panics,
        }
    }

    /// Adds a job, and says whether a worker must be invited for it.
    #[inline]
    #[must_use]
    pub(crate) fn push(&self, job: Task) -> bool {
        // Relaxed: the pusher is the owner, or a job that is itself still counted.
        self.unfinished.fetch_add(1, Relaxed);
        self.jobs.push(job);
        // Pairs with the fences in `take_up_invitation` and `finish`.
        fence(SeqCst);
        if self.owner_asleep.load(Relaxed) {
            self.owner.unpark();
        }
        self.invitations.load(Relaxed) == 0
    }

    pub(crate) fn count_invitation(&self) {
        self.invitations.fetch_add(1, Relaxed);
    }

    /// Called by an invited worker. Returns how many jobs wait: each may be about to block on
    /// another, so all but the worker's own still need an invitation.
    pub(crate) fn take_up_invitation(&self) -> usize {
        self.invitations.fetch_sub(1, Relaxed);
        // Pairs with the fence in `push`.
        fence(SeqCst);
        self.waiting()
    }

    pub(crate) fn waiting(&self) -> usize {
        self.jobs.len()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(Relaxed)
    }

    /// Runs jobs until none waits, and never unwinds.
    pub(crate) fn drain(&self) {
        let mut ran = 0;
        while let Some(job) = self.jobs.pop() {
            // A job keeps its own panic. This is for its result's destructor.
            if let Err(payload) = catch_panic(|| job.run()) {
                self.keep_panic(payload);
            }
            ran += 1;
        }
        // Release, to `finish`. This may end the scope, so it comes last, with no borrow in any
        // live frame, and through a set that the caller shares in owning.
        if ran > 0 && self.unfinished.fetch_sub(ran, Release) == ran {
            self.owner.unpark();
        }
    }

    /// Helps, then waits, until every job has been run and dropped. `spin` may poll its argument
    /// for a while first, and says whether it came true.
    pub(crate) fn finish(&self, spin: impl Fn(&dyn Fn() -> bool) -> bool) {
        // Acquire, from `drain`.
        let finished = || self.unfinished.load(Acquire) == 0;
        let can_go_on = || finished() || !self.jobs.is_empty();
        loop {
            self.drain();
            if finished() {
                return self.over.store(true, Relaxed);
            }
            if !spin(&can_go_on) {
                self.owner_asleep.store(true, Relaxed);
                // Pairs with the fence in `push`.
                fence(SeqCst);
                if !can_go_on() {
                    self.owner.park_until(Moment::NEVER);
                }
                self.owner_asleep.store(false, Relaxed);
            }
        }
    }

    #[cold]
    pub(crate) fn keep_panic(&self, payload: Payload) -> PanicKey {
        let mut panics = lock(&self.panics);
        panics.push(Some(payload));
        PanicKey(panics.len() - 1)
    }

    pub(crate) fn claim_panic(&self, key: PanicKey) -> Payload {
        lock(&self.panics)[key.0]
            .take()
            .expect("a key is used once")
    }

    /// The panics that nobody joined, oldest first.
    pub(crate) fn unclaimed_panics(&self) -> impl Iterator<Item = Payload> + use<> {
        std::mem::take(&mut *lock(&self.panics))
            .into_iter()
            .flatten()
    }
}
