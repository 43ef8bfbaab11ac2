//! Which pools have a worker that is waiting for room in which other.
//!
//! A wait that would close a cycle could be a deadlock, so that task spills instead. A one-way
//! pipeline has no cycle, and keeps its back-pressure.

use super::context::PoolId;
use crate::sys::per_process;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many workers wait along each edge.
type Edges = BTreeMap<(PoolId, PoolId), usize>;

/// One worker's wait, which ends on drop.
pub(super) struct Wait {
    from: PoolId,
    to: PoolId,
}

/// Std's lock, because the graph outlives any one model, and no other step happens under it.
fn edges() -> MutexGuard<'static, Edges> {
    per_process! { fn graph() -> &Mutex<Edges> = Mutex::default(); }
    graph().lock().unwrap_or_else(PoisonError::into_inner)
}

impl Wait {
    /// `None` if `to` is waiting for `from`, directly or through others.
    pub(super) fn begin(from: PoolId, to: PoolId) -> Option<Self> {
        let mut edges = edges();
        let (mut seen, mut unvisited) = (BTreeSet::from([to]), vec![to]);
        while let Some(pool) = unvisited.pop() {
            let onward = edges
                .range((pool, PoolId::NONE)..)
                .take_while(|(edge, _)| edge.0 == pool);
            for (&(_, next), _) in onward {
                if seen.insert(next) {
                    unvisited.push(next);
                }
            }
        }
        // Guard G19.
        if seen.contains(&from) {
            return None;
        }
        *edges.entry((from, to)).or_default() += 1;
        Some(Self { from, to })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let (mut edges, edge) = (edges(), (self.from, self.to));
        match edges.get_mut(&edge) {
            Some(waits) if *waits > 1 => *waits -= 1,
            _ => _ = edges.remove(&edge),
        }
    }
}
