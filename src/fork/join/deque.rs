//! The forks that one thread offers to the others.
//!
//! The owner pushes and pops at the back, and thieves take from the front. Few forks come here, so
//! a lock is cheap enough. Whoever takes a fork out, under that lock, is the one to run it.

use super::context::Context;
use super::fork::{ForkRef, Threads};
use crate::fork::team::{Crowd, Lease, Site, Spares, Turn, Work};
use crate::sched::Executor;
use crate::sys::{AtomicU32, Mutex, Relaxed, lock, per_thread};
use std::ptr::NonNull;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Deque {
    listed: Mutex<Listed>,
    /// A copy of the number of forks, for readers without the lock.
    len: AtomicU32,
}

/// A run of neighbours in the owner's list, so it needs no memory of its own. Each is alive and
/// shared, because its owner must take this lock before it can return.
#[derive(Default)]
struct Listed {
    oldest: Option<ForkRef>,
    len: u32,
    /// Counts the pushes into an empty deque.
    job: u32,
}

/// A fork that its thief must run.
#[must_use]
pub(super) struct Stolen {
    fork: ForkRef,
    threads: NonNull<Threads>,
}

impl Deque {
    #[inline]
    pub(super) fn len_word(&self) -> &AtomicU32 {
        &self.len
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len.load(Relaxed)
    }

    /// Says whether the deque was empty.
    ///
    /// # Safety
    ///
    /// The fork is shared. If there are others, the last one's `newer` is this, and stays so while
    /// this one is listed. It stays alive until [`pop`](Self::pop) returns true, or it is done.
    pub(super) unsafe fn push(&self, fork: ForkRef) -> bool {
        let mut listed = lock(&self.listed);
        let was_empty = listed.len == 0;
        if was_empty {
            listed.oldest = Some(fork);
            listed.job = listed.job.wrapping_add(1);
        }
        listed.len += 1;
        self.len.store(listed.len, Relaxed);
        was_empty
    }

    /// Takes back the newest fork. False if it was stolen, as all the older ones then were.
    #[must_use]
    pub(super) fn pop(&self) -> bool {
        let mut listed = lock(&self.listed);
        if listed.len == 0 {
            return false;
        }
        listed.len -= 1;
        if listed.len == 0 {
            listed.oldest = None;
        }
        self.len.store(listed.len, Relaxed);
        true
    }

    /// Takes the oldest fork, if `is_allowed` says so under the lock. `thief` is the caller's site.
    pub(super) fn steal(
        &self,
        thief: &Arc<Site<Self>>,
        is_allowed: impl FnOnce() -> bool,
    ) -> Option<Stolen> {
        let thief = Arc::clone(thief);
        let mut listed = lock(&self.listed);
        let fork = listed.oldest?;
        if !is_allowed() {
            return None;
        }
        listed.len -= 1;
        self.len.store(listed.len, Relaxed);
        listed.oldest = if listed.len == 0 {
            None
        } else {
            // SAFETY: the fork is alive, and the next one listed is its `newer` (see `push`).
            Some(unsafe { fork.header().newer.get().assume_init() })
        };
        // SAFETY: see `Listed`.
        let shared = unsafe { fork.shared() };
        shared.thief.set(Some(thief));
        let threads = shared.threads;
        Some(Stolen { fork, threads })
    }
}

impl Stolen {
    /// Runs the fork, whose own forks go to `own`.
    ///
    /// # Safety
    ///
    /// It is called once. `own` is leased by this thread, and empty.
    pub(super) unsafe fn run(
        &self,
        executor: &Executor,
        own: &Arc<Site<Deque>>,
        victim: &Site<Deque>,
    ) {
        // SAFETY: this thread took the fork out of a deque, and the caller runs it once.
        let run = || unsafe { self.fork.run() };
        // SAFETY: the caller's promise.
        unsafe { Context::enter(executor, own, self.threads(), Some(victim), run) };
    }

    fn threads(&self) -> &Threads {
        // SAFETY: the outermost `join` lasts until this fork is done.
        unsafe { self.threads.as_ref() }
    }

    /// Gives the result to the fork's owner.
    ///
    /// # Safety
    ///
    /// The fork has been run.
    pub(super) unsafe fn finish(self, victim: &Site<Deque>) {
        // SAFETY: the caller's promise, and `self` is consumed.
        unsafe { self.fork.set_done() };
        victim.wake_owner();
    }
}

impl Work for Deque {
    #[inline]
    fn with_spares(use_them: impl FnOnce(&Spares<Self>)) {
        per_thread! {
            static SPARES: Spares<Deque> = Spares::new();
        }
        _ = SPARES.try_with(use_them);
    }

    fn may_have_work(site: &Site<Self>) -> bool {
        site.work().len() > 0
    }

    fn watch(&self) -> impl Fn() -> bool {
        || self.len() > 0
    }

    fn crowd(site: &Site<Self>) -> Option<Crowd> {
        let listed = lock(&site.work().listed);
        // SAFETY: see `Listed`. The outermost `join` outlives the fork.
        let threads = unsafe { listed.oldest?.shared().threads.as_ref() };
        Some(Crowd {
            threads: threads.load(Relaxed),
            job: listed.job,
        })
    }

    fn help(site: &Arc<Site<Self>>, turn: &Turn<'_>) -> bool {
        let (deque, executor) = (site.work(), turn.executor());
        let own = Lease::<Self>::new(executor);
        let (stolen, _) = turn.visit(|_| {
            let stolen = deque.steal(&own, || true)?;
            stolen.threads().fetch_add(1, Relaxed);
            // This helper answered the one request that stood for all the forks here.
            if deque.len() > 0 {
                site.call(executor, deque.len() as usize, executor.max_running());
            }
            // SAFETY: this is the only call, and a deque that is newly leased is empty.
            unsafe { stolen.run(executor, &own, site) };
            stolen.threads().fetch_sub(1, Relaxed);
            Some(stolen)
        });
        let Some(stolen) = stolen else { return false };
        // After the visit, so that the owner's next call finds this helper counted as coming.
        // SAFETY: it has been run.
        unsafe { stolen.finish(site) };
        true
    }
}
