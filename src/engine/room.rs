//! Waiting for room in a full pool, as a thread or as a future.
//!
//! Room is reserved in order of arrival: a submitter with `n` waiters ahead of it is admitted only
//! if there is room for more than `n` tasks. So nobody starves, and a future that is woken but not
//! polled holds up one task's worth of room, not the line.

use super::backlog::Lane;
use super::refusal::{Admission, RejectReason, if_full, refuse};
use super::{Engine, context, spin};
use crate::sync::wait_list::Place;
use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{Instant, SeqCst, fence_after_rmw};
use crate::task::inline::Task;
use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

/// In a flood room comes at once, and sleeping would cost the worker a wake-up.
const TRIES_BEFORE_SLEEP: usize = 4;

/// A submitter in line. However it leaves, those behind it move up.
struct Applicant<'a> {
    engine: &'a Arc<Engine>,
    place: Place<'a>,
}

impl<'a> Applicant<'a> {
    fn new(engine: &'a Arc<Engine>) -> Self {
        Self {
            engine,
            place: engine.room.place(),
        }
    }

    /// Asks to be woken, and then tries again.
    fn attempt(&mut self, task: Task, waiter: Waiter) -> Admission {
        let standing = self.place.enlist(waiter);
        let admission = self.engine.admit(task, standing.ahead);
        // The worker that called this waiter can't be claimed while it runs a waker, so the task is
        // left where that worker looks next.
        if standing.called && self.engine.backlog.room_is_promised() {
            return if_full(admission).map_or_else(
                |settled| settled,
                |task| self.engine.enqueue(task, Lane::Spill),
            );
        }
        admission
    }
}

impl Drop for Applicant<'_> {
    fn drop(&mut self) {
        if self.place.is_taken() {
            let _unwoken = self.place.leave();
            self.engine.call_waiters(0);
        }
    }
}

impl Engine {
    /// Admits a task, blocking for room until `deadline`, which is asked for only if it is needed.
    #[inline]
    pub(crate) fn offer_until(
        self: &Arc<Self>,
        task: Task,
        deadline: impl FnOnce() -> Instant,
    ) -> Admission {
        if_full(self.offer(task)).map_or_else(
            |settled| settled,
            |task| self.wait_for_room(task, deadline()),
        )
    }

    /// Admits a task, or else returns the future that waits for room for it. That is boxed so that
    /// the caller's own future stays small, and is cheap to move when there is no wait.
    #[inline]
    pub(crate) fn offer_async(
        self: &Arc<Self>,
        task: Task,
    ) -> ControlFlow<Admission, Pin<Box<impl Future<Output = Admission>>>> {
        let wait = |task| Continue(Box::pin(self.await_room(task)));
        if_full(self.offer(task)).map_or_else(Break, wait)
    }

    async fn await_room(self: &Arc<Self>, task: Task) -> Admission {
        let mut waiting = Some(task);
        let mut applicant = Applicant::new(self);
        poll_fn(|cx| {
            let waiter = Waiter::Future(cx.waker().clone());
            let task = waiting
                .take()
                .expect("the task is put back until the future is ready");
            if self.would_wait_on_itself() {
                return Poll::Ready(self.spill(task));
            }
            if_full(applicant.attempt(task, waiter)).map_or_else(Poll::Ready, |task| {
                waiting = Some(task);
                Poll::Pending
            })
        })
        .await
    }

    #[cold]
    pub(super) fn wait_for_room(self: &Arc<Self>, mut task: Task, deadline: Instant) -> Admission {
        if deadline == Instant::NEVER && self.would_wait_on_itself() {
            return self.spill(task);
        }
        for _ in (0..TRIES_BEFORE_SLEEP).take_while(|_| spin::for_room(self, deadline)) {
            match if_full(self.admit(task, self.room.len())) {
                Ok(refused) => task = refused,
                Err(settled) => return settled,
            }
        }
        let parker = own_parker();
        let mut applicant = Applicant::new(self);
        loop {
            task = match if_full(applicant.attempt(task, Waiter::Thread(Arc::clone(&parker)))) {
                Ok(task) if deadline.has_passed() => return refuse(task, RejectReason::TimedOut),
                Ok(task) => task,
                Err(settled) => return settled,
            };
            // The attempt may have run a spawner, whose own waits share this thread's parker.
            if !applicant.place.was_called() {
                parker.park_until(deadline);
            }
        }
    }

    /// Admits a task past the limit.
    pub(super) fn spill(self: &Arc<Self>, task: Task) -> Admission {
        self.enqueue(task, Lane::Spill)?;
        if self.backlog.room_is_promised() {
            // While spilling goes on no room would ever come, so each spill takes a waiter along.
            self.call_waiters(1);
        }
        Ok(())
    }

    fn would_wait_on_itself(&self) -> bool {
        context::holds_up(self.id) || context::is_in_policy(self.id)
    }

    /// How many more tasks would be admitted now, counted no further than needed to reach `enough`.
    fn room_up_to(&self, enough: usize) -> usize {
        let room = self.backlog.free_slots() + self.control.load().headroom();
        if room >= enough || !self.idlers.may_have_one() {
            return room;
        }
        let spoken_for = self.backlog.spilled();
        room + self
            .idlers
            .idle()
            .skip(spoken_for)
            .take(enough - room)
            .count()
    }

    #[inline]
    pub(super) fn has_room_behind(&self, ahead: usize) -> bool {
        ahead == 0 || self.has_room_for_more_than(ahead)
    }

    #[inline]
    pub(super) fn has_room_for_more_than(&self, tasks: usize) -> bool {
        self.room_up_to(tasks + 1) > tasks
    }

    /// Whether somebody sleeps in line who would be admitted now.
    #[inline]
    pub(super) fn owes_room(&self) -> bool {
        self.room.has_sleepers()
            && self
                .room
                .has_sleeper_in_first(self.room_up_to(self.room.len()))
    }

    /// Wakes the waiters that a worker has just made room for by popping a task.
    #[inline]
    pub(super) fn announce_pop(&self) {
        // Pairs with the fence in `Place::enlist`.
        fence_after_rmw(SeqCst);
        self.call_waiters(0);
    }

    /// Wakes the waiters that there is room for, and `promised` more. Since making that room, the
    /// caller has fenced or taken the line's lock.
    #[inline]
    pub(super) fn call_waiters(&self, promised: usize) {
        if self.room.has_sleepers() {
            let room = self.room_up_to(self.room.len()) + promised;
            self.room.wake_first(room, &self.settings.hooks.panics);
        }
    }
}
