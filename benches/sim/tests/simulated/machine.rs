//! The simulator itself: it repeats, it shows the cliffs that are put in, and it reports failures.

use crate::support::{Counter, sleep};
use crossbeam_utils::CachePadded;
use simulated_pool::Pool;
use simulated_pool::machine::{MS, Machine, US, now, take_hot_spots, usage, work};
use simulated_pool::primitives::{AtomicU64, spin_round, thread};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How long `threads` threads take to run `body`, with their indices.
fn time_together(
    machine: Machine,
    threads: usize,
    body: impl Fn(usize) + Send + Sync + 'static,
) -> u64 {
    machine.run(move || {
        let body = Arc::new(body);
        let spawn = |index| {
            let body = Arc::clone(&body);
            thread::spawn(move || body(index))
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        now()
    })
}

#[test]
fn a_run_depends_on_its_seed_and_not_on_the_heap() {
    let run = |seed| {
        let machine = Machine {
            seed,
            preempt_one_in: Some(1_000),
            ..Machine::with_cpus(8)
        };
        machine.run(|| {
            let pool = Pool::new(8).unwrap();
            let handles: Vec<_> = (0..500).map(|_| pool.submit(now).unwrap()).collect();
            let starts: Vec<_> = handles
                .into_iter()
                .map(|handle| handle.join().unwrap())
                .collect();
            (starts, usage())
        })
    };
    let first = run(1);
    let _clutter: Vec<_> = (0..1_000).map(|size| vec![1_u8; size]).collect();
    assert_eq!(run(1), first);
    assert_ne!(run(2), first);
}

#[test]
fn false_sharing_shows() {
    fn count(counter: &AtomicU64) {
        for _ in 0..20_000 {
            counter.fetch_add(1, Relaxed);
            work(50);
        }
    }
    let packed: Box<[AtomicU64; 8]> = Box::default();
    let padded: Box<[CachePadded<AtomicU64>; 8]> = Box::default();
    let machine = Machine::with_cpus(9);
    let packed = time_together(machine, 8, move |index| count(&packed[index]));
    let padded = time_together(machine, 8, move |index| count(&padded[index]));
    // Eight CPUs take turns at the line, and one may count twice in its turn.
    assert!(packed > 3 * padded, "{packed} and {padded} ns");
}

#[test]
fn a_contended_counter_in_each_task_caps_throughput_and_is_the_hottest_line() {
    const TASKS: u64 = 5_000;
    let flood = |additions| {
        Machine::with_cpus(16).run(move || {
            let (pool, counter) = (Pool::new(15).unwrap(), Arc::new(AtomicU64::new(0)));
            let start = now();
            for _ in 0..TASKS {
                let counter = Arc::clone(&counter);
                let task = move || {
                    for step in 0..50 {
                        work(100);
                        if step < additions {
                            counter.fetch_add(1, Relaxed);
                        }
                    }
                };
                pool.execute(task).unwrap();
            }
            pool.wait_idle();
            (now() - start, take_hot_spots()[0].site.file())
        })
    };
    let ((free, _), (contended, hottest)) = (flood(0), flood(50));
    assert!(contended > 4 * free, "{contended} and {free} ns");
    assert_eq!(hottest, file!());
}

#[test]
fn a_store_reaches_a_spinner_in_two_transfers() {
    let machine = Machine::with_cpus(2);
    let delay = machine.run(|| {
        let flag = Arc::new(AtomicU64::new(0));
        let theirs = Arc::clone(&flag);
        let spinner = thread::spawn(move || {
            while spin_round(|| (theirs.load(Relaxed) == 1).then_some(())).is_none() {}
            now()
        });
        work(MS);
        let stored = now();
        flag.store(1, Relaxed);
        spinner.join().unwrap() - stored
    });
    let transfers = delay as f64 / machine.costs.transfer as f64;
    assert!((1.5..2.7).contains(&transfers), "{delay} ns");
}

#[test]
fn threads_share_cpus_by_time_slices() {
    let ends = simulated_pool::machine::Samples::default();
    let theirs = ends.clone();
    time_together(Machine::with_cpus(2), 6, move |_| {
        work(100 * MS);
        theirs.record(now());
    });
    assert!(ends.percentile(0) > 280 * MS && ends.percentile(100) < 310 * MS);
}

#[test]
fn a_sleep_ends_on_the_timers_next_tick() {
    let machine = Machine {
        timer_granularity: 15_600 * US,
        ..Machine::with_cpus(1)
    };
    let woken = machine.run(|| {
        sleep(US);
        now()
    });
    assert_eq!(woken, 15_600 * US + machine.costs.wake_latency);
}

#[test]
fn a_failure_names_its_seed_and_cause() {
    let machine = Machine {
        seed: 17,
        step_limit: 1_000,
        ..Machine::with_cpus(2)
    };
    let failures: [(fn(), _); 3] = [
        (|| Counter::new().wait_for(1), "deadlock"),
        (
            || loop {
                thread::yield_now()
            },
            "too many steps",
        ),
        (
            || _ = thread::spawn(|| std::panic::resume_unwind(Box::new("oops"))),
            "oops",
        ),
    ];
    for (main, cause) in failures {
        let report = machine.try_run(main).unwrap_err().to_string();
        assert!(
            report.contains("seed 17") && report.contains(cause),
            "{report}"
        );
    }
}
