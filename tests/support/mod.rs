//! Tools that the test binaries share.
#![allow(dead_code, unused_imports, reason = "each binary uses only some")]

pub mod allocator;
mod panics;
mod pools;
mod probes;
#[cfg(target_os = "linux")]
pub mod procfs;
mod spawners;
mod waiting;
mod wakers;

pub use panics::*;
pub use pools::*;
pub use probes::*;
pub use spawners::*;
pub use waiting::*;
pub use wakers::*;

/// A repetition count, cut down to what Miri can interpret.
pub fn scaled(count: usize) -> usize {
    if cfg!(miri) { count.min(8) } else { count }
}

/// A number from the environment, for tests that can be run longer or replayed.
pub fn env_number(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    let number = text.replace('_', "").parse();
    Some(number.unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}
