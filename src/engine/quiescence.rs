//! Finding the moment when no task is queued or running, with no shared count of tasks.
//!
//! A waiter takes a number and looks. After that, each worker that goes idle or leaves looks too,
//! until one finds the pool at rest and serves every number that was taken before it began.

use super::Engine;
use crate::raw::control::Phase;
use crate::raw::mailbox::Status;
use crate::sync::wait_list::WaitList;
use crate::sys::{Acquire, AtomicU64, CachePadded, Instant, Relaxed, Release, SeqCst, fence};

#[derive(Default)]
pub(super) struct Quiescence {
    requested: AtomicU64,
    served: AtomicU64,
    waiters: WaitList,
    /// The worker last found busy. Looking there first keeps most looks short. Only a hint.
    last_busy: CachePadded<crate::sys::unmodelled::AtomicUsize>,
}

impl Engine {
    pub(crate) fn wait_idle(&self) {
        let Quiescence {
            requested,
            served,
            waiters,
            ..
        } = &self.quiescence;
        // Release, to `notice_quiescence`: whoever serves this number sees this thread's submits.
        let number = requested.fetch_add(1, Release) + 1;
        self.look_for_quiescence();
        // Acquire, from `serve_if_at_rest`: all that the tasks did is visible.
        waiters.block_until(Instant::NEVER, || served.load(Acquire) >= number);
    }

    /// For a thread that has just asked for quiescence, or emptied the backlog.
    pub(super) fn look_for_quiescence(&self) {
        // Pairs with the fence in `Idlers::link`, and with the one after a worker is uncounted.
        fence(SeqCst);
        self.notice_quiescence();
    }

    /// For a worker that has gone idle or left, and has fenced since. Runs no user code.
    #[inline]
    pub(super) fn notice_quiescence(&self) {
        // Acquire, from `wait_idle`.
        let requested = self.quiescence.requested.load(Acquire);
        let control = self.control.load();
        let closing = control.phase() == Phase::Closing && !control.is_sealed();
        if closing || requested > self.quiescence.served.load(Relaxed) {
            self.serve_if_at_rest(requested, closing);
        }
    }

    #[cold]
    fn serve_if_at_rest(&self, requested: u64, closing: bool) {
        // One pass is no snapshot: a worker further on may hand a task to one already passed. Two
        // passes that agree show that every worker was idle while the backlog was empty.
        let Some(rests) = self.count_rests() else {
            return;
        };
        if self.backlog.is_empty() && self.count_rests() == Some(rests) {
            // Release, to `wait_idle`.
            self.quiescence.served.fetch_max(requested, Release);
            self.quiescence
                .waiters
                .wake_all(&self.settings.hooks.panics);
            if closing {
                self.seal();
            }
        }
    }

    /// How often workers have gone idle in all, if every one of them is idle now.
    fn count_rests(&self) -> Option<u64> {
        let slots = self.idlers.slots.len();
        let first = self.quiescence.last_busy.load(Relaxed).min(slots);
        let (mut idle, mut rests) = (0, 0);
        for index in (first..slots).chain(0..first) {
            let slot = self.idlers.slots.get(index);
            match slot.status() {
                Status::Busy => {
                    self.quiescence.last_busy.store(index, Relaxed);
                    return None;
                }
                Status::Idle(_) => idle += 1,
                Status::Vacant => {}
            }
            rests += slot.rests();
        }
        // A worker that is starting or leaving is counted, but has no mailbox. One in excess is
        // about to leave, and must not be there to take a task once the pool is at rest.
        let control = self.control.load();
        (idle == control.workers() && control.excess() == 0).then_some(rests)
    }
}
