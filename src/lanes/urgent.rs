//! A checkpoint in a long task, at which its worker serves the lanes above it.

use super::frames::{self, Frame};
use super::runner::worker_of;
use crate::queue::run_queue::Priority;
use crate::sched::Executor;
use crate::task::runner::Runner;

/// Runs what waits now at a higher priority than the calling task's, and says how many tasks that was.
#[inline]
pub(crate) fn run_urgent(pool: &Executor) -> usize {
    pool.ring_alarm_if_overdue();
    let own = frames::current().priority;
    let has_work = |priority| priority > own && pool.has_work_at(priority);
    if has_work(Priority::High) || has_work(Priority::Normal) {
        run_above(pool, own)
    } else {
        0
    }
}

#[cold]
fn run_above(pool: &Executor, own: Priority) -> usize {
    let run_all = |runner: &Runner<'_>| {
        let metrics = worker_of(runner).metrics();
        let before = metrics.completed.get();
        for priority in Priority::DESCENDING
            .into_iter()
            .filter(|&priority| priority > own)
        {
            let frame = Frame {
                priority,
                is_urgent: true,
            };
            pool.take_waiting(priority, |task| {
                frames::enter(frame, None, || task.run_as(runner));
                worker_of(runner).end_finishing();
            });
        }
        (metrics.completed.get() - before) as usize
    };
    pool.as_worker(run_all).unwrap_or(0)
}
