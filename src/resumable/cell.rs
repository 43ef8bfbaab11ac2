//! The one allocation behind a future: first the future, then its outcome.
//!
//! Its handle, its wakers, its driver and its task each hold an `Arc`. `stage` belongs to whoever
//! the state says is running. Once the state is done it belongs to the handle, or, if that had gone
//! already, to the thread that finished.

use super::state::{AfterPending, Cancel, Claim, Notice, State};
use super::{Driver, Home, Suspended, current};
use crate::sync::latch::Latch;
use crate::sync::spin;
use crate::sys::{UnsafeCell, catch_panic};
use crate::task::cell::{Failure, Outcome};
use crate::task::hooks::{PanicSink, UnclaimedPanic};
use crate::task::inline::{Job, Task};
use crate::task::join_side::{Completion, JoinSide, SharedCompletion, announce};
use crate::task::runner::Runner;
use crate::tuning::POLLS_IN_A_ROW;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

enum Stage<F: Future, P> {
    /// Once it has been polled, the future is dropped where it is.
    Live {
        future: F,
        place: P,
    },
    Done(Outcome<F::Output>),
    Empty,
}

/// What a wake and a poll touch comes first, beside the `Arc`'s counts.
#[repr(C)]
pub(crate) struct Cell<F: Future, D: Driver> {
    state: State,
    /// Whether a cancel can succeed during a poll.
    cancels_mid_poll: bool,
    home: Arc<Home<D>>,
    stage: UnsafeCell<Stage<F, D::Place>>,
    latch: Latch,
}

// SAFETY: one thread at a time uses `stage` (see the module's docs), and all that it holds is `Send`.
unsafe impl<F: Future<Output: Send> + Send, D: Driver> Sync for Cell<F, D> {}

/// Making a cell.
impl<F: Future<Output: Send> + Send + 'static, D: Driver> Cell<F, D> {
    /// Makes a cell and schedules its first poll, or else hands `future` back.
    #[inline]
    pub(crate) fn start(
        home: &Arc<Home<D>>,
        future: F,
        place: D::Place,
    ) -> Result<JoinSide<'static, F::Output>, F> {
        let cell = Self::new(home, State::queued(), future, place, true);
        let task = Task::new(Runnable(Some(Arc::clone(&cell))));
        match home.executor.schedule(task) {
            // SAFETY: the cell is new.
            Ok(()) => Ok(unsafe { JoinSide::shared(cell) }),
            Err(task) => {
                task.into_job::<Runnable<F, D>>().0 = None;
                Err(cell.into_future())
            }
        }
    }

    /// Makes a cell that waits to be resumed. If `list` does not keep it, hands `future` back.
    #[inline]
    pub(crate) fn start_suspended(
        home: &Arc<Home<D>>,
        future: F,
        place: D::Place,
        cancels_mid_poll: bool,
        list: impl FnOnce(Arc<dyn Suspended>) -> bool,
    ) -> Result<JoinSide<'static, F::Output>, F> {
        let cell = Self::new(home, State::suspended(), future, place, cancels_mid_poll);
        if !list(Arc::clone(&cell) as _) {
            return Err(cell.into_future());
        }
        // SAFETY: the cell is new.
        Ok(unsafe { JoinSide::shared(cell) })
    }

    #[inline]
    fn new(
        home: &Arc<Home<D>>,
        state: State,
        future: F,
        place: D::Place,
        cancels_mid_poll: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            state,
            cancels_mid_poll,
            home: Arc::clone(home),
            stage: UnsafeCell::new(Stage::Live { future, place }),
            latch: Latch::default(),
        })
    }

    /// For a cell that was refused, and so has never been polled.
    #[cold]
    fn into_future(self: Arc<Self>) -> F {
        let mut cell = Arc::into_inner(self).expect("nobody else can reach a refused cell");
        match mem::replace(cell.stage.get_mut(), Stage::Empty) {
            Stage::Live { future, .. } => future,
            Stage::Done(_) | Stage::Empty => unreachable!("a refused cell has not ended"),
        }
    }
}

/// Polling and ending.
impl<F: Future<Output: Send> + Send + 'static, D: Driver> Cell<F, D> {
    fn panics(&self) -> &PanicSink {
        self.home.executor.panics()
    }

    /// # Safety
    ///
    /// `stage` is the caller's.
    #[inline]
    unsafe fn with_stage<T>(&self, access: impl FnOnce(&mut Stage<F, D::Place>) -> T) -> T {
        // SAFETY: the caller's promise.
        self.stage.with_mut(|stage| access(unsafe { &mut *stage }))
    }

    /// Acts on a claim that this cell's state has just returned.
    #[inline]
    fn run(self: &Arc<Self>, claim: Claim, runner: &Runner<'_>) {
        match claim {
            Claim::Poll => Running(self).poll_while_woken(self, runner),
            Claim::Cancel => Running(self).cancel(runner),
            Claim::Lost => {}
        }
    }

    /// `self` outlives the call, and so keeps the pool, which is touched after the task is published.
    #[inline]
    fn act_on(self: &Arc<Self>, notice: Notice) {
        if notice.must_schedule {
            self.home.executor.resume(Runnable(Some(Arc::clone(self))));
        }
        if notice.must_tell_joiner {
            self.home.joiners.wake_all(self.panics());
        }
    }

    fn try_cancel(&self) -> bool {
        match self.state.cancel(self.cancels_mid_poll) {
            Cancel::Now => Running(self).cancel(&Runner::Holder),
            Cancel::AfterPoll => {}
            Cancel::TooLate => return false,
        }
        true
    }
}

/// The right to `stage`, made only where the state has just granted it.
#[must_use]
struct Running<'a, F: Future, D: Driver>(&'a Cell<F, D>);

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Running<'_, F, D> {
    #[inline]
    fn with_stage<T>(&mut self, access: impl FnOnce(&mut Stage<F, D::Place>) -> T) -> T {
        // SAFETY: this value stands for that right.
        unsafe { self.0.with_stage(access) }
    }

    #[inline]
    fn with_live<T>(&mut self, access: impl FnOnce(Pin<&mut F>, &mut D::Place) -> T) -> T {
        self.with_stage(|stage| match stage {
            // SAFETY: the future stays in the `Arc` until it is dropped in place.
            Stage::Live { future, place } => access(unsafe { Pin::new_unchecked(future) }, place),
            Stage::Done(_) | Stage::Empty => unreachable!("a cell is live until it ends"),
        })
    }

    /// A future that has woken itself keeps its worker for as long as nothing else wants that.
    #[inline]
    fn poll_while_woken(mut self, cell: &Arc<Cell<F, D>>, runner: &Runner<'_>) {
        let Home {
            executor, driver, ..
        } = &*cell.home;
        for polls in 1.. {
            if !self.with_live(|_, place| driver.begin_poll(place)) {
                return self.cancel(runner);
            }
            if let Poll::Ready(outcome) = runner.between_hooks(|| self.poll(cell)) {
                runner.count(outcome.is_err());
                return self.finish(outcome, runner);
            }
            if !self.with_live(|_, place| driver.suspend(place, || Arc::clone(cell) as _)) {
                return self.cancel(runner);
            }
            let poll_again =
                cell.state.load().is_woken() && polls < POLLS_IN_A_ROW && !executor.needs_worker();
            match cell.state.after_pending(poll_again) {
                AfterPending::Poll => {}
                AfterPending::Cancel => return self.cancel(runner),
                AfterPending::LetGo(notice) => {
                    cell.act_on(notice);
                    return executor.note_suspension();
                }
            }
        }
    }

    /// Drops the future if it has ended. Never unwinds.
    #[inline]
    fn poll(&mut self, cell: &Arc<Cell<F, D>>) -> Poll<Outcome<F::Output>> {
        // SAFETY: the copy is never dropped, and `cell` outlives it.
        let waker = ManuallyDrop::new(Waker::from(unsafe { std::ptr::read(cell) }));
        let poll = |future: Pin<&mut F>, _: &mut _| future.poll(&mut Context::from_waker(&waker));
        let outcome = match current::polling(&waker, || catch_panic(|| self.with_live(poll))) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(Failure::Panicked(UnclaimedPanic::new(
                payload,
                cell.panics().clone(),
            ))),
        };
        self.drop_future();
        Poll::Ready(outcome)
    }

    #[inline]
    fn drop_future(&mut self) {
        let cell = self.0;
        self.with_live(|_, place| cell.home.driver.forget(place));
        self.clear();
    }

    #[inline]
    fn clear(&mut self) {
        let panics = self.0.panics();
        panics.contain(|| self.with_stage(|stage| *stage = Stage::Empty));
    }

    #[cold]
    fn cancel(mut self, runner: &Runner<'_>) {
        self.drop_future();
        self.finish(Err(Failure::Cancelled), runner);
    }

    #[inline]
    fn finish(mut self, outcome: Outcome<F::Output>, runner: &Runner<'_>) {
        let cell = self.0;
        let as_cancelled = matches!(outcome, Err(Failure::Cancelled));
        self.with_stage(|stage| *stage = Stage::Done(outcome));
        let Some(before) = cell.state.try_finish(as_cancelled) else {
            self.clear();
            return self.finish(Err(Failure::Cancelled), runner);
        };
        if before.is_detached() {
            self.clear();
        }
        announce(&cell.latch, runner, cell.panics());
        if before.is_joined() {
            cell.home.joiners.wake_all(cell.panics());
        }
        if !before.is_queued() {
            cell.home.driver.release();
        }
    }
}

/// A cell's task. Dropping it unrun cancels the cell.
struct Runnable<F: Future<Output: Send> + Send + 'static, D: Driver>(Option<Arc<Cell<F, D>>>);

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Job for Runnable<F, D> {
    #[inline]
    fn run(mut self, runner: &Runner<'_>) {
        let Some(cell) = self.0.take() else { return };
        match cell.state.dequeue() {
            Some(claim) => cell.run(claim, runner),
            None => cell.home.driver.release(),
        }
    }

    fn is_spent(&self) -> bool {
        let is_done = |cell: &Arc<Cell<F, D>>| cell.state.load().is_done();
        self.0.as_ref().is_none_or(is_done)
    }
}

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Drop for Runnable<F, D> {
    #[inline]
    fn drop(&mut self) {
        let Some(cell) = self.0.take() else { return };
        match cell.state.dequeue() {
            Some(Claim::Poll | Claim::Cancel) => Running(&cell).cancel(&Runner::Holder),
            Some(Claim::Lost) => {}
            None => cell.home.driver.release(),
        }
    }
}

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Wake for Cell<F, D> {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        self.act_on(self.state.wake());
    }
}

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Suspended for Cell<F, D> {
    fn stop(&self) -> bool {
        self.state.stop()
    }

    fn resume(self: Arc<Self>) {
        self.wake();
    }

    fn cancel(&self) {
        self.try_cancel();
    }
}

impl<F: Future<Output: Send> + Send + 'static, D: Driver> Completion<F::Output> for Cell<F, D> {
    fn latch(&self) -> &Latch {
        &self.latch
    }

    fn is_queued(&self) -> bool {
        self.state.load().is_runnable()
    }

    /// The cell takes no room, so there is no queue to tell.
    fn abort(&self, _failure: Failure, _on_leaving_queue: &dyn Fn()) -> bool {
        self.try_cancel()
    }

    unsafe fn take_outcome(&self) -> Option<Outcome<F::Output>> {
        // SAFETY: the caller has the handle, and the latch is set after the state is done.
        match unsafe { self.with_stage(|stage| mem::replace(stage, Stage::Empty)) } {
            Stage::Done(outcome) => Some(outcome),
            Stage::Live { .. } | Stage::Empty => None,
        }
    }
}

impl<F, D> SharedCompletion<F::Output> for Cell<F, D>
where
    F: Future<Output: Send> + Send + 'static,
    D: Driver,
{
    fn poll_in_place(self: Arc<Self>, runner: &Runner<'_>) {
        self.run(self.state.claim(), runner);
    }

    fn wait_until_runnable(&self) -> bool {
        let Home {
            executor, joiners, ..
        } = &*self.home;
        executor.ring_alarm_if_overdue();
        let has_news = || self.state.load().has_news_for_joiner();
        let has_spun = executor.waiters_spin()
            && spin::patiently(Duration::MAX, || has_news().then_some(())).is_some();
        if !has_spun {
            self.state.join();
            // The cell may be waiting for a timer, with no other worker free to ring the alarm.
            while !has_news() {
                let due = executor.alarm();
                if !joiners.block_until(due, || has_news() || executor.alarm() < due) {
                    executor.ring_alarm();
                }
            }
        }
        self.state.offer()
    }

    #[inline]
    unsafe fn detach(&self) {
        if self.state.detach() {
            // SAFETY: the state was done while there was a handle, which the caller is giving up.
            unsafe { self.with_stage(|stage| *stage = Stage::Empty) };
        }
    }
}
