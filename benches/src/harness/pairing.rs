//! Which blocks may be compared: those that ran while the floor was the same.

use super::block::Block;

/// The most by which a block's two floors, or the floors of two compared blocks, may differ.
const AGREEMENT: f64 = 1.25;

/// The block's median floor, unless it moved during the block.
fn steady_floor(block: &Block) -> Option<f64> {
    let [before, after] = block
        .floors
        .as_ref()?
        .each_ref()
        .map(|floor| floor.quantile(0.5));
    (before.max(after) <= before.min(after) * AGREEMENT).then_some((before + after) / 2.0)
}

/// A range of floors that agree with each other.
#[derive(Clone, Copy)]
pub struct Band {
    lowest: f64,
}

impl Band {
    /// The band that covers the most contestants, and then the most blocks up to `wanted` each.
    pub fn best(blocks_by_contestant: &[Vec<Block>], wanted: usize) -> Self {
        let floors: Vec<Vec<f64>> = blocks_by_contestant
            .iter()
            .map(|blocks| blocks.iter().filter_map(steady_floor).collect())
            .collect();
        let coverage = |band: &Self| {
            let counts = floors
                .iter()
                .map(|own| own.iter().filter(|floor| band.spans(**floor)).count());
            let contestants = counts.clone().filter(|count| *count > 0).count();
            (
                contestants,
                counts.map(|count| count.min(wanted)).sum::<usize>(),
            )
        };
        let candidates = floors.iter().flatten().map(|&lowest| Self { lowest });
        candidates
            .max_by_key(coverage)
            .unwrap_or(Self { lowest: 0.0 })
    }

    fn spans(self, floor: f64) -> bool {
        (self.lowest..=self.lowest * AGREEMENT).contains(&floor)
    }

    /// Blocks that take no floor can't disagree.
    pub fn admits(self, block: &Block) -> bool {
        block.floors.is_none() || steady_floor(block).is_some_and(|floor| self.spans(floor))
    }
}
