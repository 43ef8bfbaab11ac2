//! A stale task has one outcome. Each thread has its own clock, so the same task can be stale to a
//! submitter and fresh to a worker.

use super::lane_of;
use crate::support::{Data, Held, Probe, SOON, Search, Signal, beside, one_worker, race};
use modelled_pool::{JoinHandle, Submitter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Ran,
    Expired,
    Cancelled,
}
use Outcome::{Cancelled, Expired, Ran};

fn expiring(pool: &Submitter, capacity: usize) -> Submitter {
    lane_of(pool, capacity).max_wait(SOON / 2).build().unwrap()
}

/// Makes every task that is queued so far stale to this thread.
fn outwait(unfinished: &JoinHandle<()>) {
    assert!(!unfinished.wait_timeout(SOON));
}

/// Also checks that the lane has counted it as that, and has all of its room back.
fn outcome_of(handle: JoinHandle<()>, runs: &Data, lane: &Submitter) -> Outcome {
    let outcome = match handle.join() {
        Ok(()) => Ran,
        Err(error) if error.is_expired() => Expired,
        Err(_) => Cancelled,
    };
    lane.wait_idle();
    let stats = lane.stats();
    assert_eq!(
        [runs.get() as u64, stats.expired, stats.cancelled],
        [Ran, Expired, Cancelled].map(|counted| u64::from(outcome == counted))
    );
    assert_room_is_whole(lane);
    outcome
}

fn assert_room_is_whole(lane: &Submitter) {
    let (started, released) = (Probe::default(), Signal::default());
    let (start, block) = (started.task(), released.blocker());
    // A future can't expire, whatever the worker's clock says.
    drop(lane.spawn(async move { (start(), block()) }).unwrap());
    started.wait();
    (0..lane.queue_capacity()).for_each(|_| lane.try_execute(|| {}).unwrap());
    assert!(lane.try_execute(|| {}).is_err());
    released.raise();
}

#[test]
fn a_sweep_against_a_start() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([Ran, Expired], || {
            let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
            let (lane, held, fresh) =
                (expiring(&pool, 1), Held::worker_of(&pool), Probe::default());
            let stale = lane.submit(runs.task()).unwrap();
            outwait(&stale);
            race(|| {
                held.release();
                lane.try_execute(fresh.task()).unwrap();
                fresh.wait();
            });
            outcome_of(stale, &runs, &lane)
        });
}

#[test]
fn a_sweep_against_a_cancel() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([Expired, Cancelled], || {
            let (pool, runs) = (one_worker(0).build().unwrap(), Data::default());
            let (lane, held) = (expiring(&pool, 1), Held::worker_of(&pool));
            let stale = lane.submit(runs.task()).unwrap();
            outwait(&stale);
            let stale = race(|| {
                let canceller = beside(&lane, |_| (stale.cancel(), stale).1);
                lane.execute(|| {}).unwrap();
                canceller.join().unwrap()
            });
            held.release();
            outcome_of(stale, &runs, &lane)
        });
}

#[test]
fn a_workers_expiry_against_a_cancel() {
    Search::preempting(2).expect([Expired, Cancelled], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let (lane, inner) = (expiring(&pool, 1), pool.submitter());
        let aged = pool.submit(move || outwait(&inner.submit(|| {}).unwrap()));
        aged.unwrap().join().unwrap();
        pool.wait_idle();
        let held = Held::worker_of(&pool);
        let stale = lane.submit(runs.task()).unwrap();
        race(|| {
            held.release();
            stale.cancel();
        });
        outcome_of(stale, &runs, &lane)
    });
}

/// The sweep moves the ring to the list while the worker pops and the same lane is pushed to.
#[test]
fn a_sweep_against_a_push_and_a_pop() {
    Search::preempting(1).reading_stale(1).check(|| {
        let (pool, turn) = (one_worker(0).build().unwrap(), Data::default());
        let (lane, held) = (expiring(&pool, 2), Held::worker_of(&pool));
        let numbered = |number| {
            let turn = turn.clone();
            move || assert_eq!(turn.bump(), number)
        };
        (0..2).for_each(|number| lane.execute(numbered(number)).unwrap());
        let is_accepted = race(|| {
            held.release();
            let sweeper = beside(&lane, |lane| drop(lane.try_execute(|| {})));
            let is_accepted = lane.try_execute(numbered(2)).is_ok();
            sweeper.join().unwrap();
            is_accepted
        });
        lane.wait_idle();
        assert_eq!(turn.get(), 2 + usize::from(is_accepted));
    });
}
