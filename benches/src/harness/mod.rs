//! The method: clocks, the floor, blocks, and which blocks may be compared.

pub mod allocations;
pub mod block;
pub mod clock;
pub mod comparison;
pub mod floor;
pub mod host;
mod pairing;
pub mod runner;
pub mod schedule;
pub mod stamps;
pub mod threads;
pub mod work;
