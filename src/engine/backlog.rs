//! Accepted tasks that no worker has yet.

use super::settings::{OnFull, Settings};
use super::sieve::Sieve;
use crate::raw::control::{Phase, Snapshot};
use crate::sys::BoundedQueue;
use crate::task::hooks::PanicSink;
use crate::task::inline::Task;
use std::iter;

/// Where in the backlog a task waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    /// The bounded queue.
    Queue,
    /// Overflow from a full queue.
    Spill,
    /// Work that has no bound and that nobody can take back: invitations to scopes, and accepted
    /// tasks with no other way in.
    Errands,
}

pub(super) struct Backlog {
    /// `None` at capacity 0.
    queue: Option<BoundedQueue<Task>>,
    capacity: usize,
    spill: Sieve,
    errands: Sieve,
    /// The spill is the back of the queue, not a second line beside it.
    spill_in_order: bool,
}

/// One worker's progress through the lanes, which take turns to go first so that none starves.
#[derive(Default)]
pub(super) struct Rotation(u8);

impl Backlog {
    pub(super) fn new(settings: &Settings) -> Self {
        let capacity = settings.queue_capacity;
        Self {
            queue: (capacity > 0).then(|| BoundedQueue::new(capacity)),
            capacity,
            spill: Sieve::new(),
            errands: Sieve::new(),
            spill_in_order: matches!(settings.on_full, OnFull::Spill),
        }
    }

    #[inline]
    pub(super) fn push(&self, task: Task, lane: Lane) -> Result<(), Task> {
        match (lane, &self.queue) {
            (Lane::Queue, Some(queue)) if !self.is_behind_spill() => return queue.push(task),
            (Lane::Queue, _) => return Err(task),
            (Lane::Spill, _) => self.spill.push(task),
            (Lane::Errands, _) => self.errands.push(task),
        }
        Ok(())
    }

    /// Queues `task`, and returns the oldest one if it had to go.
    pub(super) fn push_evicting(&self, task: Task) -> Option<Task> {
        self.queue
            .as_ref()
            .expect("`build` requires a queue for `DropOldest`")
            .force_push(task)
    }

    pub(super) fn sift_spill(&self, panics: &PanicSink) {
        self.spill.sift(panics);
    }

    pub(super) fn sift_errands(&self, panics: &PanicSink) -> bool {
        self.errands.sift(panics)
    }

    #[inline]
    pub(super) fn pop(&self, control: Snapshot, rotation: &mut Rotation) -> Option<Task> {
        if control.phase() == Phase::Stopping {
            return self.errands.pop();
        }
        // Read before the queue: a task that is queued and then one that is spilled must not be
        // seen the other way round.
        let spilled = !self.spill.is_empty();
        if !spilled && self.errands.is_empty() {
            return self.queue.as_ref()?.pop();
        }
        self.pop_in_turn(spilled, rotation)
    }

    fn pop_in_turn(&self, spilled: bool, rotation: &mut Rotation) -> Option<Task> {
        let order = match rotation.0 {
            0 => [Lane::Errands, Lane::Queue, Lane::Spill],
            1 if !self.spill_in_order => [Lane::Spill, Lane::Queue, Lane::Errands],
            _ => [Lane::Queue, Lane::Spill, Lane::Errands],
        };
        rotation.0 = (rotation.0 + 1) % 3;
        order.into_iter().find_map(|lane| match lane {
            Lane::Queue => self.queue.as_ref()?.pop(),
            Lane::Spill => spilled.then(|| self.spill.pop())?,
            Lane::Errands => self.errands.pop(),
        })
    }

    /// Empties the queue and the spill, oldest first.
    pub(super) fn take_back(&self) -> Vec<Task> {
        let queued = iter::from_fn(|| self.queue.as_ref()?.pop());
        queued
            .chain(self.spill.take_all())
            .filter_map(Task::withdraw)
            .collect()
    }

    /// Whether a task waits that a hand-off would overtake.
    #[inline]
    pub(super) fn has_tasks(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| !queue.is_empty()) || !self.spill.is_empty()
    }

    /// Whether a worker has anything to take.
    #[inline]
    pub(super) fn has_work(&self, control: Snapshot) -> bool {
        (control.phase() != Phase::Stopping && self.has_tasks()) || !self.errands.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_tasks() && self.errands.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.tasks() + self.errands.len()
    }

    pub(super) fn tasks(&self) -> usize {
        self.queued() + self.spilled()
    }

    /// Whether the queue can take what arrives while a worker stays away for a moment.
    #[inline]
    pub(super) fn is_roomy(&self) -> bool {
        self.capacity >= 256
    }

    pub(super) fn spilled(&self) -> usize {
        self.spill.len()
    }

    pub(super) fn free_slots(&self) -> usize {
        if self.is_behind_spill() {
            0
        } else {
            self.capacity.saturating_sub(self.queued())
        }
    }

    /// Whether a waiter's turn may come with no queue slot to show for it: there is no queue, or
    /// nothing enters it while tasks are spilled.
    pub(super) fn room_is_promised(&self) -> bool {
        self.capacity == 0 || self.spill_in_order
    }

    fn queued(&self) -> usize {
        self.queue.as_ref().map_or(0, BoundedQueue::len)
    }

    #[inline]
    fn is_behind_spill(&self) -> bool {
        self.spill_in_order && !self.spill.is_empty()
    }
}
