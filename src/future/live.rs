//! Counts a pool's live futures, with no cache line that both a spawner and a worker write.
//!
//! Until the count is closed nobody needs the total. So additions are tallied in shards and removals
//! in one word, which starts too high to reach zero. Closing moves each tally into that word.

use crate::sys::{AcqRel, AtomicU64, CachePadded, Relaxed};

const CLOSED: u64 = 1;
const ONE: u64 = 2;
/// What a shard that is still open counts for: more than it can ever tally.
const OPEN_SHARD: u64 = 1 << 57;
pub(super) const MOST_SHARDS: usize = 64;

pub(super) struct LiveCount {
    added: Box<[CachePadded<AtomicU64>]>,
    remaining: CachePadded<AtomicU64>,
}

impl LiveCount {
    pub(super) fn new(shards: usize) -> Self {
        Self {
            added: (0..shards).map(|_| AtomicU64::new(0).into()).collect(),
            remaining: AtomicU64::new(OPEN_SHARD * shards as u64).into(),
        }
    }

    #[inline]
    pub(super) fn add(&self, shard: usize) {
        // Acquire, from `close`: whoever comes later sees why the count was closed.
        if self.added[shard].fetch_add(ONE, AcqRel) & CLOSED != 0 {
            self.remaining.fetch_add(1, Relaxed);
        }
    }

    /// Says whether that was the last of a closed count.
    #[inline]
    #[must_use]
    pub(super) fn remove(&self) -> bool {
        self.subtract(1)
    }

    /// Says whether this call closed a count of zero.
    #[must_use]
    pub(super) fn close(&self) -> bool {
        let mut is_zero = false;
        for shard in &self.added {
            // Release, to `add`.
            let tally = shard.fetch_or(CLOSED, AcqRel);
            if tally & CLOSED == 0 {
                is_zero = self.subtract(OPEN_SHARD - tally / ONE);
            }
        }
        is_zero
    }

    #[inline]
    fn subtract(&self, count: u64) -> bool {
        // Release and acquire, between callers: the last sees all that the others did.
        self.remaining.fetch_sub(count, AcqRel) == count
    }
}
