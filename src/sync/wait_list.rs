//! A first-come, first-served line of threads and futures.
//!
//! A waiter enlists and then checks its condition; a notifier changes the condition, fences, and
//! checks for sleepers. One sees the other, so no wake is lost, and with nobody in line a notifier
//! takes no lock.

use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{AtomicUsize, Instant, Mutex, Relaxed, SeqCst, fence, lock};
use crate::task::hooks::PanicSink;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct WaitList {
    line: Mutex<Line>,
    /// Copies of the line's length and of its count of sleepers, for readers without the lock.
    len: AtomicUsize,
    sleepers: AtomicUsize,
}

#[derive(Default)]
struct Line {
    /// By rising number. A woken entry keeps its place, with no waiter, until its owner leaves.
    entries: VecDeque<(u64, Option<Waiter>)>,
    next_number: u64,
    sleepers: usize,
}

impl Line {
    fn position(&self, number: u64) -> usize {
        self.entries.partition_point(|entry| entry.0 < number)
    }

    fn first_numbers(&self, count: usize) -> Range<u64> {
        0..self
            .entries
            .get(count)
            .map_or(self.next_number + 1, |entry| entry.0)
    }

    /// Takes the first sleeper in `numbers`, and moves their start past it.
    fn call_next(&mut self, numbers: &mut Range<u64>) -> Option<Waiter> {
        let rest = self.entries.range_mut(self.position(numbers.start)..);
        let mut candidates = rest.take_while(|entry| entry.0 < numbers.end);
        let (number, waiter) = candidates.find(|entry| entry.1.is_some())?;
        numbers.start = *number + 1;
        self.sleepers -= 1;
        waiter.take()
    }
}

/// How a waiter stood when it enlisted.
pub(crate) struct Standing {
    pub(crate) ahead: usize,
    /// It was woken since it last enlisted.
    pub(crate) called: bool,
}

impl WaitList {
    /// A place in this line, not yet taken.
    pub(crate) fn place(&self) -> Place<'_> {
        Place {
            list: self,
            number: None,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Whether anyone in line has yet to be woken.
    #[inline]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.sleepers.load(Relaxed) > 0
    }

    pub(crate) fn has_sleeper_in_first(&self, count: usize) -> bool {
        lock(&self.line)
            .entries
            .iter()
            .take(count)
            .any(|entry| entry.1.is_some())
    }

    /// Wakes those among the first `count` that sleep, one by one outside the lock.
    #[cold]
    pub(crate) fn wake_first(&self, count: usize, panics: &PanicSink) {
        let mut numbers = lock(&self.line).first_numbers(count);
        while let Some(waiter) = self.edit(|line| line.call_next(&mut numbers)) {
            panics.contain(|| waiter.wake());
        }
    }

    pub(crate) fn wake_all(&self, panics: &PanicSink) {
        self.wake_first(usize::MAX, panics);
    }

    /// Sleeps until `done`, whose every change is followed by [`wake_all`](Self::wake_all), or
    /// until `deadline`. Returns `done`.
    pub(crate) fn block_until(&self, deadline: Instant, done: impl Fn() -> bool) -> bool {
        let parker = own_parker();
        let mut place = self.place();
        loop {
            place.enlist(Waiter::Thread(Arc::clone(&parker)));
            let done = done();
            if done || deadline.has_passed() {
                return done;
            }
            parker.park_until(deadline);
        }
    }

    fn edit<R>(&self, change: impl FnOnce(&mut Line) -> R) -> R {
        let mut line = lock(&self.line);
        let changed = change(&mut line);
        self.len.store(line.entries.len(), Relaxed);
        self.sleepers.store(line.sleepers, Relaxed);
        changed
    }
}

/// One waiter's place in a [`WaitList`], given up on drop.
pub(crate) struct Place<'a> {
    list: &'a WaitList,
    number: Option<u64>,
}

impl Place<'_> {
    /// Joins the line, or keeps the place and asks to be woken again.
    pub(crate) fn enlist(&mut self, waiter: Waiter) -> Standing {
        let (standing, _replaced) = self.list.edit(|line| {
            let newcomer = self.number.is_none();
            if newcomer {
                line.next_number += 1;
                line.entries.push_back((line.next_number, None));
            }
            let ahead = line.position(*self.number.get_or_insert(line.next_number));
            let replaced = line.entries[ahead].1.replace(waiter);
            line.sleepers += usize::from(replaced.is_none());
            (
                Standing {
                    ahead,
                    called: !newcomer && replaced.is_none(),
                },
                replaced,
            )
        });
        // Pairs with the notifier's fence before `has_sleepers`.
        fence(SeqCst);
        standing
    }

    /// Whether it was woken since it last enlisted.
    pub(crate) fn was_called(&self) -> bool {
        let line = lock(&self.list.line);
        self.number
            .is_some_and(|number| line.entries[line.position(number)].1.is_none())
    }

    pub(crate) fn is_taken(&self) -> bool {
        self.number.is_some()
    }

    /// Leaves the line, and returns the waiter if it was never woken.
    pub(crate) fn leave(&mut self) -> Option<Waiter> {
        let number = self.number.take()?;
        self.list.edit(|line| {
            let waiter = line.entries.remove(line.position(number))?.1;
            line.sleepers -= usize::from(waiter.is_some());
            waiter
        })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}
