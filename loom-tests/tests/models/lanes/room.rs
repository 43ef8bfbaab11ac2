//! Submitters that wait for room in a lane, of which the pool's own line knows nothing.

use super::{serial, unlimited};
use crate::support::{
    Held, Probe, Search, Signal, beside, block_on, one_worker, poll_once, race,
    wait_until_others_block, workers,
};

#[test]
fn a_waiter_behind_an_unpolled_future_is_called_in_the_end() {
    Search::preempting(1).reading_stale(0).check(|| {
        let (pool, probe) = (one_worker(0).build().unwrap(), Probe::default());
        let lane = serial(&pool, 0);
        let held = Held::worker_of(&lane);
        let mut forgotten =
            Box::pin(lane.execute_async(|| unreachable!("it is never polled again")));
        assert!(poll_once(forgotten.as_mut()).is_pending());
        race(|| {
            held.release();
            block_on(lane.execute_async(probe.task())).unwrap();
            probe.wait();
        });
    });
}

/// The waiter found the turn out, and the worker that takes it stays in a poll.
#[test]
fn a_waiter_hears_of_a_second_worker_when_the_first_is_taken() {
    Search::preempting(1).reading_stale(0).check(|| {
        let pool = workers(2, 2, 0).build().unwrap();
        let (lane, probe, end) = (unlimited(&pool, 0), Probe::default(), Signal::default());
        let [first, second] = [(); 2].map(|()| Held::worker_of(&pool));
        let (block, task) = (end.blocker(), probe.task());
        drop(lane.spawn(async move { block() }).unwrap());
        let waiter = beside(&lane, |lane| lane.execute(task).unwrap());
        wait_until_others_block();
        first.release();
        wait_until_others_block();
        race(|| {
            second.release();
            probe.wait();
        });
        end.raise();
        waiter.join().unwrap();
    });
}
