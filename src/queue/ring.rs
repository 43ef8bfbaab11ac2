//! The lock-free part of a queue: an `ArrayQueue`, with or without the time of each push.

use super::preemption::{Mark, Operation};
use crate::sys::{BoundedQueue, Instant};
use crate::task::inline::Task;

/// A task, and when it was queued if its queue keeps track.
pub(crate) struct Entry {
    pub(crate) task: Task,
    pub(crate) since: Instant,
}

/// An `ArrayQueue` that does not spin on a thread that its caller has pre-empted.
pub(super) struct Slots<T>(BoundedQueue<T>);

impl<T> Slots<T> {
    #[inline(always)]
    pub(super) fn push(&self, value: T) -> Result<(), T> {
        let mark = Mark::here(self);
        // The last free slot is the one that is still being emptied.
        if mark.has_preempted(Operation::Pop) && self.0.len() + 1 >= self.0.capacity() {
            return Err(value);
        }
        let _set = mark.set(Operation::Push);
        self.0.push(value)
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<T> {
        let mark = Mark::here(self);
        if mark.has_preempted(Operation::Push) {
            mark.wait_for_push();
        }
        let _set = mark.set(Operation::Pop);
        self.0.pop()
    }
}

pub(super) enum Ring {
    /// An `ArrayQueue` can't have a capacity of 0.
    Absent,
    /// A slot is exactly one cache line.
    Plain(Slots<Task>),
    Timed(Slots<Entry>),
}

impl Ring {
    pub(super) fn new(capacity: usize, is_timed: bool) -> Self {
        match capacity {
            0 => Self::Absent,
            _ if is_timed => Self::Timed(Slots(BoundedQueue::new(capacity))),
            _ => Self::Plain(Slots(BoundedQueue::new(capacity))),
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
    pub(super) fn plain(&self) -> Option<&Slots<Task>> {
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
            Self::Plain(ring) => ring.0.is_empty(),
            Self::Timed(ring) => ring.0.is_empty(),
            Self::Absent => true,
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Plain(ring) => ring.0.len(),
            Self::Timed(ring) => ring.0.len(),
            Self::Absent => 0,
        }
    }
}
