//! Waiting for room in a full lane, as a thread or as a future, unless the wait might never end.

use super::lane::Target;
use super::refusal::{Admission, Refusal, RejectReason, or_if_full, refuse};
use super::wait_graph::Wait;
use super::{context, schedule, submit, vacancy};
use crate::queue::room::{Standing, Ticket};
use crate::queue::task_queue::Limit;
use crate::sync::spin;
use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{Backoff, Instant, MODELLED};
use crate::task::inline::Task;
use crate::tuning::{Flood, TRIES_BEFORE_SLEEP, WAKE_COST};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

/// A submitter in line. However it leaves, its room passes to those behind it.
struct InLine<'a> {
    target: Target<'a>,
    ticket: Ticket<'a>,
}

impl<'a> InLine<'a> {
    fn new(target: Target<'a>) -> Self {
        Self {
            target,
            ticket: target.inlet().room.ticket(),
        }
    }

    /// Tries to get in if it has been called. Otherwise, or if that fails, asks to be woken.
    fn attempt(
        &self,
        task: Task,
        standing: Standing,
        waiter: impl FnOnce() -> Waiter,
    ) -> Admission {
        let admission = match standing {
            Standing::Asleep => refuse(task, RejectReason::Full),
            Standing::Called { .. } => self.answer_call(task),
        };
        or_if_full(admission, |task| self.sleep(task, waiter()))
    }

    fn answer_call(&self, task: Task) -> Admission {
        // The offer is looked at first: once it is withdrawn, its worker can be claimed.
        // Guard G22.
        if self.ticket.take_offer() {
            return submit::enqueue(self.target, task, Limit::None);
        }
        submit::admit(self.target, task, 0)
    }

    fn sleep(&self, task: Task, waiter: Waiter) -> Admission {
        let (target, pool) = (self.target, self.target.pool);
        self.ticket.sleep(waiter);
        // Re-check: a shutdown may have come before this waiter was in line.
        if !pool.accepts(pool.control.load()) {
            return refuse(task, RejectReason::ShutDown);
        }
        submit::drop_expired(target);
        // Re-check: and so may room.
        vacancy::call_waiters(target, 0);
        self.ask_for_worker();
        refuse(task, RejectReason::Full)
    }

    /// A lane with no queue hears of a free worker only by having a turn.
    fn ask_for_worker(&self) {
        let (target, inlet) = (self.target, self.target.inlet());
        if target.lane.is_some()
            && inlet.queue.capacity() == 0
            && inlet.room.has_sleepers()
            && let Some(entrance) = schedule::enter(target)
        {
            schedule::announce_push(target, entrance);
        }
    }
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        let unwoken = self.ticket.leave();
        // Guard G20. After a shutdown, the call that it got may have been meant for another.
        if self.target.inlet().room.is_in_use() {
            vacancy::call_or_release(self.target);
            self.ask_for_worker();
        } else {
            vacancy::cancel_needless_revisit(self.target);
        }
        drop(unwoken);
    }
}

/// Blocks for room until `deadline`.
#[cold]
pub(super) fn block(target: Target<'_>, mut task: Task, deadline: Instant) -> Admission {
    let _wait = match deadline {
        Instant::NEVER => match begin_endless_wait(target) {
            Ok(wait) => wait,
            Err(MightDeadlock) => return spill(target, task),
        },
        _ => None,
    };
    let tries = if MODELLED { 0 } else { TRIES_BEFORE_SLEEP };
    for _ in 0..tries {
        wait_briefly(target, deadline);
        match submit::admit(target, task, target.inlet().room.claims()) {
            Err(Refusal {
                task: refused,
                reason: RejectReason::Full,
            }) => task = refused,
            settled => return settled,
        }
    }

    let (parker, in_line) = (own_parker(), InLine::new(target));
    let mut backoff = Backoff::default();
    loop {
        let waiter = || Waiter::Thread(Arc::clone(&parker));
        match in_line.attempt(task, in_line.ticket.standing(), waiter) {
            Err(Refusal {
                task: refused,
                reason: RejectReason::Full,
            }) => task = refused,
            settled => return settled,
        }
        if deadline.has_passed() {
            return refuse(task, RejectReason::TimedOut);
        }
        // The attempt may have run user code, whose own waits share this thread's parker.
        if in_line.ticket.standing() == Standing::Asleep {
            parker.park_until(deadline.min(target.inlet().queue.next_expiry()));
        } else {
            // The room may be a slot that a pre-empted worker is still emptying.
            backoff.snooze();
        }
    }
}

/// In a flood room soon comes, and sleeping would cost a worker a wake-up.
fn wait_briefly(target: Target<'_>, deadline: Instant) {
    let (inlet, limit) = (target.inlet(), deadline.since(Instant::now()));
    let pool = target.pool;
    let has_spare_cpu = pool.awake_workers() < pool.settings.process_cpus;
    if pool.waiters_spin() && has_spare_cpu && inlet.room.claims() == 0 {
        // Taking each slot as it is freed would bounce its line, so the workers get a head start.
        spin::for_time(Flood::head_start(inlet.queue.capacity()).min(limit), || {
            None::<()>
        });
        let has_room = || (vacancy::room_up_to(target, 1) > 0).then_some(());
        if spin::patiently(limit.min(WAKE_COST), has_room).is_some() {
            return;
        }
    }
    // With more threads than CPUs, a worker may be waiting for this one. A yield can take a whole
    // time slice, which a timed wait can't afford.
    if deadline == Instant::NEVER {
        pool.idle
            .count_as_yielding(|| _ = spin::give_way(|| inlet.queue.is_empty()));
    }
}

/// Waits for room without blocking.
pub(super) async fn wait(target: Target<'_>, task: Task) -> Admission {
    let (mut waiting, in_line) = (Some(task), InLine::new(target));
    let (mut edge, mut deferred_to) = (None, None);
    poll_fn(|cx| {
        let task = waiting
            .take()
            .expect("the task is put back until the future is ready");
        // The poller may be a worker that blocks on this future.
        edge = match begin_endless_wait(target) {
            Ok(wait) => wait,
            Err(MightDeadlock) => return Poll::Ready(spill(target, task)),
        };
        let standing = in_line.ticket.standing();
        // Once calls lapse, several futures may be awake for the one place of a lane with no queue.
        // The oldest gets one chance to be polled first.
        if let Standing::Called {
            older_call: Some(call),
        } = standing
            && target.inlet().queue.capacity() == 0
            && deferred_to.replace(call) != Some(call)
        {
            waiting = Some(task);
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let admission = in_line.attempt(task, standing, || Waiter::Future(cx.waker().clone()));
        match admission {
            Err(Refusal {
                task,
                reason: RejectReason::Full,
            }) => {
                waiting = Some(task);
                Poll::Pending
            }
            settled => Poll::Ready(settled),
        }
    })
    .await
}

struct MightDeadlock;

/// Records the wait if this thread is another pool's worker.
fn begin_endless_wait(target: Target<'_>) -> Result<Option<Wait>, MightDeadlock> {
    let pool = target.pool.id;
    // Guard G19: `context::holds_up(pool)`.
    if context::holds_up(pool) || context::is_in_policy(pool) {
        return Err(MightDeadlock);
    }
    match context::current_pool() {
        Some(own_pool) => Wait::begin(own_pool, pool).map(Some).ok_or(MightDeadlock),
        None => Ok(None),
    }
}

/// Admits a task past the capacity.
pub(super) fn spill(target: Target<'_>, task: Task) -> Admission {
    submit::enqueue(target, task, Limit::None)?;
    let inlet = target.inlet();
    // Guard G22.
    if inlet.room.has_sleepers() {
        inlet
            .room
            .note_spill(inlet.queue.len(), &target.pool.settings.hooks.panics);
    }
    Ok(())
}
