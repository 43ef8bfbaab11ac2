//! The CPUs that workers run on. These tests show less with only one CPU.

use handoff_pool::{Builder, Pool};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::support::*;

fn allowed_cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU)
        .filter(|&cpu| allowed.is_set(cpu))
        .collect()
}

/// Affects no other test: `watched` gives each a thread of its own.
fn pin_this_thread(cpu: usize) {
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only).unwrap();
}

/// Builds the pool, with a log of each worker's index and CPUs.
fn placed(builder: Builder) -> (Pool, Log<(usize, Vec<usize>)>) {
    let placements = Log::new();
    let log = placements.sink();
    let builder = builder.on_thread_start(move |index| log((index, allowed_cpus())));
    (builder.build().unwrap(), placements)
}

#[test]
fn pinned_workers_take_the_cpus_in_turn() {
    watched(|| {
        let cpus: Vec<_> = allowed_cpus().into_iter().rev().take(2).collect();
        let (pool, placements) = placed(elastic(3, 5, 0).pin_to(cpus.clone()));
        assert_full_capacity(&pool);
        let expected = (0..5).map(|index| (index, vec![cpus[index % cpus.len()]]));
        assert_eq!(placements.take_sorted(), Vec::from_iter(expected));
    });
}

#[test]
fn pin_to_reaches_a_cpu_that_the_builder_is_pinned_away_from() {
    watched(|| {
        let cpus = allowed_cpus();
        let (first, last) = (cpus[0], cpus[cpus.len() - 1]);
        pin_this_thread(first);
        let (_pool, placements) = placed(fixed(1, 0).pin_to([last]));
        assert_eq!(placements.take(), [(0, vec![last])]);
        assert_eq!(allowed_cpus(), [first], "the builder's own pinning changed");
    });
}

#[test]
fn a_cpu_that_does_not_exist_fails_build_even_if_no_worker_needs_it_yet() {
    watched(|| {
        let cpus = [allowed_cpus()[0], CpuSet::MAX_CPU - 1];
        for prestart in [true, false] {
            let error = fixed(1, 0)
                .prestart(prestart)
                .pin_to(cpus)
                .build()
                .unwrap_err();
            assert!(error.to_string().contains("pin_to"), "{error}");
        }
    });
}

#[test]
fn workers_do_not_inherit_the_pinning_of_whoever_starts_them() {
    watched(|| {
        let cpus = allowed_cpus();
        for builder in [
            elastic(0, 1, 0),
            elastic(0, 1, 0).spawner(Starts::default().spawner()),
        ] {
            let (pool, placements) = placed(builder);
            let first = cpus[0];
            let pinned = std::thread::spawn(move || {
                pin_this_thread(first);
                let gate = occupy(&pool, 1);
                pool.resize(2, 2).unwrap();
                gate.open();
                assert_full_capacity(&pool);
            });
            pinned.join().unwrap();
            assert_eq!(
                placements.take_sorted(),
                [(0, cpus.clone()), (1, cpus.clone())]
            );
        }
    });
}

#[test]
fn workers_keep_to_the_cpus_that_the_pool_was_built_with() {
    watched(|| {
        let first = allowed_cpus()[0];
        let builder = std::thread::spawn(move || {
            pin_this_thread(first);
            elastic(0, 1, 0).build().unwrap()
        });
        assert_eq!(
            on_worker(&builder.join().unwrap(), |_| allowed_cpus()),
            [first]
        );
    });
}

#[test]
fn a_spawners_own_pinning_stands() {
    watched(|| {
        let cpu = allowed_cpus()[0];
        let builder = fixed(1, 0).spawner(move |thread, worker| {
            thread.spawn(move || {
                pin_this_thread(cpu);
                worker.run();
            })
        });
        assert_eq!(placed(builder).1.take(), [(0, vec![cpu])]);
    });
}

#[test]
fn a_worker_keeps_all_its_cpus_beside_a_pinned_submitter() {
    watched(|| {
        let (cpus, pool) = (allowed_cpus(), Pool::new(1).unwrap());
        pin_this_thread(cpus[0]);
        for _ in 0..2_000 {
            assert_eq!(on_worker(&pool, |_| allowed_cpus()), cpus);
        }
    });
}
