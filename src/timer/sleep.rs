//! A future that is ready at a deadline.

use super::clock::{Clock, Status, Timer, wait_out};
use super::queue::Key;
use crate::resumable;
use crate::sys::{Instant, MODELLED};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// When its pool is stopped, a spawned future is cancelled at its next `Pending`, and should not
/// panic first. A `select!` loop polls its sleep once for each message that is ready, and behind a
/// combinator's own waker that looks just like a `block_on`, which must panic in the end.
const POLLS_OF_GRACE: u32 = if MODELLED || cfg!(miri) { 16 } else { 1 << 16 };

pub(super) struct Sleep {
    clock: Arc<Clock>,
    /// `None` once the deadline has come.
    key: Option<Key>,
    polls_since_cancel: u32,
}

impl Sleep {
    /// The timer is set at once, so that a shutdown waits for it even if it is yet to be polled.
    pub(super) fn new(clock: Arc<Clock>, deadline: Instant) -> Self {
        let key = clock.key(deadline);
        clock.add_sleep(key);
        Self {
            clock,
            key: Some(key),
            polls_since_cancel: 0,
        }
    }

    #[cold]
    fn poll_cancelled(&mut self, cx: &Context<'_>) -> Poll<()> {
        let is_on_worker = self.clock.executor.worker_index().is_some();
        assert!(
            is_on_worker && self.polls_since_cancel < POLLS_OF_GRACE,
            "the pool ended before this `sleep_until` was due; keep the `Pool` for as long as its timers are awaited"
        );
        self.polls_since_cancel += u32::from(!resumable::is_being_polled(cx.waker()));
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn unset(&mut self) {
        if let Some(key) = self.key.take() {
            self.clock.remove(key);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Some(key) = self.key else {
            return Poll::Ready(());
        };
        let waker = cx.waker().clone();
        let watcher = if resumable::is_being_polled(&waker) {
            Timer::Spawned(waker)
        } else {
            Timer::Foreign(waker)
        };
        match self.clock.watch(key, watcher) {
            Status::Fired => {
                self.key = None;
                wait_out(key.deadline);
            }
            // In a model, a deadline comes only by the alarm.
            _ if !MODELLED && key.deadline.has_passed() => self.unset(),
            Status::Pending => return Poll::Pending,
            Status::Cancelled => return self.poll_cancelled(cx),
        }
        Poll::Ready(())
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.unset();
    }
}
