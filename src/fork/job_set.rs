//! The tasks of one scope. The scope owns them; the pool holds only invitations to come and help.

use super::piles::{Hand, Landing, Piles};
use super::scoped_job::ScopedJob;
use crate::sync::waiter::own_parker;
use crate::sys::{
    AtomicBool, AtomicUsize, Instant, Mutex, Parker, Payload, Relaxed, SeqCst, catch_panic, fence,
    lock,
};
use crate::task::arena::Arena;
use std::sync::Arc;

pub(crate) struct JobSet {
    jobs: Piles,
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
        let (invitations, owner_asleep, over, panics) = Default::default();
        let (jobs, owner) = (Piles::default(), own_parker());
        Self {
            jobs,
            invitations,
            owner,
            owner_asleep,
            over,
            panics,
        }
    }

    /// Adds the job that `make` returns, and passes on the rest. `make` must run no user code.
    /// Here and below, `invite` is called if jobs wait with no invitation open.
    #[inline]
    pub(crate) fn push<T>(
        &self,
        hand: Hand,
        make: impl FnOnce(&mut Arena) -> (ScopedJob, T),
        invite: impl Fn(),
    ) -> T {
        let (made, landing) = self.jobs.push(hand, make);
        self.announce(landing, invite);
        made
    }

    #[inline]
    fn announce(&self, landing: Landing, invite: impl Fn()) {
        // Behind other jobs, the owner is awake already, and the pile's lock does the fence's work.
        if landing == Landing::InEmptyPile {
            // Pairs with the fences in `close_invitation` and `finish`.
            fence(SeqCst);
            if self.owner_asleep.load(Relaxed) {
                self.owner.unpark();
            }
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
        self.jobs.count()
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(Relaxed)
    }

    /// Runs jobs until none waits, on a thread other than the owner's. Never unwinds.
    pub(crate) fn help(&self, hand: Hand, invite: impl Fn()) {
        if self.jobs.as_helper(|| self.drain(hand, invite)) {
            self.owner.unpark();
        }
    }

    fn drain(&self, hand: Hand, invite: impl Fn()) {
        let steal = || {
            let (job, moved) = self.jobs.steal(hand)?;
            if let Some(landing) = moved {
                self.announce(landing, &invite);
            }
            Some(job)
        };
        while let Some(job) = self.jobs.pop(hand).or_else(steal) {
            // A job keeps its own panic. This is for its result's destructor.
            if let Err(payload) = catch_panic(|| job.run()) {
                self.keep_panic(payload);
            }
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
        let finished = || self.jobs.are_finished();
        let can_go_on = || finished() || self.jobs.have_jobs();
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
                    self.owner.park_until(Instant::NEVER);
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
