//! Two familiar pools, as settings, with exact counts.

use std::collections::HashSet;
use std::thread;

use handoff_pool::{IdleStrategy, OnFull};

use crate::support::*;

#[test]
fn the_spin_handoff_pool() {
    watched(|| {
        let refused = Log::new();
        let builder = elastic(2, 4, 10).idle(IdleStrategy::Spin);
        let pool = builder
            .on_full(OnFull::handler(refused.sink()))
            .build()
            .unwrap();
        let run_and_refused = |bursts: &[usize]| {
            let gate = Gate::new();
            thread::scope(|threads| {
                for &burst in bursts {
                    let (pool, gate) = (&pool, &gate);
                    threads
                        .spawn(move || (0..burst).for_each(|_| pool.execute(gate.task()).unwrap()));
                }
            });
            gate.open();
            pool.wait_idle();
            (gate.arrivals(), refused.take().len())
        };

        assert_eq!(run_and_refused(&[10, 20]), (14, 16));
        assert_eq!(pool.stats().idle_threads, 4);
        assert_eq!(run_and_refused(&[20]), (14, 6));

        // Set only now, so that no worker can retire between the bursts.
        pool.set_keep_alive(BRIEF);
        await_threads(&pool, 2);
        let stats = pool.stats();
        assert_eq!(
            (stats.completed, stats.rejected, stats.peak_threads),
            (28, 22, 4)
        );
    });
}

#[test]
fn the_classic_blocking_pool() {
    watched(|| {
        let builder = elastic(2, 4, 5).idle(IdleStrategy::Park).prestart(false);
        let pool = builder.on_full(OnFull::Reject).build().unwrap();
        let gate = Gate::new();
        let submit = |_| {
            let gate = gate.clone();
            pool.submit(move || {
                gate.pass();
                thread::current().id()
            })
            .ok()
        };
        let handles: Vec<_> = (0..10).filter_map(submit).collect();
        assert_eq!((handles.len(), pool.stats().rejected), (9, 1));

        gate.open();
        let threads: HashSet<_> = handles
            .into_iter()
            .map(|task| task.join().unwrap())
            .collect();
        assert_eq!(threads.len(), 4);
    });
}
