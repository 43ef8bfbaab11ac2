//! Lends something on the owner's stack to any number of helpers.
//!
//! Helpers pass a gate that counts them, and the owner does not return before it has closed the
//! gate with nobody inside. So it waits only for helpers that have come, never for a request.

use super::helper::Turn;
use super::site::{Crowd, Lease, Site, Spares, Work};
use crate::fork::panics::AbortOnUnwind;
use crate::sched::Executor;
use crate::sync::spin::for_time;
use crate::sys::{Payload, Relaxed, catch_panic, per_thread, unmodelled};
use crate::tuning::fork::{SHORT_LOOP_WAIT, SHORT_STREAK};
use std::cell::Cell;
use std::mem;
use std::ptr::NonNull;
use std::sync::Arc;

/// Work that several threads can share. No method unwinds.
pub(crate) trait Borrowed: Sync {
    /// Whether help may come late if it seems unlikely to pay. A loop's items promise no latency.
    fn is_loop(&self) -> bool;

    /// Whether a thread that took part now would find something to do. Whoever makes this true
    /// calls [`Team::call`].
    fn has_work(&self) -> bool;

    /// Works until there is nothing left to take, or a helper's `turn` is over. Says whether it
    /// found anything. A helper that did will be back, so it need not search everywhere.
    fn take_part(&self, turn: Option<&Turn<'_>>) -> bool;
}

/// Helpers only read this, and it has a cache line of its own, so many can spin on it. Whether it is
/// open is part of the site's staffing.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Gate {
    /// Changes when helpers that linger should look at once. Only a hint.
    bell: unmodelled::AtomicU32,
    /// Counts openings.
    job: unmodelled::AtomicU32,
    is_loop: unmodelled::AtomicBool,
    /// How many loops in a row have been too short to share, up to `SHORT_STREAK`.
    short_loops: unmodelled::AtomicU32,
    /// Set for the length of one `share`. The owner writes it only while the gate is closed.
    borrowed: Cell<Option<NonNull<dyn Borrowed>>>,
}

// SAFETY: helpers read `borrowed` only inside the open gate, and what it points to is `Sync`.
unsafe impl Sync for Gate {}
// SAFETY: as above.
unsafe impl Send for Gate {}

impl Gate {
    /// After a streak of short loops, waits to see whether this one is too. Only one that lasts gets
    /// help, so a wrong guess costs no more than the wait.
    fn loops_stay_short(&self) -> bool {
        if self.short_loops.load(Relaxed) < SHORT_STREAK || !self.is_loop.load(Relaxed) {
            return false;
        }
        let job = self.job.load(Relaxed);
        for_time(SHORT_LOOP_WAIT, || None::<()>);
        self.job.load(Relaxed) != job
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

    fn may_have_work(site: &Site<Self>) -> bool {
        site.staffing().peek().is_open()
    }

    fn watch(&self) -> impl Fn() -> bool {
        let before = self.bell.load(Relaxed);
        move || self.bell.load(Relaxed) != before
    }

    fn crowd(site: &Site<Self>) -> Option<Crowd> {
        let gate = site.work();
        gate.is_loop.load(Relaxed).then(|| Crowd {
            threads: site.threads(),
            job: gate.job.load(Relaxed),
        })
    }

    fn help(site: &Arc<Site<Self>>, turn: &Turn<'_>) -> bool {
        if turn.executor().waiters_spin() && site.work().loops_stay_short() {
            return false;
        }
        let (has_worked, was_last) = turn.visit(|is_open| {
            if !is_open {
                return false;
            }
            // SAFETY: the owner is in `share`, which borrows the work, until this thread leaves.
            let take_part =
                |work: NonNull<dyn Borrowed>| unsafe { work.as_ref() }.take_part(Some(turn));
            site.work().borrowed.get().is_some_and(take_part)
        });
        if was_last {
            site.wake_owner();
        }
        has_worked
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
        gate.is_loop.store(borrowed.is_loop(), Relaxed);
        gate.job
            .store(gate.job.load(Relaxed).wrapping_add(1), Relaxed);
        self.staffing().open();
    }

    fn finish(&self, executor: &Executor, borrowed: &dyn Borrowed) {
        let staffing = self.staffing();
        loop {
            borrowed.take_part(None);
            self.wait_until(executor, || {
                staffing.peek().inside() == 0 || borrowed.has_work()
            });
            if !staffing.try_close() {
                continue;
            }
            // Only now is the answer final: a helper may have come, left work behind, and gone.
            if !borrowed.has_work() {
                return self.work().borrowed.set(None);
            }
            staffing.open();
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
        self.call_quietly(wanted, limit);
        // Last, or the call would queue for its cache line behind every helper that enters.
        let bell = &self.site.work().bell;
        bell.store(bell.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// The same, for work that may well be gone in a moment. Helpers that linger look only when they
    /// have finished lingering.
    #[inline]
    pub(crate) fn call_quietly(self, wanted: usize, limit: usize) {
        self.site.call(self.executor, wanted, limit);
    }

    /// Records whether a loop was too short to share.
    #[inline]
    pub(crate) fn note_job(self, is_short: bool) {
        let streak = &self.site.work().short_loops;
        let before = streak.load(Relaxed);
        let after = if is_short {
            SHORT_STREAK.min(before + 1)
        } else {
            0
        };
        // Helpers spin on this cache line.
        if after != before {
            streak.store(after, Relaxed);
        }
    }

    /// Whether a call for one helper would send a request.
    #[inline]
    pub(crate) fn is_short_of_help(self, limit: usize) -> bool {
        self.site.is_short_of_help(limit)
    }
}
