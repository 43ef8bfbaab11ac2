//! The tasks of one scope. The scope owns them; the pool holds only invitations to come and help.

use super::piles::{Hand, Piles};
use super::task::Task;
use super::waiter::own_parker;
use crate::sys::{
    Acquire, AtomicBool, AtomicUsize, CachePadded, Moment, Mutex, Parker, Payload, Relaxed,
    Release, SeqCst, catch_panic, fence, lock,
};
use std::sync::Arc;

pub(crate) struct JobSet {
    jobs: Piles,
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
        let (jobs, owner) = (Piles::default(), own_parker());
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

    /// Adds a job. Here and below, `invite` is called if jobs wait with no invitation open.
    #[inline]
    pub(crate) fn push(&self, hand: Hand, job: Task, invite: impl Fn()) {
        // Relaxed: the pusher is the owner, or a job that is itself still counted.
        self.unfinished.fetch_add(1, Relaxed);
        self.jobs.push(hand, job);
        self.announce(invite);
    }

    #[inline]
    fn announce(&self, invite: impl Fn()) {
        // Pairs with the fences in `close_invitation` and `finish`.
        fence(SeqCst);
        if self.owner_asleep.load(Relaxed) {
            self.owner.unpark();
        }
        if self.invitations.load(Relaxed) == 0 {
            invite();
        }
    }

    pub(crate) fn open_invitation(&self) {
        self.invitations.fetch_add(1, Relaxed);
    }

    /// From here on a new job gets a new invitation, and `waiting` counts every older one.
    pub(crate) fn close_invitation(&self) {
        self.invitations.fetch_sub(1, Relaxed);
        // Pairs with the fence in `announce`.
        fence(SeqCst);
    }

    pub(crate) fn waiting(&self) -> usize {
        self.jobs.len()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(Relaxed)
    }

    /// Runs jobs until none waits, and never unwinds.
    pub(crate) fn drain(&self, hand: Hand, invite: impl Fn()) {
        let steal = || {
            let (job, moved_more) = self.jobs.steal(hand)?;
            if moved_more {
                self.announce(&invite);
            }
            Some(job)
        };
        let mut ran = 0;
        while let Some(job) = self.jobs.pop(hand).or_else(steal) {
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
    pub(crate) fn finish(
        &self,
        hand: Hand,
        invite: impl Fn(),
        spin: impl Fn(&dyn Fn() -> bool) -> bool,
    ) {
        // Acquire, from `drain`.
        let finished = || self.unfinished.load(Acquire) == 0;
        let can_go_on = || finished() || self.waiting() > 0;
        loop {
            self.drain(hand, &invite);
            if finished() {
                return self.over.store(true, Relaxed);
            }
            if !spin(&can_go_on) {
                self.owner_asleep.store(true, Relaxed);
                // Pairs with the fence in `announce`.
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
