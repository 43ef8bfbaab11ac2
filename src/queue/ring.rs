//! The lock-free part of a queue: an `ArrayQueue`, with or without the time of each push.

use crate::sys::{BoundedQueue, Instant};
use crate::task::inline::Task;

/// A task, and when it was queued if its queue keeps track.
pub(crate) struct Entry {
    pub(crate) task: Task,
    pub(crate) since: Instant,
}

pub(super) enum Ring {
    /// An `ArrayQueue` can't have a capacity of 0.
    Absent,
    /// A slot is exactly one cache line.
    Plain(BoundedQueue<Task>),
    Timed(BoundedQueue<Entry>),
}

impl Ring {
    pub(super) fn new(capacity: usize, is_timed: bool) -> Self {
        match capacity {
            0 => Self::Absent,
            _ if is_timed => Self::Timed(BoundedQueue::new(capacity)),
            _ => Self::Plain(BoundedQueue::new(capacity)),
        }
    }

    pub(super) fn push(&self, task: Task, since: Instant) -> Result<(), Task> {
        match self {
            Self::Plain(ring) => ring.push(task),
            Self::Timed(ring) => ring.push(Entry { task, since }).map_err(|entry| entry.task),
            Self::Absent => Err(task),
        }
    }

    /// The ring that the hot paths use directly, since wrapping an entry would copy it.
    #[inline(always)]
    pub(super) fn plain(&self) -> Option<&BoundedQueue<Task>> {
        match self {
            Self::Plain(ring) => Some(ring),
            Self::Absent | Self::Timed(_) => None,
        }
    }

    pub(super) fn pop(&self) -> Option<Entry> {
        match self {
            Self::Plain(ring) => ring.pop().map(|task| Entry {
                task,
                since: Instant::default(),
            }),
            Self::Timed(ring) => ring.pop(),
            Self::Absent => None,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Plain(ring) => ring.is_empty(),
            Self::Timed(ring) => ring.is_empty(),
            Self::Absent => true,
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Plain(ring) => ring.len(),
            Self::Timed(ring) => ring.len(),
            Self::Absent => 0,
        }
    }
}
