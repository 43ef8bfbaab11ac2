//! Using a pool's lanes at random, from an outside thread or from inside a task.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::thread;

use fastrand::Rng;
use futures::executor::block_on;
use handoff_pool::{JoinError, JoinHandle, Submitter};

use crate::chaos::random_duration;
use crate::lanes::{Lane, Stream};
use crate::ledger::{Entry, Fate, Ledger, Ticket};
use crate::support::*;
use crate::suspending;

pub struct Client {
    lanes: Vec<Arc<Lane>>,
    streams: Vec<Stream>,
    /// The lane of the present action.
    chosen: usize,
    ledger: Arc<Ledger>,
    rng: Rng,
    depth: u8,
}

impl Client {
    pub fn new(lanes: Vec<Arc<Lane>>, ledger: Arc<Ledger>, rng: Rng, depth: u8) -> Self {
        Self {
            streams: lanes.iter().map(|_| Stream::default()).collect(),
            lanes,
            chosen: 0,
            ledger,
            rng,
            depth,
        }
    }

    pub fn act(mut self, actions: usize) {
        for _ in 0..actions {
            self.chosen = self.rng.usize(..self.lanes.len());
            let (lane, is_outside) = (&self.lanes[self.chosen], self.depth == 0);
            match self.rng.u8(..28) {
                0..10 => self.execute(),
                10..17 => self.submit(),
                17 => self.scope(),
                18 | 19 => self.run_loop(),
                20 => self.fork(),
                21..25 => suspending::start(lane, &self.ledger, &mut self.rng, is_outside),
                25 if is_outside && self.chosen > 0 => lane.submitter.wait_idle(),
                25 | 26 if self.depth == 1 => _ = lane.submitter.run_urgent(),
                _ => thread::yield_now(),
            }
        }
    }

    fn pool(&self) -> Submitter {
        self.lanes[self.chosen].submitter.clone()
    }

    /// A task that keeps to its lane's limit and order.
    fn queued_task(&mut self) -> (Arc<Entry>, impl FnOnce() + Send + use<>) {
        let ((entry, task), lane) = (self.task(), self.lanes[self.chosen].clone());
        let take_turn = lane.turn_in(&mut self.streams[self.chosen]);
        // Boxed, so that it still fits in a mailbox.
        let parts = Box::new((take_turn, task));
        let watched = move || {
            let (take_turn, task) = *parts;
            take_turn();
            let outcome = lane.within_limit(|| catch_unwind(AssertUnwindSafe(task)));
            outcome.unwrap_or_else(|payload| resume_unwind(payload));
        };
        (entry, watched)
    }

    /// A task that may panic, or act as a client itself.
    fn task(&mut self) -> (Arc<Entry>, impl FnOnce() + Send + use<>) {
        let (entry, ticket) = self.ledger.open();
        let (ledger, panics) = (self.ledger.clone(), self.rng.u8(..16) == 0);
        let child = (self.depth < 2 && self.rng.u8(..8) == 0).then(|| {
            Box::new(Self::new(
                self.lanes.clone(),
                ledger.clone(),
                self.rng.fork(),
                self.depth + 1,
            ))
        });
        let task = move || {
            ticket.punch();
            if let Some(child) = child {
                child.act(3);
            }
            if panics {
                ledger.panics_raised.fetch_add(1, Relaxed);
                boom("task");
            }
        };
        (entry, task)
    }

    fn execute(&mut self) {
        let (entry, task) = self.queued_task();
        let (pool, ballast) = (self.pool(), [0_u8; 64]);
        let accepted = match self.rng.u8(..8) {
            0 => pool.try_execute(task).is_ok(),
            1 => pool.try_handoff(task).is_ok(),
            2 => pool
                .execute_timeout(task, random_duration(&mut self.rng))
                .is_ok(),
            3 => match poll_with(&mut Box::pin(pool.execute_async(task)), Waker::noop()) {
                Poll::Ready(outcome) => outcome.is_ok(),
                Poll::Pending => return entry.settle(Fate::Withdrawn),
            },
            4 => pool
                .execute(move || {
                    black_box(ballast);
                    task();
                })
                .is_ok(),
            _ => pool.execute(task).is_ok(),
        };
        entry.settle(if accepted {
            Fate::Accepted
        } else {
            Fate::HandedBack
        });
    }

    fn submit(&mut self) {
        let (entry, task) = self.queued_task();
        let pool = self.pool();
        let handle = match self.rng.u8(..6) {
            0 => pool.try_submit(task),
            1 => pool.submit_timeout(task, random_duration(&mut self.rng)),
            // `block_on` can't nest, and may be below a task that its caller runs.
            2 if self.depth == 0 => block_on(pool.submit_async(task)),
            _ => pool.submit(task),
        };
        let fate = handle.map_or(Fate::HandedBack, |handle| self.use_handle(handle, &entry));
        entry.settle(fate);
    }

    fn use_handle(&mut self, handle: JoinHandle<()>, entry: &Entry) -> Fate {
        // A task that runs off the workers could be waiting for the very thread it is on.
        let may_block = self.depth == 0 || self.pool().current_thread_index().is_some();
        let outcome = match self.rng.u8(..6) {
            0 | 1 if handle.cancel() => {
                assert!(entry.is_dropped() && handle.join().unwrap_err().is_cancelled());
                return Fate::Cancelled;
            }
            2 if handle.wait_timeout(random_duration(&mut self.rng)) => handle.join(),
            3 if self.depth == 0 => block_on(handle),
            4 if may_block => match self.join(handle) {
                Some(outcome) => outcome,
                None => return Fate::Accepted,
            },
            _ => return Fate::Accepted,
        };
        let evicted = outcome.as_ref().is_err_and(|error| !error.is_panic());
        assert_eq!((entry.has_run(), entry.is_dropped()), (!evicted, true));
        if outcome.is_err_and(|error| error.is_panic()) {
            self.ledger.panics_reported.fetch_add(1, Relaxed);
        }
        Fate::Accepted
    }

    /// `None` if the lane's limit could keep the task from ever starting.
    fn join(&self, handle: JoinHandle<()>) -> Option<Result<(), JoinError>> {
        if self.depth == 0 || self.lanes[self.chosen].limit == usize::MAX {
            return Some(handle.join());
        }
        // Another worker may be waiting for this task, with the very permit that is wanted.
        if self.depth > 1 {
            return None;
        }
        match catch_unwind(AssertUnwindSafe(|| handle.join())) {
            Ok(outcome) => Some(outcome),
            Err(payload) => {
                assert!(is_hopeless_join(&message_of(payload)));
                None
            }
        }
    }

    fn scope(&mut self) {
        let (entries, tasks): (Vec<_>, Vec<_>) =
            (0..self.rng.usize(..5)).map(|_| self.task()).unzip();
        let panics = self.pool().scope(|scope| {
            let handles: Vec<_> = tasks.into_iter().map(|task| scope.spawn(task)).collect();
            handles
                .into_iter()
                .filter_map(|handle| handle.join().err())
                .count()
        });
        self.ledger
            .panics_reported
            .fetch_add(panics as u64, Relaxed);
        settle_as_finished(&entries);
    }

    fn tickets(&mut self) -> (Vec<Arc<Entry>>, Vec<Ticket>) {
        (0..self.rng.usize(..8)).map(|_| self.ledger.open()).unzip()
    }

    fn run_loop(&mut self) {
        let ((entries, tickets), pool) = (self.tickets(), self.pool());
        let (items, indices) = (tickets.into_iter().enumerate(), 0..entries.len());
        let punch = |(index, ticket): (usize, Ticket)| {
            ticket.punch();
            index
        };
        match self.rng.u8(..4) {
            0 => pool.for_each(items, |item| _ = punch(item)),
            1 => assert!(pool.map(items, punch).into_iter().eq(indices)),
            2 => pool.scope(|scope| assert!(scope.map_iter(items, punch).eq(indices))),
            _ => {
                let sum = pool.fold(items, || 0, |sum, item| sum + punch(item), |a, b| a + b);
                assert_eq!(sum, indices.sum::<usize>());
            }
        }
        settle_as_finished(&entries);
    }

    fn fork(&mut self) {
        fn punch_all(pool: &Submitter, mut tickets: Vec<Ticket>) {
            if tickets.len() < 2 {
                return tickets.iter().for_each(Ticket::punch);
            }
            let half = tickets.split_off(tickets.len() / 2);
            pool.join(|| punch_all(pool, tickets), || punch_all(pool, half));
        }
        let (entries, tickets) = self.tickets();
        punch_all(&self.pool(), tickets);
        settle_as_finished(&entries);
    }
}

fn settle_as_finished(entries: &[Arc<Entry>]) {
    for entry in entries {
        assert!(entry.has_run() && entry.is_dropped(), "{entry:?}");
        entry.settle(Fate::Certain);
    }
}

/// Whether this is the panic of a join that its lane's limit keeps from ending.
pub fn is_hopeless_join(message: &str) -> bool {
    message.contains("could never end")
}
