//! A child of `fork` inherits a pool without its threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use handoff_pool::Pool;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::own_process::in_own_process;
use crate::support::*;

const WAYS_TO_LET_GO: [fn(Pool); 2] = [drop, Pool::detach];

/// Checks that `action` returns in a child, and gives the parent its pool back.
fn in_child(pool: Pool, action: impl FnOnce(Pool)) -> Pool {
    // SAFETY: the child runs only the code under test, and the C library's allocator survives a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: neither call has a precondition. The alarm ends a child that hangs.
        unsafe { libc::alarm(PATIENCE.as_secs() as u32) };
        let outcome = catch_unwind(AssertUnwindSafe(|| action(pool)));
        // SAFETY: as above.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let (_, status) = waitpid(Pid::from_raw(child), WaitOptions::empty())
        .unwrap()
        .unwrap();
    assert_eq!(status.exit_status(), Some(0), "{status:?}");
    pool
}

#[test]
fn a_child_can_let_go_of_an_idle_pool_and_build_its_own() {
    in_own_process(|| {
        for let_go in WAYS_TO_LET_GO {
            for idle in STRATEGIES {
                let pool = in_child(fixed(2, 4).idle(idle).build().unwrap(), |inherited| {
                    let own = fixed(2, 4).build().unwrap();
                    let_go(inherited);
                    assert_full_capacity(&own);
                });
                assert_full_capacity(&pool);
            }
        }
    });
}

#[test]
fn the_parents_queued_tasks_do_not_run_in_the_child() {
    in_own_process(|| {
        for let_go in WAYS_TO_LET_GO {
            let ((pool, gate), tally) = (busy(fixed(2, 4)), Tally::new());
            (0..4).for_each(|_| pool.execute(tally.task()).unwrap());
            let _pool = in_child(pool, |inherited| {
                let_go(inherited);
                stays_true("nothing runs", || tally.runs() == 0);
            });
            gate.open();
            tally.await_runs(4);
        }
    });
}

#[test]
fn a_child_can_let_go_whatever_the_other_threads_were_doing() {
    in_own_process(|| {
        let mut pool = elastic(0, 2, 2).keep_alive(Duration::ZERO).build().unwrap();
        let (submitter, done) = (pool.submitter(), AtomicBool::new(false));
        thread::scope(|threads| {
            let _stop = on_drop(|| done.store(true, SeqCst));
            threads.spawn(|| {
                while !done.load(SeqCst) {
                    (0..8).for_each(|_| drop(submitter.execute(|| ())));
                    submitter.wait_idle();
                }
            });
            for let_go in WAYS_TO_LET_GO.into_iter().cycle().take(200) {
                pool = in_child(pool, let_go);
            }
        });
    });
}
