//! A program that counts on a pool, rightly and wrongly, with a model of each.

#[cfg(loom)]
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use handoff_pool::Submitter;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub fn increment(count: &AtomicUsize) {
    count.fetch_add(1, Relaxed);
}

/// Loses an update if two threads read before either writes.
pub fn increment_racily(count: &AtomicUsize) {
    count.store(count.load(Relaxed) + 1, Relaxed);
}

/// Counts once on the pool and once on this thread.
pub fn count_twice(pool: &Submitter, increment: fn(&AtomicUsize)) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let shared = Arc::clone(&count);
    let task = pool.submit(move || increment(&shared)).unwrap();
    increment(&count);
    task.join().unwrap();
    count.load(Relaxed)
}

/// Counts in two futures, one of which sleeps first, and once on this thread.
pub fn count_in_futures(pool: &Submitter, increment: fn(&AtomicUsize)) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let (first, second) = (Arc::clone(&count), Arc::clone(&count));
    let sleep = pool.sleep_until(Instant::now() + Duration::from_secs(1));
    let sleeper = pool.spawn(async move {
        sleep.await;
        increment(&first);
    });
    let follower = pool.spawn(async move {
        sleeper.unwrap().await.unwrap();
        increment(&second);
    });
    increment(&count);
    follower.unwrap().join().unwrap();
    count.load(Relaxed)
}

#[cfg(all(test, loom))]
mod models {
    use super::*;
    use handoff_pool::Pool;

    fn with_pool(preemptions: usize, program: fn(&Pool)) {
        let mut search = loom::model::Builder::new();
        search.preemption_bound = Some(preemptions);
        search.max_branches = 10_000;
        search.check(move || program(&Pool::builder().build().unwrap()));
    }

    #[test]
    fn a_right_program_passes() {
        with_pool(2, |pool| assert_eq!(count_twice(pool, increment), 2));
    }

    #[test]
    #[should_panic(expected = "an update was lost")]
    fn a_racy_program_is_caught() {
        with_pool(2, |pool| {
            assert_eq!(count_twice(pool, increment_racily), 2, "an update was lost")
        });
    }

    #[test]
    #[should_panic(expected = "wrong in a task")]
    fn a_panic_in_a_task_fails_the_model() {
        with_pool(2, |pool| {
            pool.execute(|| panic!("wrong in a task")).unwrap()
        });
    }

    #[test]
    fn futures_and_timers_work_too() {
        with_pool(1, |pool| assert_eq!(count_in_futures(pool, increment), 3));
    }

    #[test]
    #[should_panic(expected = "an update was lost")]
    fn a_race_with_a_timer_is_caught() {
        with_pool(2, |pool| {
            let count = count_in_futures(pool, increment_racily);
            assert_eq!(count, 3, "an update was lost");
        });
    }

    #[test]
    fn borrowing_tasks_work_too() {
        with_pool(2, |pool| {
            assert_eq!(pool.map([1, 2], |item| item * 2), [2, 4])
        });
    }
}
