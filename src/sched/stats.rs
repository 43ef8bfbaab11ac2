//! Counters. Those that change with every task live with each worker, and are added up on demand.

use super::Scheduler;
use crate::sys::Relaxed;
use crate::sys::unmodelled::{AtomicBool, AtomicU64, AtomicUsize};
use crate::task::runner::{Counter, Metrics};

/// A pool's size and its counts since it was built, from [`stats`](crate::Submitter::stats).
///
/// While tasks run, the fields are read one after another and may disagree a little. After
/// [`wait_idle`](crate::Submitter::wait_idle) they are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stats {
    /// Workers, including those that are starting or stopping.
    pub threads: usize,
    /// Workers waiting for a task, whether spinning or asleep. One may be counted a moment
    /// before a submitter can reach it.
    pub idle_threads: usize,
    /// The most workers that there have been at once.
    pub peak_threads: usize,
    /// Tasks waiting in the queue: spilled ones included, and cancelled ones not.
    pub queued: usize,
    /// Tasks that workers have run, those that panicked included. Scoped tasks are not counted.
    pub completed: u64,
    /// Tasks that panicked on a worker. Scoped tasks are not counted.
    pub panicked: u64,
    /// Tasks handed back, run by their caller, evicted, or given to a handler.
    pub rejected: u64,
    /// Tasks that were cancelled through their handle before they started.
    pub cancelled: u64,
    /// Tasks that were dropped unrun because they had waited longer than `max_wait`.
    pub expired: u64,
    /// Tasks that went straight to an idle worker. In a burst on sleeping workers most go through
    /// the queue instead, while the workers wake each other.
    pub handed_off: u64,
    /// Times that a sleeping worker was woken for work.
    pub wakeups: u64,
}

/// Counts of the tasks that never ran on a worker.
#[derive(Default)]
pub(crate) struct Outcomes {
    rejected: AtomicU64,
    cancelled: AtomicU64,
    expired: AtomicU64,
}

impl Outcomes {
    pub(super) fn rejected(&self) {
        self.rejected.fetch_add(1, Relaxed);
    }

    pub(super) fn cancelled(&self) {
        self.cancelled.fetch_add(1, Relaxed);
    }

    pub(super) fn expired(&self) {
        self.expired.fetch_add(1, Relaxed);
    }

    /// `stats`, with these counts in it.
    pub(crate) fn fill_in(&self, stats: Stats) -> Stats {
        Stats {
            rejected: self.rejected.load(Relaxed),
            cancelled: self.cancelled.load(Relaxed),
            expired: self.expired.load(Relaxed),
            ..stats
        }
    }
}

#[derive(Default)]
pub(super) struct ThreadCounts {
    peak_workers: AtomicUsize,
    has_failed_start: AtomicBool,
    completed_by_deputies: AtomicU64,
    panicked_on_deputies: AtomicU64,
}

impl ThreadCounts {
    pub(super) fn note_workers(&self, workers: usize) {
        self.peak_workers.fetch_max(workers, Relaxed);
    }

    pub(super) fn add_deputys(&self, metrics: &Metrics) {
        self.completed_by_deputies
            .fetch_add(metrics.completed.get(), Relaxed);
        self.panicked_on_deputies
            .fetch_add(metrics.panicked.get(), Relaxed);
    }

    pub(super) fn note_failed_start(&self) {
        self.has_failed_start.store(true, Relaxed);
    }

    pub(super) fn has_failed_start(&self) -> bool {
        self.has_failed_start.load(Relaxed)
    }
}

/// The pool's stats, in which `queued` covers only its own lane.
pub(super) fn read(pool: &Scheduler) -> Stats {
    let sum = |pick: fn(&Metrics) -> &Counter| -> u64 {
        pool.idle
            .slots()
            .map(|slot| pick(slot.metrics()).get())
            .sum()
    };
    let threads = pool.control.load().workers();
    pool.inlet.outcomes.fill_in(Stats {
        threads,
        idle_threads: pool.idle.count_open(threads),
        peak_threads: pool.thread_counts.peak_workers.load(Relaxed).max(threads),
        queued: pool.inlet.queue.len(),
        panicked: sum(|metrics| &metrics.panicked)
            + pool.thread_counts.panicked_on_deputies.load(Relaxed),
        completed: sum(|metrics| &metrics.completed)
            + pool.thread_counts.completed_by_deputies.load(Relaxed),
        handed_off: sum(|metrics| &metrics.handed_off),
        wakeups: sum(|metrics| &metrics.wakeups),
        ..Stats::default()
    })
}
