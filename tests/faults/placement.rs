//! Placement is the operator's. These tests show less with only one CPU.

use std::thread;
use std::time::Duration;

use handoff_pool::{Pool, Submitter};
use rustix::process::getpid;

use crate::linux::*;
use crate::own_process::in_own_process;
use crate::support::*;

/// Starts a worker on an empty pool from a thread pinned to `starter`, and returns its CPUs.
fn cpus_of_next_worker(pool: &Submitter, starter: Option<&[usize]>) -> Vec<usize> {
    await_threads(pool, 0);
    let start = || {
        starter.inspect(|cpus| pin(None, cpus));
        on_worker(pool, |_| allowed_cpus())
    };
    thread::scope(|threads| threads.spawn(start).join().unwrap())
}

fn on_demand() -> Pool {
    elastic(0, 1, 0).keep_alive(Duration::ZERO).build().unwrap()
}

/// Round trips and bursts, on a fixed pool and on one that keeps starting workers.
fn exercise_pools() {
    for pool in [Pool::new(2).unwrap(), on_demand()] {
        for _ in 0..500 {
            assert_eq!(on_worker(&pool, |_| 42), 42);
            assert_eq!(pool.map(0..64, |item| item).len(), 64);
        }
    }
}

#[test]
fn a_program_that_pins_nothing_sets_no_affinity_or_priority() {
    in_own_process(|| {
        let calls = [
            libc::SYS_sched_setaffinity,
            libc::SYS_sched_setattr,
            libc::SYS_sched_setparam,
            libc::SYS_sched_setscheduler,
            libc::SYS_setpriority,
        ];
        if forbid(&calls) {
            exercise_pools();
        }
    });
}

#[test]
fn following_the_operator_sets_no_affinity() {
    in_own_process(|| {
        let (pool, first) = (on_demand(), &allowed_cpus()[..1]);
        move_process(first);
        if forbid(&[libc::SYS_sched_setaffinity]) {
            assert_eq!(cpus_of_next_worker(&pool, None), first);
            exercise_pools();
        }
    });
}

#[test]
fn later_workers_follow_each_move_of_the_process_and_no_submitters_pinning() {
    in_own_process(|| {
        let (pool, all) = (on_demand(), allowed_cpus());
        let (first, last) = (&all[..1], &all[all.len() - 1..]);
        for cpus in [first, &all, last, first, &all] {
            move_process(cpus);
            for starter in [Some(first), None, Some(last)] {
                assert_eq!(cpus_of_next_worker(&pool, starter), cpus);
            }
        }
    });
}

#[test]
fn pinning_the_main_thread_is_not_a_move_of_the_process() {
    in_own_process(|| {
        let (pool, all) = (on_demand(), allowed_cpus());
        let (first, last) = (&all[..1], &all[all.len() - 1..]);
        pin(Some(getpid()), first);
        assert_eq!(cpus_of_next_worker(&pool, Some(first)), all);

        move_process(last);
        assert_eq!(cpus_of_next_worker(&pool, None), last);
    });
}

#[test]
fn a_move_of_the_process_overrides_a_pinned_builder() {
    in_own_process(|| {
        let all = allowed_cpus();
        let (first, last) = (&all[..1], &all[all.len() - 1..]);
        let build = || {
            pin(None, first);
            on_demand()
        };
        let pool = thread::scope(|threads| threads.spawn(build).join().unwrap());
        assert_eq!(cpus_of_next_worker(&pool, None), first);

        move_process(last);
        assert_eq!(cpus_of_next_worker(&pool, None), last);
    });
}

#[test]
fn busy_workers_never_undo_a_move() {
    in_own_process(|| {
        let (pool, all) = (Pool::new(2).unwrap(), allowed_cpus());
        for cpus in [&all[..1], &all].into_iter().cycle().take(400) {
            let handles = [(); 8].map(|()| pool.submit(|| ()).unwrap());
            move_process(cpus);
            handles.into_iter().for_each(|task| task.join().unwrap());
            assert!(threads().all(|thread| cpus_of(thread).unwrap() == cpus));
        }
    });
}
