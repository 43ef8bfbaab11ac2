//! An owner need not wait for ever for a stuck task: `detach` and `wait_idle_timeout`.

use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::{Pool, PoolState, RejectReason};

use crate::support::*;

#[test]
fn detach_refuses_outsiders_and_lets_tasks_and_their_children_finish() {
    watched(|| {
        let ((pool, gate), tally) = (busy(fixed(1, 1)), Tally::new());
        let (submitter, own_pool, child) = (pool.submitter(), pool.submitter(), tally.task());
        let parent = pool.submit(move || own_pool.execute(child).is_ok());
        pool.detach();
        assert_eq!(refusal(submitter.execute(|| ())), RejectReason::ShutDown);
        assert_eq!(submitter.state(), PoolState::Draining);

        gate.open();
        assert!(parent.unwrap().join().unwrap());
        eventually("it terminates", || {
            submitter.state() == PoolState::Terminated
        });
        assert_eq!(tally.runs(), 1);
    });
}

#[test]
fn a_detached_pool_stops_its_workers_and_frees_its_callbacks() {
    watched(|| {
        for idle in STRATEGIES {
            let (stopped, tally) = (Log::new(), Tally::new());
            let (log, token) = (stopped.sink(), tally.token());
            let builder = fixed(2, 1).idle(idle).on_thread_stop(move |index| {
                let _token = &token;
                log(index);
            });
            builder.build().unwrap().detach();
            eventually("the hook is dropped", || tally.drops() == 1);
            assert_eq!(stopped.take_sorted(), [0, 1]);
        }
    });
}

#[test]
fn a_timed_wait_for_idleness_says_which_came_first() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        assert!(pool.wait_idle_timeout(Duration::ZERO));

        let gate = occupy(&pool, 1);
        for timeout in [Duration::ZERO, BRIEF] {
            let start = Instant::now();
            assert!(!pool.wait_idle_timeout(timeout));
            assert!(start.elapsed() >= timeout);
        }
        thread::scope(|threads| {
            let pool = &pool;
            let waiters = [PATIENCE, Duration::MAX]
                .map(|timeout| threads.spawn(move || pool.wait_idle_timeout(timeout)));
            stays_true("they wait", || {
                !waiters.iter().any(|waiter| waiter.is_finished())
            });
            gate.open();
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [true; 2]);
        });
    });
}
