//! The lanes whose tasks are running on this thread, one inside another.

use crate::queue::run_queue::Priority;
use crate::sys::per_thread;
use std::cell::{Cell, RefCell};

/// Tells a lane from every other of its pool.
pub(super) type LaneId = u64;

/// The innermost task.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) priority: Priority,
    /// It runs inside another task, which is waiting to go on.
    pub(super) is_urgent: bool,
}

per_thread! {
    static FRAME: Cell<Frame> = Cell::new(Frame { priority: Priority::Normal, is_urgent: false });
    /// One entry for each permit of a limited lane that this thread holds.
    static PERMITS: RefCell<Vec<LaneId>> = RefCell::new(Vec::new());
}

#[inline]
pub(super) fn current() -> Frame {
    FRAME.with(Cell::get)
}

/// `work` must not unwind.
#[inline]
pub(super) fn enter(frame: Frame, permit: Option<LaneId>, work: impl FnOnce()) {
    let outer = FRAME.with(|current| current.replace(frame));
    // A thread that is ending has no list, and can run tasks only as a last resort.
    let is_listed = permit.is_some_and(|lane| {
        PERMITS
            .try_with(|held| held.borrow_mut().push(lane))
            .is_ok()
    });
    work();
    if is_listed {
        PERMITS.with(|held| held.borrow_mut().pop());
    }
    FRAME.with(|current| current.set(outer));
}

pub(super) fn permits() -> Vec<LaneId> {
    PERMITS
        .try_with(|held| held.borrow().clone())
        .unwrap_or_default()
}
