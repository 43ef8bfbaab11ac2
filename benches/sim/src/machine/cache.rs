//! Which CPUs hold each cache line, and what it costs to move one.

use super::Costs;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::ops::Range;
use std::panic::Location;

pub(super) const LINE_BYTES: usize = 64;

/// A place in the source.
pub(super) type Site = &'static Location<'static>;

/// One bit for each CPU.
pub(super) type CpuMask = u128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Load,
    /// The thread carries on while the line is fetched, until its next `Update` or fence.
    Store,
    /// A read-modify-write. One that fails takes the line all the same.
    Update,
}

#[derive(Default)]
struct Line {
    /// A lone holder may write.
    holders: CpuMask,
    /// When the requests so far will have been served.
    free_at: u64,
}

/// The misses of one place in the source.
#[derive(Clone, Copy, Debug)]
pub struct HotSpot {
    pub site: &'static Location<'static>,
    pub misses: u64,
    /// The time that they took in all, with their waits behind other CPUs.
    pub stalled: u64,
}

/// Caches are infinite: a line leaves one only when another CPU writes to it.
#[derive(Default)]
pub(super) struct Caches {
    lines: FxHashMap<usize, Line>,
    spots: FxHashMap<*const Location<'static>, HotSpot>,
}

impl Caches {
    fn line(&mut self, address: usize) -> &mut Line {
        self.lines.entry(address / LINE_BYTES).or_default()
    }

    pub(super) fn hits(&mut self, address: usize, cpu: usize, access: Access) -> bool {
        let holders = self.line(address).holders;
        match access {
            Access::Load => holders & 1 << cpu != 0,
            Access::Store | Access::Update => holders == 1 << cpu,
        }
    }

    /// Whether no CPU has asked for the line since `time`.
    pub(super) fn is_quiet_since(&mut self, address: usize, time: u64) -> bool {
        self.line(address).free_at <= time
    }

    /// Queues for the line, and returns when it will arrive. Its holders keep it until then.
    pub(super) fn request(
        &mut self,
        address: usize,
        access: Access,
        now: u64,
        costs: &Costs,
        site: Site,
    ) -> u64 {
        let line = self.line(address);
        let start = line.free_at.max(now);
        let arrival = start + costs.transfer;
        line.free_at = match access {
            Access::Load => start + costs.share,
            Access::Store | Access::Update => arrival,
        };
        let spot = self.spots.entry(site).or_insert(HotSpot {
            site,
            misses: 0,
            stalled: 0,
        });
        spot.misses += 1;
        spot.stalled += arrival - now;
        arrival
    }

    /// Gives `cpu` the line, and returns the CPUs that lose it.
    pub(super) fn grant(&mut self, address: usize, cpu: usize, access: Access) -> CpuMask {
        let line = self.line(address);
        if access == Access::Load {
            line.holders |= 1 << cpu;
            return 0;
        }
        std::mem::replace(&mut line.holders, 1 << cpu) & !(1 << cpu)
    }

    /// Erases the past of some memory, so that it doesn't matter what was at that address before.
    pub(super) fn forget(&mut self, bytes: Range<usize>) {
        for address in bytes.step_by(LINE_BYTES) {
            self.lines.remove(&(address / LINE_BYTES));
        }
    }

    /// The places that have missed since the last call, the costliest first.
    pub(super) fn take_hot_spots(&mut self) -> Vec<HotSpot> {
        let mut spots: Vec<_> = self.spots.drain().map(|(_, spot)| spot).collect();
        // Generic code has a copy of its site for each instance.
        spots.sort_by_key(|spot| spot.site);
        spots.dedup_by(|copy, kept| {
            let is_copy = copy.site == kept.site;
            if is_copy {
                kept.misses += copy.misses;
                kept.stalled += copy.stalled;
            }
            is_copy
        });
        spots.sort_by_key(|spot| Reverse(spot.stalled));
        spots
    }
}
