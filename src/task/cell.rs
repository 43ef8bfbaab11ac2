//! The one cell behind a task with a result: first its closure, then its outcome.
//!
//! The pool holds a [`Runnable`] and the user a [`JoinSide`]. A worker, a joiner and a canceller may
//! all reach for the closure. One read-modify-write on `claim` picks the winner, who has `stage` to
//! itself until it sets the latch. From then on `stage` belongs to the join side.
//!
//! A task that goes straight to a spinning worker is [`Started`] from the first. Its closure travels
//! in the mailbox, so it begins without waiting for the cell's cache line.

pub(crate) use super::join_side::JoinSide;
use super::join_side::{Completion, PairedCompletion, announce};
use super::pair::{Half, Whole};
use crate::sync::latch::Latch;
use crate::sys::{AtomicU32, Relaxed, UnsafeCell};
use crate::task::arena::{Arena, ArenaBox};
use crate::task::hooks::{PanicSink, UnclaimedPanic};
use crate::task::inline::{Job, fits};
use crate::task::runner::Runner;
use std::mem::{self, MaybeUninit};

/// Somebody has taken the closure.
const TAKEN: u32 = 1;
/// The runnable has left the pool, so a joiner may not run it.
const WITHDRAWN: u32 = 2;

pub(crate) enum Failure {
    Cancelled,
    Expired,
    Panicked(Box<UnclaimedPanic>),
}

pub(crate) type Outcome<T> = Result<T, Failure>;

enum Stage<F, T> {
    Ready(F),
    Done(Outcome<T>),
    Empty,
}

/// Cold fields come last, outside the lines that a round trip moves.
#[repr(C)]
struct Cell<F, T> {
    claim: AtomicU32,
    stage: UnsafeCell<Stage<F, T>>,
    latch: Latch,
    /// The pool's, because the task may be run or cancelled outside it.
    panics: PanicSink,
}

// SAFETY: one thread at a time uses `stage` (see the module's docs), and only to move an `F` or a
// `T` in or out.
unsafe impl<F: Send, T: Send> Sync for Cell<F, T> {}

impl<F: FnOnce() -> T, T> Cell<F, T> {
    /// Short cuts are for small cells only. Each takes room on the stack for its own copies.
    const IS_SMALL: bool = size_of::<Stage<F, T>>() <= 256;

    /// # Safety
    ///
    /// `stage` is the caller's: it won the claim and has not set the latch, or it holds the join side
    /// exclusively and has seen the latch set.
    #[inline]
    unsafe fn replace(&self, stage: Stage<F, T>) -> Stage<F, T> {
        // SAFETY: the caller's promise.
        self.stage.with_mut(|cell| unsafe { cell.replace(stage) })
    }

    /// Takes the closure, unless it is taken. Also says whether the task was still in the pool.
    #[inline]
    fn try_take(&self) -> Option<(F, Completer<'_, F, T>, bool)> {
        // Relaxed: whoever can reach the cell has seen it built, and nothing has written `stage`.
        let before = self.claim.swap(TAKEN, Relaxed);
        if before & TAKEN != 0 {
            return None;
        }
        // SAFETY: this thread won the claim.
        let closure = unsafe { self.take_closure() };
        Some((closure, Completer(self), before & WITHDRAWN == 0))
    }

    /// # Safety
    ///
    /// The caller has just won the claim.
    #[inline]
    unsafe fn take_closure(&self) -> F {
        // SAFETY: the caller's promise.
        match unsafe { self.replace(Stage::Empty) } {
            Stage::Ready(closure) => closure,
            Stage::Done(_) | Stage::Empty => unreachable!("the closure is there until it is taken"),
        }
    }

    /// Drops the closure and resolves the task as `failure`, unless it has started.
    fn abort(&self, failure: Failure, on_leaving_queue: &dyn Fn()) -> bool {
        let Some((closure, completer, was_in_pool)) = self.try_take() else {
            return false;
        };
        if was_in_pool {
            on_leaving_queue();
        }
        // The handle resolves after the captures are gone, even if one of them panics.
        self.panics.contain(|| drop(closure));
        completer.resolve(Err(failure), &Runner::Holder);
        true
    }

    #[inline]
    fn run_unobserved(&mut self) {
        if let Stage::Ready(closure) = mem::replace(self.stage.get_mut(), Stage::Empty) {
            drop(self.call(closure, &Runner::Holder));
        }
    }

    #[inline]
    fn call(&self, closure: F, runner: &Runner<'_>) -> Outcome<T> {
        let failure =
            |payload| Failure::Panicked(UnclaimedPanic::new(payload, self.panics.clone()));
        runner.call(closure).map_err(failure)
    }
}

/// Gives up the pool's half. If the join side is gone, an outcome that it did not take is dropped.
#[inline]
fn release<F, T>(cell: Half<Cell<F, T>>, runner: &Runner<'_>) {
    if let Some(mut last) = cell.into_last() {
        let stage = last.value.stage.get_mut();
        if matches!(stage, Stage::Done(outcome) if mem::needs_drop::<T>() || outcome.is_err()) {
            runner.clean_up(|| *stage = Stage::Empty);
        }
    }
}

/// The claim's winner owes the join side an outcome.
#[must_use]
struct Completer<'a, F, T>(&'a Cell<F, T>);

impl<F: FnOnce() -> T, T> Completer<'_, F, T> {
    #[inline]
    fn resolve(self, outcome: Outcome<T>, runner: &Runner<'_>) {
        // SAFETY: only the claim's winner has a `Completer`, and it sets the latch below.
        mem::forget(unsafe { self.0.replace(Stage::Done(outcome)) });
        announce(&self.0.latch, runner, &self.0.panics);
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Completion<T> for Cell<F, T> {
    fn latch(&self) -> &Latch {
        &self.latch
    }

    fn is_queued(&self) -> bool {
        self.claim.load(Relaxed) == 0
    }

    fn abort(&self, failure: Failure, on_leaving_queue: &dyn Fn()) -> bool {
        self.abort(failure, on_leaving_queue)
    }

    unsafe fn take_outcome(&self) -> Option<Outcome<T>> {
        // SAFETY: the caller's promise.
        match unsafe { self.replace(Stage::Empty) } {
            Stage::Done(outcome) => Some(outcome),
            Stage::Ready(_) | Stage::Empty => None,
        }
    }
}

impl<F: FnOnce() -> T + Send, T: Send> PairedCompletion<T> for Cell<F, T> {
    fn run_in_place(&self, runner: &Runner<'_>, on_leaving_queue: &dyn Fn()) {
        if self
            .claim
            .compare_exchange(0, TAKEN, Relaxed, Relaxed)
            .is_ok()
        {
            on_leaving_queue();
            // SAFETY: this thread won the claim.
            let closure = unsafe { self.take_closure() };
            Completer(self).resolve(self.call(closure, runner), runner);
        }
    }
}

/// A cell that has neither a closure nor a join side yet. Its claim is taken, and is its own.
pub(crate) struct EmptyCell<F, T>(ArenaBox<Whole<Cell<F, T>>>);

impl<'a, F: FnOnce() -> T + Send + 'a, T: Send + 'a> EmptyCell<F, T> {
    /// Whether [`start`](Self::start) is worth it, and gives what fits in a task.
    pub(crate) const CAN_START: bool = fits::<Started<F, T>>() && Cell::<F, T>::IS_SMALL;

    /// With no arena, the cell is an allocation of its own.
    #[inline]
    pub(crate) fn new(panics: PanicSink, arena: Option<&mut Arena>) -> Self {
        Self(ArenaBox::new(arena, || {
            Whole::new(Cell {
                claim: AtomicU32::new(TAKEN),
                stage: UnsafeCell::new(Stage::Empty),
                latch: Latch::default(),
                panics,
            })
        }))
    }

    /// Puts `closure` where it can be cancelled, or run by a joiner.
    #[inline]
    pub(crate) fn hold(mut self, closure: F) -> (Runnable<F, T>, JoinSide<'a, T>) {
        self.0.value.claim = AtomicU32::new(0);
        self.0.value.stage = UnsafeCell::new(Stage::Ready(closure));
        let (cell, join_side) = self.split();
        (Runnable(Some(cell)), join_side)
    }

    #[inline]
    pub(crate) fn start(self, closure: F) -> (Started<F, T>, JoinSide<'a, T>) {
        let (cell, join_side) = self.split();
        let closure = MaybeUninit::new(closure);
        (Started { closure, cell }, join_side)
    }

    #[inline]
    fn split(self) -> (Half<Cell<F, T>>, JoinSide<'a, T>) {
        let (pools, users) = Half::split(self.0);
        // SAFETY: that is a coercion.
        let users = unsafe { users.unsize::<dyn PairedCompletion<T> + 'a>(|whole| whole) };
        (pools, JoinSide::paired(users))
    }
}

/// A closure that has won its cell's claim. It is only for a mailbox, whose task always runs.
pub(crate) struct Started<F, T> {
    /// Wrapped so that its borrows need not stay valid until `run` returns, after the latch is set.
    closure: MaybeUninit<F>,
    cell: Half<Cell<F, T>>,
}

impl<F: FnOnce() -> T + Send, T: Send> Job for Started<F, T> {
    #[inline]
    fn run(self, runner: &Runner<'_>) {
        let Self { closure, cell } = self;
        // SAFETY: `start` put it there.
        let closure = unsafe { closure.assume_init() };
        Completer(&cell).resolve(cell.call(closure, runner), runner);
        release(cell, runner);
    }
}

/// The pool's share of a cell. Dropping it unrun cancels the task.
pub(crate) struct Runnable<F: FnOnce() -> T + Send, T: Send>(Option<Half<Cell<F, T>>>);

impl<F: FnOnce() -> T + Send, T: Send> Runnable<F, T> {
    /// Takes back the closure of a refused task, whose join side never reached the user.
    pub(crate) fn into_closure(mut self) -> F {
        let closure = self
            .0
            .take()
            .and_then(|cell| cell.try_take().map(|(closure, ..)| closure));
        closure.expect("nobody else can reach a refused task")
    }

    /// Runs a scoped task. Most have lost their join side by now, which leaves nobody to race for the
    /// closure or to tell of the outcome. Unwinds only if the outcome's destructor does.
    #[inline]
    pub(crate) fn run_scoped(mut self) {
        if const { Cell::<F, T>::IS_SMALL } {
            match self.0.take().map(Half::try_into_whole) {
                Some(Ok(mut whole)) => return whole.value.run_unobserved(),
                shared => self.0 = shared.and_then(Result::err),
            }
        }
        self.run(&Runner::Holder);
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Job for Runnable<F, T> {
    #[inline]
    fn run(mut self, runner: &Runner<'_>) {
        let Some(cell) = self.0.take() else { return };
        match cell.try_take() {
            Some((closure, completer, _)) => completer.resolve(cell.call(closure, runner), runner),
            None => runner.count_dead(),
        }
        release(cell, runner);
    }

    fn is_spent(&self) -> bool {
        self.0
            .as_ref()
            .is_none_or(|cell| cell.claim.load(Relaxed) & TAKEN != 0)
    }

    fn withdraw(&self) -> bool {
        let withdraw =
            |cell: &Half<Cell<F, T>>| cell.claim.fetch_or(WITHDRAWN, Relaxed) & TAKEN == 0;
        self.0.as_ref().is_some_and(withdraw)
    }

    fn expire(self, on_expiry: &dyn Fn()) {
        if let Some(cell) = &self.0 {
            cell.abort(Failure::Expired, on_expiry);
        }
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Drop for Runnable<F, T> {
    fn drop(&mut self) {
        if let Some(cell) = &self.0 {
            cell.abort(Failure::Cancelled, &|| ());
        }
    }
}
