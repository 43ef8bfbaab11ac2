//! A slot passes from the consumer to a driver and back.

use crate::support::{Data, Search, Signal, one_worker, race};

#[test]
fn a_slot_is_reused_whoever_ran_its_item() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([0, 1, 2], || {
            let pool = one_worker(1).build().unwrap();
            let visit = |index| (index, usize::from(pool.current_thread_index().is_some()));
            let visits: Vec<_> =
                race(|| pool.scope(|scope| scope.map_iter(0..2, visit).window(1).collect()));
            assert!(visits.iter().map(|visit| visit.0).eq(0..2));
            visits.iter().map(|visit| visit.1).sum::<usize>()
        });
}

#[test]
fn an_item_that_comes_as_the_driver_retires_gets_a_driver() {
    Search::preempting(2).reading_stale(1).check(|| {
        let pool = one_worker(1).build().unwrap();
        let done: [Signal; 3] = Default::default();
        pool.scope(|scope| {
            let mut results = scope.map_iter(&done, Signal::raise).window(2);
            race(|| {
                results.next();
                results.next();
                done[2].wait();
            });
        });
    });
}

#[test]
fn an_item_runs_inside_the_scope_or_never_if_the_iterator_is_dropped() {
    Search::preempting(2).reading_stale(1).expect([0, 1], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), <[Data; 2]>::default());
        race(|| pool.scope(|scope| scope.map_iter(&runs, Data::bump).next()));
        runs[1].get()
    });
}
