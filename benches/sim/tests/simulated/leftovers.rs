//! What has ended leaves nothing behind that disturbs the pool.

use crate::support::{for_each_seed, sleep};
use simulated_pool::machine::{MS, Machine, US, now, spin_until, work};
use simulated_pool::primitives::thread;
use simulated_pool::{Pool, PoolState};
use std::task::{Context, Waker};

/// Futures that nobody polls have an idle worker look at their line again, a while later.
#[test]
fn a_line_that_has_emptied_never_makes_an_idle_worker_busy() {
    for_each_seed(300, |mut random| {
        let pool = Pool::builder()
            .threads(1)
            .queue_capacity(0)
            .build()
            .unwrap();
        pool.execute(|| work(100 * US)).unwrap();
        let wait = |_| {
            let mut future = Box::pin(pool.execute_async(|| ()));
            let _ = future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()));
            future
        };
        let neglected = Vec::from_iter((0..4).map(wait));
        pool.wait_idle();
        drop(neglected);
        let end = now() + MS;
        while now() < end {
            pool.wait_idle();
            spin_until(now() + random.u64(..2 * US));
            pool.try_execute(|| ()).unwrap();
        }
    });
}

#[test]
fn loops_from_outside_do_not_keep_a_pool_from_ending() {
    let endings: [fn(&Pool); 2] = [Pool::shutdown, |_| ()];
    for (cpus, item) in [(1, US), (2, 10), (2, US), (8, 10), (8, 10 * US)] {
        for before_detach in endings {
            Machine::with_cpus(cpus).run(move || {
                let pool = Pool::new(4).unwrap();
                let (submitter, deadline) = (pool.submitter(), now() + 30 * MS);
                let looper = thread::spawn(move || {
                    while submitter.state() != PoolState::Terminated {
                        assert!(now() < deadline, "the pool has not ended");
                        submitter.for_each(0..16, |_| work(item));
                    }
                });
                sleep(5 * MS);
                before_detach(&pool);
                pool.detach();
                looper.join().unwrap();
            });
        }
    }
}
