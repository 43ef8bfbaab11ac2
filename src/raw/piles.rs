//! Jobs that wait in a few piles, so that threads seldom reach for the same cache line.
//!
//! A thread adds to its own pile and takes from it. When that is empty it moves a handful over from
//! another, where they stay within everyone's reach in case the one that it runs first blocks.

use super::task::Task;
use crate::sys::{AtomicUsize, CachePadded, MODELLED, Mutex, Relaxed, lock};
use std::collections::VecDeque;

const PILES: usize = if MODELLED { 3 } else { 8 };
/// Few enough to move before a thread that wants the lock gives up spinning.
const HANDFUL: usize = 64;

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

#[derive(Default)]
struct Pile {
    jobs: Mutex<VecDeque<Task>>,
    /// A copy of the length, for readers without the lock.
    len: AtomicUsize,
}

impl Pile {
    #[inline]
    fn edit<T>(&self, change: impl FnOnce(&mut VecDeque<Task>) -> T) -> T {
        let mut jobs = lock(&self.jobs);
        let changed = change(&mut jobs);
        self.len.store(jobs.len(), Relaxed);
        changed
    }

    #[inline]
    fn len(&self) -> usize {
        self.len.load(Relaxed)
    }
}

#[derive(Default)]
pub(super) struct Piles([CachePadded<Pile>; PILES]);

impl Piles {
    #[inline]
    pub(super) fn push(&self, hand: Hand, job: Task) {
        self.0[hand.0].edit(|jobs| jobs.push_back(job));
    }

    #[inline]
    pub(super) fn pop(&self, hand: Hand) -> Option<Task> {
        let own = &self.0[hand.0];
        (own.len() > 0).then(|| own.edit(VecDeque::pop_front))?
    }

    /// Takes a job from another pile, and says whether it moved more to `hand`'s. Those were in no
    /// pile for a moment, so they must be announced like new ones.
    pub(super) fn steal(&self, hand: Hand) -> Option<(Task, bool)> {
        let others = (1..PILES).map(|step| &self.0[(hand.0 + step) % PILES]);
        let (job, more) = others.filter(|pile| pile.len() > 0).find_map(|pile| {
            pile.edit(|jobs| {
                let job = jobs.pop_front()?;
                Some((
                    job,
                    Vec::from_iter(jobs.drain(..HANDFUL.min(jobs.len() / 2))),
                ))
            })
        })?;
        let moves_more = !more.is_empty();
        if moves_more {
            self.0[hand.0].edit(|jobs| jobs.extend(more));
        }
        Some((job, moves_more))
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|pile| pile.len()).sum()
    }
}
