//! A fork is run once, by its owner or by a thief.

use crate::support::{Data, Held, Probe, Search, Signal, one_worker, race, workers};

#[test]
fn the_owner_or_a_thief_runs_the_second_half() {
    Search::preempting(3).expect([false, true], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let run = runs.task();
        let second = || {
            run();
            pool.current_thread_index().is_some()
        };
        let ((), is_stolen) = race(|| pool.join(|| (), second));
        assert_eq!(runs.get(), 1);
        is_stolen
    });
}

#[test]
fn a_thief_takes_the_oldest_of_two_forks() {
    Search::preempting(2).expect([(false, false), (true, false), (true, true)], || {
        let pool = one_worker(1).build().unwrap();
        let is_stolen = || pool.current_thread_index().is_some();
        let (((), inner), outer) = race(|| pool.join(|| pool.join(|| (), is_stolen), is_stolen));
        (outer, inner)
    });
}

#[test]
fn a_thiefs_fork_wakes_the_owner_who_waits() {
    Search::preempting(2).check(|| {
        let pool = one_worker(1).build().unwrap();
        let (stolen, helped, runs) = (Signal::default(), Signal::default(), Data::default());
        let second = || {
            stolen.raise();
            let last = || {
                helped.raise();
                runs.bump();
            };
            pool.join(|| helped.wait(), last);
            assert_eq!(runs.get(), 1);
        };
        race(|| pool.join(|| stolen.wait(), second));
    });
}

#[test]
fn an_owner_who_waits_takes_nothing_from_the_thiefs_next_task() {
    Search::preempting(4).reading_stale(0).check(|| {
        let (pool, stolen) = (one_worker(1).build().unwrap(), Signal::default());
        let (inside, ended) = (pool.submitter(), Probe::default());
        let end = ended.task();
        let unrelated = move || {
            inside.join(|| (), || assert!(inside.current_thread_index().is_some()));
            end();
        };
        let second = || {
            pool.execute(unrelated).unwrap();
            stolen.raise();
        };
        race(|| pool.join(|| stolen.wait(), second));
        ended.wait();
    });
}

#[test]
fn a_thief_calls_for_the_forks_that_it_leaves() {
    Search::preempting(1).check(|| {
        let (pool, met) = (workers(2, 2, 1).build().unwrap(), Signal::default());
        race(|| pool.join(|| pool.join(|| met.wait(), || met.raise()), || met.wait()));
    });
}

#[test]
fn a_request_from_an_earlier_join_serves_the_next() {
    Search::preempting(2).check(|| {
        let (pool, met) = (one_worker(1).build().unwrap(), Signal::default());
        let held = Held::worker_of(&pool);
        pool.join(|| (), || ());
        race(|| {
            held.release();
            pool.join(|| met.wait(), || met.raise());
        });
    });
}
