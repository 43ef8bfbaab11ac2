//! Getting a worker on to its thread through a spawner, which is user code. It may fail, panic, drop
//! the [`Worker`], or report an error after running it.

use crate::sys::{CpuSet, Mutex, lock, model_has_failed};
use std::fmt;
use std::sync::Arc;

/// What a new thread is to do. Exactly one method is called, unless it goes back to its starter.
pub(crate) trait Launch: Send + 'static {
    /// Runs on the new thread. `inherited_cpus` were its starter's.
    fn run(self, inherited_cpus: Option<CpuSet>);

    /// The [`Worker`] was dropped unrun, after the spawner had reported success.
    fn abandon(self);
}

/// Holds a launch while the spawner has its [`Worker`]. Whoever takes it out decides its fate.
pub(super) struct Handover<L>(Mutex<State<L>>);

struct State<L> {
    launch: Option<L>,
    spawner_returned: bool,
    worker_dropped: bool,
}

impl<L: Launch> Handover<L> {
    pub(super) fn new(launch: L) -> (Arc<Self>, Worker) {
        let state = State {
            launch: Some(launch),
            spawner_returned: false,
            worker_dropped: false,
        };
        let handover = Arc::new(Self(Mutex::new(state)));
        let worker = Worker {
            handover: handover.clone(),
            inherited_cpus: CpuSet::current(),
        };
        (handover, worker)
    }

    /// Returns the launch if it is known by now that no thread will run it.
    pub(super) fn spawner_returned(&self, has_failed: bool) -> Option<L> {
        let mut state = lock(&self.0);
        state.spawner_returned = true;
        if has_failed || state.worker_dropped {
            state.launch.take()
        } else {
            None
        }
    }
}

/// A [`Handover`] as its [`Worker`] sees it.
trait Pending: Send + Sync {
    fn run(&self, inherited_cpus: Option<CpuSet>);
    fn worker_dropped(&self);
}

impl<L: Launch> Pending for Handover<L> {
    fn run(&self, inherited_cpus: Option<CpuSet>) {
        let launch = lock(&self.0).launch.take();
        if let Some(launch) = launch {
            launch.run(inherited_cpus);
        }
    }

    fn worker_dropped(&self) {
        let mut state = lock(&self.0);
        state.worker_dropped = true;
        // Until the spawner returns, the failure is its starter's to deal with.
        if !state.spawner_returned || model_has_failed() {
            return;
        }
        let launch = state.launch.take();
        drop(state);
        if let Some(launch) = launch {
            launch.abandon();
        }
    }
}

/// A worker waiting for its thread, as given to a [`spawner`](crate::Builder::spawner).
///
/// Dropping it unrun is a failed start, which the pool rolls back.
#[must_use = "call `run` on the new thread"]
pub struct Worker {
    handover: Arc<dyn Pending>,
    inherited_cpus: Option<CpuSet>,
}

// A panic in user code leaves the pool whole.
impl std::panic::UnwindSafe for Worker {}
impl std::panic::RefUnwindSafe for Worker {}

impl Worker {
    /// Runs the worker on this thread until it retires or the pool ends. Returns at once if the
    /// spawner has already reported an error.
    pub fn run(self) {
        self.handover.run(self.inherited_cpus);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.handover.worker_dropped();
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}
