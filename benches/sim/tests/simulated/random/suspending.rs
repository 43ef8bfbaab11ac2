//! A client's futures and timers.

use super::Ending;
use super::client::Client;
use super::ledger::Expect;
use crate::support::{block_on, sleep, some_time};
use simulated_pool::JoinHandle;
use simulated_pool::machine::{US, instant_at, now, work};
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::task::Poll;
use std::time::Duration;

impl Client {
    /// What becomes of a future or a one-off timer.
    fn suspended(&self) -> Expect {
        match self.ending {
            Ending::Rest | Ending::Shutdown => Expect::Run,
            Ending::Drop | Ending::ShutdownNow => Expect::Either,
        }
    }

    pub fn spawn(&mut self) {
        let (id, task) = self.task(self.suspended());
        let mut inner = self.fork();
        let future = async move {
            for _ in 0..inner.random.u32(..4) {
                inner.suspend().await;
            }
            task()
        };
        let handle = self.lane.submitter.spawn(future).ok();
        self.use_suspended(id, handle, self.suspended());
    }

    async fn suspend(&mut self) {
        match self.random.u32(..3) {
            0 => yield_now().await,
            // Such a sleep may panic if the pool ends first.
            1 if self.suspended() == Expect::Run => {
                let due = now() + some_time(&mut self.random, 20);
                self.lane.submitter.sleep_until(instant_at(due)).await;
                assert!(now() >= due, "early");
            }
            _ => {
                let length = some_time(&mut self.random, 16);
                if let Ok(child) = self.lane.submitter.submit_async(move || work(length)).await {
                    assert!(child.await.is_ok() || self.lane.accepted == Expect::Either);
                }
            }
        }
    }

    pub fn submit_at(&mut self) {
        let (id, task) = self.task(self.suspended());
        let due = now() + some_time(&mut self.random, 21);
        let timed = move || {
            assert!(now() >= due, "early");
            task()
        };
        let handle = self.lane.submitter.submit_at(instant_at(due), timed).ok();
        self.use_suspended(id, handle, self.suspended());
    }

    pub fn submit_every(&mut self) {
        let expect = if self.ending == Ending::Rest {
            Expect::Run
        } else {
            Expect::Either
        };
        let (id, task) = self.task(expect);
        let (start, period) = (now(), US + some_time(&mut self.random, 19));
        let (mut task, mut ticks) = (Some(task), 0);
        let tick = move || {
            ticks += 1;
            assert!(now() >= start + ticks * period, "early");
            match task.take_if(|_| ticks == 3) {
                Some(task) => ControlFlow::Break(task()),
                None => ControlFlow::Continue(()),
            }
        };
        let handle = self
            .lane
            .submitter
            .submit_every(Duration::from_nanos(period), tick)
            .ok();
        self.use_suspended(id, handle, expect);
    }

    /// Only an outside thread waits: if every worker did, none would be left to poll.
    fn use_suspended(&mut self, id: usize, handle: Option<JoinHandle<usize>>, expect: Expect) {
        let Some(handle) = handle else {
            assert_ne!(self.ending, Ending::Rest, "refused by a running pool");
            return self.ledger.expect(id, Expect::NoRun);
        };
        let result = match self.random.u32(..4) {
            0 => {
                sleep(some_time(&mut self.random, 19));
                // It may be in its last poll.
                if handle.cancel() {
                    self.ledger.expect(id, Expect::Either);
                }
                return;
            }
            1 if self.depth == 0 => handle.join(),
            2 if self.depth == 0 => block_on(handle),
            _ => return,
        };
        match result {
            Ok(value) => assert_eq!(value, id),
            Err(error) => assert!(error.is_cancelled() && expect == Expect::Either, "{error}"),
        }
    }
}

async fn yield_now() {
    let mut has_yielded = false;
    let poll = |context: &mut std::task::Context<'_>| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    poll_fn(poll).await;
}
