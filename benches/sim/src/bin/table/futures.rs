//! Traffic for futures and timers. Each function runs on a simulated machine's main thread.

use crate::loads::asleep;
use simulated_pool::Pool;
use simulated_pool::machine::{MS, Samples, US, instant_at, now, usage, work};
use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;

/// Wakes one suspended future after another, 20 us apart. Returns each wait for the poll.
pub fn wake_to_poll(workers: usize) -> Samples {
    let (pool, waits) = (asleep::<Pool>(workers), Samples::default());
    // std's channel is outside the simulation, so only the wake is charged.
    let (suspended, wakers) = mpsc::channel();
    let polls = Samples::default();
    for _ in 0..workers {
        let (suspended, polls) = (suspended.clone(), polls.clone());
        let future = poll_fn(move |context| {
            polls.record(now());
            suspended.send(context.waker().clone()).unwrap();
            Poll::<()>::Pending
        });
        drop(pool.spawn(future).unwrap());
    }
    work(10 * MS);
    for round in 0..2_000 {
        let (waker, sent) = (wakers.try_recv().unwrap(), now());
        waker.wake();
        work(20 * US);
        while polls.count() <= workers + round {
            work(US);
        }
        waits.record(polls.percentile(100) - sent);
    }
    waits
}

/// Four futures for each worker take turns. Returns the share of the workers' time spent in them.
pub fn yielding(workers: usize) -> f64 {
    const POLL: u64 = 20 * US;
    const POLLS: u64 = 200;
    let (pool, start) = (asleep::<Pool>(workers), now());
    let spawn = |_| {
        let mut polls = 0;
        let future = poll_fn(move |context| {
            work(POLL);
            polls += 1;
            if polls == POLLS {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        });
        pool.spawn(future).unwrap()
    };
    let handles: Vec<_> = (0..4 * workers).map(spawn).collect();
    handles
        .into_iter()
        .for_each(|handle| handle.join().unwrap());
    (4 * POLLS * POLL) as f64 / (now() - start) as f64
}

/// One timer at a time, 1 to 3 ms ahead. Returns how late each was, and the CPUs kept busy.
pub fn timers(workers: usize) -> (Samples, f64) {
    let (pool, lateness) = (asleep::<Pool>(workers), Samples::default());
    let (mut random, before) = (fastrand::Rng::with_seed(0), usage());
    for _ in 0..300 {
        let due = now() + random.u64(MS..3 * MS);
        let fired = pool
            .submit_at(instant_at(due), now)
            .unwrap()
            .join()
            .unwrap();
        lateness.record(fired - due);
    }
    (lateness, before.since().busy_cpus())
}
