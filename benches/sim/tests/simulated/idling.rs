//! When idle workers spin, sleep and wake, under the default settings.

use crate::support::sleep;
use simulated_pool::machine::{
    MS, Machine, Samples, US, Usage, instant_at, now, spin_until, usage, work,
};
use simulated_pool::primitives::thread;
use simulated_pool::{IdleStrategy, Pool};
use std::ops::ControlFlow;
use std::time::Duration;

/// Sends an empty task every `period`, and returns their waits and what the machine used meanwhile.
fn stream(pool: &Pool, period: u64, tasks: u64) -> (Samples, Usage) {
    let (waits, before, start) = (Samples::default(), usage(), now());
    for tick in 1..=tasks {
        spin_until(start + tick * period);
        let (waits, sent) = (waits.clone(), now());
        pool.execute(move || waits.record(now() - sent)).unwrap();
    }
    (waits, before.since())
}

#[test]
fn a_worker_wakes_ahead_of_a_periodic_task() {
    for (period, most_cpu) in [(MS, 0.15), (10 * MS, 0.03)] {
        let (waits, used) = Machine::with_cpus(4).run(move || {
            let pool = Pool::new(3).unwrap();
            stream(&pool, period, 100);
            stream(&pool, period, 100)
        });
        assert!(waits.percentile(90) < US, "{} ns", waits.percentile(90));
        assert!(used.busy_cpus() < most_cpu, "{}", used.busy_cpus());
    }
}

#[test]
fn timers_and_spinning_stop_when_the_tasks_do() {
    for period in [0, 20 * US, MS, 10 * MS] {
        let used = Machine::with_cpus(16).run(move || {
            let pool = Pool::new(16).unwrap();
            stream(&pool, period, 200);
            sleep(500 * MS);
            let before = usage();
            sleep(3_600_000 * MS);
            before.since()
        });
        // The one wake-up is this thread's.
        assert_eq!(
            (used.others_cpu_time, used.wakeups),
            (0, 1),
            "{period} ns apart"
        );
    }
}

/// A worker that can't wake on time must neither spin through the whole period, nor delay a task.
#[test]
fn a_coarse_timer_costs_a_periodic_task_only_a_wake_up() {
    let machine = Machine {
        timer_granularity: 15_600 * US,
        ..Machine::with_cpus(4)
    };
    for period in [MS, 5 * MS, 20 * MS] {
        let (waits, used) = machine.run(move || stream(&Pool::new(3).unwrap(), period, 300));
        assert!(waits.percentile(100) < 2 * machine.costs.wake_latency);
        assert!(
            used.busy_cpus() < 0.15,
            "{} at {period} ns",
            used.busy_cpus()
        );
    }
}

#[test]
fn a_distant_timer_costs_no_cpu_and_a_cancelled_one_stops() {
    const HOUR: u64 = 3_600_000 * MS;
    Machine::with_cpus(8).run(|| {
        let pool = Pool::new(8).unwrap();
        let distant = pool.submit_at(instant_at(HOUR), now).unwrap();
        let ticking = pool
            .submit_every(Duration::from_millis(1), || ControlFlow::<()>::Continue(()))
            .unwrap();
        sleep(50 * MS);
        assert!(ticking.cancel());
        sleep(500 * MS);
        let before = usage();
        sleep(HOUR / 2);
        let used = before.since();
        assert_eq!((used.others_cpu_time, used.wakeups), (0, 1));
        assert!((HOUR..HOUR + 100 * US).contains(&distant.join().unwrap()));
    });
}

#[test]
fn nobody_spins_on_one_cpu() {
    let cpu_time = |idle| {
        Machine::with_cpus(1).run(move || {
            let pool = Pool::builder().threads(4).idle(idle).build().unwrap();
            let before = usage();
            for _ in 0..200 {
                pool.submit(|| ()).unwrap().join().unwrap();
                sleep(20 * US);
            }
            before.since().others_cpu_time
        })
    };
    let (adaptive, parked) = (
        cpu_time(IdleStrategy::Adaptive),
        cpu_time(IdleStrategy::Park),
    );
    assert!(adaptive < parked + 200 * US, "{adaptive} and {parked} ns");
}

/// Every CPU has a thread with work to do. A worker that spun between tasks would take a whole CPU
/// from them.
#[test]
fn workers_back_off_in_a_crowd() {
    const WORK: u64 = 300 * MS;
    for cpus in [2, 4, 16] {
        let finished = Machine::with_cpus(cpus).run(move || {
            let (pool, start, ends) = (Pool::new(cpus).unwrap(), now(), Samples::default());
            let hog = |_| {
                let ends = ends.clone();
                thread::spawn(move || {
                    work(WORK);
                    ends.record(now() - start);
                })
            };
            let hogs: Vec<_> = (0..cpus).map(hog).collect();
            while !hogs.iter().all(thread::JoinHandle::is_finished) {
                pool.execute(|| ()).unwrap();
                sleep(50 * US);
            }
            ends.percentile(100)
        });
        let lost_cpus = cpus as f64 * (1.0 - WORK as f64 / finished as f64);
        assert!(lost_cpus < 0.4, "{lost_cpus} of {cpus} CPUs");
    }
}

#[test]
fn spinners_stay_below_the_cpu_count_over_all_pools() {
    for cpus in [2, 4, 16] {
        let used = Machine::with_cpus(cpus).run(move || {
            let pools: Vec<_> = (0..4).map(|_| Pool::new(cpus).unwrap()).collect();
            pools
                .iter()
                .for_each(|pool| pool.keep_hot(Duration::from_millis(100)));
            sleep(10 * MS);
            let before = usage();
            sleep(10 * MS);
            before.since()
        });
        let spinners = used.busy_cpus();
        assert!(
            spinners > 0.9 && spinners < cpus as f64 - 0.9,
            "{spinners} on {cpus} CPUs"
        );
    }
}
