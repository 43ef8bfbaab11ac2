//! Jobs that wait in a few piles, so that threads seldom reach for the same cache line.
//!
//! A thread adds to its own pile and takes from it. When that is empty it moves a handful over from
//! another, where they stay within everyone's reach in case the one that it runs first blocks.
//!
//! Jobs are not counted one by one. All are finished when no pile has any and no helper is at work.

use super::handfuls::Handfuls;
use super::scoped_job::ScopedJob;
use crate::sys::{Acquire, AtomicUsize, CachePadded, MODELLED, Mutex, Relaxed, Release, lock};
use crate::task::arena::Arena;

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

/// Where jobs were put.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Landing {
    InEmptyPile,
    BehindOthers,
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
    fn edit<T>(&self, pile: usize, change: impl FnOnce(&mut Contents) -> T) -> (T, Landing) {
        let pile = &self.piles[pile];
        let mut contents = lock(&pile.contents);
        let had_jobs = contents.jobs.len() > 0;
        let changed = change(&mut contents);
        pile.len.store(contents.jobs.len(), Relaxed);
        // Both relaxed: this thread acts for the owner, or for a helper that is counted.
        match (had_jobs, contents.jobs.len() > 0) {
            (false, true) => _ = self.unfinished.fetch_add(1, Relaxed),
            (true, false) => _ = self.unfinished.fetch_sub(1, Relaxed),
            _ => {}
        }
        let landing = if had_jobs {
            Landing::BehindOthers
        } else {
            Landing::InEmptyPile
        };
        (changed, landing)
    }

    /// Edits a pile only if it seems to have jobs.
    #[inline]
    fn visit<T>(
        &self,
        pile: usize,
        visit: impl FnOnce(&mut Handfuls<ScopedJob>) -> Option<T>,
    ) -> Option<T> {
        let has_jobs = self.piles[pile].len.load(Relaxed) > 0;
        has_jobs.then(|| self.edit(pile, |contents| visit(&mut contents.jobs)).0)?
    }

    /// Adds the job that `make` returns, under a lock, and passes on the rest.
    #[inline]
    pub(super) fn push<T>(
        &self,
        hand: Hand,
        make: impl FnOnce(&mut Arena) -> (ScopedJob, T),
    ) -> (T, Landing) {
        self.edit(hand.0, |Contents { jobs, arena }| {
            let (job, made) = make(arena);
            jobs.push(job);
            made
        })
    }

    #[inline]
    pub(super) fn pop(&self, hand: Hand) -> Option<ScopedJob> {
        self.visit(hand.0, Handfuls::pop)
    }

    /// Takes a job from another pile, and may move more to `hand`'s. Those were in no pile for a
    /// moment, so they must be announced like new ones.
    pub(super) fn steal(&self, hand: Hand) -> Option<(ScopedJob, Option<Landing>)> {
        let split_off = |jobs: &mut Handfuls<ScopedJob>| (jobs.len() > 0).then(|| jobs.split_off());
        let mut others = (1..PILES).map(|step| (hand.0 + step) % PILES);
        let mut more = others.find_map(|pile| self.visit(pile, split_off))?;
        let job = more.pop_front()?;
        let moves_more = !more.is_empty();
        let moved = moves_more.then(|| self.edit(hand.0, |contents| contents.jobs.append(more)).1);
        Some((job, moved))
    }

    #[inline]
    pub(super) fn have_jobs(&self) -> bool {
        self.piles.iter().any(|pile| pile.len.load(Relaxed) > 0)
    }

    /// Takes the lock of each pile that has jobs. So one that lands behind them is either counted,
    /// or pushed by a thread that sees what the caller did before.
    pub(super) fn count(&self) -> usize {
        (0..PILES)
            .filter_map(|pile| self.visit(pile, |jobs| Some(jobs.len())))
            .sum()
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
