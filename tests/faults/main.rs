//! Where a thread pool goes wrong in service: hardened and shared machines, overload, long uptimes.
//!
//! Many of these tests change or measure their whole process, and so start one of their own.
#![cfg(not(miri))]

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod linux;
mod own_process;

mod bounded_waits;
mod dead_tasks;
mod destructors;
mod diagnosis;
mod exiting;
#[cfg(target_os = "linux")]
mod forking;
mod many_waiters;
mod memory;
mod overload;
#[cfg(target_os = "linux")]
mod placement;
#[cfg(target_os = "linux")]
mod priorities;
