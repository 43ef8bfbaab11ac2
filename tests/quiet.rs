//! Whether idle workers spin or sleep, as the kernel sees it.
#![cfg(all(target_os = "linux", not(miri)))]

mod support;

use std::time::{Duration, Instant};

use handoff_pool::{Builder, IdleStrategy, Pool};
use support::procfs::OsThread;
use support::*;

struct Observed {
    pool: Pool,
    workers: Vec<OsThread>,
}

impl Observed {
    /// A pool whose workers have all just been busy.
    fn after_work(builder: Builder) -> Self {
        let workers = Log::new();
        let log = workers.sink();
        let pool = builder
            .on_thread_start(move |_| log(OsThread::current()))
            .build()
            .unwrap();
        occupy(&pool, pool.max_threads()).open();
        pool.wait_idle();
        Self {
            pool,
            workers: workers.take(),
        }
    }

    fn spinners(&self) -> usize {
        self.workers
            .iter()
            .filter(|worker| !worker.is_asleep())
            .count()
    }

    fn context_switches(&self) -> usize {
        self.workers.iter().map(OsThread::context_switches).sum()
    }

    /// Waits for a whole `period` in which `condition` holds.
    #[track_caller]
    fn await_steady(what: &str, period: Duration, mut condition: impl FnMut() -> bool) {
        let mut since = Instant::now();
        eventually(what, || {
            if !condition() {
                since = Instant::now();
            }
            since.elapsed() > period
        });
    }

    #[track_caller]
    fn await_spinners(&self, count: usize) {
        Self::await_steady(&format!("{count} workers spin"), 5 * BRIEF, || {
            self.spinners() == count
        });
    }

    /// Waits until the workers sleep, and no timer wakes them.
    #[track_caller]
    fn await_silence(&self, period: Duration) {
        let mut switches = 0;
        Self::await_steady("the pool is silent", period, || {
            let before = std::mem::replace(&mut switches, self.context_switches());
            before == switches && self.spinners() == 0
        });
    }
}

#[test]
fn a_quiet_default_pool_makes_no_context_switches() {
    watched(|| {
        let observed = Observed::after_work(Pool::builder());
        (0..1000).for_each(|_| on_worker(&observed.pool, |_| ()));
        observed.await_silence(Duration::from_millis(1200));
    });
}

#[test]
fn core_workers_set_no_keep_alive_timer() {
    watched(|| {
        for idle in [
            IdleStrategy::Adaptive,
            IdleStrategy::Park,
            IdleStrategy::SpinFor(BRIEF),
        ] {
            Observed::after_work(fixed(2, 0).idle(idle).keep_alive(BRIEF))
                .await_silence(10 * BRIEF);
        }
    });
}

#[test]
fn set_idle_reaches_sleeping_and_spinning_workers() {
    watched(|| {
        let observed = Observed::after_work(fixed(2, 0).idle(IdleStrategy::Park));
        observed.await_spinners(0);
        observed.pool.set_idle(IdleStrategy::Spin);
        observed.await_spinners(2);
        observed.pool.set_idle(IdleStrategy::Park);
        observed.await_spinners(0);
    });
}

#[test]
fn max_spinners_sends_the_others_to_sleep() {
    watched(|| {
        for cap in [0, 1] {
            let observed =
                Observed::after_work(fixed(3, 0).idle(IdleStrategy::Spin).max_spinners(cap));
            observed.await_spinners(cap);
            assert_full_capacity(&observed.pool);
            observed.await_spinners(cap);
        }
    });
}

#[test]
fn a_spinner_is_chosen_before_a_sleeper() {
    watched(|| {
        let observed = Observed::after_work(fixed(3, 0).idle(IdleStrategy::Spin).max_spinners(1));
        observed.await_spinners(1);
        let wakeups = observed.pool.stats().wakeups;
        (0..200).for_each(|_| on_worker(&observed.pool, |_| ()));
        assert_eq!(observed.pool.stats().wakeups, wakeups);
    });
}

#[test]
fn keep_hot_wakes_workers_within_the_cap() {
    watched(|| {
        let observed = Observed::after_work(
            fixed(3, 0)
                .idle(IdleStrategy::SpinFor(Duration::ZERO))
                .max_spinners(2),
        );
        observed.pool.keep_hot(BRIEF);
        observed.await_spinners(0);
        observed.pool.keep_hot(Duration::MAX);
        observed.await_spinners(2);
    });
}

#[test]
fn keep_hot_takes_the_seat_of_a_busy_worker() {
    watched(|| {
        let observed = Observed::after_work(
            fixed(2, 0)
                .idle(IdleStrategy::SpinFor(Duration::MAX))
                .max_spinners(1),
        );
        observed.await_spinners(1);
        let gate = occupy(&observed.pool, 1);
        observed.await_spinners(0);
        observed.pool.keep_hot(Duration::MAX);
        observed.await_spinners(1);
        gate.open();
    });
}

#[test]
fn keep_hot_does_nothing_under_park() {
    watched(|| {
        let observed = Observed::after_work(fixed(2, 0).idle(IdleStrategy::Park));
        observed.pool.keep_hot(Duration::MAX);
        observed.await_spinners(0);
    });
}

#[test]
fn adaptive_does_not_spin_on_one_cpu_even_when_kept_hot() {
    watched(|| {
        let cpu = rustix::thread::sched_getcpu();
        let observed = Observed::after_work(fixed(2, 0).pin_to([cpu]));
        observed.pool.keep_hot(Duration::MAX);
        observed.await_spinners(0);
    });
}

#[test]
fn callers_that_wait_for_long_sleep() {
    let waits: [fn(&Pool, &Gate); 4] = [
        |pool, gate| (0..2).for_each(|_| pool.execute(gate.task()).unwrap()),
        |pool, gate| pool.submit(gate.task()).unwrap().join().unwrap(),
        |pool, gate| {
            pool.execute(gate.task()).unwrap();
            pool.wait_idle();
        },
        |pool, gate| {
            pool.scope(|scope| {
                scope.spawn(gate.task());
                gate.await_arrivals(1);
            });
        },
    ];
    watched(move || {
        for wait in waits {
            let (pool, gate, caller) = (
                fixed(1, 0).build().unwrap(),
                Gate::new(),
                OsThread::current(),
            );
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    let _release = on_drop(|| gate.open());
                    Observed::await_steady("the caller sleeps", 5 * BRIEF, || caller.is_asleep());
                });
                wait(&pool, &gate);
            });
        }
    });
}

#[test]
fn the_default_strategy_spins_between_round_trips() {
    watched(|| {
        let has_spare_cpu = std::thread::available_parallelism().unwrap().get() > 1;
        // A new pool each time, since one that has met a crowd backs off for a while.
        let needs_few_wakeups = || {
            let pool = Pool::new(1).unwrap();
            (0..200).for_each(|_| on_worker(&pool, |_| ()));
            let stats = pool.stats();
            stats.handed_off > stats.wakeups + 100
        };
        if has_spare_cpu {
            eventually("most tasks meet a spinning worker", needs_few_wakeups);
        }
    });
}
