//! The life of one pool with random settings, while everything happens to it at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use futures::executor::block_on;
use handoff_pool::{OnFull, Pool, PoolState, Task};

use crate::client::Client;
use crate::lanes::Lane;
use crate::ledger::{Ending, Ledger, Totals};
use crate::support::*;

const MOST_THREADS: usize = 4;

pub fn live_one_pool(mut rng: Rng) -> Totals {
    let ledger = Arc::<Ledger>::default();
    let (pool, policy) = random_pool(&mut rng, &ledger);
    let submitter = pool.submitter();
    let mut lanes = vec![Lane::new(pool.submitter(), usize::MAX, &policy)];
    let others = rng.choice([0, 0, 1, 2, 3]).unwrap();
    lanes.extend((0..others).map(|_| Lane::random(&pool, &mut rng, &ledger)));
    let mut clients: Vec<_> = (0..rng.usize(1..=4))
        .map(|_| {
            let client = Client::new(lanes.clone(), ledger.clone(), rng.fork(), 0);
            let actions = scaled(rng.usize(..60));
            thread::spawn(move || client.act(actions))
        })
        .collect();
    let mut await_clients = || clients.drain(..).for_each(|client| client.join().unwrap());

    (0..rng.usize(..8)).for_each(|_| meddle(&pool, &mut rng));
    if rng.u8(..3) > 0 {
        // With no shutdown to come to the rescue, a stranded task hangs here.
        await_clients();
        pool.wait_idle();
    }
    let ending = end(pool, &mut rng, &ledger);
    await_clients();

    let stats = submitter.stats();
    assert_eq!(
        (submitter.state(), stats.threads, stats.queued),
        (PoolState::Terminated, 0, 0)
    );
    assert!(stats.peak_threads <= MOST_THREADS, "{stats:?}");
    lanes.iter().for_each(|lane| lane.audit());
    let evicting = lanes.iter().filter(|lane| lane.evicts);
    let evictions: u64 = evicting.map(|lane| lane.submitter.stats().rejected).sum();
    ledger.audit(stats.expired, evictions, ending)
}

fn random_core_and_max(rng: &mut Rng) -> (usize, usize) {
    let max = rng.usize(1..=MOST_THREADS);
    (rng.usize(..=max), max)
}

pub fn random_duration(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.choice([0, 1, 20, 200]).unwrap())
}

fn random_keep_alive(rng: &mut Rng) -> Duration {
    if rng.bool() {
        random_duration(rng)
    } else {
        Duration::MAX
    }
}

/// A capacity and a policy.
pub fn random_queue(rng: &mut Rng, ledger: &Arc<Ledger>) -> (usize, OnFull) {
    let policy = match rng.choice(policies()).unwrap() {
        policy @ (OnFull::Block
        | OnFull::Reject
        | OnFull::CallerRuns
        | OnFull::DropOldest
        | OnFull::Spill) => policy,
        _ => OnFull::handler(task_runner(ledger)),
    };
    let evicts = matches!(policy, OnFull::DropOldest);
    let capacity = rng
        .choice([0, 1, 2, 7, 64])
        .unwrap()
        .max(usize::from(evicts));
    (capacity, policy)
}

fn random_pool(rng: &mut Rng, ledger: &Arc<Ledger>) -> (Pool, OnFull) {
    let ((capacity, policy), (core, max)) = (random_queue(rng, ledger), random_core_and_max(rng));
    let reporter = ledger.clone();
    let mut builder = elastic(core, max, capacity)
        .on_full(policy.clone())
        .idle(rng.choice(STRATEGIES).unwrap())
        .keep_alive(random_keep_alive(rng))
        .prestart(rng.bool())
        .grow_first(rng.bool())
        .retire_core_threads(rng.bool())
        .on_panic(move |payload| {
            if message_of(payload) != "spawner" {
                reporter.panics_reported.fetch_add(1, Relaxed);
            }
        });
    match rng.u8(..8) {
        0 => builder = builder.max_wait(random_duration(rng)),
        1 => builder = builder.time_tasks(|_| thread::yield_now()),
        _ => {}
    }
    if rng.bool() {
        builder = builder.max_spinners(rng.usize(..3));
    }
    if rng.u8(..4) == 0 {
        builder = builder
            .after_task(thread::yield_now)
            .on_thread_stop(|_| thread::yield_now());
    }
    if rng.u8(..4) == 0 {
        ledger.starts_may_fail.store(true, Relaxed);
        let (dice, ledger) = (Mutex::new(rng.fork()), ledger.clone());
        // A failed prestart would fail `build`.
        builder = builder.prestart(false).spawner(move |thread, worker| {
            let fault = Fault::ALL.get(dice.lock().unwrap().usize(..8)).copied();
            ledger
                .failed_starts
                .fetch_add(u64::from(fault.is_some()), Relaxed);
            spawn_with(fault, thread, worker)
        });
    }
    (builder.build().unwrap(), policy)
}

/// Runs a task that the pool gave back, and reports its panic as the pool would.
fn task_runner(ledger: &Arc<Ledger>) -> impl Fn(Task) + Send + Sync + use<> {
    let ledger = ledger.clone();
    move |task| {
        if catch_unwind(AssertUnwindSafe(|| task.run())).is_err() {
            ledger.panics_reported.fetch_add(1, Relaxed);
        }
    }
}

fn meddle(pool: &Pool, rng: &mut Rng) {
    match rng.u8(..6) {
        0..3 => {
            let (core, max) = random_core_and_max(rng);
            pool.resize(core, max).unwrap();
        }
        3 => pool.set_idle(rng.choice(STRATEGIES).unwrap()),
        4 => pool.set_keep_alive(random_keep_alive(rng)),
        _ => pool.keep_hot(random_duration(rng)),
    }
    thread::yield_now();
}

fn end(pool: Pool, rng: &mut Rng, ledger: &Arc<Ledger>) -> Ending {
    let ending = match rng.u8(..4) {
        0 => {
            drop(pool);
            return Ending::Stopped;
        }
        1 => {
            pool.shutdown();
            Ending::Drained
        }
        2 => {
            let unstarted = pool.shutdown_now();
            unstarted.into_iter().for_each(task_runner(ledger));
            Ending::Stopped
        }
        _ => {
            pool.shutdown_background();
            block_on(pool.terminated());
            Ending::Drained
        }
    };
    assert!(pool.wait_terminated(PATIENCE));
    ending
}
