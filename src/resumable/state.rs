//! The word that decides who polls a cell, who schedules it, and who ends it.
//!
//! Every transition is one read-modify-write that both releases and acquires, even one that changes
//! nothing. So each sees all that came before the last one: a poll sees the polls and the wakes before
//! it, and whoever ends the cell sees them all.

#![forbid(unsafe_code)]

use crate::sys::{AcqRel, AtomicU32, Relaxed};

/// A poll is due.
const WOKEN: u32 = 1;
/// A task for the cell is in a queue or a mailbox, or on its way. There is never more than one.
const QUEUED: u32 = 1 << 1;
/// One thread has the future to itself, to poll it or to drop it.
const RUNNING: u32 = 1 << 2;
/// The future is gone, and the outcome is there instead.
const DONE: u32 = 1 << 3;
/// No poll will begin, and the outcome will be a cancellation.
const CANCELLED: u32 = 1 << 4;
/// The next `Pending` cancels the cell.
const LAST_POLL: u32 = 1 << 5;
/// The handle is gone.
const DETACHED: u32 = 1 << 6;
/// A worker has joined the cell, and must be told of each poll that is due or has ended.
const JOINED: u32 = 1 << 7;
/// That worker has had its chance at the poll that is due.
const OFFERED: u32 = 1 << 8;

pub(super) struct State(AtomicU32);

/// One reading of the state.
#[derive(Clone, Copy)]
pub(super) struct Snapshot(u32);

impl Snapshot {
    fn has(self, any_of: u32) -> bool {
        self.0 & any_of != 0
    }

    fn with(self, bits: u32) -> Self {
        Self(self.0 | bits)
    }

    fn without(self, bits: u32) -> Self {
        Self(self.0 & !bits)
    }

    pub(super) fn is_done(self) -> bool {
        self.has(DONE)
    }

    pub(super) fn is_woken(self) -> bool {
        self.has(WOKEN)
    }

    pub(super) fn is_queued(self) -> bool {
        self.has(QUEUED)
    }

    pub(super) fn is_detached(self) -> bool {
        self.has(DETACHED)
    }

    pub(super) fn is_joined(self) -> bool {
        self.has(JOINED)
    }

    /// Whether a poll is due, and could begin now.
    pub(super) fn is_runnable(self) -> bool {
        self.has(WOKEN) && !self.has(RUNNING | DONE)
    }

    pub(super) fn has_news_for_joiner(self) -> bool {
        self.has(DONE) || (self.is_runnable() && !self.has(OFFERED))
    }

    fn claimed(self) -> (Self, Claim) {
        if !self.is_runnable() {
            return (self, Claim::Lost);
        }
        let next = self.without(WOKEN | OFFERED).with(RUNNING);
        if self.has(CANCELLED) {
            (next, Claim::Cancel)
        } else {
            (next, Claim::Poll)
        }
    }

    /// Whoever makes a cell runnable sees to it that it is queued.
    fn announced(self) -> (Self, Notice) {
        let notice = Notice {
            must_schedule: self.is_runnable() && !self.has(QUEUED),
            must_tell_joiner: self.is_runnable() && self.has(JOINED),
        };
        if notice.must_schedule {
            (self.with(QUEUED), notice)
        } else {
            (self, notice)
        }
    }
}

/// Who has to hear that a cell is runnable.
#[must_use]
pub(super) struct Notice {
    pub(super) must_schedule: bool,
    pub(super) must_tell_joiner: bool,
}

#[must_use]
pub(super) enum Claim {
    /// The caller has the future, and polls it.
    Poll,
    /// The caller has the future, and drops it.
    Cancel,
    Lost,
}

#[must_use]
pub(super) enum AfterPending {
    /// The caller still has the future, and polls it again.
    Poll,
    /// The caller still has the future, and drops it.
    Cancel,
    LetGo(Notice),
}

#[must_use]
pub(super) enum Cancel {
    /// The caller has the future, and drops it.
    Now,
    /// Whoever has the future will.
    AfterPoll,
    TooLate,
}

impl State {
    /// For a cell whose maker schedules it.
    pub(super) fn queued() -> Self {
        Self(AtomicU32::new(WOKEN | QUEUED))
    }

    /// For a cell that waits for its first wake.
    pub(super) fn suspended() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Only a hint, unless something else orders it.
    #[inline]
    pub(super) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Relaxed))
    }

    #[inline]
    fn update<T>(&self, change: impl Fn(Snapshot) -> (Snapshot, T)) -> T {
        self.update_from(self.load(), change)
    }

    /// Where another thread wrote last, a guess is better than a load: that would fetch the line as
    /// shared, and the CAS would have to fetch it again.
    #[inline]
    fn update_from<T>(&self, mut guess: Snapshot, change: impl Fn(Snapshot) -> (Snapshot, T)) -> T {
        loop {
            let (next, outcome) = change(guess);
            match self.0.compare_exchange(guess.0, next.0, AcqRel, Relaxed) {
                Ok(_) => return outcome,
                Err(actual) => guess = Snapshot(actual),
            }
        }
    }

    #[inline]
    pub(super) fn wake(&self) -> Notice {
        self.update_from(Snapshot(DETACHED), |now| now.with(WOKEN).announced())
    }

    /// For the cell's task, which has left its queue. `None` if the cell is done.
    #[inline]
    pub(super) fn dequeue(&self) -> Option<Claim> {
        self.update_from(Snapshot(WOKEN | QUEUED | DETACHED), |now| {
            let (next, claim) = now.without(QUEUED).claimed();
            (next, (!now.is_done()).then_some(claim))
        })
    }

    /// For a joiner, who leaves the cell's task in its queue.
    pub(super) fn claim(&self) -> Claim {
        self.update(Snapshot::claimed)
    }

    /// If the cell was woken during its poll, the caller may ask to `poll_again`.
    #[inline]
    pub(super) fn after_pending(&self, poll_again: bool) -> AfterPending {
        self.update(|now| {
            if now.has(CANCELLED | LAST_POLL) {
                return (now, AfterPending::Cancel);
            }
            if poll_again && now.is_woken() {
                return (now.without(WOKEN), AfterPending::Poll);
            }
            let (next, mut notice) = now.without(RUNNING).announced();
            // The poll may have set a timer, which the joiner may be alone in ringing.
            notice.must_tell_joiner = now.has(JOINED);
            (next, AfterPending::LetGo(notice))
        })
    }

    pub(super) fn cancel(&self, mid_poll: bool) -> Cancel {
        self.update(|now| {
            if !now.has(RUNNING | DONE) {
                (now.with(CANCELLED | RUNNING), Cancel::Now)
            } else if mid_poll && !now.has(CANCELLED | DONE) {
                (now.with(CANCELLED), Cancel::AfterPoll)
            } else {
                (now, Cancel::TooLate)
            }
        })
    }

    /// Says whether the cell was suspended, in which case it is polled no more.
    pub(super) fn stop(&self) -> bool {
        self.update(|now| {
            if now.has(WOKEN | RUNNING | DONE) {
                (now.with(LAST_POLL), false)
            } else {
                (now.with(CANCELLED), true)
            }
        })
    }

    /// Gives up the outcome, and returns the state before. Fails if a cancel has succeeded, and the
    /// outcome does not say so.
    #[inline]
    pub(super) fn try_finish(&self, as_cancelled: bool) -> Option<Snapshot> {
        self.update(|now| {
            if now.has(CANCELLED) && !as_cancelled {
                (now, None)
            } else {
                (now.without(RUNNING).with(DONE), Some(now))
            }
        })
    }

    /// Says whether the cell is done, in which case the outcome is the caller's to drop.
    #[inline]
    pub(super) fn detach(&self) -> bool {
        self.update(|now| (now.with(DETACHED), now.is_done()))
    }

    pub(super) fn join(&self) {
        self.update(|now| (now.with(JOINED), ()));
    }

    /// Gives the joiner its chance at the poll that is due, if any. False if the cell is done.
    pub(super) fn offer(&self) -> bool {
        self.update(|now| {
            let offered = if now.is_runnable() { OFFERED } else { 0 };
            (now.with(offered), !now.is_done())
        })
    }
}
