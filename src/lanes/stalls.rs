//! Workers that wait in a join because a lane's limit keeps them from running the task, and
//! whether any of them can ever go on.
//!
//! A stall counts only until a limited lane next gives back a permit, or a joiner comes or goes. That
//! clears the list, and each joiner tries again. So a cycle in the list is a deadlock, and never a worker
//! that has yet to wake.

use super::frames::LaneId;
use crate::sync::latch::Latch;
use crate::sync::wait_list::WaitList;
use crate::sync::waiter::{Waiter, own_parker};
use crate::sys::{AtomicUsize, Instant, Mutex, Relaxed, SeqCst, fence, lock};
use crate::task::hooks::PanicSink;

#[derive(Default)]
pub(super) struct Stalls {
    joiners: AtomicUsize,
    list: Mutex<List>,
    sleepers: WaitList,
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
    generation: u64,
}

/// Stalled workers hold every permit that could let the task start.
pub(super) struct Deadlock;

impl Stalls {
    /// The caller then tries its task again.
    pub(super) fn joiner(&self) -> Joiner<'_> {
        self.joiners.fetch_add(1, Relaxed);
        // Pairs with the fence in `LaneState::release`.
        fence(SeqCst);
        // Another joiner's task may have expired, or been evicted.
        self.clear();
        Joiner {
            stalls: self,
            generation: lock(&self.list).generation,
        }
    }

    /// Comes before a release, so that a joiner whose task has ended no longer counts when the permit
    /// is taken again. Comes after it too, for a joiner that can use the permit.
    #[inline]
    pub(super) fn clear(&self) {
        if self.joiners.load(Relaxed) > 0 {
            let mut list = lock(&self.list);
            list.generation += 1;
            list.stalls.clear();
            drop(list);
            // Only threads wait here, so no user code runs.
            self.sleepers.wake_all(&PanicSink::default());
        }
    }
}

impl Joiner<'_> {
    /// Sleeps until `result` is set, or it is worth trying again.
    pub(super) fn wait(&mut self, stall: Stall, result: &Latch) -> Result<(), Deadlock> {
        let generation = || lock(&self.stalls.list).generation;
        let mut list = lock(&self.stalls.list);
        if list.generation == self.generation {
            list.stalls.push(stall);
            if is_last_stuck(&list.stalls) {
                list.stalls.pop();
                return Err(Deadlock);
            }
        }
        drop(list);
        result.watch(Waiter::Thread(own_parker()));
        self.stalls.sleepers.block_until(Instant::NEVER, || {
            result.is_set() || generation() != self.generation
        });
        if generation() == self.generation {
            self.stalls.clear();
        }
        self.generation = generation();
        Ok(())
    }
}

impl Drop for Joiner<'_> {
    fn drop(&mut self) {
        self.stalls.clear();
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
