//! The user's share of a task with a result, whatever kind of cell is behind it.

use super::cell::{Failure, Outcome};
use super::hooks::PanicSink;
use super::pair::Half;
use super::runner::Runner;
use crate::sync::latch::Latch;
use crate::sync::waiter::Waiter;
use std::sync::Arc;

/// A cell with all but its result's type erased.
pub(crate) trait Completion<T>: Send + Sync {
    fn latch(&self) -> &Latch;
    fn is_queued(&self) -> bool;
    fn abort(&self, failure: Failure, on_leaving_queue: &dyn Fn()) -> bool;

    /// # Safety
    ///
    /// The caller holds the join side exclusively, and has seen the latch set.
    unsafe fn take_outcome(&self) -> Option<Outcome<T>>;
}

/// The cell of a closure, which runs once. The pool is its only other owner.
pub(super) trait PairedCompletion<T>: Completion<T> {
    fn run_in_place(&self, runner: &Runner<'_>, on_leaving_queue: &dyn Fn());
}

/// The cell of a task that is polled until it ends. Each of its wakers is an owner.
pub(crate) trait SharedCompletion<T>: Completion<T> {
    fn poll_in_place(self: Arc<Self>, runner: &Runner<'_>);

    /// Blocks until a poll is due that the caller has not heard of. False once the task has ended.
    fn wait_until_runnable(&self) -> bool;

    /// Drops the outcome, now or when it comes: a waker may keep the cell for ever.
    ///
    /// # Safety
    ///
    /// The caller is the join side, and ends here.
    unsafe fn detach(&self);
}

/// Tells the join side that its outcome is there.
#[inline]
pub(crate) fn announce(latch: &Latch, runner: &Runner<'_>, panics: &PanicSink) {
    let worker = runner.worker();
    if let Some(worker) = worker {
        worker.begin_finishing();
    }
    latch.set(|waiter| match (waiter, worker) {
        (Waiter::Thread(joiner), Some(worker)) => worker.wake_later(joiner),
        (waiter, _) => runner.clean_up(|| panics.contain(|| waiter.wake())),
    });
}

/// The user's share of a cell.
pub(crate) struct JoinSide<'a, T>(Share<'a, T>);

enum Share<'a, T> {
    Paired(Half<dyn PairedCompletion<T> + 'a>),
    Shared(Attached<'a, T>),
}

struct Attached<'a, T>(Arc<dyn SharedCompletion<T> + 'a>);

impl<T> Drop for Attached<'_, T> {
    fn drop(&mut self) {
        // SAFETY: a cell has one join side, and this is its end.
        unsafe { self.0.detach() }
    }
}

/// Calls a method that both kinds of cell have.
macro_rules! on_cell {
    ($join_side:expr, $cell:ident => $call:expr) => {
        match &$join_side.0 {
            Share::Paired($cell) => $call,
            Share::Shared(Attached($cell)) => $call,
        }
    };
}

impl<'a, T> JoinSide<'a, T> {
    #[inline]
    pub(super) fn paired(cell: Half<dyn PairedCompletion<T> + 'a>) -> Self {
        Self(Share::Paired(cell))
    }

    /// # Safety
    ///
    /// No other join side is ever made for `cell`.
    #[inline]
    pub(crate) unsafe fn shared(cell: Arc<dyn SharedCompletion<T> + 'a>) -> Self {
        Self(Share::Shared(Attached(cell)))
    }

    #[inline]
    pub(crate) fn latch(&self) -> &Latch {
        on_cell!(self, cell => cell.latch())
    }

    /// Whether it is a closure, which is admitted to a queue. Polls are scheduled.
    pub(crate) fn takes_room(&self) -> bool {
        matches!(self.0, Share::Paired(_))
    }

    /// Whether the task, or its next poll, waits in the pool for a worker.
    pub(crate) fn is_queued(&self) -> bool {
        on_cell!(self, cell => cell.is_queued())
    }

    /// Runs the task, or its next poll, here if it is queued. If that frees room,
    /// `on_leaving_queue` is called first, and must not unwind.
    pub(crate) fn run_in_place(&self, runner: &Runner<'_>, on_leaving_queue: &dyn Fn()) {
        match &self.0 {
            Share::Paired(cell) => cell.run_in_place(runner, on_leaving_queue),
            Share::Shared(Attached(cell)) => Arc::clone(cell).poll_in_place(runner),
        }
    }

    /// Blocks until the task is queued once more, and says whether it is. Returns at once for a
    /// closure, or unless the caller `may_run` it.
    #[inline]
    pub(crate) fn wait_to_run_again(&self, may_run: impl FnOnce() -> bool) -> bool {
        match &self.0 {
            Share::Paired(_) => false,
            Share::Shared(Attached(cell)) => may_run() && cell.wait_until_runnable(),
        }
    }

    /// Drops the task and resolves it as `failure`, unless it is too late. If that frees room,
    /// `on_leaving_queue` is called first, and must not unwind.
    pub(crate) fn abort(&self, failure: Failure, on_leaving_queue: &dyn Fn()) -> bool {
        on_cell!(self, cell => cell.abort(failure, on_leaving_queue))
    }

    /// The outcome, once, after the latch is set.
    #[inline]
    pub(crate) fn take_outcome(&mut self) -> Option<Outcome<T>> {
        if !self.latch().is_set() {
            return None;
        }
        // SAFETY: the latch is set, and a cell has one join side, which `&mut` holds exclusively.
        on_cell!(self, cell => unsafe { cell.take_outcome() })
    }
}
