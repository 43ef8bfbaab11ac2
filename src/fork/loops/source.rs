//! A loop's iterator, and how many items to take from it at a time.

#![forbid(unsafe_code)]

use crate::sys::{Instant, Payload, catch_panic};
use crate::tuning::fork::{BATCH_TIME, PULL_TIME};

/// A batch is at most this many items, in at most this many bytes: enough to hide the cost of
/// fetching it, and little enough to stay in the nearest cache.
const MOST_ITEMS: usize = 1024;
const MOST_BYTES: usize = 32 << 10;

pub(super) struct Source<I> {
    items: I,
    /// How many items have been pulled.
    position: usize,
    has_ended: bool,
    /// The iterator's panic, which ends it.
    pub(super) panic: Option<Payload>,
    /// The size of the last batch that went beyond the promised items, and when it was pulled.
    ahead: (u32, Instant),
}

impl<I: Iterator> Source<I> {
    pub(super) const LARGEST_BATCH: u32 = match MOST_BYTES.checked_div(size_of::<I::Item>()) {
        Some(0) => 1,
        Some(fit) if fit < MOST_ITEMS => fit as u32,
        _ => MOST_ITEMS as u32,
    };

    #[inline]
    pub(super) fn new(items: I) -> Self {
        Self {
            items,
            position: 0,
            has_ended: false,
            panic: None,
            ahead: (1, Instant::default()),
        }
    }

    #[inline]
    pub(super) fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Runs the user's iterator, and never unwinds.
    #[inline]
    fn ask<T>(&mut self, question: impl FnOnce(&mut I) -> T) -> Option<T> {
        if self.has_ended {
            return None;
        }
        match catch_panic(|| question(&mut self.items)) {
            Ok(answer) => Some(answer),
            Err(payload) => {
                (self.panic, self.has_ended) = (Some(payload), true);
                None
            }
        }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<I::Item> {
        let item = self.ask(I::next).flatten();
        match item {
            Some(_) => self.position = self.position.wrapping_add(1),
            None => self.has_ended = true,
        }
        item
    }

    /// How many more items the iterator promises. It may block before any other, and may even be
    /// waiting for the work on those that it has given.
    #[inline]
    pub(super) fn promised(&mut self) -> usize {
        self.ask(|items| items.size_hint().0).unwrap_or(0)
    }

    /// Whether the iterator says that it has exactly `count` items left.
    #[inline]
    pub(super) fn is_down_to(&mut self, count: usize) -> bool {
        self.ask(|items| items.size_hint()) == Some((count, Some(count)))
    }

    /// How many items to pull if none is promised: twice as many as last time if those went quickly,
    /// and otherwise as many as would have.
    pub(super) fn ahead(&mut self) -> u32 {
        let ((count, then), now) = (self.ahead, Instant::now());
        let took = Instant::nanos(now.since(then)).max(1);
        let in_time = u64::from(count) * Instant::nanos(BATCH_TIME) / took;
        let most = Self::LARGEST_BATCH.min(2 * count);
        self.ahead = (in_time.clamp(1, most.into()) as u32, now);
        self.ahead.0
    }
}

/// Cuts a pull short if the iterator is slow, with few readings of the clock.
pub(super) struct PullTimer {
    deadline: Instant,
    pulled: usize,
    next_reading: usize,
}

impl PullTimer {
    #[inline]
    pub(super) fn start() -> Self {
        Self {
            deadline: Instant::now() + PULL_TIME,
            pulled: 0,
            next_reading: 1,
        }
    }

    /// Whether there is time for one more item, which it counts. There always is for the first.
    #[inline]
    pub(super) fn allows_another(&mut self) -> bool {
        if self.pulled == self.next_reading {
            if self.deadline.has_passed() {
                return false;
            }
            self.next_reading *= 16;
        }
        self.pulled += 1;
        true
    }
}
