//! A task that can be suspended, woken and run again: what futures and timers have in common.
//! `docs/futures.md` has the states.

mod cell;
mod current;
mod state;

pub(crate) use cell::Cell;
pub(crate) use current::is_being_polled;

use crate::sched::Executor;
use crate::sync::wait_list::WaitList;
use std::sync::Arc;

/// Keeps track of a pool's cells of one kind. No method unwinds.
pub(crate) trait Driver: Send + Sync + 'static {
    /// Where the driver has listed a cell. The cell keeps it.
    type Place: Send;

    /// Says whether to go on with a poll, or else to cancel the cell.
    fn begin_poll(&self, _place: &mut Self::Place) -> bool {
        true
    }

    /// Follows a poll that was `Pending`. Says whether the cell may wait, or else is cancelled.
    fn suspend(&self, place: &mut Self::Place, cell: impl FnOnce() -> Arc<dyn Suspended>) -> bool;

    /// The cell is ending, and must be listed no longer.
    fn forget(&self, place: &mut Self::Place);

    /// The cell has ended, and no queue has a task for it or is about to.
    fn release(&self) {}
}

/// What a driver can do to a cell that it has listed.
pub(crate) trait Suspended: Send + Sync {
    /// Makes the poll that is running or due the last. If there is none, says so: the cell is then
    /// never polled again, and the caller [cancels](Self::cancel) it.
    #[must_use]
    fn stop(&self) -> bool;

    /// Wakes the cell.
    fn resume(self: Arc<Self>);

    /// Runs user code, and never unwinds.
    fn cancel(&self);
}

/// What the cells of one driver and one lane share. The alignment keeps it off the line of the count
/// of the `Arc` that it lives in.
#[repr(align(128))]
pub(crate) struct Home<D> {
    pub(crate) executor: Executor,
    pub(crate) driver: Arc<D>,
    /// Workers that have joined a cell, and wait until it has ended or they can poll it.
    joiners: WaitList,
}

impl<D> Home<D> {
    pub(crate) fn new(executor: Executor, driver: Arc<D>) -> Arc<Self> {
        Arc::new(Self {
            executor,
            driver,
            joiners: WaitList::default(),
        })
    }
}
