//! What happens to a task that does not fit: the [`OnFull`] policies.

use super::lane::Target;
use super::refusal::{Admission, Refusal, RejectReason, refuse};
use super::settings::OnFull;
use super::stats::Outcomes;
use super::wait_for_room::{self, spill};
use super::{context, schedule};
use crate::queue::task_queue::Limit;
use crate::sys::Instant;
use crate::task::inline::Task;
use crate::task::runner::Runner;

#[cold]
pub(super) fn apply(target: Target<'_>, refusal: Refusal) -> Admission {
    let (pool, policy) = (target.pool, &target.inlet().on_full);
    let applies = match refusal.reason {
        RejectReason::Full => true,
        // A pool that has workers but can't grow is full, except that waiting might not end.
        RejectReason::SpawnFailed => {
            pool.control.load().workers() > 0 && !matches!(policy, OnFull::Block)
        }
        RejectReason::ShutDown | RejectReason::TimedOut => false,
    };
    if !applies {
        return Err(refusal);
    }
    let Refusal { mut task, reason } = refusal;
    match policy {
        OnFull::Reject => refuse(task, reason),
        OnFull::Block => wait_for_room::block(target, task, Instant::NEVER),
        OnFull::Spill => spill(target, task),
        _ if context::is_in_policy(pool.id) => spill(target, task),
        OnFull::DropOldest => evict_for(target, task),
        // Running the task here would break the lane's limit.
        OnFull::CallerRuns
            if target
                .lane
                .is_some_and(|lane| lane.max_running() != usize::MAX) =>
        {
            wait_for_room::block(target, task, Instant::NEVER)
        }
        OnFull::CallerRuns => run_on_caller(target, task),
        OnFull::Handler(handler) => {
            assert!(task.withdraw(), "nobody else can reach a refused task");
            give_away(target, || handler(task));
            Ok(())
        }
    }
}

fn run_on_caller(target: Target<'_>, task: Task) -> Admission {
    give_away(target, || {
        task.run_as(&Runner::Submitter(&target.pool.settings.hooks))
    });
    Ok(())
}

fn evict_for(target: Target<'_>, task: Task) -> Admission {
    let (queue, panics) = (&target.inlet().queue, &target.pool.settings.hooks.panics);
    // Nothing is evicted for a task that a shutdown then refuses.
    let Some(entrance) = schedule::enter(target) else {
        return refuse(task, RejectReason::ShutDown);
    };
    let (mut unplaced, mut evicted, mut dead) = (task, Vec::new(), Vec::new());
    while let Err(task) = queue.push(unplaced, Limit::Capacity) {
        unplaced = task;
        evicted.extend(queue.withdraw_oldest(&mut dead));
    }
    schedule::announce_push(target, entrance);
    panics.drop_each(dead);
    for task in evicted {
        give_away(target, || panics.contain(|| drop(task)));
    }
    Ok(())
}

fn give_away(target: Target<'_>, user_code: impl FnOnce()) {
    target.count(Outcomes::rejected);
    context::in_policy(target.pool.id, user_code);
}
