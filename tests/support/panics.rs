//! Raising panics on purpose, and reading them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::Log;

pub type Payload = Box<dyn Any + Send>;

/// Panics without the panic hook, which would print.
pub fn boom(message: &'static str) {
    resume_unwind(Box::new(message))
}

pub fn message_of(payload: Payload) -> String {
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().unwrap_or(&"?").to_string(),
    }
}

/// The message with which `action` panics.
#[track_caller]
pub fn panic_of<T>(action: impl FnOnce() -> T) -> String {
    let outcome = catch_unwind(AssertUnwindSafe(action));
    message_of(outcome.err().expect("there should have been a panic"))
}

impl Log<String> {
    /// An `on_panic` callback that logs each message.
    pub fn panic_sink(&self) -> impl Fn(Payload) + Send + Sync + use<> {
        let log = self.clone();
        move |payload| log.push(message_of(payload))
    }
}
