//! The life of one pool with random settings, while everything happens to it at once.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use futures::executor::block_on;
use handoff_pool::{JoinHandle, OnFull, Pool, PoolState, Submitter, Task};

use crate::ledger::{Entry, Fate, Ledger, Totals};
use crate::support::*;

const MOST_THREADS: usize = 4;

pub fn live_one_pool(mut rng: Rng) -> Totals {
    let ledger = Arc::<Ledger>::default();
    let (pool, evicts) = random_pool(&mut rng, &ledger);
    let submitter = pool.submitter();
    let mut clients: Vec<_> = (0..rng.usize(1..=4))
        .map(|_| {
            let client = Client {
                pool: pool.submitter(),
                ledger: ledger.clone(),
                rng: rng.fork(),
                depth: 0,
            };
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
    end(pool, &mut rng, &ledger);
    await_clients();

    let stats = submitter.stats();
    assert_eq!(
        (submitter.state(), stats.threads, stats.queued),
        (PoolState::Terminated, 0, 0)
    );
    assert!(stats.peak_threads <= MOST_THREADS, "{stats:?}");
    ledger.audit(if evicts { stats.rejected } else { 0 })
}

fn random_core_and_max(rng: &mut Rng) -> (usize, usize) {
    let max = rng.usize(1..=MOST_THREADS);
    (rng.usize(..=max), max)
}

fn random_duration(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.choice([0, 1, 20, 200]).unwrap())
}

fn random_keep_alive(rng: &mut Rng) -> Duration {
    if rng.bool() {
        random_duration(rng)
    } else {
        Duration::MAX
    }
}

/// Also says whether the pool's policy evicts tasks.
fn random_pool(rng: &mut Rng, ledger: &Arc<Ledger>) -> (Pool, bool) {
    let policy = match rng.choice(policies()).unwrap() {
        policy @ (OnFull::Block
        | OnFull::Reject
        | OnFull::CallerRuns
        | OnFull::DropOldest
        | OnFull::Spill) => policy,
        _ => OnFull::handler(task_runner(ledger)),
    };
    let evicts = matches!(policy, OnFull::DropOldest);
    let (core, max) = random_core_and_max(rng);
    let capacity = rng
        .choice([0, 1, 2, 7, 64])
        .unwrap()
        .max(usize::from(evicts));
    let reporter = ledger.clone();
    let mut builder = elastic(core, max, capacity)
        .on_full(policy)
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
    if rng.bool() {
        builder = builder.max_spinners(rng.usize(..3));
    }
    if rng.u8(..4) == 0 {
        builder = builder
            .after_task(thread::yield_now)
            .on_thread_stop(|_| thread::yield_now());
    }
    if rng.u8(..4) == 0 {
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
    (builder.build().unwrap(), evicts)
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

fn end(pool: Pool, rng: &mut Rng, ledger: &Arc<Ledger>) {
    match rng.u8(..4) {
        0 => return drop(pool),
        1 => pool.shutdown(),
        2 => pool
            .shutdown_now()
            .into_iter()
            .for_each(task_runner(ledger)),
        _ => {
            pool.shutdown_background();
            block_on(pool.terminated());
        }
    }
    assert!(pool.wait_terminated(PATIENCE));
}

/// Submits at random, from an outside thread or from inside a task.
struct Client {
    pool: Submitter,
    ledger: Arc<Ledger>,
    rng: Rng,
    depth: u8,
}

impl Client {
    fn act(mut self, actions: usize) {
        for _ in 0..actions {
            match self.rng.u8(..20) {
                0..10 => self.execute(),
                10..17 => self.submit(),
                17 => self.scope(),
                18 => self.map(),
                _ => thread::yield_now(),
            }
        }
    }

    /// A task that may panic, or act as a client itself.
    fn task(&mut self) -> (Arc<Entry>, impl FnOnce() + Send + use<>) {
        let (entry, ticket) = self.ledger.open();
        let (ledger, panics) = (self.ledger.clone(), self.rng.u8(..16) == 0);
        let child = (self.depth < 2 && self.rng.u8(..8) == 0).then(|| {
            Box::new(Self {
                pool: self.pool.clone(),
                ledger: ledger.clone(),
                rng: self.rng.fork(),
                depth: self.depth + 1,
            })
        });
        let task = move || {
            ticket.punch();
            if let Some(child) = child {
                child.act(3);
            }
            if panics {
                ledger.panics_raised.fetch_add(1, Relaxed);
                boom("task");
            }
        };
        (entry, task)
    }

    fn execute(&mut self) {
        let (entry, task) = self.task();
        let (pool, ballast) = (&self.pool, [0_u8; 64]);
        let accepted = match self.rng.u8(..8) {
            0 => pool.try_execute(task).is_ok(),
            1 => pool.try_handoff(task).is_ok(),
            2 => pool
                .execute_timeout(task, random_duration(&mut self.rng))
                .is_ok(),
            3 => match poll_with(&mut Box::pin(pool.execute_async(task)), Waker::noop()) {
                Poll::Ready(outcome) => outcome.is_ok(),
                Poll::Pending => return entry.settle(Fate::Withdrawn),
            },
            4 => pool
                .execute(move || {
                    black_box(ballast);
                    task();
                })
                .is_ok(),
            _ => pool.execute(task).is_ok(),
        };
        entry.settle(if accepted {
            Fate::Accepted
        } else {
            Fate::HandedBack
        });
    }

    fn submit(&mut self) {
        let (entry, task) = self.task();
        let pool = &self.pool;
        let handle = match self.rng.u8(..6) {
            0 => pool.try_submit(task),
            1 => pool.submit_timeout(task, random_duration(&mut self.rng)),
            // `block_on` can't nest, and may be below a task that its caller runs.
            2 if self.depth == 0 => block_on(pool.submit_async(task)),
            _ => pool.submit(task),
        };
        let fate = handle.map_or(Fate::HandedBack, |handle| self.use_handle(handle, &entry));
        entry.settle(fate);
    }

    fn use_handle(&mut self, handle: JoinHandle<()>, entry: &Entry) -> Fate {
        // A task that runs off the workers could be waiting for the very thread it is on.
        let may_block = self.depth == 0 || self.pool.current_thread_index().is_some();
        let outcome = match self.rng.u8(..6) {
            0 | 1 if handle.cancel() => {
                assert!(entry.is_dropped() && handle.join().unwrap_err().is_cancelled());
                return Fate::Cancelled;
            }
            2 if handle.wait_timeout(random_duration(&mut self.rng)) => handle.join(),
            3 if self.depth == 0 => block_on(handle),
            4 if may_block => handle.join(),
            _ => return Fate::Accepted,
        };
        let evicted = outcome.as_ref().is_err_and(|error| error.is_cancelled());
        assert_eq!((entry.has_run(), entry.is_dropped()), (!evicted, true));
        if outcome.is_err_and(|error| error.is_panic()) {
            self.ledger.panics_reported.fetch_add(1, Relaxed);
        }
        Fate::Accepted
    }

    fn scope(&mut self) {
        let (entries, tasks): (Vec<_>, Vec<_>) =
            (0..self.rng.usize(..5)).map(|_| self.task()).unzip();
        let panics = self.pool.scope(|scope| {
            let handles: Vec<_> = tasks.into_iter().map(|task| scope.spawn(task)).collect();
            handles
                .into_iter()
                .filter_map(|handle| handle.join().err())
                .count()
        });
        self.ledger
            .panics_reported
            .fetch_add(panics as u64, Relaxed);
        settle_as_finished(&entries);
    }

    fn map(&mut self) {
        let count = self.rng.usize(..8);
        let (entries, tickets): (Vec<_>, Vec<_>) = (0..count).map(|_| self.ledger.open()).unzip();
        let indices = self
            .pool
            .map(tickets.into_iter().enumerate(), |(index, ticket)| {
                ticket.punch();
                index
            });
        assert!(indices.into_iter().eq(0..count));
        settle_as_finished(&entries);
    }
}

fn settle_as_finished(entries: &[Arc<Entry>]) {
    for entry in entries {
        assert!(entry.has_run() && entry.is_dropped(), "{entry:?}");
        entry.settle(Fate::Certain);
    }
}
