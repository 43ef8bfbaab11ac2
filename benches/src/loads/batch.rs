//! Batches of items, fanned out over a pool and waited for.

use crate::contestants::{
    Contestant, ForEach, Handoff, InPlaceScope, Map, Rayon, Scope, SpawnBlocking, Spawns, Spread,
};
use crate::harness::block::{Block, Sample};
use crate::harness::comparison::Side;
use crate::harness::floor::Floor;
use crate::harness::host;
use crate::harness::runner::Entry;

pub const OUR_SCOPE: &str = "handoff-pool scope";
pub const OUR_MAP: &str = "handoff-pool map";
pub const RAYON_SCOPE: &str = "rayon scope";
pub const RAYON_IN_PLACE_SCOPE: &str = "rayon in_place_scope";

pub trait Batches: Sized + 'static {
    type Item: Send + 'static;

    /// What is done to each item.
    fn step(item: &mut Self::Item) -> u64;

    /// Times calls to `fan_out`, which steps every item once, and checks the outcome.
    fn measure(&self, fan_out: impl Fn(&mut Vec<Self::Item>)) -> Sample;

    /// Every style of fanning out, each on a pool with a worker for every CPU.
    fn entries(&self) -> Vec<Entry<'_>> {
        vec![
            entry(self, OUR_SCOPE, Side::Ours, Handoff::start, Scope),
            entry(self, OUR_MAP, Side::Ours, Handoff::start, Map),
            entry(
                self,
                "handoff-pool for_each",
                Side::Ours,
                Handoff::start,
                ForEach,
            ),
            entry(self, RAYON_SCOPE, Side::Peer, Rayon::start, Scope),
            entry(
                self,
                RAYON_IN_PLACE_SCOPE,
                Side::Peer,
                Rayon::start,
                InPlaceScope,
            ),
            entry(self, "rayon par_iter", Side::Peer, Rayon::start, Map),
            entry(
                self,
                "spawn_blocking",
                Side::Peer,
                SpawnBlocking::start,
                Spawns,
            ),
        ]
    }
}

fn entry<'a, B: Batches, P: Contestant>(
    batches: &'a B,
    name: &str,
    side: Side,
    start: fn(usize) -> P,
    style: impl Spread<P> + 'a,
) -> Entry<'a> {
    Entry::new(name, side, move || {
        Block::measure(start(host::cpus()), Some(Floor::BRIEF), |pool| {
            batches.measure(|items| style.spread(pool, items, B::step))
        })
    })
}
