//! Who runs a task, which decides the hooks, the counting and where a panic goes.

use super::hooks::{Hooks, TaskHook};
use crate::sys::{
    Acquire, AtomicBool, AtomicUsize, Parker, Payload, Relaxed, Release, catch_panic, unmodelled,
};
use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::Arc;

/// A statistic with one writer, so that counting takes no read-modify-write.
#[derive(Default)]
pub(crate) struct Counter(unmodelled::AtomicU64);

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

/// What one worker counts.
#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) completed: Counter,
    pub(crate) panicked: Counter,
    pub(crate) handed_off: Counter,
    pub(crate) wakeups: Counter,
}

/// Set while a worker that has published a result is on its way to its next task or to being idle,
/// with no user code in between. A caller that joined that result can afford to wait for it.
#[derive(Default)]
pub(crate) struct Finishing(AtomicBool);

impl Finishing {
    pub(crate) fn is_set(&self) -> bool {
        // Acquire, from `OnWorker::end_finishing`: the worker is seen listed.
        self.0.load(Acquire)
    }
}

/// A queue's count of entries whose task was taken from under them, by a cancel or by its joiner.
/// The taker adds, and whoever removes the entry subtracts, which may happen first.
#[derive(Default)]
pub(crate) struct DeadCount(AtomicUsize);

impl DeadCount {
    pub(crate) fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn remove(&self, entries: usize) {
        // Release, to `get`.
        self.0.fetch_sub(entries, Release);
    }

    pub(crate) fn get(&self) -> isize {
        // Acquire, from `remove`: an entry that no longer counts as dead is seen to be gone.
        self.0.load(Acquire) as isize
    }
}

/// What a task needs of the worker that runs it.
pub(crate) struct OnWorker<'a> {
    hooks: &'a Hooks,
    metrics: &'a Metrics,
    finishing: &'a Finishing,
    /// A thread that sleeps on the last result. If it were woken at once it might pre-empt this
    /// worker, and then have to wait for it to finish.
    joiner: Cell<Option<Arc<Parker>>>,
    /// Tasks taken from any queue since the worker last ran dry.
    queued_tasks: Cell<u32>,
}

impl<'a> OnWorker<'a> {
    pub(crate) fn new(hooks: &'a Hooks, metrics: &'a Metrics, finishing: &'a Finishing) -> Self {
        Self {
            hooks,
            metrics,
            finishing,
            joiner: Cell::new(None),
            queued_tasks: Cell::new(0),
        }
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        self.metrics
    }

    #[inline]
    pub(crate) fn note_queued_task(&self) {
        self.queued_tasks
            .set(self.queued_tasks.get().saturating_add(1));
    }

    #[inline]
    pub(crate) fn take_queued_tasks(&self) -> u32 {
        self.queued_tasks.take()
    }

    /// Reaches the joiner with the result that is published next.
    #[inline]
    pub(crate) fn begin_finishing(&self) {
        self.finishing.0.store(true, Relaxed);
    }

    /// Has [`end_finishing`](Self::end_finishing) wake `joiner`.
    pub(crate) fn wake_later(&self, joiner: Arc<Parker>) {
        if let Some(earlier) = self.joiner.replace(Some(joiner)) {
            earlier.unpark();
        }
    }

    /// Comes before any user code or wait, and once the worker is listed.
    #[inline]
    pub(crate) fn end_finishing(&self) {
        // Release, to `Finishing::is_set`.
        self.finishing.0.store(false, Release);
        if let Some(joiner) = self.joiner.take() {
            joiner.unpark();
        }
    }
}

impl Drop for OnWorker<'_> {
    fn drop(&mut self) {
        self.end_finishing();
    }
}

/// Where a task came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) dead: &'a DeadCount,
    /// Hears that the task has ended, and whether it panicked, before its result is visible.
    pub(crate) observer: Option<&'a dyn Fn(bool)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    /// One of the pool's workers: hooks run, tasks are counted, panics are contained.
    Worker(&'a OnWorker<'a>, Origin<'a>),
    /// A submitter under `CallerRuns`: panics are contained.
    Submitter(&'a Hooks),
    /// Whoever holds the task outside the pool: a panic with no handle unwinds to them.
    Holder,
}

impl<'a> Runner<'a> {
    /// Calls a task's closure, between the hooks, and counts it. Always inlined, because passing the
    /// closure on would copy it once more, and stall on the last copy.
    #[inline(always)]
    pub(crate) fn call<T>(&self, closure: impl FnOnce() -> T) -> Result<T, Payload> {
        let outcome = self.between_hooks(|| catch_panic(closure));
        self.count(outcome.is_err());
        outcome
    }

    /// Counts a task that has ended.
    #[inline]
    pub(crate) fn count(&self, panicked: bool) {
        let Self::Worker(worker, origin) = self else {
            return;
        };
        worker.metrics.completed.bump();
        if panicked {
            worker.metrics.panicked.bump();
        }
        if let Some(observer) = origin.observer {
            observer(panicked);
        }
    }

    /// Notes that the entry in hand was dead.
    pub(crate) fn count_dead(&self) {
        if let Self::Worker(_, origin) = self {
            origin.dead.remove(1);
        }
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
        if let Self::Worker(OnWorker { hooks, .. }, _) = self
            && let Some(hook) = pick(hooks)
        {
            hooks.panics.contain(&**hook);
        }
    }

    #[inline]
    pub(crate) fn worker(&self) -> Option<&'a OnWorker<'a>> {
        match self {
            Self::Worker(worker, _) => Some(worker),
            Self::Submitter(_) | Self::Holder => None,
        }
    }

    /// Runs user code that follows a task: a waker or a destructor.
    pub(crate) fn clean_up(&self, user_code: impl FnOnce()) {
        if let Some(worker) = self.worker() {
            worker.end_finishing();
        }
        if let Err(payload) = catch_panic(user_code) {
            self.report(payload);
        }
    }

    /// Deals with a panic that no handle will report.
    #[cold]
    pub(crate) fn report(&self, payload: Payload) {
        match self {
            Self::Worker(OnWorker { hooks, .. }, _) | Self::Submitter(hooks) => {
                hooks.panics.report(payload)
            }
            Self::Holder => resume_unwind(payload),
        }
    }
}
