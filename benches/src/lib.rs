//! Benchmarks of `handoff-pool` beside the hardware's floor and its peers. Linux only.
//!
//! A [case](cases) puts a [load](loads) on several [contestants], in blocks that the [harness]
//! interleaves and pairs, and returns a [report]. `docs/benchmarks.md` describes the method.

pub mod cases;
pub mod contestants;
pub mod harness;
pub mod loads;
pub mod report;
