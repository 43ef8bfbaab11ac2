//! Threads that fail to start while others count on them.

use crate::support::{
    Data, Held, Probe, Search, Signal, beside, block_on, failing_starts, one_worker, race,
    wait_until_others_block, workers,
};
use modelled_pool::{Pool, RejectReason, Submitter};
use std::future::poll_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::task::Poll;
use std::time::{Duration, Instant};

/// Submits a task and, if it is accepted, waits for it.
fn runs_or_comes_back(pool: &Submitter) -> bool {
    let probe = Probe::default();
    let refusal = pool.execute(probe.task()).err();
    match &refusal {
        None => probe.wait(),
        Some(refusal) => assert_eq!(refusal.reason(), RejectReason::SpawnFailed),
    }
    refusal.is_none()
}

/// Two threads submit to a pool with no worker. Returns how many were accepted.
fn two_submits(capacity: usize, failing: Range<usize>) -> usize {
    let builder = failing_starts(one_worker(capacity).prestart(false), failing);
    let pool = builder.build().unwrap();
    race(|| {
        let other = beside(&pool, runs_or_comes_back);
        usize::from(runs_or_comes_back(&pool)) + usize::from(other.join().unwrap())
    })
}

#[test]
fn a_failed_start_against_a_push() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([1, 2], || two_submits(1, 0..1));
}

#[test]
fn a_push_is_run_even_if_no_thread_ever_starts() {
    Search::preempting(2)
        .reading_stale(1)
        .expect([0, 1, 2], || two_submits(1, 0..usize::MAX));
}

#[test]
fn a_failed_start_against_a_waiter_for_room() {
    Search::preempting(2)
        .reading_stale(0)
        .expect([0], || two_submits(0, 0..usize::MAX));
}

#[test]
fn a_task_whose_thread_fails_goes_to_the_worker_that_there_is() {
    Search::preempting(2).check(|| {
        let builder = failing_starts(workers(2, 2, 1).prestart(false), 1..usize::MAX);
        let pool = builder.build().unwrap();
        let held = Held::worker_of(&pool);
        race(|| {
            held.release();
            assert!(runs_or_comes_back(&pool));
        });
    });
}

#[test]
fn a_thread_that_drops_its_worker_against_the_spawners_return() {
    Search::preempting(2).expect([false, true], || {
        let failed = AtomicBool::new(false);
        let builder = one_worker(1)
            .prestart(false)
            .spawner(move |thread, worker| {
                let works = failed.swap(true, Relaxed);
                thread.spawn(move || if works { worker.run() } else { drop(worker) })
            });
        let pool = builder.build().unwrap();
        race(|| runs_or_comes_back(&pool))
    });
}

#[test]
fn a_late_run_against_the_spawners_error() {
    Search::preempting(2).expect([false, true], || {
        let builder = one_worker(1).prestart(false).spawner(|thread, worker| {
            thread.spawn(|| worker.run())?;
            Err(std::io::Error::other("reported although the thread runs"))
        });
        let (pool, runs) = (builder.build().unwrap(), Data::default());
        let accepted = race(|| pool.execute(runs.task()).is_ok());
        drop(pool);
        assert_eq!(runs.get(), usize::from(accepted));
        accepted
    });
}

#[test]
fn a_failed_start_against_shutdown() {
    Search::preempting(2).expect([false, true], || {
        let builder = failing_starts(one_worker(1).prestart(false), 0..1);
        let (pool, runs) = (builder.build().unwrap(), Data::default());
        let task = runs.task();
        race(|| {
            let submitter = beside(&pool, |pool| pool.execute(task).is_ok());
            pool.shutdown();
            assert!(pool.wait_terminated(Duration::MAX));
            let ran = runs.get() == 1;
            assert_eq!(submitter.join().unwrap(), ran);
            ran
        })
    });
}

#[test]
fn a_failed_start_against_wait_idle() {
    Search::preempting(3).check(|| {
        let builder = failing_starts(one_worker(1).prestart(false), 0..1);
        let pool = builder.build().unwrap();
        race(|| {
            let submitter = beside(&pool, runs_or_comes_back);
            pool.wait_idle();
            assert!(!submitter.join().unwrap());
        });
    });
}

/// The lane's only permit went with a task to the worker that fails, and no other can start.
#[test]
fn a_late_failure_against_a_join_that_needs_its_permit() {
    Search::preempting(2).reading_stale(1).check(|| {
        let (starts, (keep, kept)) = (AtomicUsize::new(0), mpsc::channel());
        let builder = workers(1, 2, 1).grow_first(true);
        let builder = builder.spawner(move |thread, worker| match starts.fetch_add(1, Relaxed) {
            0 => thread.spawn(move || worker.run()),
            1 => {
                keep.send(worker).unwrap();
                thread.spawn(|| ())
            }
            _ => Err(std::io::Error::other("out of threads")),
        });
        let (pool, probe) = (builder.build().unwrap(), Probe::default());
        let lane = pool.lane().max_running(1).build().unwrap();
        let (inside, finish) = (lane.clone(), probe.task());
        let joiner = Held::before(&pool, move || {
            inside.submit(|| ()).unwrap().join().unwrap();
            finish();
        });
        lane.execute(|| ()).unwrap();
        let unstarted = kept.try_recv().unwrap();
        race(|| {
            joiner.release();
            drop(unstarted);
            probe.wait();
        });
    });
}

/// A wake never polls on its own thread, so whoever waits for the end must look after what it leaves.
fn a_wake_that_can_start_no_thread_against(end: fn(Pool)) {
    Search::preempting(2).reading_stale(1).check(move || {
        let builder = workers(0, 1, 1).keep_alive(Duration::ZERO);
        let pool = failing_starts(builder, 1..usize::MAX).build().unwrap();
        let (send, wakers) = mpsc::channel();
        let suspended = poll_fn(move |cx| {
            send.send(cx.waker().clone()).unwrap();
            Poll::<()>::Pending
        });
        let handle = pool.spawn(suspended).unwrap();
        wait_until_others_block();
        let waker = wakers.try_recv().unwrap();
        race(|| {
            let waking = loom::thread::spawn(move || waker.wake_by_ref());
            end(pool);
            waking.join().unwrap();
        });
        assert!(handle.join().unwrap_err().is_cancelled());
    });
}

#[test]
fn a_wake_that_can_start_no_thread_against_a_drop() {
    a_wake_that_can_start_no_thread_against(drop);
}

#[test]
fn a_wake_that_can_start_no_thread_against_an_await_of_the_end() {
    a_wake_that_can_start_no_thread_against(|pool| {
        let terminated = pool.terminated();
        pool.detach();
        block_on(terminated);
    });
}

#[test]
fn a_refusal_does_not_wait_for_the_spawner_that_a_timer_has_called() {
    Search::preempting(1).check(|| {
        let (inside, go_on, starts) = (Signal::default(), Signal::default(), AtomicUsize::new(0));
        let (enter, wait) = (inside.clone(), go_on.clone());
        let builder = workers(2, 2, 1).prestart(false);
        let builder = builder.spawner(move |thread, worker| {
            if starts.fetch_add(1, Relaxed) == 1 {
                enter.raise();
                wait.wait();
            }
            thread.spawn(|| worker.run())
        });
        let pool = builder.build().unwrap();
        pool.execute(|| {}).unwrap();
        pool.wait_idle();
        drop(pool.submit_at(Instant::now(), || {}).unwrap());
        inside.wait();
        assert!(race(|| pool.try_handoff(|| {})).is_err());
        go_on.raise();
    });
}
