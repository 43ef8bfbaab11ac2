//! A thread's private list of pending forks, and the rule for sharing them.
//!
//! ```text
//! sentinel -> stolen ... -> listed in the deque ... -> private ...
//!                                 newest_shared ^         newest ^
//! ```

use super::deque::Deque;
use super::fork::{ForkRef, Header, Threads};
use crate::fork::team::Site;
use crate::sched::Executor;
use crate::sys::{AtomicU32, Relaxed, model_has_failed, per_thread};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

/// The state of the recursion that this thread is in, which an outermost `join` or a steal
/// begins. The
/// pointers are valid whenever `executor_id` is that of an executor: see [`Context::enter`].
pub(super) struct Context {
    executor_id: Cell<usize>,
    newest: Cell<ForkRef>,
    newest_shared: Cell<ForkRef>,
    /// How many more levels of forks are shared whether or not the deque has some.
    eager_levels: Cell<isize>,
    /// A fork is shared if this reads 0. It is the deque's length, or `zero` at an eager level.
    on_offer: Cell<NonNull<AtomicU32>>,
    surroundings: Cell<NonNull<Surroundings<'static>>>,
}

/// The start of the list, and what only the slow paths need.
struct Surroundings<'a> {
    sentinel: Header,
    zero: AtomicU32,
    site: &'a Arc<Site<Deque>>,
    threads: &'a Threads,
    /// The site of the thread that waits for the fork that this one stole.
    victim: Option<&'a Site<Deque>>,
}

per_thread! {
    static CONTEXT: Context = Context::none();
}

/// Enough levels to cut a balanced tree into a few pieces for each thread, even if its leaves are
/// so long that their threads never come back to share more.
fn eager_levels(executor: &Executor) -> isize {
    2 + executor.max_running().next_power_of_two().ilog2() as isize
}

/// Puts the outer context back, on return and on unwinding alike.
struct Restore(Context);

impl Drop for Restore {
    fn drop(&mut self) {
        if !model_has_failed() {
            CONTEXT.with(|context| context.swap(&self.0));
        }
    }
}

impl Context {
    const fn none() -> Self {
        Self {
            executor_id: Cell::new(0),
            newest: Cell::new(ForkRef(NonNull::dangling())),
            newest_shared: Cell::new(ForkRef(NonNull::dangling())),
            eager_levels: Cell::new(0),
            on_offer: Cell::new(NonNull::dangling()),
            surroundings: Cell::new(NonNull::dangling()),
        }
    }

    fn swap(&self, other: &Self) {
        self.executor_id.swap(&other.executor_id);
        self.newest.swap(&other.newest);
        self.newest_shared.swap(&other.newest_shared);
        self.eager_levels.swap(&other.eager_levels);
        self.on_offer.swap(&other.on_offer);
        self.surroundings.swap(&other.surroundings);
    }

    /// Runs `work` with a new, empty list, whose forks are shared through `site`.
    ///
    /// # Safety
    ///
    /// `site` is leased by this thread, and its deque is empty.
    pub(super) unsafe fn enter<T>(
        executor: &Executor,
        site: &Arc<Site<Deque>>,
        threads: &Threads,
        victim: Option<&Site<Deque>>,
        work: impl FnOnce() -> T,
    ) -> T {
        let surroundings = Surroundings {
            sentinel: Header::sentinel(),
            zero: AtomicU32::new(0),
            site,
            threads,
            victim,
        };
        let _restore = Self::switch(executor, &surroundings);
        work()
    }

    /// Kept apart from `enter`, whose frame is there once for each steal in a recursion.
    #[inline(never)]
    fn switch(executor: &Executor, surroundings: &Surroundings<'_>) -> Restore {
        let sentinel = ForkRef(NonNull::from(&surroundings.sentinel));
        let restore = Restore(Self {
            executor_id: Cell::new(executor.id()),
            newest: Cell::new(sentinel),
            newest_shared: Cell::new(sentinel),
            eager_levels: Cell::new(eager_levels(executor)),
            on_offer: Cell::new(NonNull::from(&surroundings.zero)),
            surroundings: Cell::new(NonNull::from(surroundings).cast()),
        });
        CONTEXT.with(|context| context.swap(&restore.0));
        restore
    }

    #[inline]
    pub(super) fn is_for(executor: &Executor) -> bool {
        CONTEXT.with(|context| context.executor_id.get()) == executor.id()
    }

    /// Adds a fork to the list, and returns the one before it.
    ///
    /// # Safety
    ///
    /// The context is for `executor`. The fork is new, and stays alive until it has been popped
    /// and, if it was shared, completed.
    #[inline]
    pub(super) unsafe fn push(fork: ForkRef, executor: &Executor) -> ForkRef {
        CONTEXT.with(|context| {
            let older = context.newest.replace(fork);
            // SAFETY: every fork in the list is alive. No thief reads this link before `fork` is
            // listed.
            unsafe { older.header() }.newer.set(MaybeUninit::new(fork));
            // SAFETY: there is a context.
            if unsafe { context.wants_to_share() } {
                // SAFETY: as above, and `fork` is private.
                unsafe { context.share_oldest(executor) };
            }
            older
        })
    }

    /// Removes a fork from the list, and says whether it was shared.
    ///
    /// # Safety
    ///
    /// The fork is the newest, and `older` is what its push returned.
    #[inline]
    pub(super) unsafe fn pop(fork: ForkRef, older: ForkRef, executor: &Executor) -> bool {
        CONTEXT.with(|context| {
            context.newest.set(older);
            let newest_shared = context.newest_shared.get();
            if newest_shared == fork {
                context.newest_shared.set(older);
                return true;
            }
            // A chain of joins that has stopped forking still has its older forks to give.
            // SAFETY: there is a context.
            if unsafe { context.wants_to_share() } && newest_shared != older {
                // SAFETY: as above, and `older` is private.
                unsafe { context.share_oldest(executor) };
            }
            false
        })
    }

    /// # Safety
    ///
    /// There is a context.
    #[inline]
    unsafe fn wants_to_share(&self) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.on_offer.get().as_ref() }.load(Relaxed) == 0
    }

    fn add_eager_levels(&self, levels: isize, surroundings: &Surroundings<'_>) {
        self.eager_levels.set(self.eager_levels.get() + levels);
        let on_offer = match self.eager_levels.get() {
            1.. => &surroundings.zero,
            _ => surroundings.site.work().len_word(),
        };
        self.on_offer.set(NonNull::from(on_offer));
    }

    /// # Safety
    ///
    /// There is a context, and a private fork.
    #[cold]
    #[inline(never)]
    unsafe fn share_oldest(&self, executor: &Executor) {
        // SAFETY: the caller's promise. The oldest private fork follows the newest shared one, and
        // that link stays until the fork is popped.
        let (surroundings, was_empty) = unsafe {
            let surroundings = self.surroundings.get().as_ref();
            let fork = self.newest_shared.get().header().newer.get().assume_init();
            self.newest_shared.set(fork);
            fork.share(NonNull::from(surroundings.threads));
            (surroundings, surroundings.site.work().push(fork))
        };
        self.add_eager_levels(-1, surroundings);
        let (site, limit) = (surroundings.site, executor.max_running());
        if was_empty || site.is_short_of_help(limit) {
            site.call(executor, 1, limit);
        }
        if let (true, Some(victim)) = (was_empty, surroundings.victim) {
            victim.wake_owner();
        }
    }

    /// Runs a fork that was shared, or waits for its thief to. Never unwinds.
    ///
    /// # Safety
    ///
    /// [`pop`](Self::pop) has just returned true for the fork.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn complete(fork: ForkRef, executor: &Executor) {
        // SAFETY: there is a context, which outlives this call.
        let surroundings = unsafe { CONTEXT.with(|context| context.surroundings.get()).as_ref() };
        let site = surroundings.site;
        if site.work().pop() {
            // SAFETY: it was the newest in the deque, so it is what this thread has taken out.
            unsafe { fork.run() };
        } else {
            // SAFETY: it is shared until the line after this.
            unsafe { help_thief(fork, site, executor) };
        }
        // SAFETY: it was never stolen, or it is done.
        unsafe { fork.unshare() };
        CONTEXT.with(|context| context.add_eager_levels(1, surroundings));
    }
}

/// Waits until a stolen fork is done, and meanwhile runs the forks that it makes.
///
/// # Safety
///
/// The fork is shared, and a `pop` of `site`, which is this thread's, has found it stolen.
#[inline(never)]
unsafe fn help_thief(fork: ForkRef, site: &Arc<Site<Deque>>, executor: &Executor) {
    // SAFETY: the caller's promise.
    let shared = unsafe { fork.shared() };
    let thief = shared.thief.take().expect("a thief leaves its name");
    while !shared.is_done() {
        site.wait_until(executor, || shared.is_done() || thief.work().len() > 0);
        if shared.is_done() {
            return;
        }
        // The thief's deque was empty when it began the fork, and it marks that done before it
        // pushes anything else. So until then, all that is in there is the fork's own.
        if let Some(stolen) = thief.work().steal(site, || !shared.is_done()) {
            // SAFETY: this is the only call, and every fork in `site` has been stolen.
            executor.on_behalf_of_worker(|| unsafe { stolen.run(executor, site, &thief) });
            // SAFETY: it has just been run.
            unsafe { stolen.finish(&thief) };
        }
    }
}
