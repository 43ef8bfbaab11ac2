//! Who runs a task, which decides the hooks, the counting and where a panic goes.

use crate::sys::{Acquire, AtomicBool, Payload, Relaxed, Release, catch_panic};
use crate::task::hooks::{Hooks, TaskHook};
use std::panic::resume_unwind;

/// A statistic with one writer, so that counting takes no read-modify-write.
///
/// No part of the protocol reads one, so it is a std atomic that loom need not explore.
#[derive(Default)]
pub(crate) struct Counter(crate::sys::unmodelled::AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn bump(&self) {
        self.0.store(self.get() + 1, Relaxed);
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// What one worker records about itself.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) worker: usize,
    /// Tasks taken from the backlog or the mailbox, which leaves out those run inside another.
    pub(crate) turns: Counter,
    pub(crate) completed: Counter,
    pub(crate) panicked: Counter,
    pub(crate) handed_off: Counter,
    pub(crate) wakeups: Counter,
    finishing: AtomicBool,
}

impl Tally {
    pub(crate) fn new(worker: usize) -> Self {
        Self {
            worker,
            ..Self::default()
        }
    }

    /// Whether the worker has published a result and is on its way to being idle, with no user
    /// code in between. A caller that joined that result can afford to wait for it.
    pub(crate) fn is_finishing(&self) -> bool {
        // Acquire, from `end_finishing`: the worker is seen listed.
        self.finishing.load(Acquire)
    }

    /// Reaches the joiner with the result that is published next.
    #[inline]
    pub(crate) fn begin_finishing(&self) {
        self.finishing.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn end_finishing(&self) {
        // Release, to `is_finishing`.
        self.finishing.store(false, Release);
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    /// One of the pool's workers: hooks run, tasks are counted, panics are contained.
    Worker(&'a Hooks, &'a Tally),
    /// A submitter under `CallerRuns`: panics are contained.
    Submitter(&'a Hooks),
    /// Whoever holds the task outside the pool: a panic with no handle unwinds to them.
    Holder,
}

impl Runner<'_> {
    /// Calls a task's closure, between the hooks, and counts it. Always inlined, because passing the
    /// closure on would copy it once more, and stall on the last copy.
    #[inline(always)]
    pub(crate) fn call<T>(&self, closure: impl FnOnce() -> T) -> Result<T, Payload> {
        let outcome = self.between_hooks(|| catch_panic(closure));
        if let Some(tally) = self.tally() {
            tally.completed.bump();
            if outcome.is_err() {
                tally.panicked.bump();
            }
        }
        outcome
    }

    /// `work` must not unwind.
    #[inline(always)]
    pub(crate) fn between_hooks<T>(&self, work: impl FnOnce() -> T) -> T {
        self.run_hook(|hooks| &hooks.before_task);
        let done = work();
        self.run_hook(|hooks| &hooks.after_task);
        done
    }

    #[inline]
    fn run_hook(&self, pick: fn(&Hooks) -> &Option<TaskHook>) {
        if let Self::Worker(hooks, _) = self {
            if let Some(hook) = pick(hooks) {
                hooks.panics.contain(&**hook);
            }
        }
    }

    #[inline]
    pub(crate) fn tally(&self) -> Option<&Tally> {
        match self {
            Self::Worker(_, tally) => Some(tally),
            Self::Submitter(_) | Self::Holder => None,
        }
    }

    /// Runs user code that follows a task: a waker or a destructor.
    pub(crate) fn clean_up(&self, user_code: impl FnOnce()) {
        if let Some(tally) = self.tally() {
            tally.end_finishing();
        }
        if let Err(payload) = catch_panic(user_code) {
            self.report(payload);
        }
    }

    /// Deals with a panic that no handle will report.
    #[cold]
    pub(crate) fn report(&self, payload: Payload) {
        match self {
            Self::Worker(hooks, _) | Self::Submitter(hooks) => hooks.panics.report(payload),
            Self::Holder => resume_unwind(payload),
        }
    }
}
