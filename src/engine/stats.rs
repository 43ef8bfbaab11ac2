//! Counters. Those that change with every task live with each worker, and are added up on demand.

use super::Engine;
use crate::sys::Relaxed;
use crate::sys::unmodelled::{AtomicBool, AtomicU64, AtomicUsize};
use crate::task::runner::{Counter, Tally};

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
    /// Tasks waiting in the queue, spilled ones included.
    pub queued: usize,
    /// Tasks that workers have run, those that panicked included. Scoped tasks are not counted.
    pub completed: u64,
    /// Tasks that panicked on a worker. Scoped tasks are not counted.
    pub panicked: u64,
    /// Tasks handed back, run by their caller, evicted, or given to a handler.
    pub rejected: u64,
    /// Tasks that went straight to an idle worker.
    pub handed_off: u64,
    /// Times that a sleeping worker was woken for work.
    pub wakeups: u64,
}

/// What no one worker can count. No part of the protocol reads it, so loom need not explore it.
#[derive(Default)]
pub(super) struct Totals {
    rejected: AtomicU64,
    peak_workers: AtomicUsize,
    failed_start: AtomicBool,
}

impl Totals {
    pub(super) fn note_workers(&self, workers: usize) {
        self.peak_workers.fetch_max(workers, Relaxed);
    }

    pub(super) fn note_failed_start(&self) {
        self.failed_start.store(true, Relaxed);
    }

    pub(super) fn has_failed_start(&self) -> bool {
        self.failed_start.load(Relaxed)
    }
}

impl Engine {
    pub(crate) fn count_rejection(&self) {
        self.totals.rejected.fetch_add(1, Relaxed);
    }

    fn sum(&self, pick: fn(&Tally) -> &Counter) -> u64 {
        self.idlers
            .slots
            .iter()
            .map(|slot| pick(&slot.tally).get())
            .sum()
    }

    pub(super) fn turns(&self) -> u64 {
        self.sum(|tally| &tally.turns)
    }

    pub(crate) fn stats(&self) -> Stats {
        let threads = self.control.load().workers();
        Stats {
            threads,
            idle_threads: self.idlers.idle().take(threads).count(),
            peak_threads: self.totals.peak_workers.load(Relaxed).max(threads),
            queued: self.backlog.tasks(),
            panicked: self.sum(|tally| &tally.panicked),
            completed: self.sum(|tally| &tally.completed),
            rejected: self.totals.rejected.load(Relaxed),
            handed_off: self.sum(|tally| &tally.handed_off),
            wakeups: self.sum(|tally| &tally.wakeups),
        }
    }
}
