//! The threads that a pool has started, and its spare worker indices. Only starting and ending a
//! thread take the lock.

use super::handover::{Handover, Launch, Worker};
use crate::sys::{Backoff, Instant, Mutex, Payload, catch_panic, has_ended, lock, thread};
use crate::task::hooks::PanicSink;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::{io, mem};

pub(crate) type Spawner =
    Arc<dyn Fn(thread::Builder, Worker) -> io::Result<thread::JoinHandle<()>> + Send + Sync>;

/// How to start a thread.
#[derive(Clone)]
pub(crate) struct ThreadSettings {
    pub(crate) name: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) spawner: Spawner,
}

pub(crate) struct Threads {
    settings: ThreadSettings,
    panics: PanicSink,
    registry: Mutex<Registry>,
    /// Held while joining threads, so that a second waiter doesn't return ahead of the first.
    joining: Mutex<()>,
}

#[derive(Default)]
struct Registry {
    free_indices: BinaryHeap<Reverse<usize>>,
    handles: Vec<thread::JoinHandle<()>>,
    /// Calls to the spawner that have yet to return their handle.
    spawning: usize,
}

/// Why a thread did not start. The error is the spawner's, so dropping it may panic.
pub(crate) struct StartError {
    error: Option<io::Error>,
    panics: PanicSink,
}

impl StartError {
    /// With no error of the spawner's to show, says that the [`Worker`] was dropped.
    pub(crate) fn into_io(error: Option<Self>) -> io::Error {
        let error = error.and_then(|mut error| error.error.take());
        error.unwrap_or_else(|| io::Error::other("its thread did not run the `Worker`"))
    }
}

impl Drop for StartError {
    fn drop(&mut self) {
        let error = self.error.take();
        self.panics.contain(|| drop(error));
    }
}

impl Threads {
    pub(crate) fn new(settings: ThreadSettings, panics: PanicSink) -> Self {
        Self {
            settings,
            panics,
            registry: Mutex::default(),
            joining: Mutex::default(),
        }
    }

    /// The lowest free index, or else one from `add`, whose calls take turns.
    pub(crate) fn take_index(&self, add: impl FnOnce() -> usize) -> usize {
        let mut registry = lock(&self.registry);
        registry.free_indices.pop().map_or_else(add, |free| free.0)
    }

    pub(crate) fn release_index(&self, index: usize) {
        lock(&self.registry).free_indices.push(Reverse(index));
    }

    /// Calls the spawner, and never unwinds. The launch comes back if it is known by then that no
    /// thread will run it.
    pub(crate) fn spawn<L: Launch>(&self, index: usize, launch: L) -> Result<(), (L, StartError)> {
        let mut builder = thread::Builder::new().name(format!("{}-{index}", self.settings.name));
        if let Some(bytes) = self.settings.stack_size {
            builder = builder.stack_size(bytes);
        }
        let (handover, worker) = Handover::new(launch);

        lock(&self.registry).spawning += 1;
        let spawned = catch_panic(|| (self.settings.spawner)(builder, worker));
        let spawned = spawned.unwrap_or_else(|payload| {
            self.panics.report(payload);
            Err(io::Error::other("the spawner panicked"))
        });
        let unrun = handover.spawner_returned(spawned.is_err());
        let mut registry = lock(&self.registry);
        registry.spawning -= 1;
        let error = match spawned {
            // A thread that will never be a worker is left to end by itself.
            Ok(_) if unrun.is_some() => None,
            Ok(handle) => {
                registry.handles.push(handle);
                None
            }
            Err(error) => Some(error),
        };
        drop(registry);
        let error = StartError {
            error,
            panics: self.panics.clone(),
        };
        unrun.map_or(Ok(()), |launch| Err((launch, error)))
    }

    /// Joins the threads that have ended, so that their handles don't pile up. It can wait for their
    /// thread-local destructors, so it is for a thread that is ending too.
    pub(crate) fn reap(&self) {
        let mut registry = lock(&self.registry);
        let (ended, live) = mem::take(&mut registry.handles)
            .into_iter()
            .partition(has_ended);
        registry.handles = live;
        drop(registry);
        self.report(join_each(ended));
    }

    /// Joins every thread of a terminated pool. False if a spawner is still busy at `deadline`.
    pub(crate) fn join_all(&self, deadline: Instant) -> bool {
        let mut backoff = Backoff::default();
        while lock(&self.registry).spawning > 0 {
            if deadline.has_passed() {
                return false;
            }
            backoff.snooze();
        }
        let joining = lock(&self.joining);
        let handles = mem::take(&mut lock(&self.registry).handles);
        let panics = join_each(handles);
        drop(joining);
        self.report(panics);
        true
    }

    fn report(&self, panics: Vec<Payload>) {
        panics
            .into_iter()
            .for_each(|payload| self.panics.report(payload));
    }
}

/// Returns any panics of a spawner's own code on those threads.
fn join_each(handles: Vec<thread::JoinHandle<()>>) -> Vec<Payload> {
    handles
        .into_iter()
        .filter_map(|handle| handle.join().err())
        .collect()
}
