//! Tests that need more threads than loom can explore, or a clock and CPUs that never flake.

mod idling;
mod leftovers;
mod machine;
mod random;
mod support;
mod waking;
