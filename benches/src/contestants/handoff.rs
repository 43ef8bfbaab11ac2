//! This project's pool: as it comes, and with one thing changed.

use std::hint::spin_loop;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use handoff_pool::{Builder, JoinHandle, Pool, RejectReason, Rejected};

use super::Contestant;

const ACCEPTED: &str = "the pool accepts the task";
const FINISHED: &str = "the task finishes";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Handoff(pub Arc<Pool>);

impl Handoff {
    /// The defaults, apart from the thread count.
    pub fn start(workers: usize) -> Self {
        Self::build(Pool::builder().threads(workers))
    }

    pub fn build(builder: Builder) -> Self {
        Self(Arc::new(builder.build().expect("the settings are valid")))
    }
}

impl Contestant for Handoff {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        self.0.execute(task).expect(ACCEPTED);
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.0.submit(task).expect(ACCEPTED).join().expect(FINISHED)
    }
}

/// A way of giving the pool a task.
#[derive(Clone, Copy)]
pub enum Call {
    Execute,
    TryExecute,
    ExecuteTimeout,
    ExecuteAsync,
    TryHandoff,
    Submit,
    TrySubmit,
    SubmitTimeout,
    SubmitAsync,
}

/// The pool with chosen settings, driven through a chosen [`Call`].
#[derive(Clone)]
pub struct Variant {
    pool: Handoff,
    call: Call,
    evicts: bool,
    /// The thread that polls `stats` ends when the last clone of this is dropped.
    _poller: Option<mpsc::Sender<()>>,
}

impl Variant {
    pub fn new(builder: Builder, call: Call) -> Self {
        Self {
            pool: Handoff::build(builder),
            call,
            evicts: false,
            _poller: None,
        }
    }

    /// Declares that a rejected task is lost, as it is under `DropOldest`.
    pub fn evicting(self) -> Self {
        Self {
            evicts: true,
            ..self
        }
    }

    pub fn polling_stats(self, interval: Duration) -> Self {
        let (poller, stopped) = mpsc::channel();
        let submitter = self.pool.0.submitter();
        thread::spawn(move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                std::hint::black_box(submitter.stats());
            }
        });
        Self {
            _poller: Some(poller),
            ..self
        }
    }

    /// Submits through the call that returns a handle and is closest to `self.call`.
    fn submit<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let pool = &self.pool.0;
        match self.call {
            Call::Execute | Call::Submit => retry(task, |task| pool.submit(task)),
            Call::TryExecute | Call::TryHandoff | Call::TrySubmit => {
                retry(task, |task| pool.try_submit(task))
            }
            Call::ExecuteTimeout | Call::SubmitTimeout => {
                pool.submit_timeout(task, PATIENCE).expect(ACCEPTED)
            }
            Call::ExecuteAsync | Call::SubmitAsync => {
                finish(pin!(pool.submit_async(task))).expect(ACCEPTED)
            }
        }
    }
}

impl Contestant for Variant {
    fn execute(&mut self, task: impl FnOnce() + Send + 'static) {
        let pool = &self.pool.0;
        match self.call {
            Call::Execute => retry(task, |task| pool.execute(task)),
            Call::TryExecute => retry(task, |task| pool.try_execute(task)),
            Call::TryHandoff => retry(task, |task| pool.try_handoff(task)),
            Call::ExecuteTimeout => pool.execute_timeout(task, PATIENCE).expect(ACCEPTED),
            Call::ExecuteAsync => finish(pin!(pool.execute_async(task))).expect(ACCEPTED),
            Call::Submit | Call::TrySubmit | Call::SubmitTimeout | Call::SubmitAsync => {
                drop(self.submit(task));
            }
        }
    }

    fn call(&mut self, task: impl FnOnce() -> u64 + Send + 'static) -> u64 {
        self.submit(task).join().expect(FINISHED)
    }

    fn discarded(&self) -> u64 {
        if self.evicts {
            self.pool.0.stats().rejected
        } else {
            0
        }
    }
}

/// Like an `.await` in a running task, this involves the executor only if the future has to wait.
fn finish<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    match future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(output) => output,
        Poll::Pending => block_on(future),
    }
}

/// Offers `task` until the pool has room, so that every variant does the same work.
fn retry<F, T>(mut task: F, offer: impl Fn(F) -> Result<T, Rejected<F>>) -> T {
    loop {
        match offer(task) {
            Ok(accepted) => return accepted,
            Err(rejected) => {
                assert_eq!(rejected.reason(), RejectReason::Full);
                task = rejected.into_inner();
                spin_loop();
            }
        }
    }
}
