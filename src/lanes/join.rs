//! A worker's join of a task that is queued on a lane. The worker runs the task itself if the lane has
//! a free permit, waits if it has none, and panics if the wait could never end.

use super::frames;
use super::runner::TurnLane;
use super::stalls::Stall;
use crate::queue::task_queue::Entry;
use crate::sched::lane::{Arrival, Joined};
use crate::task::runner::OnWorker;

pub(super) fn join(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) {
    if try_run(lane, task, worker) {
        return;
    }
    let mut joiner = lane.lanes.stalls().joiner();
    while !try_run(lane, task, worker) {
        worker.end_finishing();
        // Its lock orders this with `adopt`, which then sees this joiner.
        if lane.run_orphan(worker) {
            continue;
        }
        let stall = Stall {
            lane: lane.id,
            limit: lane.limit,
            permits: frames::permits(),
        };
        assert!(
            joiner.wait(stall, task.latch()).is_ok(),
            "this join could never end: under its lane's `max_running`, the task can't start until \
             a worker that is waiting in a join goes on; join it from outside the pool, or submit it \
             to another lane"
        );
    }
}

/// False if the task is still queued.
fn try_run(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) -> bool {
    let arrival = task.arrival();
    if lane.limit == 1 && !matches!(arrival, Arrival::Scheduled) {
        // The tasks ahead are not unrelated: whatever keeps them from ending holds this one up too.
        while task.is_queued() && try_run_oldest(lane, task, worker) {}
    } else if task.is_queued() && lane.state.try_acquire() {
        match lane.start(arrival) {
            Some(started) => lane.in_frame(arrival, started, worker, |runner| task.run(runner)),
            None => task.expire(),
        }
        lane.release(worker);
        // A future may be queued again already, for another poll.
        return true;
    }
    !task.is_queued()
}

/// False if the serial lane's permit is taken, or another thread has the task in hand.
fn try_run_oldest(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) -> bool {
    if lane.inlet.queue.is_empty() || !lane.state.try_acquire() {
        return false;
    }
    // The permit's last holder may have run the task, and those behind it are unrelated.
    if task.is_queued()
        && let Some(Entry { task, since }) = lane.inlet.queue.pop()
    {
        lane.dispatcher().room_made();
        lane.run_task(task, Arrival::Queued(since), worker);
        worker.end_finishing();
    }
    lane.release(worker);
    true
}
