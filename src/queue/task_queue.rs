//! A first-in, first-out queue of tasks, in which only live tasks take room.
//!
//! Its front is a lock-free ring of exactly its capacity. Behind the ring is an overflow list, under
//! a lock, for tasks that must get in though the ring is full: those that are spilled, and those
//! that take the room of a *dead* entry, whose task was cancelled or run by its joiner. While the
//! list has any, new tasks go behind them.
//!
//! A ring can't show its oldest task without giving it up. So a queue with a `max_wait` moves the
//! whole ring into the list once it is full, and looks for expired tasks there.

pub(crate) use super::ring::Entry;
use super::ring::Ring;
use crate::sys::{
    Acquire, AtomicUsize, Backoff, CachePadded, Instant, MODELLED, Mutex, Relaxed, Release, SeqCst,
    fence, fence_after_rmw, lock,
};
use crate::task::inline::Task;
use crate::task::runner::DeadCount;
use std::collections::VecDeque;
use std::iter;
use std::time::Duration;

/// How many entries are worth taking the list's lock for.
const BATCH: usize = if MODELLED { 1 } else { 64 };

pub(crate) struct TaskQueue {
    ring: Ring,
    capacity: usize,
    is_timed: bool,
    expiry: Option<Box<Expiry>>,
    /// The list's length, for readers without the lock. It stays above 0 while entries move between
    /// the list and the ring.
    overflow_len: AtomicUsize,
    /// The length at which the list is next cleared of dead entries.
    compact_at: AtomicUsize,
    overflow: CachePadded<Overflow>,
}

#[derive(Default)]
struct Overflow {
    list: Mutex<VecDeque<Entry>>,
    /// Dead entries, in the ring and in the list.
    dead: DeadCount,
}

struct Expiry {
    max_wait: Duration,
    /// Threads that are using the ring without the lock.
    visitors: CachePadded<AtomicUsize>,
}

/// Keeps the ring from being moved into the list.
struct Visit<'a>(&'a Expiry);

/// Whether a push respects the capacity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Capacity,
    None,
}

impl TaskQueue {
    pub(crate) fn new(capacity: usize) -> Self {
        Self::with_times(capacity, false, None)
    }

    /// A queue that notes when each task came, if `is_timed` or there is a `max_wait`.
    pub(crate) fn with_times(capacity: usize, is_timed: bool, max_wait: Option<Duration>) -> Self {
        let is_timed = is_timed || max_wait.is_some();
        let expiry = |max_wait| {
            Box::new(Expiry {
                max_wait,
                visitors: CachePadded::default(),
            })
        };
        Self {
            ring: Ring::new(capacity, is_timed),
            capacity,
            is_timed,
            expiry: max_wait.map(expiry),
            overflow_len: AtomicUsize::new(0),
            compact_at: AtomicUsize::new(BATCH + 1),
            overflow: CachePadded::default(),
        }
    }

    /// Adds a task, and then fences: the caller sees a worker that went idle without seeing it.
    #[inline(always)]
    pub(crate) fn push(&self, task: Task, limit: Limit) -> Result<(), Task> {
        // Guard G16: `!self.has_overflow()`.
        match self.ring.plain() {
            Some(ring) if !self.has_overflow() => {
                ring.push(task)
                    .or_else(|task| self.push_anywhere(task, limit))?;
            }
            _ => self.push_anywhere(task, limit)?,
        }
        // Pairs with the fence of a worker that goes idle, stops searching or exits.
        fence_after_rmw(SeqCst);
        Ok(())
    }

    #[inline(never)]
    fn push_anywhere(&self, mut task: Task, limit: Limit) -> Result<(), Task> {
        let since = self.now();
        let visit = self.visit();
        // Guard G16: `!self.has_overflow()`.
        if !self.has_overflow() {
            let Err(refused) = self.ring.push(task, since) else {
                return Ok(());
            };
            // A ring that is full of live tasks refuses without the lock.
            if limit == Limit::Capacity && self.overflow.dead.get() == 0 {
                return Err(refused);
            }
            task = refused;
        }
        drop(visit);
        let entry = Entry { task, since };
        self.edit_list(|list| {
            // Guard G18.
            if limit == Limit::Capacity && self.len() >= self.capacity {
                return Err(entry.task);
            }
            list.push_back(entry);
            Ok(())
        })
    }

    /// [`pop`](Self::pop), for a caller with no use for the time.
    #[inline(always)]
    pub(crate) fn pop_task(&self) -> Option<Task> {
        match self.ring.plain() {
            Some(ring) if !self.has_overflow() => {
                let task = ring.pop();
                if task.is_some() {
                    // Pairs with the fence in `Ticket::sleep`.
                    fence_after_rmw(SeqCst);
                }
                task
            }
            _ => Some(self.pop()?.task),
        }
    }

    /// [`pop`](Self::pop), as cheap as [`pop_task`](Self::pop_task) where no times are kept.
    #[inline(always)]
    pub(crate) fn pop_with_time(&self) -> Option<(Task, Instant)> {
        if self.is_timed {
            self.pop().map(|entry| (entry.task, entry.since))
        } else {
            Some((self.pop_task()?, Instant::default()))
        }
    }

    /// Takes the oldest entry, and then fences: the caller sees a submitter that found no room.
    #[inline(never)]
    pub(crate) fn pop(&self) -> Option<Entry> {
        let visit = self.visit();
        // Read before the ring, because another pop may move the list's last entries there.
        let has_overflow = self.has_overflow();
        if (!has_overflow || visit.is_none())
            && let Some(entry) = self.ring.pop()
        {
            // Pairs with the fence in `Ticket::sleep`.
            fence_after_rmw(SeqCst);
            return Some(entry);
        }
        drop(visit);
        if has_overflow {
            self.pop_from_list()
        } else {
            None
        }
    }

    #[cold]
    fn pop_from_list(&self) -> Option<Entry> {
        self.edit_list(|list| self.pop_locked(list))
    }

    fn pop_locked(&self, list: &mut VecDeque<Entry>) -> Option<Entry> {
        // The ring may have filled since the caller looked, and its tasks are older than the list's.
        // Guard G16.
        if let Some(entry) = self.ring.pop() {
            return Some(entry);
        }
        let oldest = list.pop_front();
        if self.expiry.is_none() {
            self.refill_ring(list);
        }
        oldest
    }

    /// Spares the next few pops the lock.
    fn refill_ring(&self, list: &mut VecDeque<Entry>) {
        for _ in 0..BATCH.min(self.capacity) {
            let Some(Entry { task, since }) = list.pop_front() else {
                break;
            };
            if let Err(task) = self.ring.push(task, since) {
                return list.push_front(Entry { task, since });
            }
        }
    }

    /// Takes the oldest live task out of the pool. Dead entries before it are added to `dead`.
    pub(crate) fn withdraw_oldest(&self, dead: &mut Vec<Task>) -> Option<Task> {
        loop {
            let mut task = self.pop()?.task;
            if task.withdraw() {
                return Some(task);
            }
            self.overflow.dead.remove(1);
            dead.push(task);
        }
    }

    /// Returns the list's dead entries if it has doubled since this last did, so that they can't
    /// pile up behind busy workers. This is for a queue that keeps no count of them.
    #[inline]
    pub(crate) fn compact(&self) -> Vec<Task> {
        self.compact_then(|_| ())
    }

    /// The same, for one that does. They are uncounted under the lock, so no push sees extra room.
    pub(crate) fn compact_counted(&self) -> Vec<Task> {
        self.compact_then(|removed| self.overflow.dead.remove(removed))
    }

    #[inline]
    fn compact_then(&self, uncount: impl FnOnce(usize)) -> Vec<Task> {
        if self.overflow_len.load(Relaxed) < self.compact_at.load(Relaxed) {
            return Vec::new();
        }
        self.edit_list(|list| {
            let mut dead = Vec::new();
            for _ in 0..list.len() {
                let Some(mut entry) = list.pop_front() else {
                    break;
                };
                if entry.task.is_spent() {
                    dead.push(entry.task)
                } else {
                    list.push_back(entry)
                }
            }
            self.compact_at.store(2 * list.len() + BATCH + 1, Relaxed);
            // Guard G18.
            uncount(dead.len());
            dead
        })
    }

    /// Takes out the entries that have waited too long.
    pub(crate) fn take_expired(&self) -> Vec<Task> {
        let Some(expiry) = &self.expiry else {
            return Vec::new();
        };
        self.edit_list(|list| {
            self.overflow_len
                .store(self.overflow_len.load(Relaxed).max(1), Relaxed);
            // Pairs with the fence in `visit`: a later visitor leaves the ring alone.
            fence(SeqCst);
            let mut backoff = Backoff::default();
            // Acquire, from a dropped `Visit`.
            // Guard G17.
            while expiry.visitors.load(Acquire) > 0 {
                backoff.snooze();
            }
            let older = Vec::from_iter(iter::from_fn(|| self.ring.pop()));
            older
                .into_iter()
                .rev()
                .for_each(|entry| list.push_front(entry));

            let now = Instant::now();
            let count = list
                .iter()
                .take_while(|entry| self.is_expired(entry.since, now))
                .count();
            list.drain(..count).map(|entry| entry.task).collect()
        })
    }

    /// When a full queue next gains room by itself. Call [`take_expired`](Self::take_expired) first.
    pub(crate) fn next_expiry(&self) -> Instant {
        let Some(expiry) = &self.expiry else {
            return Instant::NEVER;
        };
        let oldest = lock(&self.overflow.list).front().map(|entry| entry.since);
        match oldest {
            Some(since) => since + expiry.max_wait + Duration::from_nanos(1),
            None if self.capacity == 0 => Instant::NEVER,
            None => Instant::now() + expiry.max_wait,
        }
    }

    pub(crate) fn is_expired(&self, since: Instant, now: Instant) -> bool {
        self.expiry
            .as_ref()
            .is_some_and(|expiry| now.since(since) > expiry.max_wait)
    }

    /// Reads the clock only if the queue keeps times.
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        if self.is_timed {
            Instant::now()
        } else {
            Instant::default()
        }
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.is_timed
    }

    pub(crate) fn dead(&self) -> &DeadCount {
        &self.overflow.dead
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// How many live tasks wait.
    pub(crate) fn len(&self) -> usize {
        let dead = self.overflow.dead.get();
        let entries = self.overflow_len.load(Relaxed) + self.ring.len();
        entries.saturating_add_signed(-dead)
    }

    /// Whether there is no entry, live or dead.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        // Entries move both ways between the list and the ring.
        !self.has_overflow() && self.ring.is_empty() && !self.has_overflow()
    }

    #[inline]
    pub(crate) fn has_overflow(&self) -> bool {
        // Acquire, from `edit_list`: entries that have moved to the ring are seen there.
        self.overflow_len.load(Acquire) > 0
    }

    #[inline]
    fn visit(&self) -> Option<Visit<'_>> {
        let expiry = self.expiry.as_deref()?;
        expiry.visitors.fetch_add(1, Relaxed);
        // Pairs with the fence in `take_expired`.
        fence_after_rmw(SeqCst);
        Some(Visit(expiry))
    }

    /// `edit` must run no user code, so it drops no task.
    fn edit_list<T>(&self, edit: impl FnOnce(&mut VecDeque<Entry>) -> T) -> T {
        let mut list = lock(&self.overflow.list);
        let edited = edit(&mut list);
        // Release, to `has_overflow`.
        self.overflow_len.store(list.len(), Release);
        if list.is_empty() && list.capacity() > 4 * BATCH {
            self.compact_at.store(BATCH + 1, Relaxed);
            *list = VecDeque::new();
        }
        drop(list);
        // The fence that `push` and `pop` promise.
        fence(SeqCst);
        edited
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        // Release, to `take_expired`.
        self.0.visitors.fetch_sub(1, Release);
    }
}
