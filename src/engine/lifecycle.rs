//! Starting the pool, and ending it: refuse, seal, drain, terminate.

use super::Engine;
use super::launch::Worker;
use crate::raw::control::Phase;
use crate::sync::waiter::Waiter;
use crate::sys::Instant;
use crate::task::inline::Task;
use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;

impl Engine {
    /// Starts the core workers, and returns when they are idle.
    pub(crate) fn prestart(self: &Arc<Self>) -> io::Result<()> {
        self.hire_core(self.control.load().core())?;
        self.wait_idle();
        if self.totals.has_failed_start() {
            Err(Worker::dropped_unrun())
        } else {
            Ok(())
        }
    }

    /// Refuses outside tasks. Once the pool comes to rest, it is sealed.
    pub(crate) fn close(&self) {
        self.refuse_from(Phase::Closing);
        self.look_for_quiescence();
    }

    pub(crate) fn shutdown(&self) {
        self.refuse_from(Phase::Draining);
        self.seal();
    }

    pub(crate) fn shutdown_now(&self) -> Vec<Task> {
        self.refuse_from(Phase::Stopping);
        self.seal();
        let tasks = self.backlog.take_back();
        self.look_for_quiescence();
        self.try_terminate();
        tasks
    }

    fn refuse_from(&self, phase: Phase) {
        self.control.advance(phase);
        self.room.wake_all(&self.settings.hooks.panics);
    }

    /// Waits out the pushes in flight, and then lets workers leave when they run out of work.
    pub(super) fn seal(&self) {
        self.gate.close();
        self.control.seal();
        self.idlers.rouse_all();
        self.try_terminate();
    }

    pub(super) fn try_terminate(&self) {
        if self.control.try_terminate(|| self.backlog.is_empty()) {
            self.termination.wake_all(&self.settings.hooks.panics);
        }
    }

    fn is_terminated(&self) -> bool {
        self.control.load().phase() == Phase::Terminated
    }

    pub(crate) fn wait_terminated(&self, deadline: Instant) -> bool {
        self.termination
            .block_until(deadline, || self.is_terminated())
            && self.join_threads(deadline)
    }

    pub(crate) async fn terminated(&self) {
        let mut place = self.termination.place();
        poll_fn(|cx| {
            place.enlist(Waiter::Future(cx.waker().clone()));
            if self.is_terminated() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }
}
