//! Futures and timers, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod ending;
mod keeping;
mod lanes;
mod parts;
mod pinning;
mod spawning;
mod timers;
mod timers_ending;
mod waking;
