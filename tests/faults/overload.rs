//! Back-pressure where tasks submit tasks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use handoff_pool::{Builder, Pool, Submitter};

use crate::support::*;

/// Sends a job through each pool of `route` in turn. Nobody joins it.
fn travel(route: Arc<[Submitter]>, stop: usize, arrived: Tally) {
    let pool = route[stop].clone();
    if stop + 1 == route.len() {
        return pool.execute(arrived.task()).unwrap();
    }
    pool.execute(move || travel(route, stop + 1, arrived))
        .unwrap();
}

fn send_round(pools: &[Pool], jobs: usize) {
    let route: Arc<[_]> = (pools.iter().chain(&pools[..1]).map(|pool| pool.submitter())).collect();
    let arrived = Tally::new();
    (0..jobs).for_each(|_| travel(route.clone(), 0, arrived.clone()));
    arrived.await_runs(jobs);
}

fn pools(count: usize, builder: impl Fn() -> Builder) -> Vec<Pool> {
    (0..count).map(|_| builder().build().unwrap()).collect()
}

#[test]
fn two_default_pools_can_submit_to_each_other() {
    watched(|| send_round(&pools(2, Pool::builder), 50_000));
}

#[test]
fn a_ring_of_small_pools_does_not_deadlock() {
    watched(|| {
        for count in [2, 3, 5] {
            for (threads, capacity) in [(1, 0), (1, 1), (3, 0), (2, 8)] {
                let ring = pools(count, || fixed(threads, capacity));
                send_round(&ring, 300);
                ring.iter().for_each(|pool| assert_full_capacity(pool));
            }
        }
    });
}

#[test]
fn pools_that_were_once_in_a_cycle_still_push_back() {
    watched(|| {
        let ring = pools(2, || fixed(1, 1));
        send_round(&ring, 300);
        for (from, to) in [(&ring[0], &ring[1]), (&ring[1], &ring[0])] {
            ring.iter().for_each(|pool| pool.wait_idle());
            let (gate, next) = (Gate::new(), to.submitter());
            assert_eq!(fill(to, &gate), 2);
            let stage = from.submit(move || next.execute(|| ()).unwrap()).unwrap();
            stays_true("the first stage waits", || !stage.is_finished());
            gate.open();
            stage.join().unwrap();
        }
    });
}

#[test]
fn children_that_spill_hold_back_outside_submitters() {
    const CAPACITY: usize = 64;
    const CHILDREN: usize = 3;
    type Parent = Box<dyn FnOnce() + Send>;

    let ways_to_submit: [fn(&Pool, Parent); 3] = [
        |pool, parent| pool.execute(parent).unwrap(),
        |pool, parent| block_on(pool.execute_async(parent)).unwrap(),
        |pool, parent| drop(pool.try_execute(parent)),
    ];
    watched(move || {
        for submit in ways_to_submit {
            let pool = fixed(2, CAPACITY).build().unwrap();
            let (parents, waiting) = (Tally::new(), Arc::new(AtomicUsize::new(0)));
            while parents.runs() < 40 * CAPACITY {
                let (own_pool, waiting_children) = (pool.submitter(), waiting.clone());
                let count = parents.task();
                let parent = move || {
                    for _ in 0..CHILDREN {
                        let waiting = waiting_children.clone();
                        waiting.fetch_add(1, SeqCst);
                        let child = move || {
                            waiting.fetch_sub(1, SeqCst);
                            work_for(Duration::from_micros(5));
                        };
                        own_pool.execute(child).unwrap();
                    }
                    count();
                };
                submit(&pool, Box::new(parent));
                // A queue of parents may be accepted while as many children have spilled.
                let backlog = waiting.load(SeqCst);
                assert!(backlog <= (CHILDREN + 3) * CAPACITY, "{backlog} wait");
            }
        }
    });
}

fn work_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {}
}
