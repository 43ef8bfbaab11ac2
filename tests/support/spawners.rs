//! Thread starts that fail on purpose.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use handoff_pool::Worker;

use super::{boom, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Error,
    Panic,
    /// Drops the `Worker`, then reports success.
    DropAtOnce,
    /// Starts a thread that drops the `Worker`.
    DropOnThread,
}

impl Fault {
    /// Those that the pool knows of by the time the spawner returns.
    pub const IMMEDIATE: [Self; 3] = [Self::Error, Self::Panic, Self::DropAtOnce];
    pub const ALL: [Self; 4] = [
        Self::Error,
        Self::Panic,
        Self::DropAtOnce,
        Self::DropOnThread,
    ];
}

pub fn spawn_with(
    fault: Option<Fault>,
    thread: thread::Builder,
    worker: Worker,
) -> io::Result<JoinHandle<()>> {
    match fault {
        None => thread.spawn(move || worker.run()),
        Some(Fault::Error) => Err(io::Error::other("out of threads")),
        Some(Fault::Panic) => {
            boom("spawner");
            unreachable!()
        }
        Some(Fault::DropAtOnce) => {
            drop(worker);
            spawn_stray(thread, || ())
        }
        Some(Fault::DropOnThread) => spawn_stray(thread, move || drop(worker)),
    }
}

static STRAYS: AtomicUsize = AtomicUsize::new(0);

fn spawn_stray(
    thread: thread::Builder,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    STRAYS.fetch_add(1, SeqCst);
    thread.spawn(move || {
        body();
        STRAYS.fetch_sub(1, SeqCst);
    })
}

/// Waits for the threads, in the whole process, that a fault started and that run no worker.
pub fn await_strays() {
    eventually("the stray threads end", || STRAYS.load(SeqCst) == 0);
}

/// Switches a spawner between working and failing.
#[derive(Clone, Default)]
pub struct Starts(Arc<Mutex<Plan>>);

#[derive(Default)]
struct Plan {
    successes_left: usize,
    fault: Option<Fault>,
}

impl Starts {
    pub fn failing(fault: Fault) -> Self {
        Self::failing_after(0, fault)
    }

    pub fn failing_after(successes: usize, fault: Fault) -> Self {
        Self(Arc::new(Mutex::new(Plan {
            successes_left: successes,
            fault: Some(fault),
        })))
    }

    pub fn mend(&self) {
        self.0.lock().unwrap().fault = None;
    }

    pub fn spawner(
        &self,
    ) -> impl Fn(thread::Builder, Worker) -> io::Result<JoinHandle<()>> + Send + Sync + use<> {
        let starts = self.clone();
        move |thread, worker| spawn_with(starts.next_fault(), thread, worker)
    }

    fn next_fault(&self) -> Option<Fault> {
        let mut plan = self.0.lock().unwrap();
        let fault = plan.fault.filter(|_| plan.successes_left == 0);
        plan.successes_left = plan.successes_left.saturating_sub(1);
        fault
    }
}
