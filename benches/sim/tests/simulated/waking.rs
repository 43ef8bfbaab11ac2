//! No task waits while a worker could run it.

use crate::support::{Counter, for_each_seed, pick, sleep, some_time};
use simulated_pool::machine::{MS, Machine, Samples, US, instant_at, now, work};
use simulated_pool::primitives::thread;
use simulated_pool::{IdleStrategy, Pool};
use std::sync::Arc;

/// Each round's last tasks wait for each other, and need every worker. One that is left asleep ends
/// the run as a deadlock.
#[test]
fn every_worker_is_found_when_all_are_needed() {
    const ROUNDS: usize = 6;
    for_each_seed(200, |mut random| {
        let workers = random.usize(4..=16);
        let pool = Pool::builder()
            .threads(workers)
            .queue_capacity(pick(&mut random, [0, 2, 64, 1024]))
            .idle(pick(
                &mut random,
                [IdleStrategy::Adaptive, IdleStrategy::Park],
            ))
            .build()
            .unwrap();
        let arrived = Counter::new();
        let client = |_| {
            let (pool, arrived, mut random) =
                (pool.submitter(), Arc::clone(&arrived), random.fork());
            thread::spawn(move || {
                for round in 1..=ROUNDS {
                    sleep(some_time(&mut random, 20));
                    for _ in 0..pick(&mut random, [0, 0, 3, 50]) {
                        let length = some_time(&mut random, 12);
                        pool.execute(move || work(length)).unwrap();
                    }
                    let theirs = Arc::clone(&arrived);
                    let meet = move || {
                        theirs.add();
                        theirs.wait_for(round * workers);
                    };
                    let soon = instant_at(now() + some_time(&mut random, 20));
                    match random.u32(..4) {
                        0 => drop(pool.spawn(async move { meet() }).unwrap()),
                        1 => drop(pool.submit_at(soon, meet).unwrap()),
                        _ => pool.execute(meet).unwrap(),
                    }
                    arrived.wait_for(round * workers);
                }
            })
        };
        let clients: Vec<_> = (0..workers).map(client).collect();
        // Workers come and go meanwhile, but there are always enough.
        for _ in 0..pick(&mut random, [0, 20]) {
            let size = workers + pick(&mut random, [0, 0, 1, 4]);
            pool.resize(size, size).unwrap();
            sleep(some_time(&mut random, 20));
        }
        clients
            .into_iter()
            .for_each(|client| client.join().unwrap());
    });
}

/// Without a limit on the workers that pop at once, this takes four times the ideal.
#[test]
fn sixty_three_workers_do_not_choke_the_queue() {
    const TASK: u64 = 10 * US;
    const TASKS_EACH: u64 = 300;
    let elapsed = Machine::with_cpus(64).run(|| {
        let (pool, start) = (Pool::new(63).unwrap(), now());
        (0..63 * TASKS_EACH).for_each(|_| pool.execute(|| work(TASK)).unwrap());
        pool.wait_idle();
        now() - start
    });
    assert!(elapsed < 3 * TASKS_EACH * TASK / 2, "{elapsed} ns");
}

/// Windows may round every timed sleep up to this.
const COARSE_TIMER: u64 = 15_600 * US;

#[test]
fn a_task_behind_blockers_after_a_flood_waits_for_no_timer() {
    for (cpus, flood) in [(2, 2_000), (4, 100), (4, 2_000), (16, 2_000), (16, 20_000)] {
        let machine = Machine {
            timer_granularity: COARSE_TIMER,
            ..Machine::with_cpus(cpus)
        };
        let waits = machine.run(move || {
            let (pool, waits) = (Pool::new(8).unwrap(), Samples::default());
            for _ in 0..5 {
                (0..flood).for_each(|_| pool.execute(|| ()).unwrap());
                (0..2).for_each(|_| pool.execute(|| sleep(50 * MS)).unwrap());
                let sent = now();
                waits.record(pool.submit(now).unwrap().join().unwrap() - sent);
                pool.wait_idle();
            }
            waits
        });
        let longest = waits.percentile(100);
        assert!(
            longest < MS,
            "{longest} ns after {flood} tasks on {cpus} CPUs"
        );
    }
}
