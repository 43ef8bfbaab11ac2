//! Patterns that punish a pool for guessing what comes next.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use handoff_pool::RejectReason;

use crate::contestants::{AnyPool, Kind};
use crate::harness::block::{Latencies, Sample, time_calls};
use crate::harness::clock::{MICROSECOND, MILLISECOND, now, spin_until, wait_until};
use crate::harness::host;
use crate::harness::schedule::Schedule;
use crate::harness::stamps::{Pacing, Target, stamp, time_starts};
use crate::harness::threads::CpuMeter;
use crate::harness::work::{churn, rounds_lasting, tallied, tally};

const DURATION: u64 = 20 * MILLISECOND;

fn flood(pool: &AnyPool, tasks: u64) {
    (0..tasks).for_each(|_| pool.execute(|| tally(1)));
}

/// Repeats a round that returns its own latency.
fn repeat(mut round: impl FnMut() -> u64) -> Sample {
    round();
    let (meter, end) = (CpuMeter::start(), now() + DURATION);
    let mut latencies = vec![round()];
    while now() < end {
        latencies.push(round());
    }
    Sample::of_latencies(latencies.into_iter().collect(), meter.stop())
}

/// From submit to start.
fn probe(pool: &AnyPool) -> u64 {
    let sent = now();
    pool.submit(now).join() - sent
}

pub fn small_batches(kind: Kind) -> Sample {
    let pool = kind.start(2);
    let (before, mut sent) = (tallied(), 0);
    let sample = time_calls(DURATION, |_| {
        flood(&pool, 100);
        pool.wait_idle();
        sent += 100;
    });
    assert_eq!(tallied() - before, sent);
    sample
}

pub fn after_sleeper(kind: Kind) -> Sample {
    let pool = kind.start(8);
    repeat(|| {
        flood(&pool, 2_000);
        pool.execute(|| thread::sleep(Duration::from_millis(1)));
        let latency = probe(&pool);
        pool.wait_idle();
        latency
    })
}

/// Any timed sleep may end 15.6 ms late, as on Windows.
pub fn coarse_timers(kind: Kind) -> Sample {
    let block = || {
        host::set_timer_slack(15_600 * MICROSECOND);
        let pool = kind.start(4);
        repeat(|| {
            flood(&pool, 2_000);
            let (release, released) = crossbeam_channel::bounded::<()>(0);
            for released in [released.clone(), released] {
                pool.execute(move || released.iter().for_each(drop));
            }
            let latency = probe(&pool);
            drop(release);
            pool.wait_idle();
            latency
        })
    };
    thread::scope(|scope| scope.spawn(block).join()).expect("the client ends")
}

/// How long a timed submit takes to give up, while a task computes on every CPU.
pub fn timeouts(kind: Kind) -> Sample {
    const TIMEOUT: Duration = Duration::from_micros(200);
    let pool = kind.start(host::cpus());
    let stopped = Arc::new(AtomicBool::new(false));
    let all_running = tallied() + host::cpus() as u64;
    for _ in 0..host::cpus() {
        let stopped = Arc::clone(&stopped);
        pool.execute(move || {
            tally(1);
            while !stopped.load(Relaxed) {
                churn(1000);
            }
        });
    }
    wait_until(|| tallied() == all_running);
    let sample = match &pool {
        AnyPool::Handoff(pool) => {
            while pool.try_execute(|| ()).is_ok() {}
            time_calls(DURATION, |_| {
                let rejected = pool.execute_timeout(|| (), TIMEOUT).err();
                assert!(rejected.is_some_and(|why| why.reason() == RejectReason::TimedOut));
            })
        }
        // Its own queue has no bound, so a full channel stands in.
        AnyPool::Channel(_) => {
            let (full, _receiver) = crossbeam_channel::bounded(0);
            time_calls(DURATION, |_| {
                assert!(full.send_timeout((), TIMEOUT).is_err());
            })
        }
    };
    stopped.store(true, Relaxed);
    sample
}

pub fn two_clients(kind: Kind) -> Sample {
    let pool = kind.start(2);
    let rounds = rounds_lasting(20 * MICROSECOND);
    let (expected, start_line) = (churn(rounds), Barrier::new(2));
    let client = || {
        start_line.wait();
        time_calls(2 * DURATION, |_| {
            assert_eq!(pool.submit(move || churn(rounds)).join(), expected);
        })
    };
    let [first, second] = thread::scope(|scope| {
        let other = scope.spawn(client);
        [client(), other.join().expect("the client ends")]
    });
    Sample {
        latencies: Latencies::merged([&first.latencies, &second.latencies]),
        cost: 1.0 / (1.0 / first.cost + 1.0 / second.cost),
        cpu: first.cpu,
    }
}

/// The cost is the percentage of rounds in which a worker with nothing to do was not to be had.
pub fn handoffs(kind: Kind) -> Sample {
    const ROUNDS: u64 = 50;
    const WORKERS: usize = 4;
    let any = kind.start(WORKERS);
    let AnyPool::Handoff(pool) = &any else {
        unreachable!("a channel pool has no try_handoff");
    };
    let mut refused = 0;
    for _ in 0..ROUNDS {
        let batch: Vec<_> = (0..200).map(|number| any.submit(move || number)).collect();
        for (number, handle) in (0..).zip(batch) {
            assert_eq!(handle.join(), number);
        }
        spin_until(now() + 20 * MICROSECOND);
        let (release, released) = crossbeam_channel::bounded::<()>(0);
        let mut accepted = 0;
        for released in vec![released; WORKERS] {
            let hold = move || released.iter().for_each(drop);
            accepted += usize::from(pool.try_handoff(hold).is_ok());
        }
        refused += u64::from(accepted < WORKERS);
        drop(release);
        pool.wait_idle();
    }
    Sample::of_batch(100 * refused, ROUNDS)
}

pub fn four_pools(kind: Kind) -> Sample {
    struct InTurn([AnyPool; 4]);

    impl Target for InTurn {
        fn send(&mut self, index: usize) {
            self.0[index % 4].execute(move || stamp(index));
        }
    }

    let mut pools = InTurn([2; 4].map(|workers| kind.start(workers)));
    let schedule = Schedule::steady(250 * MICROSECOND, 160).in_bursts(4);
    time_starts(&schedule, Pacing::Sleep, &mut pools)
}
