//! Getting a hired worker on to a thread, and joining that thread in the end.

use super::Engine;
use super::context::{self, Post};
use super::worker::{Shift, Tenure};
use crate::sys::{
    Backoff, CpuSet, Instant, Mutex, Payload, catch_panic, has_ended, lock, model_has_failed,
    thread,
};
use crate::task::inline::Task;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::{fmt, io, mem};

/// The pool's threads and spare indices. Only starting and ending a thread take its lock.
#[derive(Default)]
pub(super) struct Roster {
    free_indices: BinaryHeap<Reverse<usize>>,
    threads: Vec<thread::JoinHandle<()>>,
    /// Calls to the spawner that have yet to return their handle.
    spawning: usize,
}

/// A worker that the control word counts, and that is not running yet.
#[must_use = "a hire must be started or abandoned"]
pub(super) struct Hire {
    engine: Arc<Engine>,
    pub(super) index: usize,
    pub(super) first_task: Option<Task>,
    /// It replaces a hire that failed.
    pub(super) is_retry: bool,
}

/// Holds a hire while the spawner has its [`Worker`]. Whoever takes it out decides its fate.
struct Handover {
    hire: Option<Hire>,
    spawner_returned: bool,
    worker_dropped: bool,
}

impl Hire {
    /// Call this after `Control::try_hire`.
    pub(super) fn new(engine: &Arc<Engine>, first_task: Option<Task>) -> Self {
        let mut roster = lock(&engine.roster);
        let index = roster
            .free_indices
            .pop()
            .map_or_else(|| engine.idlers.add_slot(), |free| free.0);
        Self {
            engine: Arc::clone(engine),
            index,
            first_task,
            is_retry: false,
        }
    }

    /// Calls the spawner. The hire comes back if it is known by then that no thread will run it.
    pub(super) fn start(self) -> Result<(), (Self, io::Error)> {
        let engine = Arc::clone(&self.engine);
        let settings = &engine.settings;
        let mut builder =
            thread::Builder::new().name(format!("{}-{}", settings.thread_name, self.index));
        if let Some(bytes) = settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        let handover = Handover {
            hire: Some(self),
            spawner_returned: false,
            worker_dropped: false,
        };
        let handover = Arc::new(Mutex::new(handover));
        let worker = Worker {
            handover: Arc::clone(&handover),
            inherited_cpus: CpuSet::current(),
        };

        lock(&engine.roster).spawning += 1;
        let spawned = context::holding_up(engine.id, || {
            catch_panic(|| (settings.spawner)(builder, worker)).unwrap_or_else(|payload| {
                settings.hooks.panics.report(payload);
                Err(io::Error::other("the spawner panicked"))
            })
        });
        let mut roster = lock(&engine.roster);
        roster.spawning -= 1;
        let error = spawned.map(|thread| roster.threads.push(thread)).err();
        drop(roster);

        let mut handover = lock(&handover);
        handover.spawner_returned = true;
        match handover
            .hire
            .take_if(|_| error.is_some())
            .or_else(|| handover.take_if_dropped())
        {
            Some(hire) => Err((hire, error.unwrap_or_else(Worker::dropped_unrun))),
            None => Ok(()),
        }
    }

    /// Works off the backlog on the calling thread.
    pub(super) fn stand_in(self) {
        self.work(Tenure::StandIn);
    }

    fn work(self, tenure: Tenure) {
        let Self {
            engine,
            index,
            first_task,
            ..
        } = self;
        let post = Post {
            engine: Arc::clone(&engine),
            index,
            on_duty: true,
        };
        context::at_post(post, || Shift::work(&engine, index, tenure, first_task));
        engine.depart(index, tenure == Tenure::OwnThread);
    }

    fn abandon(self) {
        Arc::clone(&self.engine).abandon(self);
    }
}

impl Handover {
    /// The second of "the spawner returned" and "the worker was dropped" deals with the failure.
    fn take_if_dropped(&mut self) -> Option<Hire> {
        self.hire
            .take_if(|_| self.spawner_returned && self.worker_dropped)
    }
}

/// A worker waiting for its thread, as given to a [`spawner`](crate::Builder::spawner).
///
/// Dropping it unrun is a failed start, which the pool rolls back.
#[must_use = "call `run` on the new thread"]
pub struct Worker {
    handover: Arc<Mutex<Handover>>,
    inherited_cpus: Option<CpuSet>,
}

impl Worker {
    /// Runs the worker on this thread until it retires or the pool ends. Returns at once if the
    /// spawner has already reported an error.
    pub fn run(self) {
        let Some(hire) = lock(&self.handover).hire.take() else {
            return;
        };
        let engine = Arc::clone(&hire.engine);
        context::make_home(engine.id);
        if engine
            .settings
            .placement
            .enter(hire.index, self.inherited_cpus)
            .is_err()
        {
            return hire.abandon();
        }
        hire.work(Tenure::OwnThread);
        engine.reap_threads();
    }

    pub(super) fn dropped_unrun() -> io::Error {
        io::Error::other("its thread did not run the `Worker`")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let mut handover = lock(&self.handover);
        handover.worker_dropped = true;
        let failed = handover.take_if_dropped();
        drop(handover);
        if let Some(hire) = failed.filter(|_| !model_has_failed()) {
            hire.abandon();
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}

impl Engine {
    /// Comes before the worker is uncounted, so that indices stay below the maximum.
    pub(super) fn release_index(&self, index: usize) {
        lock(&self.roster).free_indices.push(Reverse(index));
    }

    /// Has a retiring worker join those that retired before it, so that handles don't pile up.
    fn reap_threads(&self) {
        if self.control.load().is_running() {
            let mut roster = lock(&self.roster);
            let (ended, live) = mem::take(&mut roster.threads)
                .into_iter()
                .partition(has_ended);
            roster.threads = live;
            drop(roster);
            self.report_all(join_all(ended));
        }
    }

    /// Joins every thread of a terminated pool. False if a spawner is still busy at `deadline`.
    pub(super) fn join_threads(&self, deadline: Instant) -> bool {
        let mut backoff = Backoff::default();
        while lock(&self.roster).spawning > 0 {
            if deadline.has_passed() {
                return false;
            }
            backoff.snooze();
        }
        let joining = lock(&self.joining);
        let threads = mem::take(&mut lock(&self.roster).threads);
        let panics = join_all(threads);
        drop(joining);
        self.report_all(panics);
        true
    }

    fn report_all(&self, panics: Vec<Payload>) {
        panics
            .into_iter()
            .for_each(|payload| self.settings.hooks.panics.report(payload));
    }
}

/// Returns any panics of a spawner's own code on those threads.
fn join_all(threads: Vec<thread::JoinHandle<()>>) -> Vec<Payload> {
    threads
        .into_iter()
        .filter_map(|thread| thread.join().err())
        .collect()
}
