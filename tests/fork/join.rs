//! `join`. Some of these make one half wait for the other, which a program must not, to show that
//! a free worker does take it.

use std::hint::black_box;
use std::rc::Rc;
use std::thread;

use handoff_pool::{Pool, Submitter};

use crate::support::*;
use crate::{Meeting, alone};

/// Calls `leaf` on each of `0..count`, and adds up the results.
pub fn tree(pool: &Submitter, count: usize, leaf: &(impl Fn(usize) -> usize + Sync)) -> usize {
    fn split(
        pool: &Submitter,
        from: usize,
        to: usize,
        leaf: &(impl Fn(usize) -> usize + Sync),
    ) -> usize {
        if to - from == 1 {
            return leaf(from);
        }
        let middle = from.midpoint(to);
        let (left, right) = pool.join(
            || split(pool, from, middle, leaf),
            || split(pool, middle, to, leaf),
        );
        left + right
    }
    split(pool, 0, count, leaf)
}

#[track_caller]
fn assert_join_works(pool: &Submitter) {
    assert_eq!(tree(pool, 100, &|leaf| leaf), 4950);
}

#[test]
fn both_halves_borrow_and_the_first_stays_on_the_caller() {
    alone(|| {
        let (pool, mut text) = (Pool::new(2).unwrap(), String::from("right"));
        let (local, caller) = (Rc::new(7), thread::current().id());
        let (a, b) = pool.join(
            || (Rc::clone(&local), thread::current().id()),
            || text.as_mut_str(),
        );
        b.make_ascii_uppercase();
        assert_eq!((*a.0, a.1, text.as_str()), (7, caller, "RIGHT"));
    });
}

#[test]
fn recursion_works_on_any_pool_from_any_thread() {
    alone(|| {
        for (idle, threads) in STRATEGIES
            .into_iter()
            .flat_map(|idle| [(idle, 1), (idle, 3)])
        {
            let pool = fixed(threads, 0).idle(idle).build().unwrap();
            (0..scaled(50)).for_each(|_| assert_join_works(&pool));
            on_worker(&pool, assert_join_works);
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_full_stopped_or_threadless_pool_leaves_the_work_to_the_caller() {
    alone(|| {
        for policy in policies() {
            let ((pool, gate), unrelated) = (busy(fixed(1, 1).on_full(policy)), Tally::new());
            pool.execute(unrelated.task()).unwrap();
            assert_join_works(&pool);
            assert_eq!(unrelated.runs_and_drops(), (0, 0));
            assert_eq!(pool.shutdown_now().len(), 1);
            assert_join_works(&pool);
            gate.open();
        }
        for fault in Fault::ALL {
            let builder = elastic(0, 2, 2).spawner(Starts::failing(fault).spawner());
            assert_join_works(&builder.build().unwrap());
        }
    });
}

#[test]
fn leaves_that_block_reach_every_worker_however_few_the_cpus() {
    alone(|| {
        for idle in STRATEGIES {
            let (pool, meeting) = (fixed(7, 0).idle(idle).build().unwrap(), Meeting::of(8));
            let attend = |_| {
                meeting.attend();
                1
            };
            assert_eq!(tree(&pool, 8, &attend), 8);
        }
    });
}

#[test]
fn a_worker_that_comes_free_takes_an_inner_half_too() {
    alone(|| {
        let ((pool, gate), meeting) = (busy(fixed(1, 0)), Meeting::of(2));
        let first = || {
            gate.open();
            meeting.attend();
        };
        pool.join(|| pool.join(first, || meeting.attend()), || ());
    });
}

#[test]
fn a_chain_that_has_stopped_forking_still_shares_its_older_halves() {
    fn chain(pool: &Submitter, level: usize, half: &(impl Fn(usize) + Sync)) {
        if level < 40 {
            pool.join(|| chain(pool, level + 1, half), || half(level));
        }
    }
    alone(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let (taken, caller) = (Log::new(), thread::current().id());
        chain(&pool, 0, &|level| {
            if thread::current().id() != caller {
                return taken.push(level);
            }
            gate.open();
            // Each return shares at least one more, from the far end.
            if level >= 30 {
                taken.await_count(40 - level);
            }
        });
        assert_eq!(taken.take()[..10], Vec::from_iter(0..10));
    });
}

#[test]
fn a_waiting_caller_helps_with_the_forks_of_its_own_half_and_nothing_else() {
    alone(|| {
        let (pool, unrelated) = (fixed(1, 4).build().unwrap(), Tally::new());
        let (stolen, helped) = (Meeting::of(2), Meeting::of(2));
        let second = || {
            stolen.attend();
            pool.execute(unrelated.task()).unwrap();
            stays_true("the queued task waits", || unrelated.runs() == 0);
            // By now the caller is asleep.
            pool.join(|| helped.attend(), || helped.attend());
            assert_eq!(unrelated.runs(), 0);
        };
        pool.join(|| stolen.attend(), second);
        unrelated.await_runs(1);
    });
}

#[test]
fn a_half_goes_only_to_the_pool_that_it_was_given_to() {
    alone(|| {
        let pools = [(); 2].map(|()| Pool::new(1).unwrap());
        let on = |index: usize, inside: &(dyn Fn() + Sync)| {
            let (pool, meeting) = (&pools[index], Meeting::of(2));
            let first = || {
                inside();
                meeting.attend();
            };
            let second = || {
                meeting.attend();
                pool.current_thread_index()
            };
            assert_eq!(pool.join(first, second).1, Some(0));
        };
        for _ in 0..scaled(20) {
            on(0, &|| on(1, &|| assert_join_works(&pools[0])));
            on(1, &|| on(0, &|| ()));
        }
    });
}

#[test]
fn joins_loops_and_scopes_work_in_a_thread_locals_destructor() {
    struct Late(Submitter, Log<usize>);
    impl Drop for Late {
        fn drop(&mut self) {
            let nested = |_| {
                self.0
                    .scope(|scope| scope.spawn(|| self.0.map(0..3, drop).len()).join().unwrap())
            };
            self.1.push(tree(&self.0, 4, &nested));
        }
    }
    thread_local!(static LATE: std::cell::OnceCell<Late> = const { std::cell::OnceCell::new() });
    alone(|| {
        let (pool, log) = (Pool::new(2).unwrap(), Log::new());
        let (late, early) = [(); 2].map(|()| Late(pool.submitter(), log.clone())).into();
        let user = thread::spawn(move || {
            LATE.with(|cell| drop(cell.set(late)));
            drop(early);
        });
        user.join().unwrap();
        assert_eq!(log.take(), [12, 12]);
    });
}

#[test]
#[cfg_attr(miri, ignore = "too deep")]
fn two_thousand_levels_fit_on_a_workers_stack() {
    /// Unoptimised frames are larger on Windows, where each has 32 bytes set aside for its callee.
    const LEVELS: usize = if cfg!(all(windows, debug_assertions)) {
        1000
    } else {
        2000
    };

    fn leftwards(pool: &Submitter, depth: usize) -> usize {
        if depth == 0 {
            0
        } else {
            pool.join(|| leftwards(pool, depth - 1), || ()).0 + 1
        }
    }
    fn rightwards(pool: &Submitter, depth: usize) -> usize {
        if depth == 0 {
            0
        } else {
            pool.join(|| (), || rightwards(pool, depth - 1)).1 + 1
        }
    }
    alone(|| {
        for threads in [1, 2] {
            let pool = Pool::new(threads).unwrap();
            assert_eq!(
                on_worker(&pool, |pool| leftwards(pool, black_box(LEVELS))),
                LEVELS
            );
            assert_eq!(
                on_worker(&pool, |pool| rightwards(pool, black_box(LEVELS))),
                LEVELS
            );
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "too deep")]
fn a_thousand_nested_scopes_fit_on_a_workers_stack() {
    fn nest(pool: &Submitter, depth: usize) -> usize {
        if depth == 0 {
            0
        } else {
            pool.scope(|_| nest(pool, depth - 1)) + 1
        }
    }
    alone(|| {
        assert_eq!(
            on_worker(&Pool::new(1).unwrap(), |pool| nest(pool, 1000)),
            1000
        )
    });
}

#[test]
fn a_half_that_the_caller_takes_from_the_only_worker_can_use_the_pool() {
    watched(|| {
        let pool = fixed(1, 1).build().unwrap();
        let (serial, tally) = (pool.lane().max_running(1).build().unwrap(), Tally::new());
        let (on_worker, on_caller) = (Gate::new(), Gate::new());
        let use_the_pool = || {
            on_caller.open();
            assert_eq!(pool.current_thread_index(), None);
            (0..3).for_each(|_| pool.execute(tally.task()).unwrap());
            let handles = [
                pool.submit(|| 1).unwrap(),
                serial.submit(|| 2).unwrap(),
                pool.spawn(async { 3 }).unwrap(),
            ];
            handles.map(|handle| handle.join().unwrap())
        };
        let fork_again = || {
            on_worker.open();
            pool.join(|| on_caller.pass(), use_the_pool).1
        };
        assert_eq!(pool.join(|| on_worker.pass(), fork_again).1, [1, 2, 3]);
        pool.wait_idle();
        assert_eq!((tally.runs(), pool.stats().completed), (3, 6));
    });
}
