//! The line of submitters that wait for room in one queue.
//!
//! Waiters are *called* in order of arrival, and each that is in line or has been called has a
//! *claim* on one task's worth of room, which newcomers leave alone.
//!
//! A thread always answers a call, but a future may never be polled again. So once a worker has
//! nothing to do, futures have no claims until one of them answers. And if none does for a while,
//! the calls *lapse*, and twice as many waiters are called.
//!
//! A waiter joins the line, fences and looks for room; whoever makes room fences and looks for
//! waiters. One sees the other, and with nobody in line there is no lock to take.

use crate::sync::waiter::Waiter;
use crate::sys::{AtomicUsize, Mutex, Relaxed, SeqCst, fence, lock};
use crate::task::hooks::PanicSink;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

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
    latest_number: u64,
    asleep: BTreeMap<u64, Waiter>,
    threads_asleep: usize,
    called_threads: BTreeSet<u64>,
    /// Futures that have yet to answer, each with a number for that call.
    called_futures: BTreeMap<u64, u64>,
    lapsed_futures: BTreeMap<u64, u64>,
    latest_call: u64,
    /// A worker has been idle since a future last answered.
    doubts_futures: bool,
    /// No future has answered since the last [`Room::lapse`].
    is_silent: bool,
    /// How many calls have lapsed since a future last answered.
    extra_calls: usize,
    /// One waiter may go past the queue's capacity.
    has_offer: bool,
    /// Tasks that have spilled past the line since a waiter was last called.
    spills: usize,
}

impl Line {
    fn called(&self) -> usize {
        self.called_threads.len() + self.called_futures.len()
    }

    fn claims(&self) -> usize {
        if self.doubts_futures {
            self.threads_asleep + self.called_threads.len()
        } else {
            self.asleep.len() + self.called()
        }
    }

    /// Takes `number` out of every list. Returns its waiter if it was never woken.
    fn remove(&mut self, number: u64) -> Option<Waiter> {
        self.called_threads.remove(&number);
        if self
            .called_futures
            .remove(&number)
            .or(self.lapsed_futures.remove(&number))
            .is_some()
        {
            (self.doubts_futures, self.is_silent, self.extra_calls) = (false, false, 0);
        }
        let waiter = self.asleep.remove(&number)?;
        self.threads_asleep -= usize::from(matches!(waiter, Waiter::Thread(_)));
        Some(waiter)
    }

    /// Calls the first sleeper, unless `room` is all spoken for.
    fn call_next(&mut self, room: usize) -> Option<Waiter> {
        if room == 0 || self.called() >= room.saturating_add(self.extra_calls) {
            return None;
        }
        let number = *self.asleep.keys().next()?;
        let waiter = self.remove(number)?;
        self.latest_call += 1;
        self.spills = 0;
        match waiter {
            Waiter::Thread(_) => _ = self.called_threads.insert(number),
            Waiter::Future(_) => _ = self.called_futures.insert(number, self.latest_call),
        }
        Some(waiter)
    }
}

/// Where a waiter stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Asleep,
    Called {
        /// Names the call of an older future that has yet to answer.
        older_call: Option<u64>,
    },
}

impl Room {
    /// How much room newcomers must leave.
    #[inline]
    pub(crate) fn claims(&self) -> usize {
        self.claims.load(Relaxed)
    }

    /// How many in line have yet to be woken.
    #[inline]
    pub(crate) fn sleepers(&self) -> usize {
        self.sleepers.load(Relaxed)
    }

    #[inline]
    pub(crate) fn has_sleepers(&self) -> bool {
        self.sleepers() > 0
    }

    /// False if nothing that a worker does could matter to the line.
    #[inline]
    pub(crate) fn is_in_use(&self) -> bool {
        self.claims() > 0 || self.has_sleepers()
    }

    /// Whether an idle worker, and this much `room`, would get anyone woken or end a claim.
    pub(crate) fn needs_idle_worker(&self, room: usize) -> bool {
        let line = lock(&self.line);
        let has_future_claims = !line.doubts_futures && !line.called_futures.is_empty();
        has_future_claims || (!line.asleep.is_empty() && line.called() < room)
    }

    /// Wakes the waiters that there is `room` for, outside the lock.
    #[cold]
    pub(crate) fn call(&self, room: usize, panics: &PanicSink) {
        // Bounded, because a waker may poll its future, which may join the line again.
        for _ in 0..self.sleepers() {
            let Some(waiter) = self.edit(|line| line.call_next(room)) else {
                return;
            };
            panics.contain(|| waiter.wake());
        }
    }

    /// Notes that a worker has nothing to do. Says whether sleepers are waiting behind futures that
    /// may never answer, in which case [`lapse`](Self::lapse) is due in a while.
    #[must_use]
    pub(crate) fn note_idle(&self) -> bool {
        self.edit(|line| {
            line.doubts_futures |= !line.called_futures.is_empty();
            !line.called_futures.is_empty() && !line.asleep.is_empty()
        })
    }

    /// Gives up on the futures that have been called, if none has answered since the last time.
    pub(crate) fn lapse(&self) {
        self.edit(|line| {
            if mem::replace(&mut line.is_silent, true) {
                line.extra_calls += line.called_futures.len();
                let lapsed = mem::take(&mut line.called_futures);
                line.lapsed_futures.extend(lapsed);
            }
        });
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
            let first = line.call_next(usize::MAX);
            line.has_offer |= first.is_some();
            first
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
        self.claims.store(line.claims(), Relaxed);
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
            let replaced = line.remove(self.number);
            line.threads_asleep += usize::from(matches!(waiter, Waiter::Thread(_)));
            line.asleep.insert(self.number, waiter);
            replaced
        });
        // Pairs with the fence of whoever makes room.
        fence(SeqCst);
        drop(replaced);
    }

    pub(crate) fn standing(&self) -> Standing {
        let (line, number) = (lock(&self.room.line), self.number);
        if line.called_threads.contains(&number) {
            return Standing::Called { older_call: None };
        }
        let futures = [&line.lapsed_futures, &line.called_futures];
        let is_behind_sleeper = line.asleep.range(..number).next().is_some();
        if is_behind_sleeper || !futures.iter().any(|calls| calls.contains_key(&number)) {
            return Standing::Asleep;
        }
        let oldest = futures
            .iter()
            .filter_map(|calls| calls.range(..number).next())
            .min();
        Standing::Called {
            older_call: oldest.map(|(_, &call)| call),
        }
    }

    /// Says whether this waiter may go past the capacity.
    #[must_use]
    pub(crate) fn take_offer(&self) -> bool {
        mem::take(&mut lock(&self.room.line).has_offer)
    }

    /// Returns the waiter if it was never woken.
    #[must_use]
    pub(crate) fn leave(&self) -> Option<Waiter> {
        self.room.edit(|line| {
            let waiter = line.remove(self.number);
            if line.asleep.len() + line.called() + line.lapsed_futures.len() == 0 {
                (line.has_offer, line.doubts_futures) = (false, false);
            }
            waiter
        })
    }
}
