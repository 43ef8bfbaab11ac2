//! Ways to see what happened to a task.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::eventually;

/// Counts how often its tasks were run, and how often their captures were dropped.
#[derive(Clone, Default)]
pub struct Tally {
    runs: Arc<AtomicUsize>,
    drops: Arc<AtomicUsize>,
}

impl Tally {
    pub fn new() -> Self {
        Self::default()
    }

    /// A value that counts its own drop.
    pub fn token(&self) -> impl Send + Sync + use<> {
        let drops = self.drops.clone();
        on_drop(move || {
            drops.fetch_add(1, SeqCst);
        })
    }

    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let (runs, token) = (self.runs.clone(), self.token());
        move || {
            let _token = token;
            runs.fetch_add(1, SeqCst);
        }
    }

    pub fn runs(&self) -> usize {
        self.runs.load(SeqCst)
    }

    pub fn drops(&self) -> usize {
        self.drops.load(SeqCst)
    }

    pub fn runs_and_drops(&self) -> (usize, usize) {
        (self.runs(), self.drops())
    }

    /// Waits without touching the pool, so that it can't rescue a stranded task.
    #[track_caller]
    pub fn await_runs(&self, count: usize) {
        eventually("the tasks have run", || self.runs() >= count);
    }
}

/// Events from any thread, in the order in which they happened.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, event: T) {
        self.0.lock().unwrap().push(event);
    }

    /// A task or task hook that logs `event`.
    pub fn task(&self, event: T) -> impl Fn() + Send + Sync + use<T>
    where
        T: Clone + Sync,
    {
        let log = self.clone();
        move || log.push(event.clone())
    }

    /// A callback that logs its argument.
    pub fn sink(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let log = self.clone();
        move |event| log.push(event)
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// Empties the log.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    pub fn take_sorted(&self) -> Vec<T>
    where
        T: Ord,
    {
        let mut events = self.take();
        events.sort();
        events
    }

    #[track_caller]
    pub fn await_count(&self, count: usize) -> &Self {
        eventually("the events are logged", || self.count() >= count);
        self
    }
}

/// Runs a closure as its destructor.
pub struct OnDrop<F: FnOnce()>(Option<F>);

pub fn on_drop<F: FnOnce()>(action: F) -> OnDrop<F> {
    OnDrop(Some(action))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// A task that does nothing but own `capture`.
pub fn holding<T: Send>(capture: T) -> impl FnOnce() + Send {
    move || drop(capture)
}
