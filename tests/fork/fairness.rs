//! Long fork-join work starves no other task, and goes on when that task has had its turn.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use handoff_pool::{Pool, Scope, Submitter};

use crate::alone;
use crate::support::*;

/// Work that lasts until a task that it submits has run, and a worker has then come back to it.
struct Endless<'a> {
    pool: &'a Submitter,
    other: Tally,
    steps_on_worker: AtomicUsize,
    is_over: AtomicBool,
}

impl Endless<'_> {
    fn check(work: impl Fn(&Endless<'_>)) {
        let pool = Pool::new(1).unwrap();
        let endless = Endless {
            pool: &pool,
            other: Tally::new(),
            steps_on_worker: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
        };
        work(&endless);
        assert!(!endless.goes_on());
    }

    fn step(&self) {
        if self.pool.current_thread_index().is_none() {
            std::thread::yield_now();
        } else if self.steps_on_worker.fetch_add(1, SeqCst) == 0 {
            self.pool.execute(self.other.task()).unwrap();
        } else if self.other.runs() == 1 {
            self.is_over.store(true, SeqCst);
        }
    }

    fn goes_on(&self) -> bool {
        !self.is_over.load(SeqCst)
    }

    fn steps(&self) -> impl Iterator<Item = ()> + Send {
        std::iter::repeat(()).take_while(|()| self.goes_on())
    }
}

#[test]
fn a_long_scope_gives_way() {
    fn relay<'scope>(scope: &'scope Scope<'scope, '_>, work: &'scope Endless<'_>) {
        work.step();
        if work.goes_on() {
            scope.spawn(move || relay(scope, work));
        }
    }
    alone(|| {
        Endless::check(|work| {
            work.pool
                .scope(|scope| (0..16).for_each(|_| relay(scope, work)))
        });
    });
}

#[test]
fn a_long_loop_gives_way() {
    alone(|| {
        Endless::check(|work| work.pool.for_each(work.steps(), |()| work.step()));
        Endless::check(|work| {
            let step = |_| {
                work.step();
                if work.goes_on() { Ok(()) } else { Err(()) }
            };
            work.pool.try_map(0_u64.., step).unwrap_err();
        });
    });
}

#[test]
fn a_long_map_iter_gives_way() {
    alone(|| {
        Endless::check(|work| {
            (work.pool).scope(|scope| {
                scope
                    .map_iter(work.steps(), |()| work.step())
                    .for_each(drop)
            });
        });
    });
}

#[test]
fn a_stream_of_short_calls_gives_way() {
    alone(|| {
        Endless::check(|work| {
            work.steps()
                .for_each(|()| work.pool.for_each(0..4, |_| work.step()))
        });
        Endless::check(|work| {
            work.steps()
                .for_each(|()| _ = work.pool.join(|| work.step(), || work.step()));
        });
    });
}
