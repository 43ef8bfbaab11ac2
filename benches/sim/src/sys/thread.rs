//! As much of `std::thread` as the pool uses.

use super::{Acquire, AtomicBool, Instant, Mutex, Release, lock};
use crate::machine::now;
use crate::machine::os::{self, futex_wait, futex_wake};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

pub use std::thread::Result;

/// Ignores its settings.
#[derive(Debug, Default)]
pub struct Builder(());

impl Builder {
    pub fn new() -> Self {
        Self(())
    }

    pub fn name(self, _name: String) -> Self {
        self
    }

    pub fn stack_size(self, _bytes: usize) -> Self {
        self
    }

    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<JoinHandle<T>> {
        Ok(spawn(body))
    }
}

/// A panic that ends the thread fails the run.
pub fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let exit = Arc::new(Exit {
        value: Mutex::new(None),
        has_ended: AtomicBool::new(false),
    });
    let handle = JoinHandle(Arc::clone(&exit));
    os::spawn(Box::new(move || {
        let value = body();
        *lock(&exit.value) = Some(value);
        let next_destructor = || destructors().borrow_mut().pop();
        while let Some(destructor) = next_destructor() {
            destructor();
        }
        exit.has_ended.store(true, Release);
        futex_wake(&exit.has_ended, 1);
    }));
    handle
}

struct Exit<T> {
    value: Mutex<Option<T>>,
    has_ended: AtomicBool,
}

pub struct JoinHandle<T>(Arc<Exit<T>>);

impl<T> JoinHandle<T> {
    pub fn is_finished(&self) -> bool {
        self.0.has_ended.load(Acquire)
    }

    pub fn join(self) -> Result<T> {
        while !self.is_finished() {
            futex_wait(&self.0.has_ended, u64::MAX, || !self.0.has_ended.peek());
        }
        Ok(lock(&self.0.value).take().expect("the thread has ended"))
    }
}

pub fn sleep(duration: Duration) {
    let deadline = Instant(now()) + duration;
    futex_wait(&deadline, deadline.0, || true);
}

pub fn yield_now() {
    os::yield_now();
}

pub fn panicking() -> bool {
    os::is_unwinding()
}

/// A variable of which each simulated thread has its own.
pub(crate) struct LocalKey<T>(pub(crate) fn() -> T);

#[derive(Debug)]
pub(crate) struct AccessError;

/// Those of the current thread's variables.
fn destructors() -> &'static RefCell<Vec<Box<dyn FnOnce()>>> {
    static KEY: u8 = 0;
    os::variable(Some(os::current_thread()), &KEY, RefCell::default)
}

impl<T: 'static> LocalKey<T> {
    pub(crate) fn with<R>(&'static self, access: impl FnOnce(&T) -> R) -> R {
        self.try_with(access).expect("the thread is ending")
    }

    pub(crate) fn try_with<R>(
        &'static self,
        access: impl FnOnce(&T) -> R,
    ) -> std::result::Result<R, AccessError> {
        let mut is_new = false;
        let slot = os::variable(Some(os::current_thread()), self, || {
            is_new = true;
            RefCell::new(Some(self.0()))
        });
        if is_new && mem::needs_drop::<T>() {
            destructors()
                .borrow_mut()
                .push(Box::new(|| drop(slot.take())));
        }
        slot.borrow().as_ref().map(access).ok_or(AccessError)
    }
}

impl<T: Copy + 'static> LocalKey<Cell<T>> {
    pub(crate) fn get(&'static self) -> T {
        self.with(Cell::get)
    }

    pub(crate) fn set(&'static self, value: T) {
        self.with(|cell| cell.set(value));
    }
}
