//! Futures and timers, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod ending;
mod parts;
mod spawning;
mod waking;
