//! Urgent tasks, while long ones keep every worker busy.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use flate2::{Compress, Compression, FlushCompress, Status};
use handoff_pool::Priority;

use super::service::Service;
use crate::contestants::{Classes, Handoff, Lane};
use crate::harness::block::Sample;
use crate::harness::clock::{MICROSECOND, now};
use crate::harness::host;
use crate::harness::schedule::Schedule;
use crate::harness::stamps::{Pacing, Target, stamp, time_starts};
use crate::harness::work::{churn, rounds_lasting, text};

#[derive(Clone, Copy)]
pub struct Bulk {
    /// A task, which calls its argument after each slice of its work.
    job: fn(&dyn Fn()),
    /// How many are running or queued, for each worker. A shared queue's wait grows with it.
    pub backlog: usize,
}

pub const ARITHMETIC: Bulk = Bulk {
    job: compute,
    backlog: 8,
};

/// A connection has one request in the pool at a time. Behind a longer backlog, a shared queue
/// could not keep up with the client at all.
pub const COMPRESSION: Bulk = Bulk {
    job: compress,
    backlog: 2,
};

/// 3 ms of arithmetic in slices of 25 µs.
fn compute(checkpoint: &dyn Fn()) {
    for _ in 0..120 {
        churn(rounds_lasting(25 * MICROSECOND));
        checkpoint();
    }
}

/// Compresses 130 KB, a kilobyte at a time.
fn compress(checkpoint: &dyn Fn()) {
    static TEXT: LazyLock<Vec<u8>> = LazyLock::new(|| text(130_000));
    let mut encoder = Compress::new(Compression::default(), false);
    let mut packed = Vec::with_capacity(TEXT.len());
    let mut feed = |flush| {
        let rest = &TEXT[encoder.total_in() as usize..];
        let status = encoder.compress_vec(&rest[..rest.len().min(1_000)], &mut packed, flush);
        (status.expect("the stream is valid"), encoder.total_in())
    };
    while feed(FlushCompress::None).1 < TEXT.len() as u64 {
        checkpoint();
    }
    while feed(FlushCompress::Finish).0 != Status::StreamEnd {}
    assert!((1..TEXT.len()).contains(&black_box(packed).len()));
}

#[derive(Default)]
struct Progress {
    slices: AtomicU64,
    stopped: AtomicBool,
}

impl Progress {
    fn mark(&self) -> Mark {
        Mark {
            time: now(),
            slices: self.slices.load(Relaxed),
        }
    }
}

#[derive(Clone, Copy)]
struct Mark {
    time: u64,
    slices: u64,
}

impl Mark {
    fn time_for_each_slice(self, end: Self) -> f64 {
        (end.time - self.time) as f64 / (end.slices - self.slices) as f64
    }
}

/// Runs `urgent` while another thread keeps up the backlog of `bulk`.
fn beside(pools: &Classes, bulk: Bulk, urgent: impl FnOnce(&Progress) -> Sample) -> Sample {
    /// Also stops the bulk if `urgent` panics, which would otherwise hang the scope.
    struct Stop<'a>(&'a Progress);

    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.stopped.store(true, Relaxed);
        }
    }

    let progress = Arc::new(Progress::default());
    thread::scope(|scope| {
        let _stop = Stop(&progress);
        scope.spawn(|| keep_busy(pools.clone(), bulk, &progress));
        thread::sleep(Duration::from_millis(5));
        urgent(&progress)
    })
}

fn keep_busy(mut pools: Classes, bulk: Bulk, progress: &Arc<Progress>) {
    let (done, finished) = mpsc::channel();
    let mut send = || {
        let (done, progress) = (done.clone(), Arc::clone(progress));
        pools.execute_bulk(move |checkpoint| {
            if !progress.stopped.load(Relaxed) {
                (bulk.job)(&|| {
                    progress.slices.fetch_add(1, Relaxed);
                    checkpoint();
                });
            }
            done.send(()).expect("the feeder waits");
        });
    };
    let backlog = bulk.backlog * host::cpus();
    (0..backlog).for_each(|_| send());
    while !progress.stopped.load(Relaxed) {
        finished.recv().expect("a job finishes");
        send();
    }
    finished.iter().take(backlog).for_each(drop);
}

/// The latencies are the urgent tasks' waits, and the cost is that of a slice of bulk work.
pub fn urgent_tasks(pools: &Classes, schedule: &Schedule) -> Sample {
    struct Urgent<'a> {
        pools: Classes,
        progress: &'a Progress,
        /// What comes after this is left out, as the sender then spins.
        last_send: Mark,
    }

    impl Target for Urgent<'_> {
        fn send(&mut self, index: usize) {
            self.pools.execute_urgent(move || stamp(index));
            self.last_send = self.progress.mark();
        }
    }

    beside(pools, ARITHMETIC, |progress| {
        let start = progress.mark();
        let mut target = Urgent {
            pools: pools.clone(),
            progress,
            last_send: start,
        };
        let sample = time_starts(schedule, Pacing::Sleep, &mut target);
        let cost = start.time_for_each_slice(target.last_send);
        Sample { cost, ..sample }
    })
}

/// The latencies are the requests', and the cost is that of compressing a kilobyte.
pub fn mixed_service(pools: &Classes, service: &Service) -> Sample {
    beside(pools, COMPRESSION, |progress| {
        let start = progress.mark();
        let sample = service.sample(pools);
        let cost = start.time_for_each_slice(progress.mark());
        Sample { cost, ..sample }
    })
}

/// `run_urgent` in a low task, with nothing waiting in the high lane.
pub fn idle_checkpoints() -> Sample {
    const CALLS: u64 = 2_000_000;
    let pool = Handoff::start(1);
    let _high = Lane::of(&pool, Priority::High, None);
    let low = Lane::of(&pool, Priority::Low, None).submitter;
    let lane = low.clone();
    let task = low.submit(move || {
        let started = now();
        let ran: usize = (0..CALLS).map(|_| black_box(&lane).run_urgent()).sum();
        assert_eq!(ran, 0);
        now() - started
    });
    let task = task.expect("the pool accepts the task");
    Sample::of_batch(task.join().expect("the task finishes"), CALLS)
}
