//! Workers that wait in a join because a lane's limit or order keeps them from running the task, and
//! whether any of them can ever go on.
//!
//! A stall counts only until a limited lane next gives back a permit, a joiner comes or goes, or a
//! worker exits. That clears the list, and each joiner tries again. So a full list is a deadlock, and
//! never a worker that has yet to wake.

use super::frames::LaneId;
use crate::sched::Executor;
use crate::sync::latch::Latch;
use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{AtomicUsize, Instant, Mutex, Relaxed, SeqCst, fence, lock};
use crate::task::hooks::PanicSink;

#[derive(Default)]
pub(super) struct Stalls {
    joiners: AtomicUsize,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    /// How often it has been cleared.
    generation: u64,
    stalls: Vec<Stall>,
}

pub(super) struct Stall {
    /// The lane of the task that is waited for, and its limit.
    pub(super) lane: LaneId,
    pub(super) limit: usize,
    /// The permits that the waiting worker holds.
    pub(super) permits: Vec<LaneId>,
}

/// A worker that may stall, and hears of each release until it is dropped.
pub(super) struct Joiner<'a> {
    stalls: &'a Stalls,
    pool: &'a Executor,
    generation: u64,
}

pub(super) enum Deadlock {
    /// Stalled workers hold every permit that could let the task start.
    NoPermit,
    /// Every worker is stalled.
    NoWorker,
}

impl Stalls {
    /// The caller then tries its task again.
    pub(super) fn joiner<'a>(&'a self, pool: &'a Executor) -> Joiner<'a> {
        self.joiners.fetch_add(1, Relaxed);
        // Pairs with the fence in `LaneState::release`.
        fence(SeqCst);
        // A cancel may have cleared another joiner's way.
        self.clear(pool);
        Joiner {
            stalls: self,
            pool,
            generation: lock(&self.list).generation,
        }
    }

    /// Comes before a release, so that a joiner whose task has ended no longer counts when the permit
    /// is taken again. Comes after it too, for a joiner that can use the permit.
    #[inline]
    pub(super) fn clear(&self, pool: &Executor) {
        if self.joiners.load(Relaxed) > 0 {
            let mut list = lock(&self.list);
            list.generation += 1;
            list.stalls.clear();
            drop(list);
            // Only threads wait here, so no user code runs.
            pool.stalled().wake_all(&PanicSink::default());
        }
    }
}

impl Joiner<'_> {
    /// Sleeps until `result` is set, or it is worth trying again.
    pub(super) fn wait(&mut self, stall: Stall, result: &Latch) -> Result<(), Deadlock> {
        let generation = || lock(&self.stalls.list).generation;
        let workers = self.pool.control().workers();
        let has_lost_worker = || self.pool.control().workers() < workers;
        let mut list = lock(&self.stalls.list);
        if list.generation == self.generation {
            list.stalls.push(stall);
            let lacks_permit = is_last_stuck(&list.stalls);
            if lacks_permit || list.stalls.len() >= workers {
                list.stalls.pop();
                return Err(if lacks_permit {
                    Deadlock::NoPermit
                } else {
                    Deadlock::NoWorker
                });
            }
        }
        drop(list);
        result.watch(Waiter::Thread(own_parker()));
        self.pool.stalled().block_until(Instant::NEVER, || {
            result.is_set() || generation() != self.generation || has_lost_worker()
        });
        if generation() == self.generation {
            self.stalls.clear(self.pool);
        }
        self.generation = generation();
        Ok(())
    }
}

impl Drop for Joiner<'_> {
    fn drop(&mut self) {
        self.stalls.clear(self.pool);
        self.stalls.joiners.fetch_sub(1, Relaxed);
    }
}

/// Whether the last stall is one of a set in which each waits for a lane whose every permit is held
/// within the set.
fn is_last_stuck(stalls: &[Stall]) -> bool {
    let mut stuck = Vec::from_iter(0..stalls.len());
    loop {
        let held = |lane| {
            stuck
                .iter()
                .flat_map(|&index| &stalls[index].permits)
                .filter(|&&held| held == lane)
                .count()
        };
        let can_go_on = |&index: &usize| held(stalls[index].lane) < stalls[index].limit;
        match stuck.iter().position(can_go_on) {
            Some(position) => _ = stuck.remove(position),
            None => return stuck.contains(&(stalls.len() - 1)),
        }
    }
}
