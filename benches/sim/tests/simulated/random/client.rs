//! One random operation after another, from an outside thread or from inside a task.

use super::Ending;
use super::lanes::Lane;
use super::ledger::{Expect, Ledger};
use crate::support::{block_on, sleep, some_time};
use fastrand::Rng;
use simulated_pool::machine::{now, work};
use simulated_pool::{JoinError, JoinHandle};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

/// The payload of a task that panics on purpose.
pub struct Planned;

pub struct Client {
    pub lanes: Arc<[Arc<Lane>]>,
    /// The one that it is using.
    pub lane: Arc<Lane>,
    pub ledger: Ledger,
    pub random: Rng,
    pub ending: Ending,
    pub name: u64,
    /// How many tasks this is inside.
    pub depth: u32,
}

impl Client {
    pub fn fork(&mut self) -> Self {
        Self {
            lanes: Arc::clone(&self.lanes),
            lane: Arc::clone(&self.lane),
            ledger: self.ledger.clone(),
            random: self.random.fork(),
            name: self.random.u64(..),
            ..*self
        }
    }

    pub fn act(&mut self) {
        if self.random.bool() {
            self.lane = Arc::clone(&self.lanes[self.random.usize(..self.lanes.len())]);
        }
        match self.random.u32(..26) {
            0..=5 => self.execute(),
            6 => (0..self.random.u32(..40) >> (2 * self.depth)).for_each(|_| self.execute()),
            7..=12 => self.submit(),
            13 => self.scope(),
            14 => self.map(),
            15 => self
                .lane
                .submitter
                .keep_hot(Duration::from_nanos(some_time(&mut self.random, 19))),
            16 if self.depth == 0 => self.wait_idle(),
            18 => self.join(),
            19 => self.fold(),
            20 => self.map_iter(),
            21 | 22 => self.spawn(),
            23 => self.submit_at(),
            24 => self.submit_every(),
            17 => sleep(some_time(&mut self.random, 21)),
            _ => work(some_time(&mut self.random, 16)),
        }
    }

    fn timeout(&mut self) -> Duration {
        Duration::from_nanos(some_time(&mut self.random, 19))
    }

    /// A task, which returns its own id.
    pub fn task(&mut self, expect: Expect) -> (usize, impl FnOnce() -> usize + Send + use<>) {
        let token = self.ledger.issue(expect);
        let mut inner = Box::new(self.fork());
        inner.depth += 1;
        let id = token.id;
        let task = move || {
            token.run();
            match inner.random.u32(..8) {
                0 | 1 if inner.depth < 3 => inner.act(),
                2 => sleep(some_time(&mut inner.random, 18)),
                3 | 4 => work(some_time(&mut inner.random, 16)),
                5 => _ = inner.lane.submitter.run_urgent(),
                _ => {}
            }
            token.id
        };
        (id, task)
    }

    /// A task that is sometimes too large to go inline, and sometimes panics.
    fn unruly_task(&mut self) -> (usize, impl FnOnce() -> usize + Send + use<>) {
        let (id, task) = self.task(self.lane.accepted);
        let panics = self.lane.may_panic && self.random.u32(..20) == 0;
        let (lane, name) = (Arc::clone(&self.lane), self.name);
        (id, move || {
            let id = lane.watch(name, id, task);
            if panics {
                resume_unwind(Box::new(Planned));
            }
            id
        })
    }

    fn execute(&mut self) {
        let (id, task) = self.unruly_task();
        let task = move || _ = task();
        let timeout = self.timeout();
        let is_accepted = match self.random.u32(..8) {
            0 => self.lane.submitter.try_execute(task).is_ok(),
            1 => self.lane.submitter.try_handoff(task).is_ok(),
            2 => self.lane.submitter.execute_timeout(task, timeout).is_ok(),
            3 if self.depth == 0 => block_on(self.lane.submitter.execute_async(task)).is_ok(),
            4 => {
                // Given up after one poll.
                let mut waiting = Box::pin(self.lane.submitter.execute_async(task));
                let first = waiting
                    .as_mut()
                    .poll(&mut Context::from_waker(Waker::noop()));
                work(some_time(&mut self.random, 16));
                matches!(first, std::task::Poll::Ready(Ok(())))
            }
            5 => {
                let ballast = [id; 20];
                self.lane
                    .submitter
                    .execute(move || (task(), std::hint::black_box(ballast)).0)
                    .is_ok()
            }
            _ => self.lane.submitter.execute(task).is_ok(),
        };
        if !is_accepted {
            self.ledger.expect(id, Expect::NoRun);
        }
    }

    fn submit(&mut self) {
        let (id, task) = self.unruly_task();
        let timeout = self.timeout();
        let handle = match self.random.u32(..4) {
            0 => self.lane.submitter.try_submit(task).ok(),
            1 => self.lane.submitter.submit_timeout(task, timeout).ok(),
            _ => self.lane.submitter.submit(task).ok(),
        };
        match handle {
            Some(handle) => self.use_handle(id, handle),
            None => self.ledger.expect(id, Expect::NoRun),
        }
    }

    fn use_handle(&mut self, id: usize, handle: JoinHandle<usize>) {
        work(some_time(&mut self.random, 13));
        match self.random.u32(..6) {
            0 => {}
            1 if handle.cancel() => {
                self.ledger.expect(id, Expect::NoRun);
                assert!(handle.join().unwrap_err().is_cancelled());
            }
            2 => {
                let (start, timeout) = (now(), self.timeout());
                let is_finished = handle.wait_timeout(timeout);
                assert!(
                    is_finished || now() - start >= timeout.as_nanos() as u64,
                    "early"
                );
            }
            3 if self.depth == 0 => self.check_result(id, block_on(handle)),
            // Under a limit, a task's join may be one that can never end.
            _ if self.depth > 0 && self.lane.max_running.is_some() => {}
            _ => self.check_result(id, handle.join()),
        }
    }

    fn check_result(&self, id: usize, result: Result<usize, JoinError>) {
        match result {
            Ok(value) => assert_eq!(value, id),
            Err(error) if error.is_panic() => assert!(error.into_panic().is::<Planned>()),
            Err(_) => assert!(self.lane.accepted == Expect::Either && !self.ledger.has_run(id)),
        }
    }

    fn wait_idle(&mut self) {
        let (id, task) = self.task(Expect::Either);
        let is_accepted = self.lane.submitter.try_execute(move || _ = task()).is_ok();
        self.lane.submitter.wait_idle();
        assert!(!is_accepted || self.lane.accepted == Expect::Either || self.ledger.has_run(id));
    }
}
