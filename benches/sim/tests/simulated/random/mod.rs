//! Random operations from 8 to 32 threads on a random pool, with every task accounted for.

mod borrowing;
mod client;
mod lanes;
mod ledger;
mod suspending;

use crate::support::{Counter, for_each_seed, pick, sleep, some_time};
use client::{Client, Planned};
use fastrand::Rng;
use lanes::{Lane, any_capacity};
use ledger::Ledger;
use simulated_pool::machine::{MS, Samples, now};
use simulated_pool::primitives::thread;
use simulated_pool::{IdleStrategy, OnFull, Pool, Task};
use std::sync::Arc;
use std::time::Duration;

const MOST_WORKERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The clients finish, and the pool is left to itself.
    Rest,
    Drop,
    Shutdown,
    ShutdownNow,
}

#[test]
fn every_task_has_one_outcome() {
    for_each_seed(300, |mut random| {
        use Ending::*;
        let ending = pick(&mut random, [Rest, Rest, Rest, Drop, Shutdown, ShutdownNow]);
        let on_full = any_policy(&mut random);
        let failures = Samples::default();
        let pool = any_pool(&mut random, on_full.clone(), failures.clone());
        let mut lanes = vec![Arc::new(Lane::new(pool.submitter(), &on_full, ending))];
        for _ in 0..pick(&mut random, [0, 1, 4]) {
            lanes.push(Lane::any(&pool, &mut random, ending));
        }
        let mut client = Client {
            lane: Arc::clone(&lanes[0]),
            lanes: lanes.into(),
            ledger: Ledger::default(),
            random: random.fork(),
            ending,
            name: 0,
            depth: 0,
        };
        let clients: Vec<_> = (0..random.usize(4..=16))
            .map(|_| start(client.fork()))
            .collect();
        reconfigure(&pool, &mut random);

        match ending {
            Shutdown => pool.shutdown(),
            ShutdownNow => drop(pool.shutdown_now()),
            Rest | Drop => {}
        }
        let pool = (ending != Drop).then_some(pool);
        clients
            .into_iter()
            .for_each(|client| client.join().unwrap());
        wait_until_settled(&client.ledger);
        match pool {
            Some(pool) if ending == Rest => check_admission(&pool),
            Some(pool) => assert!(pool.wait_terminated(Duration::MAX)),
            None => {}
        }
        client.ledger.audit();
        assert_eq!(failures.count(), 0, "an assertion failed inside a task");
    });
}

fn any_policy(random: &mut Rng) -> OnFull {
    match random.u32(..8) {
        0 => OnFull::Reject,
        1 => OnFull::CallerRuns,
        2 => OnFull::DropOldest,
        3 => OnFull::Spill,
        4 => OnFull::handler(Task::run),
        _ => OnFull::Block,
    }
}

fn any_idle_strategy(random: &mut Rng) -> IdleStrategy {
    match random.u32(..6) {
        0 => IdleStrategy::Park,
        1 => IdleStrategy::SpinFor(Duration::from_nanos(some_time(random, 17))),
        _ => IdleStrategy::Adaptive,
    }
}

fn any_size(random: &mut Rng) -> (usize, usize) {
    let max = random.usize(4..=MOST_WORKERS);
    (pick(random, [0, 1, max / 2, max, max]), max)
}

fn any_pool(random: &mut Rng, on_full: OnFull, failures: Samples) -> Pool {
    let (core, max) = any_size(random);
    Pool::builder()
        .core_threads(core)
        .max_threads(max)
        .queue_capacity(any_capacity(random, &on_full))
        .keep_alive(Duration::from_nanos(pick(
            random,
            [0, MS / 50, MS, 100_000 * MS],
        )))
        .prestart(random.bool())
        .grow_first(random.bool())
        .retire_core_threads(random.u32(..4) == 0)
        .idle(any_idle_strategy(random))
        .on_full(on_full)
        .on_thread_start(|index| assert!(index < MOST_WORKERS))
        .on_panic(move |payload| {
            if !payload.is::<Planned>() {
                failures.record(now());
            }
        })
        .build()
        .unwrap()
}

fn start(mut client: Client) -> thread::JoinHandle<()> {
    thread::spawn(move || (0..30).for_each(|_| client.act()))
}

/// Changes the pool's settings while the clients work.
fn reconfigure(pool: &Pool, random: &mut Rng) {
    for _ in 0..random.u32(..6) {
        sleep(some_time(random, 21));
        match random.u32(..4) {
            0 => pool.set_idle(any_idle_strategy(random)),
            1 => pool.set_keep_alive(Duration::from_nanos(some_time(random, 20))),
            _ => {
                let (core, max) = any_size(random);
                pool.resize(core, max).unwrap();
            }
        }
    }
}

/// Makes no call on the pool, which might rescue a stranded task.
fn wait_until_settled(ledger: &Ledger) {
    let deadline = now() + 60_000 * MS;
    while !ledger.is_settled() {
        assert!(now() < deadline, "a task is stranded");
        sleep(10 * MS);
    }
}

/// Whatever has happened, the pool has exactly its room, and can put every worker to work.
fn check_admission(pool: &Pool) {
    // A worker that retires meanwhile may start its own replacement, which is busy until it runs.
    pool.set_keep_alive(Duration::MAX);
    sleep(1_000 * MS);
    pool.wait_idle();
    assert_eq!(pool.stats().queued, 0);
    let (started, release) = (Counter::new(), Counter::new());
    let blocker = || {
        let (started, release) = (Arc::clone(&started), Arc::clone(&release));
        move || {
            started.add();
            release.wait_for(1);
        }
    };
    let room = pool.max_threads() + pool.queue_capacity();
    let accepted = (0..=room)
        .take_while(|_| pool.try_execute(blocker()).is_ok())
        .count();
    if accepted == room {
        started.wait_for(pool.max_threads());
    }
    release.add();
    assert_eq!(accepted, room);
}
