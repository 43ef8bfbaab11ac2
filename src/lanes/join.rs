//! A worker's join of a task that is queued on a lane. The worker runs the task itself if the lane's
//! limit and order allow, waits if they don't, and panics if the wait could never end.

use super::frames;
use super::runner::TurnLane;
use super::stalls::{Deadlock, Stall};
use crate::queue::task_queue::Entry;
use crate::sched::lane::{Arrival, Joined};
use crate::sys::lock;
use crate::task::runner::OnWorker;

pub(super) fn join(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) {
    if try_run(lane, task, worker) {
        return;
    }
    let mut joiner = lane.lanes.stalls().joiner(&lane.pool);
    while !try_run(lane, task, worker) {
        worker.end_finishing();
        let stall = Stall {
            lane: lane.id,
            limit: lane.limit,
            permits: frames::permits(),
        };
        let is_stuck = match joiner.wait(stall, task.latch()) {
            Ok(()) => false,
            Err(Deadlock::NoPermit) => true,
            Err(Deadlock::NoWorker) => {
                !lane.dispatcher().add_worker() && !run_task_ahead(lane, worker)
            }
        };
        if is_stuck {
            panic!(
                "this join could never end: under its lane's `max_running` and order, the task can't \
                 start until a worker that is waiting in a join goes on; join it from outside the \
                 pool, or submit it to another lane"
            );
        }
    }
}

/// False if the task is still queued.
fn try_run(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) -> bool {
    if !task.is_queued() {
        return true;
    }
    if lane.limit == 1 && !matches!(task.arrival(), Arrival::Scheduled) {
        run_if_oldest(lane, task, worker);
    } else if try_acquire(lane) {
        let arrival = task.arrival();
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

/// Is never refused by a joiner that is only looking, as in [`take_oldest`].
fn try_acquire(lane: &TurnLane) -> bool {
    let _looking = (lane.limit == 1).then(|| lock(&lane.looking));
    lane.state.try_acquire()
}

/// Runs a serial lane's task if only dead and expired entries are ahead of it.
fn run_if_oldest(lane: &TurnLane, task: &dyn Joined, worker: &OnWorker<'_>) {
    while task.is_queued() {
        let Some(Entry {
            task: oldest,
            since,
        }) = take_oldest(lane, task)
        else {
            // A submitter or the turn may have met the permit while this thread had it.
            return lane.reissue_turn(worker);
        };
        lane.dispatcher().room_made();
        lane.run_task(oldest, Arrival::Queued(since), worker);
        lane.release(worker);
    }
}

/// The last resort when every worker waits in a join: runs the oldest task of a serial lane, which
/// the joined one must follow in any case. False if the permit is taken.
fn run_task_ahead(lane: &TurnLane, worker: &OnWorker<'_>) -> bool {
    if !try_acquire(lane) {
        return false;
    }
    if let Some(Entry { task, since }) = lane.inlet.queue.pop() {
        lane.dispatcher().room_made();
        lane.run_task(task, Arrival::Queued(since), worker);
    }
    lane.release(worker);
    true
}

/// The oldest entry, with the permit, unless it is another live task.
fn take_oldest(lane: &TurnLane, task: &dyn Joined) -> Option<Entry> {
    // No joiner is refused the permit by another that is only looking, so a look need wake nobody.
    let _looking = lock(&lane.looking);
    if !lane.state.try_acquire() {
        return None;
    }
    let queue = &lane.inlet.queue;
    let is_wanted = |oldest: &mut Entry| {
        oldest.task.resolves(task.latch())
            || oldest.task.is_spent()
            || queue.is_expired(oldest.since, queue.now())
    };
    let oldest = queue.pop_if(is_wanted);
    if oldest.is_none() {
        lane.state.release();
        lane.check_idle();
    }
    oldest
}
