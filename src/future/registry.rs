//! What a pool knows of its futures: how many are live, so that a shutdown can wait for them, and
//! which have been suspended, so that a drop can cancel them.
//!
//! A future is listed after its first `Pending`, and until it ends. So no lock stands between a spawn
//! or a wake and its poll, and a future that is ready at once takes none at all.

use super::live::{LiveCount, MOST_SHARDS};
use super::slab::{Key, Slab};
use crate::resumable::{Driver, Suspended};
use crate::sched::Hold;
use crate::sys::{CachePadded, MODELLED, Mutex, lock};
use std::sync::Arc;

/// `None` once futures may no longer be suspended.
type List = Option<Slab<Arc<dyn Suspended>>>;

pub(super) struct Registry {
    /// A future counts from before its spawn until it has ended and left the queues. So `hold`
    /// outlasts every task that a wake schedules.
    live: LiveCount,
    lists: Box<[CachePadded<Mutex<List>>]>,
    hold: Mutex<Option<Arc<Hold>>>,
}

pub(super) struct Place {
    shard: u8,
    key: Option<Key>,
}

impl Registry {
    pub(super) fn new(cpus: usize, hold: Arc<Hold>) -> Self {
        let shards = if MODELLED {
            1
        } else {
            (cpus + 1).next_power_of_two().min(MOST_SHARDS)
        };
        let list = |_| Mutex::new(Some(Slab::default())).into();
        Self {
            live: LiveCount::new(shards),
            lists: (0..shards).map(list).collect(),
            hold: Mutex::new(Some(hold)),
        }
    }

    /// Counts a future that `worker`, or else an outside thread, is about to spawn.
    #[inline]
    pub(super) fn admit(&self, worker: Option<usize>) -> Place {
        let shard = worker.map_or(0, |index| index + 1) & (self.lists.len() - 1);
        self.live.add(shard);
        Place {
            shard: shard as u8,
            key: None,
        }
    }

    /// Undoes `admit`.
    #[inline]
    pub(super) fn withdraw(&self) {
        if self.live.remove() {
            self.let_pool_end();
        }
    }

    /// Futures that come later can't count on the hold. The pool must refuse them, or else
    /// [`cancel_suspended`](Self::cancel_suspended) has come first.
    pub(super) fn close(&self) {
        if self.live.close() {
            self.let_pool_end();
        }
    }

    pub(super) fn cancel_suspended(&self) {
        // All are stopped first, so that dropping one can't wake another into a poll.
        let mut suspended = Vec::new();
        for list in &self.lists {
            let cells = lock(list).take();
            for cell in cells.into_iter().flat_map(Slab::into_values) {
                if cell.stop() {
                    suspended.push(cell);
                }
            }
        }
        suspended.iter().for_each(|cell| cell.cancel());
    }

    #[cold]
    fn let_pool_end(&self) {
        let hold = lock(&self.hold).take();
        // Outside the lock, since the pool's end runs wakers.
        drop(hold);
    }

    fn list(&self, place: &Place) -> &Mutex<List> {
        &self.lists[usize::from(place.shard)]
    }
}

impl Driver for Registry {
    type Place = Place;

    #[inline]
    fn suspend(&self, place: &mut Place, cell: impl FnOnce() -> Arc<dyn Suspended>) -> bool {
        if place.key.is_none() {
            place.key = lock(self.list(place))
                .as_mut()
                .map(|list| list.insert(cell()));
        }
        place.key.is_some()
    }

    #[inline]
    fn forget(&self, place: &mut Place) {
        let Some(key) = place.key.take() else { return };
        if let Some(list) = &mut *lock(self.list(place)) {
            // Never the last owner: the caller is one.
            list.remove(key);
        }
    }

    #[inline]
    fn release(&self) {
        self.withdraw();
    }
}
