//! What happened to each task of one pool, beside what its submitter was told.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// Must run, unless the policy evicts it or it expires.
    Accepted,
    /// Must run, whatever happens.
    Certain,
    HandedBack,
    Cancelled,
    /// Its future was dropped while it waited for room.
    Withdrawn,
    /// A future or a timer, which must run to its end unless the pool is stopped.
    Suspended,
    /// One that any shutdown cancels, or that a cancel may have met in its last poll.
    Uncertain,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Drained,
    Stopped,
}

/// All relaxed, so that the test adds no ordering that could hide the pool's lack of it.
#[derive(Debug, Default)]
pub struct Entry {
    runs: AtomicU8,
    drops: AtomicU8,
    fate: OnceLock<Fate>,
}

impl Entry {
    pub fn settle(&self, fate: Fate) {
        self.fate.set(fate).unwrap();
    }

    pub fn has_run(&self) -> bool {
        self.runs.load(Relaxed) > 0
    }

    pub fn is_dropped(&self) -> bool {
        self.drops.load(Relaxed) > 0
    }
}

/// The capture through which a task reports to its entry.
pub struct Ticket(Arc<Entry>);

impl Ticket {
    pub fn punch(&self) {
        self.0.runs.fetch_add(1, Relaxed);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.drops.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Ledger {
    entries: Mutex<Vec<Arc<Entry>>>,
    pub panics_raised: AtomicU64,
    pub panics_reported: AtomicU64,
    pub failed_starts: AtomicU64,
    /// If so, a timer may have no worker until the next submit.
    pub starts_may_fail: AtomicBool,
}

impl Ledger {
    pub fn open(&self) -> (Arc<Entry>, Ticket) {
        let entry = Arc::<Entry>::default();
        self.entries.lock().unwrap().push(entry.clone());
        (entry.clone(), Ticket(entry))
    }

    /// Checks every entry. Call it once the pool has terminated.
    pub fn audit(&self, expired: u64, most_evictions: u64, ending: Ending) -> Totals {
        let mut totals = Totals {
            pools: 1,
            panics: self.panics_raised.load(Relaxed),
            failed_starts: self.failed_starts.load(Relaxed),
            ..Totals::default()
        };
        for entry in self.entries.lock().unwrap().iter() {
            assert_eq!(entry.drops.load(Relaxed), 1, "{entry:?}");
            let count = match (entry.fate.get(), entry.runs.load(Relaxed)) {
                (Some(Fate::Accepted | Fate::Certain | Fate::Suspended | Fate::Uncertain), 1) => {
                    &mut totals.ran
                }
                (Some(Fate::Accepted), 0) => &mut totals.shed,
                (Some(Fate::HandedBack), 0) => &mut totals.handed_back,
                (Some(Fate::Cancelled | Fate::Withdrawn | Fate::Uncertain), 0) => {
                    &mut totals.cancelled
                }
                (Some(Fate::Suspended), 0) if ending == Ending::Stopped => &mut totals.cancelled,
                _ => panic!("impossible outcome: {entry:?}"),
            };
            *count += 1;
        }
        assert!(
            (expired..=expired + most_evictions).contains(&totals.shed),
            "tasks were lost: {totals:?}"
        );
        assert_eq!(
            self.panics_reported.load(Relaxed),
            totals.panics,
            "panics reported"
        );
        totals
    }
}

#[derive(Debug, Default)]
pub struct Totals {
    pub pools: u64,
    ran: u64,
    handed_back: u64,
    cancelled: u64,
    /// Evicted or expired.
    shed: u64,
    panics: u64,
    failed_starts: u64,
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.pools += other.pools;
        self.ran += other.ran;
        self.handed_back += other.handed_back;
        self.cancelled += other.cancelled;
        self.shed += other.shed;
        self.panics += other.panics;
        self.failed_starts += other.failed_starts;
    }
}
