//! The public API as a user sees it, one module to a topic.

#[path = "../support/mod.rs"]
mod support;

mod admission;
#[cfg(all(target_os = "linux", not(miri)))]
mod affinity;
mod builder;
mod closures;
mod durations;
mod errors;
mod executors;
mod failed_starts;
mod floods;
mod handles;
mod hooks;
mod idle;
mod iteration;
mod model;
mod nesting;
mod order;
mod policies;
mod resize;
mod retirement;
mod scope;
mod shutdown;
mod stats;
mod thread_locals;
mod traits;
mod unruly_code;
mod waiting_for_room;
mod worked_cases;
