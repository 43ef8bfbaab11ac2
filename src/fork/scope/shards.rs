//! A scope's waiting jobs, in a few queues, so that threads seldom reach for the same cache line.
//!
//! A thread adds to its own shard and takes from it. When that is empty it moves some jobs over from
//! another, where they stay within everyone's reach in case the one that it runs first blocks.

#![forbid(unsafe_code)]

use super::job::ScopedJob;
use crate::sys::{
    AtomicUsize, CachePadded, MODELLED, Mutex, Relaxed, lock, model_has_failed, per_thread,
};
use crate::task::arena::Arena;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;

const SHARDS: usize = if MODELLED { 3 } else { 8 };
/// The most jobs that move at a time, which bounds how long a thief holds a lock.
const MOST_STOLEN: usize = 64;
/// A shard that is no longer than this is never swept, and keeps its memory between scopes.
const SHORT: usize = if MODELLED { 2 } else { 128 };
/// Sets of shards that a thread keeps, for a few levels of nesting.
const SPARES: usize = 4;

per_thread! {
    static SPARE: RefCell<Vec<Shards>> = RefCell::new(Vec::new());
}

/// Names a thread's own shard.
#[derive(Clone, Copy)]
pub(super) struct ShardId(usize);

impl ShardId {
    /// For a worker with this index, or for an outside thread.
    #[inline]
    pub(super) fn of(worker: Option<usize>) -> Self {
        Self(worker.map_or(0, |index| 1 + index % (SHARDS - 1)))
    }
}

#[derive(Default)]
struct Contents {
    jobs: VecDeque<ScopedJob>,
    /// For the cells of the jobs that are pushed here.
    arena: Arena,
    /// How many jobs were alive after the last sweep.
    survivors: usize,
}

#[derive(Default)]
struct Shard {
    contents: Mutex<Contents>,
    /// A copy of the number of jobs, for readers without the lock.
    len: AtomicUsize,
}

impl Shard {
    #[inline]
    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[inline]
    fn edit<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> T {
        let mut contents = lock(&self.contents);
        let changed = change(&mut contents);
        self.len.store(contents.jobs.len(), Relaxed);
        changed
    }
}

pub(super) struct Shards {
    shards: Box<[CachePadded<Shard>]>,
}

impl Shards {
    /// Empty shards: those of an earlier scope on this thread, if possible.
    pub(super) fn new() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        spare.ok().flatten().unwrap_or_else(|| Self {
            shards: (0..SHARDS).map(|_| CachePadded::default()).collect(),
        })
    }

    /// Keeps the shards for a later scope, and leaves none here.
    pub(super) fn recycle(&mut self) {
        if model_has_failed() || self.len() > 0 {
            return;
        }
        let shards = mem::take(&mut self.shards);
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < SPARES {
                spare.push(Self { shards });
            }
        });
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.len()).sum()
    }

    /// Adds the job that `make` returns, under a lock, and passes on the rest. Also says whether the
    /// shard was empty.
    #[inline]
    pub(super) fn push<T>(
        &self,
        own: ShardId,
        make: impl FnOnce(&mut Arena) -> (ScopedJob, T),
    ) -> (T, bool) {
        self.shards[own.0].edit(|Contents { jobs, arena, .. }| {
            let (job, made) = make(arena);
            jobs.push_back(job);
            (made, jobs.len() == 1)
        })
    }

    #[inline]
    pub(super) fn pop(&self, own: ShardId) -> Option<ScopedJob> {
        let shard = &self.shards[own.0];
        if shard.len() == 0 {
            return None;
        }
        shard.edit(|contents| {
            let job = contents.jobs.pop_front();
            contents.shrink_if_empty();
            job
        })
    }

    /// Takes a job from another shard, and may move more to `own`.
    #[inline(never)]
    pub(super) fn steal(&self, own: ShardId) -> Option<ScopedJob> {
        let others = (1..SHARDS).map(|step| &self.shards[(own.0 + step) % SHARDS]);
        for victim in others.filter(|shard| shard.len() > 0) {
            let mut more = [const { None }; MOST_STOLEN - 1];
            let first = victim.edit(|contents| {
                let first = contents.jobs.pop_front();
                for slot in more.iter_mut().take(contents.jobs.len() / 2) {
                    *slot = contents.jobs.pop_front();
                }
                contents.shrink_if_empty();
                first
            });
            if more[0].is_some() {
                let more = more.iter_mut().map_while(Option::take);
                self.shards[own.0].edit(|contents| contents.jobs.extend(more));
            }
            if first.is_some() {
                return first;
            }
        }
        None
    }

    /// Removes the spent jobs from a shard, if it has doubled in length since its last sweep, so
    /// that each job is looked at only a few times.
    pub(super) fn sweep(&self, shard: ShardId) -> VecDeque<ScopedJob> {
        let shard = &self.shards[shard.0];
        if shard.len() <= SHORT {
            return VecDeque::new();
        }
        shard.edit(|contents| {
            if contents.jobs.len() <= 2 * contents.survivors {
                return VecDeque::new();
            }
            let mut spent = VecDeque::with_capacity(SHORT);
            for _ in 0..contents.jobs.len() {
                match contents.jobs.pop_front() {
                    Some(job) if job.is_spent() => spent.push_back(job),
                    job => contents.jobs.extend(job),
                }
            }
            contents.survivors = contents.jobs.len();
            contents.shrink_if_empty();
            spent
        })
    }
}

impl Contents {
    #[inline]
    fn shrink_if_empty(&mut self) {
        if self.jobs.is_empty() {
            self.survivors = 0;
            self.jobs.shrink_to(2 * SHORT);
        }
    }
}
