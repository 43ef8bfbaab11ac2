//! Things for tasks to do, which loom watches.

use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

/// A plain, unsynchronised number. loom fails the model if two uses of it are not ordered.
#[derive(Clone, Default)]
pub struct Data(Arc<Watched>);

#[derive(Default)]
struct Watched(UnsafeCell<usize>);

// SAFETY: loom runs one thread at a time, and panics before an access that would be a data race.
unsafe impl Sync for Watched {}

impl Data {
    /// Adds one, and returns the number before.
    pub fn bump(&self) -> usize {
        // SAFETY: see `Watched`.
        self.0.0.with_mut(|cell| unsafe { cell.replace(*cell + 1) })
    }

    pub fn get(&self) -> usize {
        // SAFETY: see `Watched`.
        self.0.0.with(|cell| unsafe { *cell })
    }

    /// A task that bumps the number. Making it counts as a write, which the task must see.
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let (effect, input) = (self.clone(), Self::default());
        input.bump();
        move || {
            input.bump();
            effect.bump();
        }
    }
}

/// A flag to sleep on. If nothing raises it, loom reports a deadlock.
#[derive(Clone, Default)]
pub struct Signal(Arc<Flag>);

#[derive(Default)]
struct Flag {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Flag {
    fn raise(&self) {
        *self.raised.lock().unwrap() = true;
        self.changed.notify_all();
    }

    fn wait(&self, stays_raised: bool) {
        let mut raised = self.raised.lock().unwrap();
        while !*raised {
            raised = self.changed.wait(raised).unwrap();
        }
        *raised = stays_raised;
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

impl Signal {
    pub fn raise(&self) {
        self.0.raise();
    }

    pub fn wait(&self) {
        self.0.wait(true);
    }

    /// A waker that raises the flag.
    pub fn waker(&self) -> Waker {
        Waker::from(Arc::clone(&self.0))
    }

    /// A task that blocks its worker until the flag is raised.
    pub fn blocker(&self) -> impl FnOnce() + Send + use<> {
        let signal = self.clone();
        move || signal.wait()
    }
}

/// Tells that a task ran, with no call into the pool that might rescue a stranded one.
#[derive(Clone, Default)]
pub struct Probe {
    runs: Data,
    done: Signal,
}

impl Probe {
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let (run, done) = (self.runs.task(), self.done.clone());
        move || {
            run();
            done.raise();
        }
    }

    pub fn wait(&self) {
        self.done.wait();
        assert_eq!(self.runs.get(), 1);
    }
}

/// Polls with a waker that nobody listens to.
pub fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Unlike loom's own, never polls without a wake, which could hide a lost one.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, woken) = (pin!(future), Arc::new(Flag::default()));
    let waker = Waker::from(Arc::clone(&woken));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.wait(false),
        }
    }
}
