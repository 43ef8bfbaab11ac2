//! Lends something on the owner's stack to any number of helpers.
//!
//! Helpers pass a gate that counts them, and the owner does not return before it has closed the
//! gate with nobody inside. So it waits only for helpers that have come, never for a request.

use super::helper::Turn;
use super::site::{Crowd, Lease, Site, Spares, Work};
use crate::fork::panics::AbortOnUnwind;
use crate::sched::Executor;
use crate::sys::{
    Acquire, AtomicU32, Payload, Relaxed, Release, catch_panic, per_thread, unmodelled,
};
use std::cell::Cell;
use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

const CLOSED: u32 = 0;
const OPEN: u32 = 1;
const HELPER: u32 = 2;

/// Work that several threads can share. No method unwinds.
pub(crate) trait Borrowed: Sync {
    /// Whether a helper with no CPU of its own should wait to see if the job lasts.
    fn wants_a_cpu_each(&self) -> bool;

    /// Whether a thread that took part now would find something to do. Whoever makes this true
    /// calls [`Team::call`].
    fn has_work(&self) -> bool;

    /// Works until there is nothing left to take, or a helper's `turn` is over.
    fn take_part(&self, turn: Option<&Turn<'_>>);
}

#[derive(Default)]
pub(crate) struct Gate {
    /// `CLOSED`, or `OPEN` plus a `HELPER` for each one inside.
    state: AtomicU32,
    /// Counts openings.
    job: unmodelled::AtomicU32,
    /// Whether the open job wants a CPU for each of its threads.
    wants_cpus: unmodelled::AtomicBool,
    /// Set for the length of one `share`. The owner writes it only while the gate is closed.
    borrowed: Cell<Option<NonNull<dyn Borrowed>>>,
}

// SAFETY: helpers read `borrowed` only inside the open gate, and what it points to is `Sync`.
unsafe impl Sync for Gate {}
// SAFETY: as above.
unsafe impl Send for Gate {}

impl Gate {
    fn open(&self) {
        // Release, to `try_enter`: the helper sees the work.
        self.state.store(OPEN, Release);
    }

    #[must_use]
    fn try_enter(&self) -> bool {
        let enter = |state| (state != CLOSED).then_some(state + HELPER);
        // Acquire, from `open`.
        self.state.fetch_update(Acquire, Relaxed, enter).is_ok()
    }

    /// Says whether this was the last helper inside.
    #[must_use]
    fn leave(&self) -> bool {
        // Release, to `try_close`: the owner sees all that the helper did.
        self.state.fetch_sub(HELPER, Release) == OPEN + HELPER
    }

    fn is_empty(&self) -> bool {
        self.state.load(Relaxed) == OPEN
    }

    #[must_use]
    fn try_close(&self) -> bool {
        // Acquire, from `leave`.
        (self.state.compare_exchange(OPEN, CLOSED, Acquire, Relaxed)).is_ok()
    }
}

impl Work for Gate {
    #[inline]
    fn with_spares(use_them: impl FnOnce(&Spares<Self>)) {
        per_thread! {
            static SPARES: Spares<Gate> = Spares::new();
        }
        _ = SPARES.try_with(use_them);
    }

    fn may_have_work(&self) -> bool {
        self.state.load(Relaxed) != CLOSED
    }

    fn crowd(site: &Site<Self>) -> Option<Crowd> {
        let gate = site.work();
        gate.wants_cpus.load(Relaxed).then(|| Crowd {
            threads: site.staffing().peek().threads(),
            job: gate.job.load(Relaxed),
        })
    }

    fn help(site: &Arc<Site<Self>>, turn: &Turn<'_>) {
        let gate = site.work();
        if !gate.try_enter() {
            return;
        }
        if let Some(borrowed) = gate.borrowed.get() {
            // SAFETY: the owner is in `share`, which borrows the work, until this thread leaves.
            let borrowed = unsafe { borrowed.as_ref() };
            if borrowed.has_work() {
                turn.work(|| borrowed.take_part(Some(turn)));
            }
        }
        if gate.leave() {
            site.wake_owner();
        }
    }
}

impl Lease<Gate> {
    #[inline]
    pub(crate) fn team<'a>(&'a self, executor: &'a Executor) -> Team<'a> {
        Team {
            site: self,
            executor,
        }
    }

    /// Lets helpers at `borrowed` and runs `body`. Then it takes part, and returns when no work is
    /// left and no helper is inside. Never unwinds.
    #[inline]
    pub(crate) fn share<R>(
        &self,
        executor: &Executor,
        borrowed: &dyn Borrowed,
        body: impl FnOnce() -> R,
    ) -> Result<R, Payload> {
        let guard = AbortOnUnwind;
        // SAFETY: `finish` follows, and nothing unwinds past it.
        unsafe { self.begin(borrowed) };
        let result = catch_panic(body);
        self.finish(executor, borrowed);
        guard.disarm();
        result
    }

    /// # Safety
    ///
    /// `borrowed` stays valid until [`finish`](Self::finish) has returned.
    #[inline]
    unsafe fn begin(&self, borrowed: &dyn Borrowed) {
        let gate = self.work();
        // A lease stays on its thread, so no other writes this.
        assert!(gate.borrowed.get().is_none(), "a lease is for one job");
        // SAFETY: only the lifetime changes.
        let erased = unsafe { mem::transmute::<&dyn Borrowed, NonNull<dyn Borrowed>>(borrowed) };
        gate.borrowed.set(Some(erased));
        gate.wants_cpus.store(borrowed.wants_a_cpu_each(), Relaxed);
        gate.job
            .store(gate.job.load(Relaxed).wrapping_add(1), Relaxed);
        gate.open();
    }

    fn finish(&self, executor: &Executor, borrowed: &dyn Borrowed) {
        let gate = self.work();
        loop {
            borrowed.take_part(None);
            self.wait_until(executor, || gate.is_empty() || borrowed.has_work());
            if !gate.try_close() {
                continue;
            }
            // Only now is the answer final: a helper may have come, left work behind, and gone.
            if !borrowed.has_work() {
                return gate.borrowed.set(None);
            }
            gate.open();
            self.team(executor).call(1, executor.max_running());
        }
    }
}

/// What borrowed work needs to call for helpers.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    site: &'a Arc<Site<Gate>>,
    pub(crate) executor: &'a Executor,
}

impl Team<'_> {
    /// Announces new work, which could occupy `wanted` more helpers, and `limit` in all.
    #[inline]
    pub(crate) fn call(self, wanted: usize, limit: usize) {
        self.site.call(self.executor, wanted, limit);
    }

    /// Whether nobody is coming, though there is room for somebody.
    #[inline]
    pub(crate) fn is_short_of_help(self, limit: usize) -> bool {
        self.site.is_short_of_help(limit)
    }
}
