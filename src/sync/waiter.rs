//! Something that waits: a thread or a future.

use crate::sys::{Parker, per_thread};
use std::cell::OnceCell;
use std::sync::Arc;
use std::task::Waker;

pub(crate) enum Waiter {
    Thread(Arc<Parker>),
    /// Cloning, waking and dropping this run user code, so none may happen under a lock.
    Future(Waker),
}

impl Waiter {
    pub(crate) fn wake(self) {
        match self {
            Self::Thread(parker) => parker.unpark(),
            Self::Future(waker) => waker.wake(),
        }
    }
}

/// The calling thread's parker, or a new one if its thread-locals are gone.
pub(crate) fn own_parker() -> Arc<Parker> {
    per_thread! {
        static PARKER: OnceCell<Arc<Parker>> = OnceCell::new();
    }
    PARKER
        .try_with(|parker| Arc::clone(parker.get_or_init(Arc::default)))
        .unwrap_or_default()
}
