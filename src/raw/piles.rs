//! Jobs that wait in a few piles, so that threads seldom reach for the same cache line.
//!
//! A thread adds to its own pile and takes from it. When that is empty it moves a handful over from
//! another, where they stay within everyone's reach in case the one that it runs first blocks.
//!
//! Jobs are not counted one by one. All are finished when no pile has any and no helper is at work.

use super::arena::Arena;
use super::handfuls::Handfuls;
use super::scoped_job::ScopedJob;
use crate::sys::{Acquire, AtomicUsize, CachePadded, MODELLED, Mutex, Relaxed, Release, lock};

const PILES: usize = if MODELLED { 3 } else { 8 };

/// Names a thread's own pile.
#[derive(Clone, Copy)]
pub(crate) struct Hand(usize);

impl Hand {
    /// For a worker with this index, or for an outside thread.
    #[inline]
    pub(crate) fn of(worker: Option<usize>) -> Self {
        Self(worker.map_or(0, |index| 1 + index % (PILES - 1)))
    }
}

/// What a push or a take leaves in the piles that it touched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Left {
    Nothing,
    /// Jobs, in a pile that had some before.
    Jobs,
    /// Jobs, in a pile that was empty.
    FirstJobs,
}

#[derive(Default)]
struct Contents {
    jobs: Handfuls<ScopedJob>,
    /// For the cells of the jobs that are pushed here.
    arena: Arena,
}

#[derive(Default)]
struct Pile {
    contents: Mutex<Contents>,
    /// A copy of the number of jobs, for readers without the lock.
    len: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Piles {
    piles: [CachePadded<Pile>; PILES],
    /// Piles that have jobs, plus helpers at work.
    unfinished: CachePadded<AtomicUsize>,
}

impl Piles {
    #[inline]
    fn edit<T>(&self, pile: usize, change: impl FnOnce(&mut Contents) -> T) -> (T, Left) {
        let pile = &self.piles[pile];
        let mut contents = lock(&pile.contents);
        let had_jobs = contents.jobs.len() > 0;
        let changed = change(&mut contents);
        pile.len.store(contents.jobs.len(), Relaxed);
        // Both relaxed: this thread is the owner, or runs on behalf of a helper that is counted.
        let left = match (had_jobs, contents.jobs.len() > 0) {
            (true, true) => Left::Jobs,
            (false, false) => Left::Nothing,
            (false, true) => {
                self.unfinished.fetch_add(1, Relaxed);
                Left::FirstJobs
            }
            (true, false) => {
                self.unfinished.fetch_sub(1, Relaxed);
                Left::Nothing
            }
        };
        (changed, left)
    }

    /// Adds the job that `make` returns, under a lock, and passes on the rest.
    #[inline]
    pub(super) fn push<T>(
        &self,
        hand: Hand,
        make: impl FnOnce(&mut Arena) -> (ScopedJob, T),
    ) -> (T, Left) {
        self.edit(hand.0, |Contents { jobs, arena }| {
            let (job, made) = make(arena);
            jobs.push(job);
            made
        })
    }

    /// A job from `hand`'s own pile, or else from another.
    #[inline]
    pub(super) fn take(&self, hand: Hand) -> Option<(ScopedJob, Left)> {
        let own = self.take_from(hand.0, Handfuls::pop);
        own.or_else(|| self.steal(hand))
    }

    #[inline]
    fn take_from<T>(
        &self,
        pile: usize,
        take: impl FnOnce(&mut Handfuls<ScopedJob>) -> Option<T>,
    ) -> Option<(T, Left)> {
        let has_jobs = self.piles[pile].len.load(Relaxed) > 0;
        let (taken, left) =
            has_jobs.then(|| self.edit(pile, |contents| take(&mut contents.jobs)))?;
        Some((taken?, left))
    }

    fn steal(&self, hand: Hand) -> Option<(ScopedJob, Left)> {
        let split_off = |jobs: &mut Handfuls<ScopedJob>| (jobs.len() > 0).then(|| jobs.split_off());
        let mut others = (1..PILES).map(|step| (hand.0 + step) % PILES);
        let (mut more, left) = others.find_map(|pile| self.take_from(pile, split_off))?;
        let job = more.pop_front()?;
        if more.is_empty() {
            return Some((job, left));
        }
        let ((), moved) = self.edit(hand.0, |contents| contents.jobs.append(more));
        Some((job, left.max(moved)))
    }

    pub(super) fn len(&self) -> usize {
        self.piles.iter().map(|pile| pile.len.load(Relaxed)).sum()
    }

    /// Counts the calling thread as a helper while it runs `work`, which does not unwind. Says
    /// whether that was the last of the work.
    pub(super) fn as_helper(&self, work: impl FnOnce()) -> bool {
        // Relaxed: it comes before this thread's decrement for any pile.
        self.unfinished.fetch_add(1, Relaxed);
        work();
        // Release, to `are_finished`. This may end the scope, so no live frame has a borrow.
        self.unfinished.fetch_sub(1, Release) == 1
    }

    /// Whether every job has been run and dropped, apart from any that the caller has taken.
    pub(super) fn are_finished(&self) -> bool {
        // Acquire, from `as_helper`.
        self.unfinished.load(Acquire) == 0
    }
}
