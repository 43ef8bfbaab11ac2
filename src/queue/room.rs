//! The line of submitters that wait for room in one queue.
//!
//! Waiters are *called* in order of arrival, and each that is in line or has been called has a
//! *claim* on one task's worth of room, which newcomers leave alone. A thread always answers a call,
//! but a future may never be polled again. So while a worker has nothing to do, futures are woken
//! without a claim, one after another, and those called earlier lose theirs.
//!
//! A waiter joins the line, fences and looks for room; whoever makes room fences and looks for
//! waiters. One sees the other, and with nobody in line there is no lock to take.

use crate::sync::waiter::Waiter;
use crate::sys::{AtomicUsize, Mutex, Relaxed, SeqCst, fence, lock};
use crate::task::hooks::PanicSink;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(crate) struct Room {
    line: Mutex<Line>,
    /// Copies of the line's counts, for readers without the lock.
    claims: AtomicUsize,
    sleepers: AtomicUsize,
}

/// Waiters by their number, which is their order of arrival.
#[derive(Default)]
struct Line {
    asleep: BTreeMap<u64, Waiter>,
    called_threads: BTreeSet<u64>,
    called_futures: BTreeSet<u64>,
    /// Futures that were woken, and have no claim, each with a number for that call.
    lapsed: BTreeMap<u64, u64>,
    latest_call: u64,
    latest_number: u64,
    /// One waiter may go past the queue's capacity.
    has_offer: bool,
    /// Tasks that have spilled past the line since a waiter was last called.
    spills: usize,
}

impl Line {
    fn called(&self) -> usize {
        self.called_threads.len() + self.called_futures.len()
    }

    /// Forgets any call of `number`.
    fn uncall(&mut self, number: u64) {
        self.called_threads.remove(&number);
        self.called_futures.remove(&number);
        self.lapsed.remove(&number);
    }

    fn lapse(&mut self, number: u64) {
        self.latest_call += 1;
        self.lapsed.insert(number, self.latest_call);
    }

    fn call_next(&mut self, vacancy: Vacancy) -> Option<Waiter> {
        if vacancy.is_idle {
            while let Some(number) = self.called_futures.pop_first() {
                self.lapse(number);
            }
        }
        if self.called() >= vacancy.tasks {
            return None;
        }
        let (number, waiter) = self.asleep.pop_first()?;
        match waiter {
            Waiter::Thread(_) => _ = self.called_threads.insert(number),
            Waiter::Future(_) if vacancy.is_idle => self.lapse(number),
            Waiter::Future(_) => _ = self.called_futures.insert(number),
        }
        self.spills = 0;
        Some(waiter)
    }
}

/// The room that there is now.
#[derive(Clone, Copy)]
pub(crate) struct Vacancy {
    pub(crate) tasks: usize,
    /// The queue is empty, and a worker could start a task at once.
    pub(crate) is_idle: bool,
}

/// Where a waiter stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Asleep,
    Called {
        /// How many others it must leave room for.
        ahead: usize,
        /// Names the call of an older future that has no claim, and has yet to answer.
        older_call: Option<u64>,
    },
}

impl Room {
    /// How much room newcomers must leave.
    #[inline]
    pub(crate) fn claims(&self) -> usize {
        self.claims.load(Relaxed)
    }

    /// Whether anyone in line has yet to be woken.
    #[inline]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.sleepers.load(Relaxed) > 0
    }

    /// Whether an idle worker, and room for `tasks`, would get anyone woken or end a claim.
    pub(crate) fn needs_idle_worker(&self, tasks: usize) -> bool {
        let line = lock(&self.line);
        !line.called_futures.is_empty() || (!line.asleep.is_empty() && line.called() < tasks)
    }

    /// Wakes waiters, outside the lock, for as long as `vacancy` has room for them.
    #[cold]
    pub(crate) fn call(&self, vacancy: impl Fn() -> Vacancy, panics: &PanicSink) {
        // Bounded, because a waker may poll its future, which may join the line again.
        for _ in 0..self.claims().max(1) {
            let vacancy = vacancy();
            let Some(waiter) = self.edit(|line| line.call_next(vacancy)) else {
                return;
            };
            panics.contain(|| waiter.wake());
        }
    }

    /// Wakes every waiter, for a shutdown.
    pub(crate) fn call_all(&self, panics: &PanicSink) {
        let everyone = Vacancy {
            tasks: usize::MAX,
            is_idle: true,
        };
        while let Some(waiter) = self.edit(|line| line.call_next(everyone)) {
            panics.contain(|| waiter.wake());
        }
    }

    /// Lets one waiter past the capacity, or stops doing so.
    pub(crate) fn set_offer(&self, has_offer: bool) {
        lock(&self.line).has_offer = has_offer;
    }

    /// Counts a task that has spilled into a queue that now holds `len`. If tasks keep the queue
    /// full by resubmitting themselves, room never comes, so each time that it has turned over
    /// without growing, the first waiter is let in.
    pub(crate) fn note_spill(&self, len: usize, panics: &PanicSink) {
        let first = self.edit(|line| {
            line.spills += 1;
            if line.spills <= 2 * len {
                return None;
            }
            line.has_offer = true;
            line.call_next(Vacancy {
                tasks: usize::MAX,
                is_idle: false,
            })
        });
        if let Some(waiter) = first {
            panics.contain(|| waiter.wake());
        }
    }

    /// A place at the back of the line, which counts from its first [`sleep`](Ticket::sleep).
    pub(crate) fn ticket(&self) -> Ticket<'_> {
        let mut line = lock(&self.line);
        line.latest_number += 1;
        Ticket {
            room: self,
            number: line.latest_number,
        }
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Line) -> T) -> T {
        let mut line = lock(&self.line);
        let edited = edit(&mut line);
        self.claims
            .store(line.asleep.len() + line.called(), Relaxed);
        self.sleepers.store(line.asleep.len(), Relaxed);
        edited
    }
}

/// One waiter's place in line. Its owner calls [`leave`](Self::leave), and then calls others.
pub(crate) struct Ticket<'a> {
    room: &'a Room,
    number: u64,
}

impl Ticket<'_> {
    /// Asks to be woken, in the same place in line as before.
    pub(crate) fn sleep(&self, waiter: Waiter) {
        let replaced = self.room.edit(|line| {
            line.uncall(self.number);
            line.asleep.insert(self.number, waiter)
        });
        // Pairs with the fence of whoever makes room.
        fence(SeqCst);
        drop(replaced);
    }

    pub(crate) fn standing(&self) -> Standing {
        let (line, number) = (lock(&self.room.line), self.number);
        if line.called_threads.contains(&number) || line.called_futures.contains(&number) {
            return Standing::Called {
                ahead: 0,
                older_call: None,
            };
        }
        let is_older = |other: Option<&u64>| other.is_some_and(|&other| other < number);
        if !line.lapsed.contains_key(&number) || is_older(line.asleep.keys().next()) {
            return Standing::Asleep;
        }
        let older = |called: &BTreeSet<u64>| called.range(..number).count();
        let ahead = older(&line.called_threads) + older(&line.called_futures);
        let older_call = line.lapsed.range(..number).next().map(|(_, &call)| call);
        Standing::Called { ahead, older_call }
    }

    /// Says whether this waiter may go past the capacity.
    #[must_use]
    pub(crate) fn take_offer(&self) -> bool {
        std::mem::take(&mut lock(&self.room.line).has_offer)
    }

    /// Returns the waiter if it was never woken.
    #[must_use]
    pub(crate) fn leave(&self) -> Option<Waiter> {
        self.room.edit(|line| {
            line.uncall(self.number);
            let waiter = line.asleep.remove(&self.number);
            line.has_offer &= line.asleep.len() + line.called() + line.lapsed.len() > 0;
            waiter
        })
    }
}
