//! Holds the number of spinning workers under the cap.
//!
//! A worker needs a seat to spin. It keeps the seat while it runs tasks, so a steady stream writes
//! nothing here. Another worker may take it from a holder that is not spinning, so two can share one
//! for a round of spinning, until the loser checks again.
//!
//! Seats affect only speed, so they are std atomics that loom need not explore.

use super::Engine;
use super::settings::{IdleStrategy, Settings};
use crate::raw::control::MAX_THREADS;
use crate::raw::mailbox::{Posture, Status};
use crate::sys::unmodelled::AtomicUsize;
use crate::sys::{AcqRel, Acquire, Instant, Relaxed};
use std::time::Duration;

const NOBODY: usize = usize::MAX;
/// Longer than a thread waits for its turn on a CPU.
const STUCK: Duration = Duration::from_millis(5);

/// Each seat's latest holder.
pub(super) struct Seats(Box<[AtomicUsize]>);

impl Seats {
    pub(super) fn new(settings: &Settings) -> Self {
        let count = settings.max_spinners.unwrap_or(settings.worker_cpus - 1);
        Self((0..count.min(MAX_THREADS)).map(|_| NOBODY.into()).collect())
    }
}

/// Where one worker sat last.
pub(super) struct Seat {
    worker: usize,
    number: usize,
    /// How often the holders had gone idle when this worker last looked, and since when.
    holders_rests: u64,
    unchanged_since: Instant,
}

impl Seat {
    pub(super) fn new(worker: usize) -> Self {
        Self {
            worker,
            number: worker,
            holders_rests: u64::MAX,
            unchanged_since: Instant::NEVER,
        }
    }

    #[inline]
    pub(super) fn is_held(&self, engine: &Engine) -> bool {
        engine
            .seats
            .0
            .get(self.number)
            .is_some_and(|seat| seat.load(Relaxed) == self.worker)
    }

    /// Keeps the worker's seat, or takes one whose holder sleeps or has left. Says whether the
    /// worker may spin under `strategy`.
    #[inline]
    pub(super) fn secure(&mut self, engine: &Engine, strategy: IdleStrategy) -> bool {
        let is_absent = |holder| matches!(holder, Status::Vacant | Status::Idle(Posture::Sleeping));
        match engine.spinner_cap(strategy) {
            None => true,
            Some(0) => false,
            Some(_) => self.is_held(engine) || self.take(engine, is_absent),
        }
    }

    /// A worker that slept in its seat would block it from its wake-up until it has a CPU again.
    pub(super) fn leave(&self, engine: &Engine) {
        if let Some(seat) = engine.seats.0.get(self.number) {
            let _ = seat.compare_exchange(self.worker, NOBODY, Relaxed, Relaxed);
        }
    }

    /// Takes the seat of a busy worker.
    #[cold]
    pub(super) fn usurp(&mut self, engine: &Engine, strategy: IdleStrategy) -> bool {
        engine.spinner_cap(strategy) != Some(0)
            && self.take(engine, |holder| holder != Status::Idle(Posture::Spinning))
    }

    /// Whether no holder has gone idle for so long that they are probably blocked. Until then, one
    /// may be waiting for this very CPU, and would wait a whole time slice behind a usurper.
    #[cold]
    pub(super) fn holders_are_stuck(&mut self, engine: &Engine, now: Instant) -> bool {
        // Acquire, from `take`.
        let holders = engine.seats.0.iter().map(|seat| seat.load(Acquire));
        let seated = holders.filter(|&holder| holder != NOBODY);
        let rests = seated
            .map(|holder| engine.idlers.slots.get(holder).rests())
            .sum();
        if rests != self.holders_rests {
            (self.holders_rests, self.unchanged_since) = (rests, now);
        }
        now.since(self.unchanged_since) > STUCK
    }

    #[cold]
    fn take(&mut self, engine: &Engine, yields: fn(Status) -> bool) -> bool {
        let seats = &engine.seats.0;
        let take = |holder| yields(status(engine, holder)).then_some(self.worker);
        // Acquire and release, between holders: a holder's slot is visible.
        let is_won = |&number: &usize| seats[number].fetch_update(AcqRel, Acquire, take).is_ok();
        let own = self.worker % seats.len();
        let found = (own..seats.len()).chain(0..own).find(is_won);
        found.inspect(|&number| self.number = number).is_some()
    }
}

fn status(engine: &Engine, holder: usize) -> Status {
    match holder {
        NOBODY => Status::Vacant,
        worker => engine.idlers.slots.get(worker).mailbox.status(),
    }
}

impl Engine {
    /// The most workers that may spin at once.
    #[inline]
    pub(super) fn spinner_cap(&self, strategy: IdleStrategy) -> Option<usize> {
        match strategy {
            IdleStrategy::Park => Some(0),
            IdleStrategy::Adaptive if self.settings.one_cpu => Some(0),
            IdleStrategy::Adaptive => Some(self.seats.0.len()),
            IdleStrategy::Spin | IdleStrategy::SpinFor(_) => self.settings.max_spinners,
        }
    }
}
