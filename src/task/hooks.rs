//! The user's callbacks around tasks, and the containment of panics in user code.

use crate::sys::{Payload, catch_panic};
use std::sync::Arc;

pub(crate) type TaskHook = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub(crate) before_task: Option<TaskHook>,
    pub(crate) after_task: Option<TaskHook>,
    pub(crate) panics: PanicSink,
}

/// Where panics go when no handle will report them.
#[derive(Clone, Default)]
pub(crate) struct PanicSink(pub(crate) Option<Arc<dyn Fn(Payload) + Send + Sync>>);

impl PanicSink {
    /// Runs user code, and never unwinds.
    pub(crate) fn contain(&self, user_code: impl FnOnce()) {
        if let Err(payload) = catch_panic(user_code) {
            self.report(payload);
        }
    }

    /// Drops values of the user's, and never unwinds.
    pub(crate) fn drop_each<T>(&self, values: Vec<T>) {
        values
            .into_iter()
            .for_each(|value| self.contain(|| drop(value)));
    }

    /// Gives `payload` to `on_panic`, and never unwinds.
    #[cold]
    pub(crate) fn report(&self, payload: Payload) {
        match &self.0 {
            Some(on_panic) => catch_panic(|| on_panic(payload)).unwrap_or_else(discard),
            None => discard(payload),
        }
    }
}

/// Drops a payload whose destructor may itself panic, with a payload of the same kind.
pub(crate) fn discard(mut payload: Payload) {
    for _ in 0..8 {
        match catch_panic(|| drop(payload)) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    std::mem::forget(payload);
}

/// A panic waiting for its handle. If it is dropped instead, it goes to the sink.
pub(crate) struct UnclaimedPanic {
    payload: Option<Payload>,
    sink: PanicSink,
}

impl UnclaimedPanic {
    pub(crate) fn new(payload: Payload, sink: PanicSink) -> Box<Self> {
        Box::new(Self {
            payload: Some(payload),
            sink,
        })
    }

    pub(crate) fn claim(mut self) -> Payload {
        self.payload
            .take()
            .expect("only `claim` and `drop` take the payload")
    }
}

impl Drop for UnclaimedPanic {
    fn drop(&mut self) {
        if let Some(payload) = self.payload.take() {
            self.sink.report(payload);
        }
    }
}
