//! A result on its way to its handle, and the race for a closure.

use crate::support::{Data, Held, SOON, Search, block_on, one_worker, poll_once, race, workers};
use modelled_pool::{IdleStrategy, JoinHandle};
use std::pin::Pin;
use std::sync::Arc;

/// Runs a task and checks that its effect is visible whenever `wait` says that it has finished.
fn publish_against(wait: fn(JoinHandle<()>) -> bool) -> bool {
    let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
    race(|| {
        let finished = wait(pool.submit(runs.task()).unwrap());
        assert!(!finished || runs.get() == 1);
        finished
    })
}

#[test]
fn join_against_publishing() {
    Search::preempting(3).expect([true], || publish_against(|handle| handle.join().is_ok()));
}

#[test]
fn a_timed_wait_against_publishing() {
    Search::preempting(3).expect([false, true], || {
        publish_against(|handle| handle.wait_timeout(SOON))
    });
}

#[test]
fn a_change_of_waker_against_publishing() {
    Search::preempting(3).expect([true], || {
        publish_against(|mut handle| {
            poll_once(Pin::new(&mut handle)).is_ready() || block_on(handle).is_ok()
        })
    });
}

#[test]
fn cancel_against_run() {
    Search::preempting(3).expect([false, true], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let held = Held::worker_of(&pool);
        let handle = pool.submit(runs.task()).unwrap();
        let cancelled = race(|| {
            held.release();
            let cancelled = handle.cancel();
            assert_eq!(handle.join().is_err(), cancelled);
            cancelled
        });
        drop(pool);
        assert_eq!(runs.get(), usize::from(!cancelled));
        cancelled
    });
}

/// The closure is in the mailbox if the worker was still spinning, and otherwise in the cell.
#[test]
fn cancel_and_join_against_a_start_on_a_spinner() {
    Search::preempting(2).expect([false, true], || {
        let pool = one_worker(1).idle(IdleStrategy::Spin).build().unwrap();
        let (held, runs) = (Held::worker_of(&pool), Data::default());
        let cancelled = race(|| {
            held.release_and_yield();
            let handle = pool.submit(runs.task()).unwrap();
            let cancelled = handle.cancel();
            assert_eq!(handle.join().is_err(), cancelled);
            assert_eq!(runs.get(), usize::from(!cancelled));
            cancelled
        });
        drop(pool);
        assert_eq!(runs.get(), usize::from(!cancelled));
        cancelled
    });
}

#[test]
fn a_result_is_dropped_once_when_its_handle_goes_first_or_last() {
    Search::preempting(3).check(|| {
        let (pool, result) = (one_worker(1).build().unwrap(), Arc::new(()));
        let returned = Arc::clone(&result);
        race(|| {
            let handle = pool.submit(move || returned).unwrap();
            let _finished = handle.wait_timeout(SOON);
            drop(handle);
        });
        pool.wait_idle();
        assert_eq!(Arc::strong_count(&result), 1);
    });
}

#[test]
fn a_parent_and_another_worker_reach_for_a_child() {
    Search::preempting(2).expect([false, true], || {
        let pool = workers(2, 2, 1).build().unwrap();
        let inner = pool.submitter();
        let parent = move || {
            let (runs, asked) = (Data::default(), inner.clone());
            let run = runs.task();
            let child = inner.submit(move || (run(), asked.current_thread_index()).1);
            let ran_on = child.unwrap().join().unwrap();
            assert_eq!(runs.get(), 1);
            ran_on == inner.current_thread_index()
        };
        race(|| pool.submit(parent).unwrap().join().unwrap())
    });
}

#[test]
fn a_joining_parent_against_shutdown_now() {
    Search::preempting(2).expect([0, 1], || {
        let (pool, runs) = (one_worker(1).build().unwrap(), Data::default());
        let slot = Arc::new(std::sync::Mutex::new(None::<JoinHandle<()>>));
        let child = Arc::clone(&slot);
        let held = Held::before(&pool, move || {
            let child = child.lock().unwrap().take();
            child.unwrap().join().unwrap();
        });
        let handle = pool.submit(runs.task()).unwrap();
        *slot.lock().unwrap() = Some(handle);
        let taken_back = race(|| {
            held.release();
            let tasks = pool.shutdown_now();
            let taken_back = tasks.len();
            // A task that came back is the holder's alone to run.
            assert!(taken_back == 0 || runs.get() == 0);
            tasks.into_iter().for_each(modelled_pool::Task::run);
            taken_back
        });
        drop(pool);
        assert_eq!(runs.get(), 1);
        taken_back
    });
}
