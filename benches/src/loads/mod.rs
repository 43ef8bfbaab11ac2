//! What is done to a contestant during a block.

pub mod batch;
pub mod bulk;
pub mod cliffs;
pub mod crowd;
pub mod flood;
pub mod keyed;
pub mod loops;
pub mod mix;
pub mod paced;
pub mod round_trip;
pub mod service;
pub mod stream;
pub mod timers;
pub mod tree;
pub mod waiters;
pub mod wakes;

use crate::contestants::{Contestant, Trial};
use crate::harness::block::{Block, Sample};
use crate::harness::floor::Floor;

/// A load that any contestant can take.
pub trait Load {
    fn floor(&self) -> Floor;

    fn apply(&self, pool: &mut impl Contestant) -> Sample;

    fn block(&self, pool: impl Contestant) -> Block {
        Block::measure(pool, Some(self.floor()), |pool| self.apply(pool))
    }
}

impl<L: Load> Trial for L {
    type Output = Block;

    fn run<C: Contestant>(&self, start: impl Fn() -> C) -> Block {
        self.block(start())
    }
}
