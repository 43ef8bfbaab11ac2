//! Waits that end in a failure instead of a hang.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// How long something that must happen may take, on however slow a machine.
pub const PATIENCE: Duration = Duration::from_secs(if cfg!(miri) { 1200 } else { 30 });

/// A time-out that is meant to expire.
pub const BRIEF: Duration = Duration::from_millis(10);

/// Runs a test's body on a thread of its own, and fails the test if that hangs.
pub fn watched<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let (alive, ended) = mpsc::channel::<()>();
    let name = thread::current().name().unwrap_or("test").to_owned();
    let runner = thread::Builder::new().name(name).spawn(move || {
        let _alive = alive;
        body()
    });
    // Longer than any single wait, whose own message says more.
    let hung = ended.recv_timeout(2 * PATIENCE) == Err(RecvTimeoutError::Timeout);
    assert!(!hung, "the test hung");
    let outcome = runner.unwrap().join();
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}

/// Polls until `condition` holds. Returns false if it never does.
pub fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        match start.elapsed() {
            waited if waited > PATIENCE => return false,
            waited if waited > Duration::from_micros(200) => {
                thread::sleep(Duration::from_micros(100));
            }
            _ => thread::yield_now(),
        }
    }
    true
}

/// Polls until `condition` holds, and fails if it never does.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

/// Checks for a short while that something does not happen. A slow machine
/// can make this miss a fault, but never invent one.
#[track_caller]
pub fn stays_true(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    eventually("the watch is over", || {
        assert!(condition(), "no longer true: {what}");
        start.elapsed() > 2 * BRIEF
    });
}

/// Holds threads until it is opened, and counts them.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Blocks until the gate is open.
    pub fn pass(&self) {
        self.update(|state| state.arrivals += 1);
        let (state, changed) = &*self.0;
        drop(changed.wait_while(state.lock().unwrap(), |state| !state.open));
    }

    /// A task that blocks until the gate is open.
    pub fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.pass()
    }

    pub fn open(&self) {
        self.update(|state| state.open = true);
    }

    pub fn arrivals(&self) -> usize {
        self.0.0.lock().unwrap().arrivals
    }

    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        let (state, changed) = &*self.0;
        let too_few = |state: &mut GateState| state.arrivals < count;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), PATIENCE, too_few);
        let arrivals = waited.unwrap().0.arrivals;
        assert!(arrivals >= count, "{arrivals} of {count} reached the gate");
    }

    fn update(&self, change: impl FnOnce(&mut GateState)) {
        let (state, changed) = &*self.0;
        change(&mut state.lock().unwrap());
        changed.notify_all();
    }
}
